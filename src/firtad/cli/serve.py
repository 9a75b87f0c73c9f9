"""firtad serve."""

import socket
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from firtad.errors import needs_extra


def serve(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file that `scan --model` saved.")],
    host: Annotated[str, Option(metavar="ADDRESS", help="Any but a loopback address needs a token.")] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes any free one.")] = 8000,
    token_file: Annotated[
        Path | None, Option(metavar="FILE", help="Holds the token that callers must send. Or set FIRTAD_TOKEN.")
    ] = None,
) -> None:
    """Score rows over HTTP with a saved model."""
    from firtad.cli.listening import listening, run_server
    from firtad.cli.terminal import say
    from firtad.deploy.http.access import Access, read_token

    access = Access(host, read_token(token_file))
    with listening(host, port) as claimed:
        # Connections inherit this. Without it, each answer's body waits 40 ms for its headers to be acknowledged.
        claimed.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with needs_extra("serve"):
            import uvicorn  # noqa: F401 (missed now, not after the address is shown)

            from firtad.deploy.http.server import scoring_app
        from firtad.kernels.threads import threads
        from firtad.model.storage import load_model

        with threads(1):
            app = scoring_app(load_model(model), access)
            address = f"http://{f'[{host}]' if ':' in host else host}:{claimed.getsockname()[1]}"
            say(f"Scoring at {address}/score{', for callers with the token' if access.token else ''} (Ctrl-C stops).")
            run_server(app, claimed)
