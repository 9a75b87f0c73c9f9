"""firtad export."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from firtad.errors import needs_extra


def export(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file that `scan --model` saved.")],
    onnx: Annotated[Path, Option(metavar="FILE", help="Write one file that ONNX Runtime scores with.")],
) -> None:
    """Export a saved model, to score rows without Python."""
    from firtad.cli.terminal import note, progress_bar, say

    with progress_bar() as progress:
        from firtad.triage.outputs import check_outputs

        check_outputs([(onnx, "export")], [model])
        with needs_extra("onnx"):
            from firtad.deploy.onnx.export import export_onnx
            from firtad.deploy.onnx.front import input_names
        from firtad.model.storage import load_model

        fitted = load_model(model)
        progress("Exporting", 0, None)
        difference = export_onnx(fitted, onnx, [model])
    if fitted.holds_rows:
        note("This model is of format 1, so it and its export hold some real rows. Fit it again before you share them.")
    names = input_names(fitted.schema)
    for column, name in names.items():
        if column != name:
            note(f"The input for the column {column!r} is named {name!r}, because the output has its name.")
    say(f"Wrote {onnx}, with {len(names):,} inputs. On test rows it is within {difference:.1g} of the model's scores.")
