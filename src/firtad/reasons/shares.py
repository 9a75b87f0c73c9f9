"""Counts of rows as a reader wants them."""

FEW = 10
"""Fewer rows than this are counted, not given as a percentage."""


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


def percent(share: float) -> str:
    if share >= 0.995:
        return f"{share:.0%}"
    return f"{100 * share:.2g}%"
