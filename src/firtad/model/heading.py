"""The first line of a model file, which can be checked without waiting for the scorer."""

import re
from pathlib import Path

HEADING = re.compile(rb"firtad model (\d{1,6}) sha256 ([0-9a-f]{64})\n")
HEADING_BYTES = 100


def is_model(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(HEADING.match(file.readline(HEADING_BYTES)))
