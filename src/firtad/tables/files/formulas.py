"""Keeping a spreadsheet from running a CSV cell as a formula, and undoing that."""

import polars as pl

from firtad.tables.cells.numbers import read_number

# Text that already has apostrophes gets one more, so that taking one off is always right.
_FORMULA = r"^'*(?:[\t\r]|\s*[-=+@\x{ff1d}\x{ff0b}\x{ff0d}\x{ff20}])"
_BARE_NUMBER = r"^[-+][0-9]+(?:\.[0-9]+)?$"


def guard_column(texts: pl.Series) -> pl.Series:
    """An apostrophe before each text that starts like a formula, unless it is a number such as -1,5."""
    risky = (texts.str.contains(_FORMULA) & ~texts.str.contains(_BARE_NUMBER)).fill_null(False)
    if not risky.any():
        return texts
    numbers = [text for text in texts.filter(risky).unique() if _is_number(text)]
    return ("'" + texts).zip_with(risky & ~texts.is_in(numbers).fill_null(False), texts).alias(texts.name)


def unguard_column(texts: pl.Series) -> pl.Series:
    bare = texts.str.strip_prefix("'")
    return bare.zip_with((guard_column(bare) == texts).fill_null(False), texts)


def guard(text: str) -> str:
    return str(guard_column(pl.Series([text]))[0])


def unguard(text: str) -> str:
    """The text that `guard` made this one from."""
    return str(unguard_column(pl.Series([text]))[0]) if text.startswith("'") else text


def _is_number(text: str) -> bool:
    digits = any(character.isdigit() for character in text)
    return digits and text.lstrip(" ")[0] in "+-" and any(value == value for value in read_number(text))
