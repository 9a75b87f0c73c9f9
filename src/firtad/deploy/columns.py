"""The columns that a model reads, as its caller sees them."""

from typing import NamedTuple

from firtad.tables.schema import Schema


class Input(NamedTuple):
    name: str
    role: str  # number, flag, date, category, key or text
    categories: tuple[str, ...]  # in the training table's spelling; any other text counts as rare or new


def inputs_of(schema: Schema) -> list[Input]:
    spellings = {feature.column: feature.spellings for feature in schema.categories}
    return [Input(c.name, c.role, spellings[c.name] if c.role == "category" else ()) for c in schema.inputs]
