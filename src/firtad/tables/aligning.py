"""Tables that were saved apart, with one set of columns, types and conventions."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import polars as pl

from firtad.errors import FirtadError
from firtad.tables.cells.column import Column
from firtad.tables.cells.frames import as_frame
from firtad.tables.cells.parsing import values_of
from firtad.tables.cells.series import as_cells
from firtad.tables.cells.text import find_column, has_column, quoted
from firtad.tables.columns.inference import examine_table

GLANCE = 20_000


class _Way(NamedTuple):
    """How one table's column would be read alone."""

    column: Column
    date_in_digits: bool


class Alignment:
    """From each table's first rows. Columns are matched by name; those in `spared` keep their cells as written."""

    def __init__(self, firsts: Iterable[pl.DataFrame], wanted: Sequence[str], spared: Collection[str] = ()) -> None:
        self._places: list[dict[str, str]] = []  # each table's own spelling of the wanted columns that it has
        types, found = defaultdict[str, list[Any]](list), list[dict[str, _Way] | None]()
        for first in firsts:
            self._places.append(own := places_of(wanted, first.columns))
            head = pl.DataFrame({name: first[own[name]].head(GLANCE) for name in own})
            for cells in head:
                types[cells.name].append(cells.dtype)
            found.append(_ways(head.drop([name for name in spared if name in own])) if len(head) else None)
        self._types = {name: common_type(name, types[name]) for name in wanted}
        self._read_apart = {name: ways for name in wanted if (ways := _written_differently(found, name))}

    def aligned(self, frame: pl.DataFrame, at: int) -> pl.DataFrame:
        places, empty = self._places[at], pl.repeat(None, len(frame), eager=True)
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


def _ways(head: pl.DataFrame) -> dict[str, _Way]:
    """Of the numbers and dates."""
    found = {}
    with suppress(FirtadError):  # what one table leaves open, the others may settle
        for column in (one.column for one in examine_table(as_frame(head), {}, set())):
            if column.role in ("number", "date"):
                in_digits = head[column.name].alias("").cast(pl.String).cast(pl.Float64, strict=False).count() > 0
                found[column.name] = _Way(column, column.role == "date" and in_digits)
    return found


def _written_differently(found: list[dict[str, _Way] | None], name: str) -> list[Column]:
    """How to read each table's cells, for numbers and dates that might be misread if they were taken together."""
    ways = [own[name] for own in found if own and name in own]
    if len(ways) < sum(own is not None for own in found) or len({column.role for column, _ in ways}) != 1:
        return []
    forms, orders = {(column.decimal, digits) for column, digits in ways}, {column.order for column, _ in ways} - {""}
    return [(own[name] if own else ways[0]).column for own in found] if len(forms) > 1 or len(orders) > 1 else []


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
