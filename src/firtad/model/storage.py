"""The model file: a safetensors body between a line that names the format and a checksum. Nothing in it is code."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import torch
from numpy.typing import NDArray

from firtad.errors import FirtadError
from firtad.features.rows import Rows
from firtad.model import format_1
from firtad.model.committee import Committee, CommitteeShape
from firtad.model.encoder import Encoder, EncoderShape
from firtad.model.fitted import Model
from firtad.model.forest import Forest, ForestShape
from firtad.model.scorer import Scorer
from firtad.tables.files.atomic import atomic_path
from firtad.tables.schema import Schema

FORMAT = 1
_HEADING = re.compile(rb"firtad model (\d{1,6}) sha256 ([0-9a-f]{64})\n")
_HEADING_BYTES = 100


def save_model(model: Model, path: str | Path) -> None:
    with atomic_path(path) as temporary:
        temporary.write_bytes(to_bytes(model))


def load_model(path: str | Path) -> Model:
    try:
        with Path(path).open("rb") as file:
            heading = file.readline(_HEADING_BYTES)
            return from_bytes(heading + file.read() if _HEADING.match(heading) else heading, str(path))
    except OSError as error:
        raise FirtadError(f"Cannot read the model {path}: {error.strerror}. Check the path.") from error


def to_bytes(model: Model) -> bytes:
    scorer = model.scorer
    description = {
        "schema": model.schema.to_json(),
        "encoder": scorer.encoder.shape._asdict(),
        "committee": scorer.committee and scorer.committee.shape._asdict(),
        "out_of_range": scorer.out_of_range,
        "preset": model.preset,
        "forest": scorer.forest and scorer.forest.shape._asdict(),
        "alert_rate": model.alert_rate,
        "notes": model.notes,
    }
    arrays = {f"scorer.{name}": tensor.cpu().numpy() for name, tensor in scorer.state_dict().items()}
    for name, rows in (("sample", model.sample), ("known", model.known)):
        arrays |= {f"{name}.numbers": rows.numbers, f"{name}.codes": rows.codes}
    arrays |= {"calibration": model.calibration, "held_out": model.held_out}
    arrays["description"] = np.frombuffer(json.dumps(description).encode(), np.uint8)
    body = safetensors.numpy.save({name: np.array(array, order="C") for name, array in arrays.items()})
    return f"firtad model {FORMAT} sha256 {hashlib.sha256(body).hexdigest()}\n".encode() + body


def from_bytes(content: bytes, name: str = "The model") -> Model:
    heading = _HEADING.match(content)
    if heading is None:
        raise FirtadError(f"{name} is not a firtad model. Make one with `firtad scan TABLE --model FILE`.")
    if int(heading[1]) > FORMAT:
        raise FirtadError(f"{name} has format {int(heading[1])}, and this firtad reads up to {FORMAT}. Upgrade firtad.")
    body, damaged = content[heading.end() :], f"{name} is damaged. Copy it again from its source, or fit it again."
    if int(heading[1]) < 1 or hashlib.sha256(body).hexdigest().encode() != heading[2]:
        raise FirtadError(damaged)
    try:
        return _assemble(safetensors.numpy.load(body))
    except (KeyError, TypeError, ValueError, RuntimeError, safetensors.SafetensorError) as error:
        raise FirtadError(damaged) from error


def _assemble(arrays: dict[str, NDArray[Any]]) -> Model:
    saved = json.loads(arrays["description"].tobytes())
    if "agent" in saved:
        saved, arrays = format_1.upgraded(saved, arrays)
    encoder = Encoder(EncoderShape(**saved["encoder"]))
    scorer = Scorer(
        encoder,
        saved["committee"] and Committee(encoder.shape.agent_reads, CommitteeShape(**saved["committee"])),
        saved["forest"] and Forest(ForestShape(**saved["forest"])),
        out_of_range=saved["out_of_range"],
    )
    scorer.load_state_dict({name: torch.tensor(arrays[f"scorer.{name}"]) for name in scorer.state_dict()})
    sample, known = (Rows(arrays[f"{name}.numbers"], arrays[f"{name}.codes"]) for name in ("sample", "known"))
    calibration, held_out, notes = arrays["calibration"], arrays["held_out"], tuple(saved["notes"])
    schema = Schema.from_json(saved["schema"])
    return Model(schema, saved["preset"], scorer, calibration, saved["alert_rate"], sample, known, held_out, notes)
