"""Columns as real systems write them, each with its right value."""

import random
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from firtad import Detector, FirtadError, load, scan
from firtad.deploy.onnx.export import export_onnx
from firtad.tables.cells.dates import read_date, read_timestamps
from firtad.tables.cells.instants import instants
from firtad.tables.cells.parsing import typed_few, values_of
from firtad.tables.cells.series import as_cells
from firtad.tables.cells.units import ANY, SCALE, SIGN, read_amount, read_amounts
from firtad.tables.columns.ids import match_ids
from firtad.tables.schema import Column, infer_schema

rng = random.Random(0)
N = 400
AMOUNTS = [round(rng.lognormvariate(5, 1), 2) for _ in range(N)]
MOMENTS = [datetime(2024, 3, 1) + timedelta(seconds=rng.randrange(60 * 86_400)) for _ in range(N)]
SECONDS = np.array([moment.replace(tzinfo=UTC).timestamp() for moment in MOMENTS])


def read(name, cells):
    """The column as it is understood, its values, and the notes. One cell alone must give the same value."""
    cells = pl.Series(cells)
    schema = infer_schema({name: cells, "noise": np.random.default_rng(0).normal(size=len(cells))})
    column = schema.columns[0]
    if column.role not in ("number", "date"):
        return column, None, ""
    values = values_of(column, as_cells(cells))
    np.testing.assert_array_equal([typed_few(column, [cell])[0] for cell in cells[-8:]], values[-8:])
    return column, values, " ".join(schema.notes)


LARGE = [str(int(amount * 900)) for amount in AMOUNTS]
CENTS = [f"{amount:.2f}" for amount in AMOUNTS]
MEASURES = {
    "millions among bare numbers": ("x", LARGE, {"1.2 M": 1.2e6, "950000": 950_000, "3,5 Mio.": 3.5e6}),
    "one million": ("x", LARGE, {"1.2M": 1.2e6}),
    "one million in a long column": ("x", [str(31 * n) for n in range(30_000)], {"1.2 M": 1.2e6}),
    "thousands": ("x", CENTS, {"1.5k": 1500, "2K": 2000, "1.1k": 1100}),
    "money at scale": ("x", [f"${n}.5K" for n in range(300)], {"$1.2M": 1.2e6, "($3bn)": -3e9, "-$4K": -4000}),
    "only millions": ("x", [f"{n}.5M" for n in range(300)], {"2M": 2e6}),
    "metres": ("x", [f"{n}.5 m" for n in range(300)], {"2 m": 2}),
    "a unit that is mostly left off": ("x", [f"{n % 9}.5{' m' * (n % 2)}" for n in range(300)], {"2 m": 2}),
    "sizes": ("x", [f"{n} KB" for n in range(300)], {"1.5 MB": 1.5e6, "512 B": 512, "2 GiB": 2**31, "7": 7}),
    "weights": ("x", [f"{n}.5 kg" for n in range(300)], {"500 g": 0.5, "2 t": 2000}),
    "latencies": ("x", [f"{n}ms" for n in range(300)], {"1.5s": 1.5, "2m": 120, "250ms": 0.25}),
    "limits": ("x", CENTS, {"<0.5": 0.5, "< 0.1": 0.1, ">900": 900, "≤2": 2, "<=3": 3}),
    "Soll and Haben": ("x", [f"{c.replace('.', ',')} S" for c in CENTS], {"13,37 H": -13.37, "1.337,00 S": 1337}),
    "debit and credit": ("x", [f"{c}D" for c in CENTS], {"13.37C": -13.37, "CR 2.50": -2.5, "7.10 DR": 7.1}),
    "credit alone": ("x", CENTS, {"13.37 C": -13.37}),
    "durations": ("x", [str(timedelta(seconds=int(a))).zfill(8) for a in AMOUNTS], {"00:40:00": 2400}),
    "long durations": ("x", [f"{n}:15:00" for n in range(300)], {"36:10:00": 130_200, "-1:00:00": -3600}),
    "shifts": ("Hours worked", [f"{6 + n % 4}:{n % 60:02}:00" for n in range(300)], {"8:00:00": 28_800}),
    "days": ("x", [f"{n} days 03:00:00" for n in range(300)], {"1 day, 0:00:01": 86_401, "2.00:00:02": 172_802}),
    "minutes and seconds": ("x", [f"{n % 60}:{n % 59:02}" for n in range(300)], {"40:00": 2400, "1:00:01": 3601}),
    "durations in words": ("x", [f"{n}h {n % 60}m" for n in range(300)], {"1h 30m": 5400, "45s": 45, "PT1M5S": 65}),
    "rates": ("x", [f"{n} kbit/s" for n in range(300)], {"1.5 Mbit/s": 1.5e6}),
    "days before a plus": ("x", [f"{n}+03:00:00" for n in range(300)], {"1+00:00:01": 86_401}),
    "flagged results": ("x", CENTS, {f"{n}.5{('*', ' J')[n % 2]}": n + 0.5 for n in range(99)}),
    "at least": ("x", ["500+", "50+", "10+"] * 99, {"100+": 100}),
    "boxes and pieces": ("x", [f"{n} {('pcs', 'boxes')[n % 2]}" for n in range(300)], {"3 boxes": 3}),
}


@pytest.mark.parametrize(("name", "usual", "right"), MEASURES.values(), ids=MEASURES)
def test_what_stands_beside_a_number_counts_and_is_announced(name, usual, right):
    column, values, notes = read(name, [*usual, *right])
    assert (column.role, values[-len(right) :].tolist()) == ("number", [*right.values()])
    assert f"'{name}'" in notes
    assert "count as empty" not in notes


@pytest.mark.parametrize("name", ["amount", "x"])
def test_amounts_in_a_field_of_fixed_width(name):
    cents = [round(100 * amount) for amount in AMOUNTS]
    assert read(name, [f"{count:010}" for count in cents])[1].tolist() == cents


@pytest.mark.parametrize("unit", ["", SIGN, SCALE, "s", ANY, "kg"])
def test_the_short_cut_for_amounts_agrees_with_the_rule(unit):
    before, after = (
        ["", "", "$", "-", "(", "EUR ", "<", "CR ", ".", "kr. "],
        ["", "", ")", " €", "-", " H", "k", "%", ".", "e3", " kg"],
    )
    digits = ("".join(rng.choices("0123456789012345.,' ", k=rng.randrange(1, 9))) for _ in range(20_000))
    texts = [rng.choice(before) + some + rng.choice(after) for some in digits]
    column, taken = Column("x", "number", unit=unit, bounded=True), 0
    for start in range(0, len(texts), 500):
        for text, pair in zip(some := texts[start : start + 500], read_amounts(column, pl.Series(some)).T, strict=True):
            if not np.isnan(pair).all():
                taken += 1
                assert np.array_equal(pair, read_amount(column, text), equal_nan=True), text
    assert taken > 2000


def test_a_house_number_is_no_billion():
    _, values, notes = read("x", [*(str(n % 90) for n in range(300)), "12B"])
    assert np.nanmax(values) == 89
    assert "count as empty: '12B'" in notes


VENDORS = [rng.randrange(1_500_000_000, 1_500_900_000) for _ in range(30)] * 10
NO_MEASURES = {
    "brackets": ("x", ["<=50K", ">50K"] * 50),
    "age groups": ("x", ["<18", "18", ">18"] * 50),
    "flights": ("x", [f"{('LH', 'BA')[n % 2]} {400 + n % 40}" for n in range(N)]),
    "postcodes": ("x", [f"{1000 + n % 40} {('AB', 'CD')[n % 2]}" for n in range(N)]),
    "diagnoses": ("x", [f"{'CD'[n % 2]}{n % 40 + 10}.11" for n in range(N)]),
    "padded accounts": ("x", [f"{(100_000, 700_000)[n % 2] + n % 110:010}" for n in range(N)]),
    "vendor ids": ("vendor_id", VENDORS),
    "ids with 'date' in their name": ("candidate_id", VENDORS),
    "vendors": ("Vendor", VENDORS),
    "long numbers that repeat": ("Lieferant", VENDORS),
}


@pytest.mark.parametrize(("name", "cells"), NO_MEASURES.values(), ids=NO_MEASURES)
def test_codes_stay_codes(name, cells):
    assert read(name, cells)[0].role == "category"


@pytest.mark.parametrize("cells", [[500 * rng.randrange(2, 400) for _ in range(N)], [*map(int, LARGE)]])
def test_numbers_that_are_no_times(cells):
    assert read("x", cells)[0].role == "number"


FORMATS = [
    *("%b %d, %Y @ %H:%M:%S.000", "%d/%b/%Y:%H:%M:%S +0000", "[%d/%b/%Y:%H:%M:%S -0700]", "%Y-%m-%d-%H:%M:%S"),
    *("%Y%m%d%H%M%S", "%Y%m%dT%H%M%SZ", "%Y%m%d_%H%M%S", "%Y%m%d %H:%M:%S", "%Y%m%d%H%M%S.000000+060"),
    *("%Y-%m-%d-%H.%M.%S.000000", "%d-%b-%y %I.%M.%S.000000 %p", "%d%b%Y:%H:%M:%S", "%Y:%m:%d %H:%M:%S"),
    *("%a %b %d %H:%M:%S.123 %Y", "%a %b %d %H:%M:%S +0000 %Y", "%a %b %d %Y %H:%M:%S GMT+0100 (CET)"),
    *("%Y-%m-%d %H:%M:%S,123", "%Y-%m-%d %H:%M:%S.5 +0000 UTC", "%Y-%m-%dT%H:%M:%S+01:00[Europe/Paris]"),
    *("%m/%d/%Y-%H:%M:%S.123456", "%H:%M:%S %d/%m/%Y", "%d.%m.%Y, %H:%M:%S Uhr", "%d.%m.%y %H.%M.%S"),
    *("%m/%d/%Y, %I:%M:%S %p", "%b %d %Y %I:%M:%S:000%p", "%d/%m/%Y - %H:%M:%S", "%Y%m%d%H%M%S123"),
]


@pytest.mark.parametrize("form", FORMATS)
def test_machine_timestamps(form):
    column, values, _ = read("x", [moment.strftime(form) for moment in MOMENTS])
    assert column.role == "date"
    np.testing.assert_array_equal(values, SECONDS)


def test_the_short_cut_for_timestamps_agrees_with_the_rule():
    texts = [moment.strftime(form) for form in FORMATS for moment in MOMENTS[:200]]
    texts += [text[:at] + rng.choice("09:. -p") + text[at + 1 :] for text in texts if (at := rng.randrange(len(text)))]
    pairs = read_timestamps(pl.Series(texts)).T
    taken = ~np.isnan(pairs).all(axis=1)
    assert taken.mean() > 0.4
    np.testing.assert_array_equal(pairs[taken], np.array([*map(read_date, texts)])[taken])


@pytest.mark.parametrize(
    ("cells", "step"),
    [
        ([int(f"{moment:%Y%m%d%H%M%S}") for moment in MOMENTS], 1),
        ([int(f"{moment:%Y%m%d%H%M}") for moment in MOMENTS], 60),
        ([(int(second) + 11_644_473_600) * 10**7 + 5_000_000 for second in SECONDS], 1),
        ([f"/Date({second:.0f}000)/" for second in SECONDS], 1),
    ],
)
def test_timestamps_stored_as_numbers(cells, step):
    np.testing.assert_array_equal(read("logon_time", cells)[1], SECONDS // step * step)


@pytest.mark.parametrize(
    ("form", "kind", "none"), [("%Y%m%d", str, "0" * 8), ("%Y%m%d", int, 0), ("%F", str, "0000-00-00")]
)
def test_zeros_stand_for_no_date(form, kind, none):
    values = read("BUDAT", [*(kind(moment.strftime(form)) for moment in MOMENTS), *[none] * 200])[1]
    np.testing.assert_array_equal(values, [*SECONDS // 86_400 * 86_400, *[np.nan] * 200])


@pytest.mark.parametrize("form", ["%b %d %H:%M:%S", "%m/%d-%H:%M:%S.123456"])
def test_a_date_without_a_year_gives_its_hour_and_no_weekday(form):
    schema = infer_schema(frame := pl.DataFrame({"x": [moment.strftime(form) for moment in MOMENTS]}))
    assert [feature.kind for feature in schema.features] == ["hour"]
    assert schema.rows(frame).numbers[0].tolist() == [moment.hour for moment in MOMENTS]
    assert "no year" in schema.notes[0]


@pytest.mark.parametrize(
    ("form", "kind", "step"), [("%H%M%S", str, 1), ("%H%M%S", int, 1), ("%H%M", str, 60), ("%H:%M:%S", str, 1)]
)
def test_times_of_day(form, kind, step):
    column, values, _ = read("CPUTM" if step == 1 else "time", [kind(moment.strftime(form)) for moment in MOMENTS])
    assert column.role == "date"
    np.testing.assert_array_equal(values, SECONDS % 86_400 // step * step)


@pytest.mark.parametrize("text", ["[05/Mar/2024:03:15:00 +0100]", "20240305T031500+0100", "5 Mar 2024 3:15 +0100 CET"])
def test_a_zone_puts_event_times_in_order(text):
    written = np.array([read_date(text)[0]])
    for cells in (pl.Series([text]), as_cells([text])):
        assert instants(cells, written, None)[0] == datetime(2024, 3, 5, 2, 15, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    "forms", [("${}", "€{}", "£{}"), ("{} USD", "{} EUR", "{} AED"), ("USD {}", "EUR {}", "TRY {}")]
)
def test_the_currency_is_a_feature_of_its_own(forms, tmp_path):
    cells = [forms[2 if at % 20 == 0 else at % 2].format(cents) for at, cents in enumerate(CENTS)]
    table = pl.DataFrame({"id": [f"T{at}" for at in range(N)], "paid": cells, "size": rng.sample(AMOUNTS, N)})
    result = scan(table, id="id", known=[f"T{at}" for at in range(0, 100, 20)], top=15, rules=tmp_path / "r.sql")
    assert set(result.frame["id"]) == {f"T{at}" for at in range(100, N, 20)}
    assert f"of paid = {forms[2].format('').strip()}" in result.frame["reason_1"][0]
    assert "not converted" in " ".join(result.notes)
    result.write_report(tmp_path / "r.html")
    result.save_model(tmp_path / "m.firtad")
    scores = Detector.from_model(result.model).decision_function(table)
    np.testing.assert_allclose(load(tmp_path / "m.firtad").decision_function(table[:2].to_dicts()), scores[:2])
    with pytest.raises(FirtadError, match=r"currency of 'paid'.*--plain"):
        export_onnx(result.model, tmp_path / "m.onnx")


def test_ids_match_with_or_without_the_zeros_that_a_cell_format_shows():
    assert match_ids(pl.Series([4, 40, 400]), ["0000004", "0000400"]).found == ["4", "400"]
    assert match_ids(["0000004", "0000040"], [4, "40"]).found == ["0000004", "0000040"]
    assert match_ids(["00501", "77"], ["501", "77"]).found == [None, "77"]
