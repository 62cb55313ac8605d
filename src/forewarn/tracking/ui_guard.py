"""Keeping the UI to the user who started it.

Loopback is open to everyone on a login node, and MLflow trusts whoever connects from there. Its
Assistant runs shell commands. Even without it, a client chooses the folders that the server reads
and writes artifacts in, and so reaches any of the owner's files, ~/.bashrc among them.
"""

import os
import secrets
import socket
import sys
from dataclasses import dataclass
from pathlib import Path

from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

Address = tuple[str, int]

# Each table with what it writes before an IPv4 address: an IPv6 socket may connect to one too.
SOCKET_TABLES = {Path("/proc/net/tcp"): b"", Path("/proc/net/tcp6"): bytes(10) + b"\xff\xff"}
ESTABLISHED = "01"
ASSISTANT = "/mlflow/assistant"


def peer_uid(client: Address, server: Address) -> int | None:
    """Whose socket is at the client's end of a local connection, if the kernel says."""
    for table, prefix in SOCKET_TABLES.items():
        if not table.exists():
            continue
        # Only an open connection counts: Linux lists one that its client has closed as root's.
        wanted = [_as_listed(client, prefix), _as_listed(server, prefix), ESTABLISHED]
        with table.open() as lines:
            for fields in map(str.split, lines):
                if fields[1:4] == wanted:
                    return int(fields[7])
    return None


def token_if_needed() -> str | None:
    """A secret for the link, on a system that does not say who connects."""
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.create_connection(listener.getsockname()) as probe,
    ):
        uid = peer_uid(probe.getsockname(), probe.getpeername())
    return None if uid is not None and uid == os.geteuid() else secrets.token_urlsafe()


@dataclass(frozen=True)
class OwnerOnly:
    """Lets through the owner, known by `token` if there is one and else by uid."""

    app: ASGIApp
    token: str | None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = await run_in_threadpool(self._refusal, HTTPConnection(scope))
        answer = PlainTextResponse(refusal, 403) if refusal else self.app
        await answer(scope, receive, send)

    def _refusal(self, request: HTTPConnection) -> str | None:
        if not self._is_owner(request):
            return "This UI answers only the user who started it, by the link that it printed."
        # MLflow trusts any page from localhost, and another user may serve one to the owner.
        host = request.headers.get("host", "")
        own_page = request.headers.get("origin", f"http://{host}") == f"http://{host}"
        if not own_page or host.partition(":")[0] not in ("127.0.0.1", "localhost"):
            return "This UI answers only its own pages, at 127.0.0.1 or localhost."
        if ASSISTANT in request.scope["path"]:
            return "MLflow's Assistant runs shell commands, so Forewarn turns it off."
        return None

    def _is_owner(self, request: HTTPConnection) -> bool:
        if self.token is None:
            client = request.client
            return client is not None and peer_uid(client, request.scope["server"]) == os.geteuid()
        shown = request.query_params.get("token") or request.cookies.get(token_cookie(request), "")
        return secrets.compare_digest(shown.encode(), self.token.encode())


def token_cookie(request: HTTPConnection) -> str:
    """Browsers share cookies between ports, and two UIs must not overwrite each other's."""
    return f"forewarn-{request.scope['server'][1]}"


def _as_listed(address: Address, prefix: bytes) -> str:
    """Hexadecimal, in 32-bit words of the machine's byte order."""
    host, port = address
    packed = prefix + socket.inet_aton(host)
    words = (int.from_bytes(packed[at : at + 4], sys.byteorder) for at in range(0, len(packed), 4))
    return "".join(f"{word:08X}" for word in words) + f":{port:04X}"
