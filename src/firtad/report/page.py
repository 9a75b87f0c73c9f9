"""A scan as one offline page. Every list and text in it is cut to a fixed length, which keeps it under 1 MB."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined
from numpy.typing import NDArray

from firtad.features.rows import Rows
from firtad.reasons.explainer import Explainer
from firtad.reasons.shares import percent
from firtad.report.charts import column_weights, histogram, shared_patterns
from firtad.tables.cells.text import short, spell
from firtad.tables.columns.naming import NEAREST, REASONS
from firtad.tables.files.atomic import atomic_path

SHOWN_ROWS = 100


class Scan(Protocol):
    """What this module reads of a scan's result. The template also shows its counts, roles, trust and notes."""

    @property
    def frame(self) -> pl.DataFrame: ...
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


def write_report(result: Scan, path: str | Path, made_from: Iterable[Path]) -> None:
    pages = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters.update(short=short, percent=percent, count="{:,}".format, at="{:.2f}%".format)
    rows = result.rows[:SHOWN_ROWS]
    page = pages.get_template("report.html").render(
        result=result,
        histogram=histogram(result.scores, result.known_scores),
        weights=column_weights(result.explainer, rows),
        patterns=shared_patterns(result.explainer, rows),
        rows=_top_rows(result),
    )
    with atomic_path(path, made_from) as temporary:
        temporary.write_text(page, encoding="utf-8")


def _top_rows(result: Scan) -> list[dict[str, Any]]:
    return [
        {
            **{name: row[name] for name in ("rank", "score", "flagged", "kind")},
            "id": spell(row[result.id]),
            "nearest": spell(row.get(NEAREST)),
            "reasons": [row[name] for name in REASONS if row[name]],
        }
        for row in result.frame.head(SHOWN_ROWS).iter_rows(named=True)
    ]
