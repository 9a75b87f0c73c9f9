"""At scoring, a row's values depend on the row and the schema alone."""

import io
import json
from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from firtad.errors import FirtadError
from firtad.features.rows import MISSING, OTHER, Rows
from firtad.tables.schema import Schema, infer_schema

N = 300
rng = np.random.default_rng(0)


def gaps(values):
    return [None if rng.random() < 0.1 else value for value in values]


TABLE = pl.DataFrame(
    {
        "Amount": gaps(rng.normal(50, 20, N).round(3).tolist()),
        "age": gaps(rng.integers(18, 80, N).tolist()),
        "city": gaps(rng.choice(["Köln", "Paris", "New York"], N).tolist()),
        "paid": gaps((rng.random(N) < 0.5).tolist()),
        "seen": gaps([datetime(2024, 1, 1) + timedelta(minutes=int(n)) for n in rng.integers(0, 10**5, N)]),
        "born": gaps([date(1950, 1, 1) + timedelta(int(n)) for n in rng.integers(0, 20_000, N)]),
        "store_id": gaps(rng.integers(1, 6, N).tolist()),
    }
)
SCHEMA = infer_schema(TABLE)
ROWS = SCHEMA.rows(TABLE)

FORMS = {
    "polars categorical": lambda t: t.with_columns(pl.col("city").cast(pl.Categorical)),
    "polars text": lambda t: t.cast(pl.String),
    "polars lazy": lambda t: t.lazy(),
    "polars decimal": lambda t: t.with_columns(pl.col("Amount").cast(pl.String).cast(pl.Decimal(10, 3))),
    "time zone": lambda t: t.with_columns(pl.col("seen").dt.replace_time_zone("Asia/Tokyo")),
    "arrow": lambda t: t.to_arrow(),
    "arrow dictionary": lambda t: FORMS["polars categorical"](t).to_arrow(),
    "pandas": lambda t: t.to_pandas(),
    "pandas time zone": lambda t: FORMS["time zone"](t).to_pandas(),
    "pandas object": lambda t: t.to_pandas().astype(object),
    "pandas category": lambda t: t.to_pandas().astype({"city": "category", "store_id": "category"}),
    "pandas nullable": lambda t: t.to_pandas().convert_dtypes(),
    "pandas arrow": lambda t: t.to_pandas(use_pyarrow_extension_array=True),
    "pandas from csv": lambda t: pd.read_csv(io.StringIO(t.write_csv())),
    "records": lambda t: t.to_dicts(),
    "dict": lambda t: t.to_dict(as_series=False),
}


def assert_same(rows, expected=ROWS):
    np.testing.assert_array_equal(rows.numbers, expected.numbers, strict=True)
    np.testing.assert_array_equal(rows.codes, expected.codes, strict=True)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_frame_type_and_batch_size_gives_the_same_rows(form):
    schema = infer_schema(form(TABLE))
    assert (schema.numbers, schema.categories) == (SCHEMA.numbers, SCHEMA.categories)
    assert_same(SCHEMA.rows(form(TABLE)))
    for size in (1, 3, 20):
        assert_same(Rows.concat([SCHEMA.rows(form(part)) for part in TABLE[:20].iter_slices(size)]), ROWS[:20])


def test_records_and_no_rows():
    assert_same(SCHEMA.rows(json.loads(TABLE.write_json())))
    assert len(SCHEMA.rows(TABLE.clear())) == len(SCHEMA.rows(TABLE.to_pandas()[:0])) == 0


def test_single_precision_categories_match_in_any_batch():
    frame = pd.DataFrame({"dose": np.array([0.1, 0.2, 1e7] * 5, np.float32)})
    schema = infer_schema(frame, category=["dose"])
    assert schema.categories[0].levels == ("0.1", "0.2", "10000000")
    assert [schema.rows(frame[:size]).codes[0, 0] for size in (1, 3, 15)] == [2, 2, 2]


def test_reloading_and_a_second_fit_change_nothing():
    reloaded = Schema.from_json(json.loads(json.dumps(SCHEMA.to_json(), allow_nan=False)))
    infer_schema(TABLE.with_columns(city=pl.lit("Rome")))
    assert reloaded == SCHEMA
    assert_same(reloaded.rows(TABLE))


def test_order_case_and_extra_columns_change_nothing():
    other = TABLE.select(reversed(TABLE.columns)).with_columns(extra=1).rename({"store_id": " Store ID", "age": "AGE"})
    assert_same(SCHEMA.rows(other))


def test_a_missing_column_is_refused_by_name():
    with pytest.raises(FirtadError, match="no column 'age', 'city'"):
        SCHEMA.rows(TABLE.drop("age", "city"))


def test_arrays_are_matched_by_position():
    assert_same(SCHEMA.rows(TABLE.rows()))
    array = rng.normal(size=(30, 3))
    schema = infer_schema(array)
    assert_same(schema.rows(pd.DataFrame(array, columns=[*"cab"])), schema.rows(array))
    with pytest.raises(FirtadError, match=r"has 2 features.*expecting 3"):
        schema.rows(array[:, :2])


def test_repeated_names():
    array = rng.normal(size=(30, 3))
    names = ["a", "a", "A"]
    for frame in (pd.DataFrame(array, columns=names), pa.table(list(array.T), names=names)):
        assert sorted(infer_schema(frame).rows(frame).numbers.tolist()) == sorted(array.T.astype(np.float32).tolist())


@pytest.mark.parametrize("copies", [1, 300])
def test_spellings_of_one_value_and_extremes(copies):
    row = TABLE.drop_nulls().row(0, named=True)
    spelled = [row | {"age": age, "store_id": age} for age in (2, 2.0, "2", "2.0", Decimal(2), np.int8(2))]
    rows = SCHEMA.rows(spelled * copies)
    assert len(np.unique(rows.numbers, axis=1).T) == len(np.unique(rows.codes, axis=1).T) == 1
    odd = [row | {"Amount": x, "city": "Oslo", "seen": x} for x in (np.inf, -1e308, "1e999", 10**400)]
    rows = SCHEMA.rows(odd * copies)
    lines = {feature.name: rows.line(at) for at, feature in enumerate(SCHEMA.features)}
    assert np.isfinite(lines["Amount"]).all()
    assert (set(lines["city"]), set(lines["seen (weekday)"])) == ({OTHER}, {MISSING})


def column(texts, copies=1):
    return pl.DataFrame({"x": texts * copies})


@pytest.mark.parametrize("copies", [1, 100])
@pytest.mark.parametrize(
    ("trained", "scored", "expected"),
    [
        ([1.5, 2.25], ["1,234", "12,5", "7"], [1.234, 12.5, 7]),
        (["1,5", "2.000,25"], ["1.234", "12.5", "7"], [1.234, 12.5, 7]),
        ([1500, 20], ["1.234", "1.234.567", "7"], [1234, 1234567, 7]),
        (["2024-01-01", "2024-01-13"], ["01/02/2024", "13/02/2024", "2024-01-01"], [3, 1, 0]),
        (["31/01/2024", "01/03/2024"], ["01/02/2024", "02/13/2024", "2024-01-01"], [1, 1, 0]),
    ],
)
def test_another_convention_is_refused_or_adapted_to_never_misread(trained, scored, expected, copies):
    schema, frame = infer_schema(column(trained)), column(scored, copies)
    with pytest.raises(FirtadError, match=f"'x', '{scored[0]}' could"):
        schema.rows(frame)
    rows = schema.adapted_to(frame).rows(frame)
    assert (rows.codes[0] - 2 if schema.categories else rows.numbers[0])[:3].tolist() == pytest.approx(expected)


def test_a_doubtful_cell_alone_needs_a_precedent():
    assert infer_schema(column(["1,000.5", "2"])).rows(column(["1,234"])).numbers[0, 0] == 1234
    assert infer_schema(column([1500, 20])).rows(column(["1,234"])).numbers[0, 0] == 1234
    with pytest.raises(FirtadError, match=r"could mean 1234 or 1\.234"):
        infer_schema(column([1.5, 2.25])).adapted_to(column(["1,234"])).rows(column(["1,234"]))


@pytest.mark.parametrize(("trained", "value"), [([0.1, 0.5], 0.12), ([10, 50], 12), (["10%", "500%"], 0.12)])
def test_a_percentage_takes_the_training_scale(trained, value):
    assert infer_schema(column(trained, 20)).rows(column(["12%"])).numbers[0, 0] == pytest.approx(value)


def test_bad_cells_are_found():
    records = TABLE[:4].to_dicts()
    records[0]["age"], records[1]["Amount"], records[2]["seen"], records[3]["paid"] = "n/a", "lots", "2024-13-01", [1]
    found = [(cell.row, cell.column, cell.expected) for cell in SCHEMA.bad_cells(records)]
    assert found == [(1, "Amount", "number"), (2, "seen", "date"), (3, "paid", "flag")]


@pytest.mark.parametrize(
    ("change", "note"),
    [
        (pl.col("Amount") * 100, "'Amount' has shifted"),
        (pl.col("Amount") / 100, "'Amount' has shifted"),
        (pl.col("city").replace("Paris", "Oslo"), "'city' is a new or rare category"),
        (pl.when(pl.col("age") > 50).then("age"), "'age' is empty or unreadable"),
        (pl.lit("soon").alias("seen"), "'seen' is empty or unreadable in 100%"),
    ],
)
def test_drift_names_the_changed_column_only(change, note):
    (found,) = SCHEMA.drift(SCHEMA.rows(TABLE.with_columns(change)))
    assert note in found


def test_no_drift_in_samples_of_the_training_table():
    draws = np.random.default_rng(1)
    samples = [ROWS[draws.choice(N, size)] for size in (0, 1, 3, 10, 30, 300) for _ in range(10)]
    assert [note for rows in samples for note in SCHEMA.drift(rows)] == []
