"""A body's JSON as rows and options."""

import json
from typing import Any

import numpy as np

from firtad.deploy.http.api import MOST_CONTAINERS, MOST_EXPLAINED, MOST_ROWS, TooLarge
from firtad.errors import FirtadError
from firtad.tables.cells.text import listed

SHAPE = 'Send JSON of the form {"rows": [{"column": value}], "reasons": false}.'


def decoded(body: bytearray) -> tuple[list[Any], bool]:
    """The rows, and whether reasons are asked for."""
    asked = _loaded(body)
    if not isinstance(asked, dict) or not isinstance(records := asked.pop("rows", None), list):
        raise FirtadError(f"The body has no list of rows. {SHAPE}")
    if not isinstance(reasons := asked.pop("reasons", False), bool):
        raise FirtadError(f"`reasons` is true or false. {SHAPE}")
    if asked:
        raise FirtadError(f"The body has the unknown field {listed([*asked])}. {SHAPE}")
    if len(records) > (most := MOST_EXPLAINED if reasons else MOST_ROWS):
        raise TooLarge(f"The limit is {most:,} rows{' with reasons' * reasons}. Send fewer rows at a time.")
    return records, reasons


def _loaded(body: bytearray) -> Any:
    try:
        if body.count(b"[") + body.count(b"{") <= MOST_CONTAINERS or _containers(body) <= MOST_CONTAINERS:
            return json.loads(body)
    except (ValueError, RecursionError) as error:
        raise FirtadError(f"The body is not valid JSON ({error}). {SHAPE}") from error
    raise TooLarge(
        f"The body is over the limit of {MOST_CONTAINERS:,} lists and objects. Send fewer rows at a time, or leave "
        "out the columns that are not used."
    )


def _containers(body: bytearray) -> int:
    """The opening brackets that are not inside a string."""
    if (encoding := json.detect_encoding(body)) != "utf-8":  # in UTF-16, half of a letter can look like a quote
        body = bytearray(body.decode(encoding, "surrogatepass"), "utf-8", "surrogatepass")
    codes = np.frombuffer(body.replace(b"\\\\", b"").replace(b'\\"', b""), np.uint8)
    outside = codes[~np.logical_xor.accumulate(codes == ord('"'))]
    return sum(int(np.count_nonzero(outside == bracket)) for bracket in b"[{")
