"""Serving MLflow's UI from this process, so that nothing outlives it."""

import json
import logging
import os
import signal
import socket
import warnings
from contextlib import suppress
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.routing import Mount, Route
from starlette.types import ASGIApp

from forewarn.errors import ForewarnError
from forewarn.tracking.store import public_uri
from forewarn.tracking.ui_guard import OwnerOnly, token_cookie, token_if_needed

HOST = "127.0.0.1"
PAGE_HEADERS = {
    # The browser itself then keeps the page from contacting any other host.
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; "
    "frame-ancestors 'self'",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
# A redirect would break links to single runs: the server never sees what follows the #.
# The two settings keep the menu on model training, and the Assistant's panel shut.
OPENER = """<script>
location.hash || location.replace({page});
localStorage["mlflow.workflowType_v1"] ??= '"machine_learning"';
localStorage["mlflow.assistant.fab.autoOpenedOnFirstLoad_v1"] = "true";
</script>"""


def serve_ui(database_uri: str, experiment_id: str | None, port: int, view: str = "") -> None:
    """Until Ctrl-C or SIGTERM. Port 0 takes any free one. A server has its own UI: link to that."""
    page = f"#/experiments/{experiment_id}/runs" if experiment_id else "#/experiments"
    page += "?workflowType=machine_learning"  # or MLflow opens on its GenAI pages
    page += f"&viewStateShareKey={view}" * bool(view)
    if database_uri.startswith(("http://", "https://")):
        print(f"The runs are on the server: {public_uri(database_uri).rstrip('/')}/{page}")
        return
    with suppress(KeyboardInterrupt), _listen(port) as listener:
        # Uvicorn shuts down on either signal and then raises it again.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        token = token_if_needed()
        config = uvicorn.Config(
            OwnerOnly(_mlflow_app(database_uri, page, token), token),
            proxy_headers=False,  # they would let a client name another's socket as its own
            ws="none",
            lifespan="off",  # MLflow's only tends the Assistant and its job runner
            log_level="warning",
            timeout_graceful_shutdown=3,
        )
        query = f"?token={token}" if token else ""
        link = f"http://{HOST}:{listener.getsockname()[1]}/{query}{page}"
        print(f"Open {link}\nCtrl-C stops the UI.", flush=True)
        uvicorn.Server(config).run([listener])


def _listen(port: int) -> socket.socket:
    remedy = "Choose another with --port, or any free one with --port 0."
    if port not in range(2**16):
        raise ForewarnError(f"There is no port {port}: they end at 65535. {remedy}")
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise ForewarnError(f"Cannot serve on port {port}: {reason}. {remedy}") from error


def _mlflow_app(database_uri: str, page: str, token: str | None) -> ASGIApp:
    os.environ.update(
        MLFLOW_ENABLE_AI_GATEWAY="false",
        MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false",
        MLFLOW_SERVER_ENABLE_MCP="false",
    )
    warnings.filterwarnings("ignore", "starlette.middleware.wsgi is deprecated")
    from mlflow.server import app, constants, handlers
    from mlflow.server.fastapi_app import create_fastapi_app

    # The page asks for a cloud link to each artifact first, and MLflow logs the "no" as an error.
    logging.getLogger(handlers.__name__).addFilter(lambda log: "Presigned" not in log.getMessage())
    artifacts = str(Path("mlruns").absolute())
    os.environ[constants.BACKEND_STORE_URI_ENV_VAR] = database_uri
    os.environ[constants.ARTIFACT_ROOT_ENV_VAR] = artifacts
    handlers.initialize_backend_stores(database_uri, database_uri, artifacts)

    opener = OPENER.format(page=json.dumps(page))
    html = Path(str(app.static_folder), "index.html").read_text("utf-8")

    def front_page(request: Request) -> HTMLResponse:
        response = HTMLResponse(html.replace("</head>", f"{opener}</head>"), headers=PAGE_HEADERS)
        if token:
            response.set_cookie(token_cookie(request), token, httponly=True, samesite="strict")
        return response

    return Starlette(routes=[Route("/", front_page), Mount("/", create_fastapi_app())])
