"""A scan's first rows and summary, for the terminal."""

from rich import box
from rich.console import Group
from rich.table import Column, Table
from rich.text import Text

from firtad.cli.terminal import console, note, plain
from firtad.tables.cells.text import spell
from firtad.tables.columns.naming import NEAREST, REASONS, TOP_ROWS, WEIGHTED
from firtad.triage.result import ScanResult

_NAMED = 60
"""Columns named for each role."""


def show_scan(result: ScanResult, rows: int) -> None:
    screen = console()
    if len(result.frame):
        if result.trust.warning:
            screen.print(plain(f"Warning: {result.trust.warning}", "bold red"))
        screen.print(_first_rows(result, rows))
    screen.print(_summary(result))
    for text in result.notes:
        note(text)


def _first_rows(result: ScanResult, rows: int) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    table.add_column("rank", justify="right")
    table.add_column(plain(result.id), max_width=36, overflow="fold")
    table.add_column("score", justify="right", no_wrap=True)
    weighted = [WEIGHTED] * (WEIGHTED in result.frame.columns)
    for name in weighted:
        table.add_column(name, justify="right", no_wrap=True)
    table.add_column("kind", no_wrap=True)
    table.add_column("reasons", overflow="fold", ratio=1)
    for row in result.frame.head(rows).iter_rows(named=True):
        reasons = Table.grid(Column(no_wrap=True), Column(overflow="fold"), padding=(0, 1))
        for name in filter(row.get, REASONS):
            reasons.add_row("-", plain(row[name]))
        if result.entities and row[TOP_ROWS]:
            reasons.add_row("", plain(f"most suspicious rows: {row[TOP_ROWS]}", "dim"))
        if row.get(NEAREST) is not None and row["kind"] != "unusual":
            reasons.add_row("", plain(f"nearest known case: {spell(row[NEAREST])}", "dim"))
        table.add_row(
            str(row["rank"]),
            plain(spell(row[result.id]), "bold"),
            Text(f"{row['score']:z.2f}", "red" if row["flagged"] else ""),
            *(f"{row[name]:,.2f}" for name in weighted),
            Text(row["kind"], "cyan" if row["kind"] == "unusual" else ""),
            reasons,
        )
    return table


def _summary(result: ScanResult) -> Table:
    roles = []
    for role, names in result.roles().items():
        rest = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
        roles.append(f"{role}: {', '.join(names[:_NAMED])}{rest}")
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold")
    grid.add_column(overflow="fold")
    grid.add_row()
    groups = [f"{label} ({counts})" for label, counts in result.group_counts().items()] * bool(result.groups)
    parts = {"Groups": groups, "Rows": result.summary(), "Columns": roles, "Trust": result.trust.sentences()}
    for title in filter(parts.get, parts):
        grid.add_row(title, Group(*map(plain, parts[title])))
    return grid
