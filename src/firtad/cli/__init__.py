"""The firtad command: arguments and printing only. Heavy imports stay inside the commands, so that help is quick."""

import atexit
import gc
import logging
import sys
from collections.abc import Sequence

import typer

from firtad.cli.bench import bench
from firtad.cli.example import example
from firtad.cli.export import export
from firtad.cli.review import review
from firtad.cli.scan import scan
from firtad.cli.score import score
from firtad.cli.serve import serve
from firtad.errors import FirtadError

app = typer.Typer(
    help="Find anomalies in tables from a few known examples. To try it: firtad example demo",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (scan, score, review, serve, export, example, bench):
    app.command()(command)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from firtad.cli.terminal import note

        note(record.getMessage())


_NOTES = _Notes()


def main(arguments: Sequence[str] | None = None) -> None:
    if arguments is None:  # the process is ours: spare it the time of collecting among imported objects
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    logging.getLogger("firtad").addHandler(_NOTES)
    try:
        app(arguments, prog_name="firtad")
    except FirtadError as error:
        from firtad.cli.terminal import failure

        failure(str(error))
        sys.exit(2)
