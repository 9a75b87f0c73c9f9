"""The model file: a safetensors body between a line that names the format and a checksum. Nothing in it is code."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import torch
from numpy.typing import NDArray

from firtad.errors import FirtadError
from firtad.memory.stream import Memory
from firtad.model.committee import Committee, CommitteeShape
from firtad.model.encoder import Encoder, EncoderShape
from firtad.model.fitted import Model, raw_scores
from firtad.model.forest import Forest, ForestShape
from firtad.model.heading import HEADING, HEADING_BYTES, is_model
from firtad.model.scorer import Scorer
from firtad.model.shared import Shared
from firtad.model.threads import plain_torch
from firtad.summaries.summary import Summary
from firtad.tables.files.atomic import atomic_path, check_replaceable
from firtad.tables.schema import Schema

FORMAT = 2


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
    scorer = model.scorer
    description = {
        "schema": model.schema.to_json(),
        "scorers": [*map(_described, (scorer.seeing, scorer.blind) if isinstance(scorer, Shared) else [scorer])],
        "blind_to": scorer.lines if isinstance(scorer, Shared) else [],
        **{name: getattr(model, name) for name in ("preset", "alert_rate", "notes", "holds_rows")},
    }
    arrays = {f"scorer.{name}": tensor.cpu().numpy() for name, tensor in scorer.state_dict().items()}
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
    except (LookupError, TypeError, ValueError, RuntimeError, safetensors.SafetensorError) as error:
        raise FirtadError(damaged) from error


def _described(scorer: Scorer) -> dict[str, Any]:
    parts = {"encoder": scorer.encoder, "committee": scorer.committee, "forest": scorer.forest}
    shapes = {name: part and part.shape._asdict() for name, part in parts.items()}
    return shapes | {"out_of_range": scorer.out_of_range, "clues": scorer.clues}


@plain_torch()
def _assemble(version: int, arrays: dict[str, NDArray[Any]]) -> Model:
    saved = json.loads(arrays["description"].tobytes())
    if version == 1:
        from firtad.model import format_1  # it searches the file's rows, which needs SciPy

        saved, arrays = format_1.upgraded(saved, arrays)
    schema, (first, *second) = Schema.from_json(saved["schema"]), map(_empty_scorer, saved["scorers"])
    remembered = {name.removeprefix("memory."): array for name, array in arrays.items() if name.startswith("memory.")}
    schema = replace(schema, memory=Memory.from_arrays(remembered))
    scorer = Shared(first, second[0], saved["blind_to"]) if second else first
    scorer.load_state_dict({name: torch.tensor(arrays[f"scorer.{name}"]) for name in scorer.state_dict()})
    if version == 1:
        summary = format_1.summary(schema, arrays, scorer.groups(), partial(raw_scores, scorer))
    else:
        summary = Summary.from_arrays({name.removeprefix("summary."): array for name, array in arrays.items()})
    rest = saved["alert_rate"], summary, tuple(saved["notes"]), saved["holds_rows"]
    return Model(schema, saved["preset"], scorer, arrays["calibration"], *rest)


def _empty_scorer(saved: dict[str, Any]) -> Scorer:
    encoder = Encoder(EncoderShape(**saved["encoder"]))
    return Scorer(
        encoder,
        saved["committee"] and Committee(encoder.shape.agent_reads, CommitteeShape(**saved["committee"])),
        saved["forest"] and Forest(ForestShape(**saved["forest"])),
        out_of_range=saved["out_of_range"],
        clues=saved.get("clues", ()),
    )
