"""firtad score."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from firtad.cli import options


def score(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file that `scan --model` saved.")],
    table: options.Table,
    out: Annotated[Path, Option(metavar="FILE", help="Write the scores, in any of the table formats.")],
    id: Annotated[str | None, Option(metavar="COL", help="The id column, if it is not the model's own.")] = None,
    reasons: Annotated[bool, Option("--reasons", help="Give the reasons for each flagged row.")] = False,
    save: Annotated[
        Path | None, Option(metavar="FILE", help="Save the model with its memory brought up to the end of TABLE.")
    ] = None,
    query: options.Query = None,
    table_name: options.TableName = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    jobs: options.Jobs = None,
    device: Annotated[str, Option(hidden=True)] = "cpu",
) -> None:
    """Score every row of a table with a saved model."""
    from firtad.cli.terminal import note, progress_bar, say

    with progress_bar() as progress:
        from firtad.tables.source import Source
        from firtad.triage.outputs import check_outputs

        source = Source(table, encoding=encoding, sheet=sheet, query=query, name=table_name)
        check_outputs([(out, "list")], [model, *source.paths])
        if save:  # it may be the model itself
            check_outputs([(out, "list"), (save, "model")], source.paths)
        from firtad.kernels.threads import threads
        from firtad.model.storage import load_model, save_model
        from firtad.triage.scoring import Scoring

        fitted = load_model(model)
        scoring = Scoring(fitted, id=id, reasons=reasons, learns=save is not None)
        with threads(jobs):
            scoring.run(source, out, made_from=[model], progress=progress)
        if save:
            save_model(scoring.updated(), save, [model, *source.paths])
    for text in (*scoring.notes, *fitted.notes):
        note(text)
    say(
        f"Wrote {out}{f' and {save}' if save else ''}: {scoring.rows:,} rows, "
        f"of which {scoring.flagged:,} are flagged (p <= {fitted.alert_rate:.2g})."
    )
