"""When two rows have the same id. Letter case counts: Salesforce gives aB1 and Ab1 to different records."""

import polars as pl

from firtad.tables.cells.text import spell

_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))  # what Python strips, which is more than Polars does


def key_of(id: object) -> str:
    return spell(id).strip()


def keys_of(ids: pl.Series) -> pl.Series:
    """`key_of` each id."""
    if ids.dtype.is_integer() or isinstance(ids.dtype, pl.String | pl.Categorical | pl.Enum):
        return ids.alias("").cast(pl.String).str.strip_chars(_SPACES).fill_null("")
    return pl.Series([key_of(id) for id in ids], dtype=pl.String)
