"""firtad example."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from firtad.errors import FirtadError, as_typed


def example(
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder to write to.")],
    kind: Annotated[
        str, Option(metavar="NAME", help="'claims', or 'payments' with accounts, times and text.")
    ] = "claims",
) -> None:
    """Write a synthetic table to try firtad on."""
    from firtad.cli.terminal import say
    from firtad.examples.claims import synthetic_claims
    from firtad.examples.files import write_example
    from firtad.examples.payments import synthetic_payments

    if kind not in ("claims", "payments"):
        raise FirtadError(f"There is no example {kind!r}. Choose 'claims' or 'payments'.")
    rows, frauds, ids = synthetic_claims() if kind == "claims" else synthetic_payments()
    table, known, answers = map(as_typed, write_example(folder, kind, rows, frauds, ids))
    say(f"Wrote {len(rows):,} synthetic {kind} to {table}, and the ids of {len(ids)} known frauds to {known}.")
    say(f"Every planted fraud is in {answers}, to check a list against.")
    say(f"To scan them: firtad scan {table} --id {rows.columns[0]} --known {known}")
