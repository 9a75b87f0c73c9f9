"""From raw rows to Markdown tables of means and their spread over the seeds."""

import re
from collections.abc import Iterable, Mapping, Sequence

import polars as pl


def over_seeds(rows: pl.DataFrame, by: Sequence[str], value: str) -> pl.DataFrame:
    """The `mean` and standard deviation (`spread`) over the seeds of each seed's mean, in order of appearance."""
    seeds = rows.group_by(*by, "seed", maintain_order=True).agg(pl.col(value).mean())
    return seeds.group_by(*by, maintain_order=True).agg(mean=pl.col(value).mean(), spread=pl.col(value).std())


def pivot(
    rows: pl.DataFrame,
    down: str,
    across: str,
    value: str,
    digits: int = 3,
    beside: Mapping[tuple[str, str], float] | None = None,
) -> str:
    """A line for each `down`, a column for each `across`, and "mean ± spread" of `value` in the cells.

    A figure of `beside`, by line and column, follows in brackets.
    """
    cells = {
        (line, column): f"{mean:.{digits}f}" + ("" if spread is None else f" ± {spread:.{digits}f}")
        for line, column, mean, spread in over_seeds(rows.drop_nulls(value), [down, across], value).iter_rows()
    }
    cells |= {at: f"{cells[at]} ({figure:.{digits}f})" for at, figure in (beside or {}).items() if at in cells}
    lines, columns = (rows[name].unique(maintain_order=True).to_list() for name in (down, across))
    body = ([line, *(cells.get((line, column), "") for column in columns)] for line in lines)
    return markdown_table([down, *columns], body)


def markdown_table(header: Sequence[object], lines: Iterable[Sequence[object]]) -> str:
    def line(cells: Sequence[object]) -> str:
        texts = (re.sub(r"[\\|<\[*`]", r"\\\g<0>", " ".join(str(cell).split())) for cell in cells)
        return f"| {' | '.join(texts)} |\n"

    return line(header) + "|---" * len(header) + "|\n" + "".join(map(line, lines))
