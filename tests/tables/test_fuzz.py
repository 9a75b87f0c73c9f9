"""Nonsense gives a result or a FirtadError, and the quick paths agree with the careful ones."""

import random
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from firtad.errors import FirtadError
from firtad.features.rows import Rows
from firtad.tables.cells.text import spell
from firtad.tables.files import delimited
from firtad.tables.reading import read_table
from firtad.tables.schema import infer_schema

PIECES = [
    "1",
    "2.5",
    "a",
    "é",
    " ",
    ",",
    ";",
    '"',
    '""',
    '"a,b"',
    "\n",
    "\r",
    "\r\n",
    "\0",
    "\\",
    "Total",
    "\ufeff",
    "²",
]
CELLS = [
    *(None, np.nan, np.inf, -1e308, 10**30, 0, 41, 41.5, 45_000, 20240131, True, np.float32(0.1), Decimal("NaN")),
    *(date(1, 1, 1), datetime(2024, 3, 9, 7), time(5), timedelta(2), np.datetime64("NaT", "s"), [1], {"a": 1}, b"\xff"),
    *("", " ", "n/a", "007", "1,5", "1e999", "٣", "²", "9" * 5000, "12%", "yes", "no", "3 kg", "31/01/2024", "0:00"),
]


def outcome(path):
    try:
        table = read_table(path)
    except FirtadError as error:
        return str(error)
    return table.frame.columns, table.frame.rows()


@pytest.mark.parametrize("seed", range(4))
def test_damaged_csv(seed, tmp_path, monkeypatch):
    rng, path = random.Random(seed), tmp_path / "t.csv"
    for _ in range(60):
        pieces = list("x,y,z\n" + '1,"b",3\n4,,\n' * rng.randrange(4))
        for _ in range(rng.randrange(1, 6)):
            pieces.insert(rng.randrange(len(pieces) + 1), rng.choice(PIECES))
        path.write_bytes("".join(pieces).encode())
        quick = outcome(path)
        with monkeypatch.context() as patch:
            patch.setattr(delimited._Parser, "_well_formed", lambda *_: None)
            assert outcome(path) == quick, "".join(pieces)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(4))
def test_any_cells_in_any_batch(seed):
    rng = random.Random(seed)
    usual = [
        rng.random,
        lambda: date(2024, 1, rng.randrange(1, 29)),
        lambda: rng.choice("ab"),
        lambda: rng.choice(CELLS),
    ]
    for _ in range(40):
        make = rng.choice(usual)
        column = [make() if rng.random() < 0.95 else rng.choice(CELLS) for _ in range(rng.choice([2, 5, 30]))]
        schema = infer_schema([[cell, at + 0.5] for at, cell in enumerate(column)])
        cells = rng.choices(CELLS, k=12)
        alone = Rows.concat([schema.rows([{"x0": cell, "x1": 0}]) for cell in cells])
        texts = pl.Series([spell(cell) for cell in cells] * 20)
        pairs = [(schema.rows({"x0": cells, "x1": [0] * 12}), alone)]
        pairs.append(
            (schema.rows({"x0": texts, "x1": [0] * 240})[:12], schema.rows({"x0": texts[:12], "x1": [0] * 12}))
        )
        for rows, expected in pairs:
            assert not np.isinf(rows.numbers).any()
            np.testing.assert_array_equal(rows.numbers, expected.numbers)
            np.testing.assert_array_equal(rows.codes, expected.codes)
