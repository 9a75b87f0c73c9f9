"""firtad example."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument


def example(folder: Annotated[Path, Argument(metavar="DIR", help="The folder to write to.")]) -> None:
    """Write a synthetic table of insurance claims to try firtad on."""
    from firtad.cli.terminal import say
    from firtad.examples.claims import CLAIMS, KNOWN, write_example

    claims, known, answers = (shlex.quote(str(path)) for path in write_example(folder))
    say(f"Wrote {CLAIMS:,} synthetic claims to {claims}, and the ids of {KNOWN} known frauds to {known}.")
    say(f"Every planted fraud is in {answers}, to check a list against.")
    say(f"To scan them: firtad scan {claims} --id claim_id --known {known}")
