"""The options that several commands share."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Table = Annotated[
    list[str],
    Argument(metavar="TABLE...", help="Files (CSV, Excel, Parquet, JSON, logs, zip), a folder, or a database's URL."),
]
Query = Annotated[str | None, Option(metavar="SQL", help="The SELECT that gives a database's rows.")]
TableName = Annotated[str | None, Option("--table", metavar="NAME", help="The table or view to read in a database.")]
Id = Annotated[str | None, Option(metavar="COL", help="The column that names each row.")]
Per = Annotated[
    str | None, Option(metavar="COL", help="List the values of this column, such as accounts, in place of rows.")
]
Earlier = Annotated[
    list[Path] | None, Option(metavar="TABLE", help="An earlier export to learn from, but not to list. Repeatable.")
]
Value = Annotated[str | None, Option(metavar="COL", help="Order the list by how much of this amount is at risk.")]
Known = Annotated[
    Path | None, Option(metavar="FILE", help="Ids of known anomalies: one a line, or a table with the id column.")
]
Label = Annotated[str | None, Option(metavar="COL", help="A column in which 1 marks a known anomaly.")]
Anomaly = Annotated[str | None, Option(metavar="VALUE", help="The label that marks an anomaly, if labels are text.")]
Ignore = Annotated[list[str] | None, Option(metavar="COL", help="Leave this column out. Repeatable.")]
Category = Annotated[list[str] | None, Option(metavar="COL", help="Read this column as categories. Repeatable.")]
Keep = Annotated[
    list[str] | None,
    Option(metavar="COL", help="Use this column although it looks like an outcome or a clock. Repeatable."),
]
Key = Annotated[
    list[str] | None, Option(metavar="COL", help="Use this column as a repeated id, such as an account. Repeatable.")
]
Time = Annotated[str | None, Option(metavar="COL", help="The column that tells when each row happened.")]
Text = Annotated[list[str] | None, Option(metavar="COL", help="Use this column as free text. Repeatable.")]
Plain = Annotated[bool, Option("--plain", help="Judge each row alone, with no keys, history or text, as ONNX needs.")]
Explore = Annotated[
    float | None, Option(metavar="SHARE", help="Fix the share of the list for unusual rows, which verdicts would set.")
]
Seed = Annotated[int, Option(metavar="N", help="The same seed gives the same list.")]
Preset = Annotated[str, Option(metavar="NAME", help="'default', or 'paper' for the paper's method.")]
Effort = Annotated[int, Option(metavar="N", help="From 1 to 16. More takes longer, and the seed matters less.")]
AlertRate = Annotated[float, Option(metavar="SHARE", help="Rows are flagged at or below this p-value.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="The table's text encoding, such as cp1250.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The table's sheet in a workbook.")]
Device = Annotated[str, Option(metavar="NAME", help="Where the agents train, such as cuda.")]


def _bound_polars(jobs: int | None) -> int | None:
    """Polars sizes its threads once, when it is imported."""
    if jobs is not None:
        os.environ["POLARS_MAX_THREADS"] = str(jobs)
    return jobs


Jobs = Annotated[
    int | None, Option(metavar="N", min=1, max=1024, callback=_bound_polars, help="The most threads to compute with.")
]
