"""A scan as one offline page. Its lists have fixed lengths, and its texts are cut to keep it under 1 MB."""

from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined
from numpy.typing import NDArray

from firtad.features.rows import Rows
from firtad.reasons.explainer import Explainer
from firtad.reasons.shares import percent
from firtad.report.charts import column_weights, histogram
from firtad.report.values import shown_values
from firtad.tables.cells.text import SHOWN, counted, plural, short, spell
from firtad.tables.columns.naming import GROUP, NEAREST, REASONS, TOP_ROW_REASON, TOP_ROWS, WEIGHTED
from firtad.tables.files.atomic import atomic_path

SHOWN_ROWS, SHOWN_COLUMNS, MOST_BYTES = 100, 20, 1_000_000


class Scan(Protocol):
    """What this module reads of a scan's result. The template also shows its counts, groups, roles, trust and notes."""

    @property
    def frame(self) -> pl.DataFrame: ...
    @property
    def own(self) -> pl.DataFrame: ...
    @property
    def id(self) -> str: ...
    @property
    def explainer(self) -> Explainer: ...
    @property
    def rows(self) -> Rows: ...
    @property
    def scores(self) -> NDArray[np.float64]: ...
    @property
    def known_scores(self) -> NDArray[np.float64]: ...
    @property
    def inputs(self) -> tuple[Path, ...]: ...


def write_report(result: Scan, path: str | Path) -> None:
    pages = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters.update(short=short, percent=percent, counted=counted, plural=plural)
    pages.filters.update(count="{:,}".format, at="{:.2f}%".format, cents="{:z,.2f}".format)
    render = partial(
        pages.get_template("report.html").render,
        result=result,
        histogram=histogram(result.scores, result.known_scores),
        weights=column_weights(result.explainer, result.rows[:SHOWN_ROWS]),
        rows=_top_rows(result),
    )
    page = next(page for most in (SHOWN, 40, 16) if len(page := render(most=most).encode()) < MOST_BYTES or most == 16)
    with atomic_path(path, result.inputs) as temporary:
        temporary.write_bytes(page)


def _top_rows(result: Scan) -> list[dict[str, Any]]:
    """Of a wide table, each row shows the columns that raise its score most."""
    schema, rows = result.explainer.model.schema, list[dict[str, Any]]()
    values = shown_values(schema, result.own.head(SHOWN_ROWS))
    weights = result.explainer.contributions.by_column(result.rows[:SHOWN_ROWS])
    shown = np.flatnonzero([column.name in values and column.role != "id" for column in schema.columns])
    for at, row in enumerate(result.frame.head(SHOWN_ROWS).iter_rows(named=True)):
        names = [
            schema.columns[one].name
            for one in np.sort(shown[np.argsort(-weights[at, shown], kind="stable")[:SHOWN_COLUMNS]])
        ]
        rows.append(
            {name: row.get(name) for name in ("rank", "score", "flagged", "kind", WEIGHTED, TOP_ROWS, TOP_ROW_REASON)}
            | {"id": spell(row[result.id]), "nearest": spell(row.get(NEAREST)), "group": row[GROUP].partition(":")[0]}
            | {"reasons": [row[name] for name in REASONS if row[name]], "unshown": len(shown) - len(names)}
            | {"cells": [(name, values[name][at]) for name in names]}
        )
    return rows
