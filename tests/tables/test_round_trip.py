"""Random tables, written in random dialects, give back their cells and the typed table's rows."""

import csv
import gzip
import io
import random
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from firtad.tables.files import textfile
from firtad.tables.reading import read_table
from firtad.tables.schema import infer_schema

WORDS = ["north", "Crédit Agricole", "a, b", "x; y; z", "a|b", 'say "hi"', "two\nlines", "it's", "tab\there", "=1+1"]
DATES = ["%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d.%m.%y %H:%M", "%b %d, %Y %H:%M"]
FLAGS = [("FALSE", "TRUE"), ("no", "yes"), ("N", "Y"), ("0", "1")]


def random_table(rng):
    height = rng.choice([30, 60, 230])
    words = rng.sample(WORDS, 4)
    makers = {
        "amount": lambda: round(rng.gauss(0, 3000), 2),
        "count": lambda: rng.randrange(10 ** rng.randrange(1, 8)),
        "word": lambda: rng.choice(words),
        "paid": lambda: rng.random() < 0.5,
        "seen": lambda: datetime(2024, 1, 1) + timedelta(minutes=rng.randrange(500_000)),
    }
    kinds = ["amount", *rng.choices(list(makers), k=rng.randrange(1, 6))]
    columns = [
        (f"{kind} {at}", [None if at and rng.random() < 0.1 else makers[kind]() for _ in range(height)])
        for at, kind in enumerate(kinds)
    ]
    rng.shuffle(columns)
    return pl.DataFrame(dict(columns))


def random_speller(rng):
    decimal, group = rng.choice([(".", ""), (".", ","), (".", "'"), (",", ""), (",", "."), (",", "\xa0")])
    money, negative = rng.choice(["{}", "{}", "${}", "{} €", "EUR {}"]), rng.choice(["-{}", "({})", "{}-"])
    dates, flags, blank = rng.choice(DATES), rng.choice(FLAGS), rng.choice(["", "", "n/a", "?", "#N/A", "NULL"])

    def spell(value):
        if value is None or isinstance(value, str):
            return value or blank
        if isinstance(value, bool | datetime):
            return flags[value] if isinstance(value, bool) else value.strftime(dates)
        digits = f"{abs(value):,}".translate({ord(","): group, ord("."): decimal})
        text = money.format(digits) if isinstance(value, float) else digits
        return negative.format(text) if value < 0 else text

    return spell


def write_randomly(rng, names, rows, folder):
    text = io.StringIO()
    separator, end = rng.choice(",;\t|"), rng.choice(["\n", "\r\n", "\r"])
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    padding = [""] * (len(names) - 1) * rng.randrange(2)
    above = rng.choice([[], [["Monthly export", *padding], []]])
    below = rng.choice([[], [[]], [["Total", *["12"] * len(padding)]]])
    text.write(f"sep={separator}{end}" * (rng.random() < 0.2))
    for row in [*above, names, *rows, *below]:
        line = io.StringIO()
        csv.writer(line, delimiter=separator, quoting=quoting).writerow(row)
        text.write(line.getvalue()[:-2] + end * rng.choices([1, 2], [30, 1])[0])
    data = text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    path = folder / rng.choice(["t.csv", "t.csv.gz"])
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


@pytest.mark.parametrize("seed", [*range(120), 405])
def test_any_dialect_gives_the_same_values(seed, tmp_path, monkeypatch):
    rng = random.Random(seed)
    typed = random_table(rng)
    spell = random_speller(rng)
    cells = [tuple(map(spell, row)) for row in typed.rows()]
    monkeypatch.setattr(textfile, "BLOCK", rng.choice([2000, 1_000_000]))
    frame = read_table(write_randomly(rng, typed.columns, cells, tmp_path)).frame
    assert (frame.columns, frame.fill_null("").rows()) == (typed.columns, cells)

    clean, own = infer_schema(typed), infer_schema(frame)
    expected = clean.rows(typed)
    for rows in (own.rows(frame), own.rows(typed), clean.adapted_to(frame).rows(frame)):
        np.testing.assert_array_equal(rows.numbers, expected.numbers)
        np.testing.assert_array_equal(rows.codes, expected.codes)
