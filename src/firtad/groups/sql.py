"""Pieces of SQL that mean the same in any database, whether it holds a column typed or as text."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from firtad.tables.cells.text import has_column

MARK = "-- Rules written by firtad."
_HEAD = f"""{MARK} A row belongs to the first group whose rule it meets.
-- Numbers must be stored as numbers or as plain digits, and dates as dates or as year-month-day."""
_BREAK = "\0"
"""Stands for a line break within quotes until the query is indented. PostgreSQL's text cannot hold a real NUL."""


def name(text: str) -> str:
    return _quoted(text, '"')


def literal(text: str) -> str:
    return _quoted(text, "'")


def _quoted(text: str, mark: str) -> str:
    return mark + text.replace("\0", "").replace("\n", _BREAK).replace(mark, 2 * mark) + mark


def cell(column: str) -> str:
    """Qualified, since SQLite takes a quoted name that it does not know for a text."""
    return f"t.{name(column)}"


def as_text(column: str) -> str:
    return f"CAST({cell(column)} AS VARCHAR)"


def unless_blank(column: str, blanks: Sequence[str], value: str) -> str:
    """Without the cells that stand for an empty one."""
    return f"CASE WHEN {as_text(column)} NOT IN ({listing(blanks)}) THEN {value} END" if blanks else value


def listing(texts: Iterable[str]) -> str:
    return ", ".join(map(literal, texts))


def floored(whole: str, by: int) -> str:
    """Databases disagree on dividing whole numbers, and SQLite may lack FLOOR."""
    return f"ROUND(({whole} - {(by - 1) / 2}) / {by}.0)"


class Step(NamedTuple):
    """A column that a subquery adds for those around it."""

    name: str
    sql: str
    needs: tuple[Step, ...] = ()

    @property
    def cell(self) -> str:
        return cell(self.name)

    @property
    def depth(self) -> int:
        return 1 + max((step.depth for step in self.needs), default=0)

    def with_needs(self) -> list[Step]:
        return [*(inner for step in self.needs for inner in step.with_needs()), self]


class Steps:
    """Gives steps short names, which none of the table's columns has."""

    def __init__(self, columns: Sequence[str]) -> None:
        self._stem, self._count = "firtad_", 0
        while any(column.lower().startswith(self._stem) for column in columns):
            self._stem += "_"

    def add(self, what: str, sql: str, *needs: Step) -> Step:
        self._count += 1
        return Step(f"{self._stem}{what}_{self._count}", sql, needs)

    def seconds(self, column: str, blanks: Sequence[str]) -> Step:
        """Since 1970, from a date's text. The year is taken to begin in March, which puts the leap day last."""

        def digits(start: int, length: int = 2) -> str:
            return f"CAST('0' || SUBSTR({as_text(column)}, {start}, {length}) AS INTEGER)"

        months = self.add("months", unless_blank(column, blanks, f"12 * {digits(1, 4)} + {digits(6)} - 3"))
        years = self.add("years", floored(months.cell, 12), months)
        leaps = "{} - {} + {}".format(*(floored(years.cell, period) for period in (4, 100, 400)))
        within = floored(f"153 * ({months.cell} - 12 * {years.cell}) + 2", 5)
        days = f"365 * {years.cell} + {leaps}\n+ {within} + {digits(9)} - 719469"
        clock = f"3600 * {digits(12)}\n+ 60 * {digits(15)}\n+ {digits(18)}"
        total = f"CASE WHEN {years.cell} IS NOT NULL THEN 86400.0 * ({days})\n+ {clock} END"
        return self.add("seconds", total, years)


@dataclass(frozen=True)
class Origin:
    """The table in the database. With `per`, rules are about its entities, of which `totals` gives the columns."""

    table: str
    columns: Sequence[str]
    per: str = ""
    blanks: Sequence[str] = ()  # of `per`
    totals: Mapping[str, str] = field(default_factory=dict)

    def query(self, rules: Sequence[tuple[str, str]], steps: Iterable[Step], used: Iterable[str]) -> str:
        """Each rule is a label and a test. `used` are the columns that the tests read."""
        source, columns = name(self.table), self.columns
        if self.per:
            columns = [self.per, *dict.fromkeys(used)]
            totals = (f"{self.totals[column]} AS {name(column)}" for column in columns[1:])
            filled = f"WHERE {unless_blank(self.per, self.blanks, cell(self.per))} IS NOT NULL"
            source = _nested(_select([cell(self.per), *totals], source, filled, f"GROUP BY {cell(self.per)}"))
        steps = list(dict.fromkeys(inner for step in steps for inner in step.with_needs()))
        for depth in sorted({step.depth for step in steps}):
            added = (f"{step.sql} AS {name(step.name)}" for step in steps if step.depth == depth)
            source = _nested(_select(["t.*", *added], source))
        group = "group"
        while has_column(group, columns):
            group = f"firtad_{group}"
        cases = "".join(f"  WHEN {test}\n    THEN {literal(label)}\n" for label, test in rules)
        choice = f"CASE\n{cases}END" if rules else "CAST(NULL AS VARCHAR)"
        source = _nested(_select(["t.*", f"{choice} AS {name(group)}"], source))
        shown = [*map(cell, [*columns, group])] if steps else ["t.*"]
        query = _select(shown, source, f"WHERE {cell(group)} IS NOT NULL")
        return query.replace("SELECT\n", f"SELECT\n{_indented(_HEAD)}\n", 1).replace(_BREAK, "\n") + ";\n"


def _select(columns: Sequence[str], source: str, *clauses: str) -> str:
    return "\n".join(["SELECT", _indented(",\n".join(columns)), f"FROM {source} AS t", *clauses])


def _nested(query: str) -> str:
    return f"(\n{_indented(query)}\n)"


def _indented(text: str) -> str:
    return "  " + text.replace("\n", "\n  ")
