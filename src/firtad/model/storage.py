"""The model file: a safetensors body between a line that names the format and a checksum. Nothing in it is code."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from firtad.errors import FirtadError
from firtad.memory.stream import Memory
from firtad.model.committee import Committee
from firtad.model.encoder import Encoder
from firtad.model.fitted import Model, raw_scores
from firtad.model.forest import Forest
from firtad.model.heading import HEADING, HEADING_BYTES, is_model
from firtad.model.joining import Scales
from firtad.model.scorer import Judges, Scorer
from firtad.model.shared import Shared, readings
from firtad.summaries.summary import Summary
from firtad.tables.files.atomic import atomic_path, check_replaceable
from firtad.tables.schema import Schema

FORMAT = 2
_JUDGES: dict[str, Any] = {"encoder": Encoder, "committee": Committee, "forest": Forest}


def save_model(model: Model, path: str | Path, made_from: Iterable[Path] = ()) -> None:
    check_replaceable(Path(path), "a model", is_model)
    with atomic_path(path, made_from) as temporary:
        temporary.write_bytes(to_bytes(model))


def load_model(path: str | Path) -> Model:
    try:
        with Path(path).open("rb") as file:
            heading = file.readline(HEADING_BYTES)
            return from_bytes(heading + file.read() if HEADING.match(heading) else heading, str(path))
    except OSError as error:
        raise FirtadError(f"Cannot read the model {path}: {error.strerror}. Check the path.") from error


def to_bytes(model: Model) -> bytes:
    scorers = [*map(_flattened, readings(model.scorer))]
    description = {"schema": model.schema.to_json(), "scorers": len(scorers)}
    description |= {name: getattr(model, name) for name in ("preset", "alert_rate", "notes", "holds_rows")}
    arrays = {f"scorer{at}.{name}": array for at, scorer in enumerate(scorers) for name, array in scorer.items()}
    arrays |= {f"summary.{name}": array for name, array in model.summary.to_arrays().items()}
    arrays |= {f"memory.{name}": array for name, array in model.schema.memory.to_arrays().items()}
    arrays["calibration"] = model.calibration
    arrays["description"] = np.frombuffer(json.dumps(description).encode(), np.uint8)
    body = safetensors.numpy.save({name: np.require(array, requirements="C") for name, array in arrays.items()})
    return f"firtad model {FORMAT} sha256 {hashlib.sha256(body).hexdigest()}\n".encode() + body


def from_bytes(content: bytes, name: str = "The model") -> Model:
    heading = HEADING.match(content)
    if heading is None:
        raise FirtadError(f"{name} is not a firtad model. Make one with `firtad scan TABLE --model FILE`.")
    if int(heading[1]) > FORMAT:
        raise FirtadError(f"{name} has format {int(heading[1])}, and this firtad reads up to {FORMAT}. Upgrade firtad.")
    body, damaged = content[heading.end() :], f"{name} is damaged. Copy it again from its source, or fit it again."
    if int(heading[1]) < 1 or hashlib.sha256(body).hexdigest().encode() != heading[2]:
        raise FirtadError(damaged)
    try:
        return _assemble(int(heading[1]), safetensors.numpy.load(body))
    except (LookupError, TypeError, ValueError, RecursionError, safetensors.SafetensorError) as error:
        raise FirtadError(damaged) from error


def _flattened(scorer: Scorer) -> dict[str, NDArray[Any]]:
    parts = {"scales": scorer.scales._asdict(), "clues": {"lines": scorer.clues, "weights": scorer.clue_weights}}
    for name in _JUDGES:
        if judge := getattr(scorer.judges, name):
            parts[name] = {field.name: getattr(judge, field.name) for field in fields(judge)}
    return {f"{name}.{field}": array for name, part in parts.items() for field, array in part.items()}


def _assemble(version: int, arrays: dict[str, NDArray[Any]]) -> Model:
    saved = json.loads(arrays["description"].tobytes())
    if version == 1:
        from firtad.model import format_1

        saved, arrays = format_1.upgraded(saved, arrays)
    schema = replace(Schema.from_json(saved["schema"]), memory=Memory.from_arrays(_under("memory", arrays)))
    scorers = [_scorer(_under(f"scorer{at}", arrays), schema) for at in range(saved["scorers"])]
    scorer = scorers[0] if len(scorers) == 1 else Shared(*scorers)
    if version == 1:
        summary = format_1.summary(schema, arrays, scorer.groups(), partial(raw_scores, scorer))
    else:
        summary = Summary.from_arrays(_under("summary", arrays))
    rest = saved["alert_rate"], summary, tuple(saved["notes"]), saved["holds_rows"]
    return Model(schema, saved["preset"], scorer, arrays["calibration"], *rest)


def _scorer(arrays: dict[str, NDArray[Any]], schema: Schema) -> Scorer:
    arrays = {
        name: np.require(array, requirements=["C", "W", "A"]) for name, array in arrays.items()
    }  # as kernels are typed
    judges = Judges(**{name: kind(**part) for name, kind in _JUDGES.items() if (part := _under(name, arrays))})
    scorer = Scorer(judges, Scales(**_under("scales", arrays)), arrays["clues.lines"], arrays["clues.weights"])
    scorer.check(len(schema.numbers), len(schema.categories))
    return scorer


def _under(part: str, arrays: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    return {name.removeprefix(f"{part}."): array for name, array in arrays.items() if name.startswith(f"{part}.")}
