import os
import socket
import sys

import pytest

from forewarn.tracking.ui_guard import peer_uid, token_if_needed

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the socket table is Linux's")


@pytest.mark.parametrize(
    ("family", "host"), [(socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::ffff:127.0.0.1")]
)
def test_a_peer_is_known_only_while_it_is_connected(family, host):
    if family == socket.AF_INET6 and not socket.has_dualstack_ipv6():
        pytest.skip("no IPv6")
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.socket(family) as client:
        server = listener.getsockname()
        client.connect((host, server[1]))
        accepted, peer = listener.accept()
        with accepted:
            assert peer_uid(peer, server) == os.geteuid()
            client.close()
            assert peer_uid(peer, server) is None


def test_linux_needs_no_token():
    assert token_if_needed() is None
