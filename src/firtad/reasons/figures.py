"""Numbers, shares and users' text as a reader wants them."""

import math

import numpy as np

from firtad.tables.rows import LARGEST
from firtad.tables.schema import NumberFeature

LONGEST_TEXT = 60
FEW = 10
"""Fewer rows than this are counted, not given as a percentage."""


def short(text: str, most: int = LONGEST_TEXT) -> str:
    """On one line, without control characters, and cut to length."""
    text = " ".join("".join(letter if letter.isprintable() else " " for letter in text[: 10 * most]).split())
    return text if len(text) <= most else text[: most - 3] + "..."


def number(feature: NumberFeature, cell: float) -> str:
    """The user's value, to four digits or to the cent, and finer if the column's values lie closer than that."""
    held = float(str(np.float32(cell)))  # the shortest decimal that single precision reads the same
    value = held + feature.origin
    if abs(held) >= LARGEST:
        return f"beyond {value:g}"
    if not 1e-6 <= abs(value) < 1e15:
        return f"{value:.4g}" if value else "0"
    size = min(abs(value), feature.high - feature.low or math.inf)
    years = 1900 <= feature.low + feature.origin <= feature.high + feature.origin <= 2100
    decimals = min(max(2, 3 - math.floor(math.log10(size))), max(1, 14 - math.floor(math.log10(abs(value)))))
    text = f"{value:{'' if years else ','}.{decimals}f}".rstrip("0").rstrip(".")
    return f"about {text}" if abs(held) > 2**24 and abs(held) % 1000 else text  # the last digits were not kept


def share(count: int, total: int, noun: str) -> str:
    """How many rows have something. It is rounded up, so that it never makes that look rarer than it is."""
    if count < FEW or total < 100 or 1000 * count < total:
        return f"{f'{count:,}' if count else 'none'} of {total:,} {noun}"
    if 10 * count < total and total >= 1000:
        return f"{-(-1000 * count // total) / 10:g}% of {noun}"
    whole = -(-100 * count // total)
    return f"over 99% of {noun}" if whole == 100 and count < total else f"{whole}% of {noun}"


def rank(count: int, total: int, noun: str) -> str:
    """How many rows a value exceeds. It is rounded down, to no more digits than the number of rows supports."""
    if total < 100:
        return f"{count} of {total} {noun}"
    if count == total:
        return f"all {total:,} {noun}"
    steps = 100
    while 10 * steps <= total and steps * (total - count) <= total:
        steps *= 10
    return f"{100 * (steps * count // total) / steps:.10g}% of {noun}"
