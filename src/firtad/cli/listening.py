"""Running a web app on a port that is claimed before the slow start, so that a busy one is refused at once."""

import socket
from contextlib import suppress
from typing import Any

from firtad.errors import FirtadError


def listening(host: str, port: int) -> socket.socket:
    """Requests wait in the socket's queue until `run_server` takes them."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise FirtadError(f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another --port.") from error


def run_server(app: Any, claimed: socket.socket) -> None:
    """Until Ctrl-C."""
    from firtad.deploy.http.connections import BoundedServer

    with suppress(KeyboardInterrupt):
        BoundedServer(app).run([claimed])
