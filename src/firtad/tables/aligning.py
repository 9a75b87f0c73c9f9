"""Tables that were saved apart, with one set of columns, types and conventions."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import polars as pl

from firtad.errors import FirtadError
from firtad.tables.cells.column import Column
from firtad.tables.cells.frames import as_cells, as_frame
from firtad.tables.cells.parsing import values_of
from firtad.tables.cells.text import find_column, has_column, quoted
from firtad.tables.columns.inference import examine_table

GLANCE = 20_000


class Alignment:
    """From each table's first rows. Columns are matched by name; those in `spared` keep their cells as written."""

    def __init__(self, firsts: Iterable[pl.DataFrame], wanted: Sequence[str], spared: Collection[str] = ()) -> None:
        self.places: list[dict[str, str]] = []  # each table's own spelling of the wanted columns that it has
        types, found = defaultdict[str, list[Any]](list), list[dict[str, Column] | None]()
        for first in firsts:
            self.places.append(own := places_of(wanted, first.columns))
            head = pl.DataFrame({name: first[own[name]].head(GLANCE) for name in own})
            for cells in head:
                types[cells.name].append(cells.dtype)
            found.append(_columns(head.drop([name for name in spared if name in own])) if len(head) else None)
        self._types = {name: common_type(name, types[name]) for name in wanted}
        self._read_apart = {name: ways for name in wanted if (ways := _written_differently(found, name))}

    def aligned(self, frame: pl.DataFrame, at: int) -> pl.DataFrame:
        places, empty = self.places[at], pl.repeat(None, len(frame), eager=True)
        columns = {name: frame[places[name]] if name in places else empty for name in self._types}
        for name, cells in columns.items():
            if own := self._read_apart.get(name):
                values = pl.Series(values_of(own[at], as_cells(cells)).astype(float), nan_to_null=True)
                is_date = own[at].role == "date"
                columns[name] = (1000 * values).cast(pl.Int64).cast(pl.Datetime("ms")) if is_date else values
            else:
                columns[name] = as_type(cells, self._types[name])
        return pl.DataFrame(columns)


def places_of(wanted: Sequence[str], columns: list[str]) -> dict[str, str]:
    exact = set(columns)
    return {
        name: name if name in exact else find_column(name, columns)
        for name in wanted
        if name in exact or has_column(name, columns)
    }


def _columns(head: pl.DataFrame) -> dict[str, Column]:
    """How one table's numbers and dates would be read alone. A date in digits says so in `why`."""
    found = {}
    with suppress(FirtadError):  # what one table leaves open, the others may settle
        for column in (one.column for one in examine_table(as_frame(head), {}, set())):
            if column.role in ("number", "date"):
                in_digits = head[column.name].alias("").cast(pl.String).cast(pl.Float64, strict=False).count() > 0
                found[column.name] = replace(column, why="digits") if column.role == "date" and in_digits else column
    return found


def _written_differently(found: list[dict[str, Column] | None], name: str) -> list[Column]:
    """How to read each table's cells, for numbers and dates that might be misread if they were taken together."""
    columns = [own[name] for own in found if own and name in own]
    if len(columns) < sum(own is not None for own in found) or len({column.role for column in columns}) != 1:
        return []
    if len({(one.decimal, one.why) for one in columns}) > 1 or len({one.order for one in columns} - {""}) > 1:
        return [own[name] if own else columns[0] for own in found]
    return []


def common_type(name: str, types: Iterable[Any]) -> Any:
    """Failing one, text, which is what a CSV file would have held."""
    types = list(dict.fromkeys(kind for kind in types if kind != pl.Null)) or [pl.String()]
    if len(types) == 1:
        return types[0]
    if all(kind.is_integer() for kind in types):
        return pl.Int128 if pl.UInt64 in types or pl.Int128 in types else pl.Int64
    if all(kind.is_numeric() for kind in types):
        return pl.Float64
    if any(kind.is_nested() or kind in (pl.Duration, pl.Object, pl.Binary) for kind in types):
        raise FirtadError(f"Column {quoted(name)} has different types in the exports. Save them in the same format.")
    return pl.String


def as_type(cells: pl.Series, kind: Any) -> pl.Series:
    """Among text, a typed 1.234 gets a digit more, so that its point cannot be taken to separate thousands."""
    if kind == pl.String and cells.dtype.is_float():
        return cells.alias("").cast(kind).str.replace(r"^(-?[1-9][0-9]{0,2}\.[0-9]{3})$", "${1}0")
    return cells.cast(kind)
