"""One ONNX file that scores typed columns without Python."""

from collections.abc import Iterable
from pathlib import Path

import onnx

from firtad.deploy.onnx.check import largest_difference
from firtad.deploy.onnx.front import complete, input_names
from firtad.errors import FirtadError
from firtad.model.fitted import Model
from firtad.tables.cells.text import listed, quoted
from firtad.tables.files.atomic import atomic_path

TOLERANCE = 1e-4
_REMEDY = "Nothing was written. Score with `firtad serve` or `firtad score` instead."


def export_onnx(model: Model, path: str | Path, made_from: Iterable[Path] = ()) -> float:
    """Writes the file only if it scores like the model. Returns the largest difference that the check found."""
    beyond = [column.name for column in model.schema.inputs if column.is_key or column.is_text or column.is_time]
    if beyond := beyond + [feature.column for feature in model.schema.categories if feature.source != "cells"]:
        raise FirtadError(
            f"ONNX cannot hold this model: it uses the history, links, words or currency of {listed(beyond, 4)}. Fit "
            "it again with --plain, or plain=True, which uses each row alone. Or score with `firtad serve` or "
            "`firtad score`."
        )
    for name in input_names(model.schema):
        if "\0" in name or name != name.encode(errors="replace").decode():
            raise FirtadError(f"ONNX cannot name an input {quoted(name)}. Rename the column, and fit again.")
    try:
        graph = complete(model)
        onnx.checker.check_model(graph, full_check=True)
        content = graph.SerializeToString()
        difference = largest_difference(model, content)
    except Exception as error:  # the checker and the runtime share no narrower class
        cause = str(error).strip().partition("\n")[0][:200]
        raise FirtadError(f"This model does not export to ONNX ({type(error).__name__}: {cause}). {_REMEDY}") from error
    if not difference <= TOLERANCE:
        raise FirtadError(
            f"In ONNX Runtime this model's scores differ by up to {difference:.2g}, and the limit is {TOLERANCE:g}. "
            + _REMEDY
        )
    with atomic_path(path, made_from) as temporary:
        temporary.write_bytes(content)
    return difference
