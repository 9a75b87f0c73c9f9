"""Single cells: numbers and dates in their many spellings."""

import random
import sys
from datetime import UTC, datetime
from math import inf, nan

import numpy as np
import polars as pl
import pytest

from firtad.tables.cells.dates import number_as_date, read_date, read_iso_dates
from firtad.tables.cells.numbers import read_number, read_plain_numbers
from firtad.tables.cells.text import MOST_FOLDED, fold, locate, normalise
from firtad.tables.files.limits import LONGEST_CELL


def seconds(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("value", "texts"),
    [
        (1234.5, ["1234.5", "1,234.50", "1.234,5", "1 234,5", "1\u202f234,5", "1'234.5", "$1,234.5", "1234,5 €"]),
        (1234.5, ["USD 1234.5", "R$ 1.234,50", "+1234.5", "1.2345E3", " 1234.5 ", "\uff11234.5", "1.234,5 kr."]),
        (-12.5, ["-12.5", "\u221212.5", "(12.5)", "12.5-", "-$12.50", "$-12.5", "($12.50)", "12.50 CR", "-1250%"]),
        (1234567, ["1,234,567", "1.234.567", "12,34,567", "1234567.0", "'1234567"]),
        (0.123, ["0,123", "0.123", ".123", "12.3%", "12,3 %"]),
        (inf, ["inf", "Infinity", "1e999"]),
    ],
)
def test_numbers_with_one_reading(value, texts):
    for text in texts:
        assert {reading for reading in read_number(text) if reading == reading} == {value}, text


@pytest.mark.parametrize(
    "text", ["", "n/a", "1-2", "1.2.3", "12,34,56", "2024-01-31", "A12", "(12", "--5", "1_0", "3 4"]
)
def test_not_numbers(text):
    np.testing.assert_equal(read_number(text), (nan, nan))


def test_two_readings():
    assert read_number("1,234") == (1234, 1.234)
    assert read_number("-1.234") == (-1.234, -1234)
    assert read_date("01/02/2024") == (seconds(2024, 2, 1), seconds(2024, 1, 2))


@pytest.mark.parametrize(
    ("parts", "texts"),
    [
        ((2024, 1, 31), ["2024-01-31", "2024/1/31", "31/01/2024", "1/31/24", "31.01.2024", "31-Jan-24", "31JAN2024"]),
        ((2024, 3, 1), ["March 1st, 2024", "Fri, 1 Mar 2024", "1. März 2024", "01.03.2024", "2024年3月1日"]),
        ((2024, 1, 31, 15, 4, 5), ["2024-01-31T15:04:05.678Z", "2024-01-31 15:04:05+09:00", "1/31/2024 3:04:05 PM"]),
        ((2024, 1, 31, 15, 4, 5), ["Wed Jan 31 15:04:05 UTC 2024", "Wed, 31 Jan 2024 15:04:05 -0500"]),
        ((1970, 1, 1, 0, 30), ["00:30", "12:30 am"]),
    ],
)
def test_dates_with_one_reading(parts, texts):
    for text in texts:
        assert {reading for reading in read_date(text) if reading == reading} == {seconds(*parts)}, text


@pytest.mark.parametrize("text", ["", "2024-02-30", "1.2.10", "10.0.0.1", "555-123-4567", "25:00", "may", "12 5 24"])
def test_not_dates(text):
    np.testing.assert_equal(read_date(text), (nan, nan))


def test_dates_stored_as_numbers():
    moment = seconds(2024, 1, 31)
    values = np.array([45322, 20240131, moment, moment * 1e3, moment * 1e9, 20241301, 7, nan, inf])
    np.testing.assert_equal(number_as_date(values), [moment] * 5 + [nan] * 4)


def test_the_short_cuts_agree_with_the_rule():
    rng = random.Random(0)
    numbers = ["".join(rng.choices("0123456789012345..,,-+e", k=rng.randrange(1, 8))) for _ in range(20_000)]
    dates = [
        f"{rng.randrange(900, 2100):04}-{rng.randrange(14):02}-{rng.randrange(33):02}"
        + rng.choice(["", f"{rng.choice('T ')}{rng.randrange(26):02}:{rng.randrange(62):02}:{rng.randrange(62):02}"])
        + rng.choice(["", "", "Z", ".25", "+02:00", "x"])
        for _ in range(5000)
    ]
    for texts, quick, rule in ((numbers, read_plain_numbers, read_number), (dates, read_iso_dates, read_date)):
        pairs = quick(pl.Series(texts)).T
        taken = ~np.isnan(pairs).all(axis=1)
        assert taken.mean() > 0.2
        np.testing.assert_array_equal(pairs[taken], np.array([rule(text) for text in texts])[taken])


def test_keys():
    assert {normalise(value) for value in (41, 41.0, "41", " 41.00 ", '="41"', "\uff14\uff11")} == {"41"}
    assert normalise("Cafe\u0301\xa0 Noir ") == normalise("CAFÉ NOIR")
    assert normalise("00501") != normalise(501)


def test_long_text_folds_by_the_same_rule(monkeypatch):
    rng = random.Random(0)
    letters = (
        "aE \t\xa0\u200b\0\u201c\xdf\u0130\u0301\u0316\u0f73\u1100\u1161\u11a8\u0bc6\u0bbe\uff76\uff9e\ufdfa\xa8\ud800"
    )
    texts = ["".join(rng.choices(letters, k=rng.randrange(200))) for _ in range(2000)]
    texts += [f'{before}="{" Ab " * 50}"{after}' for before in ("", " ", "\ufeff") for after in ("", " ", "\u200b")]
    texts += [" " * 200, "a" + " " * 200 + "b", "a " + "\u200b" * 200 + " b"]
    whole = [*map(fold, texts)]
    for piece in (1, 7, 50):
        monkeypatch.setattr("firtad.tables.cells.text.PIECE", piece)
        assert [*map(fold, texts)] == whole


def test_text_stops_expanding_at_a_limit_and_stays_distinct():
    assert fold("\ufdfa" * 40_000) == fold("\ufdfa") * 40_000
    first, second = (fold("\ufdfa" * LONGEST_CELL + last) for last in "ab")
    assert first != second
    assert len(first) < MOST_FOLDED + LONGEST_CELL


def test_a_long_run_of_accents_is_folded():
    assert len(fold("q" + "\u0301\u0316" * (LONGEST_CELL // 4))) == LONGEST_CELL // 2 + 1


def test_a_long_name_is_not_kept_after_its_lookup():
    name = "x" * 100_000
    references = sys.getrefcount(name)
    assert locate(("paid at",), (name, "PAID_AT")) == (1,)
    assert sys.getrefcount(name) == references
