"""The bodies of the server's requests and answers."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from firtad.deploy.columns import inputs_of
from firtad.errors import FirtadError
from firtad.features.rows import Rows
from firtad.model.fitted import Model
from firtad.tables.schema import Schema

MOST_BYTES, MOST_ROWS, MOST_EXPLAINED = 8_000_000, 10_000, 500
MOST_CONTAINERS = 300_000
"""Lists and objects in a body. Each takes 2 bytes or more to send, and up to 200 to hold."""
MOST_LETTERS = MOST_BYTES
"""Characters in the names and cells that are read, once expanded. Ordinary text has no more of them than bytes."""
LONGEST_VALUE = 10_000
"""Characters in a number, flag or date cell."""
_TYPES = {
    "number": ["number", "string", "null"],
    "flag": ["boolean", "number", "string", "null"],
    "date": ["string", "number", "null"],
    **{role: ["string", "number", "boolean", "null"] for role in ("category", "key", "text")},
}


class TooLarge(FirtadError):
    """A request beyond one of the limits."""


class ScoredRow(BaseModel):
    score: float = Field(description="Higher is more anomalous, and positive is flagged.")
    p_value: float = Field(description="The share of unlabelled rows that score at least as high.")
    flagged: bool
    kind: Literal["like known", "unusual"]
    reasons: list[str] = Field(default=[], description="Only when asked for.")


class Scored(BaseModel):
    rows: list[ScoredRow] = Field(description="In the order of the request.")


class Refusal(BaseModel):
    detail: str
    row: int | None = Field(default=None, description="The position in `rows`, from 0.")
    column: str | None = None


class UsedColumn(BaseModel):
    name: str
    role: Literal["number", "flag", "date", "category", "key", "text"]
    categories: list[str] = Field(description="Any other text counts as a rare or new category.")


class Columns(BaseModel):
    columns: list[UsedColumn]
    alert_rate: float = Field(description="A row is flagged at or below this p-value.")


def scored_rows(model: Model, rows: Rows) -> list[dict[str, Any]]:
    found = model.assess(rows)
    fields = zip(found.score.tolist(), found.p_value.tolist(), found.flagged.tolist(), found.unusual, strict=True)
    return [
        {"score": score, "p_value": p_value, "flagged": flagged, "kind": "unusual" if unusual else "like known"}
        for score, p_value, flagged, unusual in fields
    ]


def request_body(schema: Schema) -> dict[str, Any]:
    """With the model's own columns, so that a generated client is typed."""
    cells = {column.name: {"type": _TYPES[column.role], "description": column.role} for column in inputs_of(schema)}
    row = {"type": "object", "properties": cells, "required": [*cells]}
    fields = {
        "rows": {"type": "array", "items": row, "maxItems": MOST_ROWS},
        "reasons": {"type": "boolean", "default": False, "description": f"For at most {MOST_EXPLAINED} rows."},
    }
    body = {"type": "object", "properties": fields, "required": ["rows"], "additionalProperties": False}
    return {"required": True, "content": {"application/json": {"schema": body}}}
