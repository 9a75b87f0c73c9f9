"""Lengths of time, and counts, as people say them."""

from firtad.tables.cells.dates import DAY
from firtad.tables.cells.text import counted

_UNITS = ((365.25 * DAY, "year"), (30.44 * DAY, "month"), (DAY, "day"), (3600, "hour"), (60, "minute"), (1, "second"))


def duration(seconds: float) -> str:
    size, unit = next(
        ((size, unit) for size, unit in _UNITS if seconds >= (2.5 if size > DAY else 0.99) * size), _UNITS[-1]
    )
    count = seconds / size
    return counted(round(count, 1) if count < 3 and size > 60 else round(count), unit)


def ordinal(count: int) -> str:
    return f"{count:,}{'th' if 4 <= count % 100 <= 20 else {1: 'st', 2: 'nd', 3: 'rd'}.get(count % 10, 'th')}"


def multiple(factor: float) -> str:
    """To two digits."""
    return f"{float(f'{factor:.2g}'):,.10g}"
