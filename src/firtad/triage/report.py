"""A scan as one offline page. Every list and text in it is cut to a fixed length, which keeps it under 1 MB."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from firtad.reasons.figures import short
from firtad.tables.atomic import atomic_path
from firtad.tables.text import spell
from firtad.triage.naming import NEAREST, REASONS
from firtad.triage.report_charts import column_weights, findings, histogram
from firtad.triage.result import ScanResult
from firtad.triage.trust import percent

SHOWN_ROWS = 100


def write_report(result: ScanResult, path: str | Path) -> None:
    pages = Environment(
        loader=PackageLoader(__package__, "report_page"),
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
        findings=findings(result.explainer, rows),
        rows=_top_rows(result),
    )
    with atomic_path(path) as temporary:
        temporary.write_text(page, encoding="utf-8")


def _top_rows(result: ScanResult) -> list[dict[str, Any]]:
    return [
        {
            **{name: row[name] for name in ("rank", "score", "flagged", "kind")},
            "id": spell(row[result.id]),
            "nearest": spell(row.get(NEAREST)),
            "reasons": [row[name] for name in REASONS if row[name]],
        }
        for row in result.frame.head(SHOWN_ROWS).iter_rows(named=True)
    ]
