from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

from firtad.errors import FirtadError
from firtad.features.rows import MISSING, OTHER
from firtad.tables.columns.keys import Counted
from firtad.tables.schema import infer_schema

N = 2000
rng = np.random.default_rng(0)
NOISE = rng.normal(size=N)
MOMENTS = [datetime(2024, 1, 1) + timedelta(minutes=37 * n) for n in range(N)]
EPOCH = 1_704_067_200 + 2220 * np.arange(N)


def schema_of(values, name="x", **options):
    return infer_schema({name: values, "noise": np.resize(NOISE, len(values))}, **options)


ROLES = {
    "counter": ("x", np.arange(N), "unused"),
    "shuffled counter as text": ("x", [str(n) for n in rng.permutation(N) + 10**17], "unused"),
    "counter with gaps": ("x", rng.choice(int(N * 1.6), N, replace=False).astype(float), "unused"),
    "counter with repeats and an outlier": ("x", [*range(N - 21), *range(20), 10**9], "unused"),
    "sparse ids, named so": ("Claim ID", rng.choice(10**8, N, replace=False), "unused"),
    "running clock": ("timestamp", np.cumsum(np.abs(NOISE)), "unused"),
    "text ids": ("x", [f"C-{n}" for n in range(N)], "unused"),
    "padded ids": ("x", [f"{n * 7:06}" for n in range(N)], "unused"),
    "ids that come thrice": ("x", [f"C-{n // 3}" for n in range(N)], "unused"),
    "free text": ("x", [f"called about order {n * n}" if n % 5 else None for n in range(N)], "unused"),
    "constant": ("x", ["a", " A"] * 50, "unused"),
    "empty": ("x", [None, "", "n/a"] * 50, "unused"),
    "dates of one day": ("x", MOMENTS[:30], "unused"),
    "distinct amounts": ("x", rng.choice(N * 20, N, replace=False), "number"),
    "paid is no id": ("paid", rng.choice(N * 20, N, replace=False), "number"),
    "sorted amounts": ("x", np.sort(rng.integers(0, N, N)), "number"),
    "salaries": ("x", rng.integers(20_000, 59_000, N), "number"),
    "present or not": ("x", [5, None] * 50, "number"),
    "one stray word": ("x", ["1", "2", "3", "oops"], "number"),
    "a common word among amounts": ("x", [f"{x:.2f}" if x > 0 else "pending" for x in NOISE], "number"),
    "one padded number": ("x", ["007", *map(str, rng.integers(0, 500, N))], "number"),
    "a unit": ("x", [f"{x:.1f} kg" for x in NOISE], "number"),
    "seats": ("x", [f"{n % 9}{'ABC'[n % 4 % 3]}" for n in range(N)], "category"),
    "codes": ("x", ["00501", "501", "10001"] * 30, "category"),
    "postal codes": ("ZIP", [10001, 94103, 60601] * 30, "category"),
    "store ids": ("store_id", rng.integers(1, 9, N), "category"),
    "declared codes": ("x", pd.Series(["1", "2", "30"] * 30, dtype="category"), "category"),
    "three answers": ("x", ["yes", "no", "unknown"] * 30, "category"),
    "yes and no": ("x", ["Yes", "N", None, "y"] * 30, "flag"),
    "typed dates": ("x", MOMENTS, "date"),
    "unix time": ("x", EPOCH, "date"),
    "unix milliseconds": ("created", EPOCH * 1000.0, "date"),
    "packed dates": ("x", [int(f"{moment:%Y%m%d}") for moment in MOMENTS], "date"),
    "spreadsheet days": ("opened", 45_000 + rng.integers(0, 300, N), "date"),
}


@pytest.mark.parametrize(("name", "values", "role"), ROLES.values(), ids=ROLES)
def test_role(name, values, role):
    column = schema_of(values, name).columns[0]
    assert (column.role, bool(column.why)) == (role, role == "unused")


@pytest.mark.parametrize(("name", "values", "role"), ROLES.values(), ids=ROLES)
def test_the_order_of_rows_changes_nothing(name, values, role):
    frame = pd.DataFrame({name: values, "noise": np.resize(NOISE, len(values))})
    assert infer_schema(frame.sample(frac=1, random_state=0)) == infer_schema(frame)


def test_random_amounts_are_never_counters():
    rng = np.random.default_rng(1)
    for _ in range(400):
        rows = int(rng.choice([15, 50, 100, 300, 3000]))
        top = int(rows * rng.uniform(0.5, 12))
        amounts = rng.choice([rng.integers(0, top, rows), rng.normal(0, top / 4, rows).round()])
        assert schema_of(amounts).columns[0].role == "number"


def test_overrides_match_any_letter_case():
    frame = pl.DataFrame({"Store": [1, 2, 3] * 9, "Amount": NOISE[:27], "Age": NOISE[:27]})
    schema = infer_schema(frame, ignore=["amount "], category=["STORE"])
    assert [column.role for column in schema.columns] == ["category", "unused", "number"]
    with pytest.raises(FirtadError, match=r"no column 'Amont'.*Did you mean 'Amount'"):
        infer_schema(frame, ignore=["Amont"])
    assert infer_schema(frame.to_numpy(), ignore=[1]).columns[1].role == "unused"


def test_levels_merge_spellings_and_keep_the_commonest():
    schema = schema_of(["Café", "Café", "CAFÉ ", "Cafe\u0301", "00501", "501", "?", None] * 3)
    assert schema.categories[0].levels == ("café", "00501", "501")
    assert schema.categories[0].spellings[0] == "Café"
    codes = schema.rows({"x": ["café", 501, "00501", "tea", "", "N/A"], "noise": NOISE[:6]}).codes[0]
    assert codes.tolist() == [2, 4, 3, OTHER, MISSING, MISSING]


def test_na_is_a_place_among_places():
    assert "na" in schema_of(["NA", "EU", "AS", None] * 5).categories[0].levels
    assert "na" not in schema_of(["NA", "red", "blue"] * 5).categories[0].levels


def test_a_hundred_thousand_categories():
    rare = [f"shop {n}" for n in range(100_000)]
    assert schema_of(pl.Series(rare)).columns[0].role == "unused"
    assert schema_of(pl.Series(rare + ["big", "large"] * 60_000)).categories[0].levels == ("big", "large")
    assert schema_of(pl.Series([f"${n}.25" for n in range(30_000)])).columns[0].role == "number"


def test_stray_cells_and_guesses_are_announced():
    assert "1 of its cells count as empty: 'oops'" in schema_of(["1", "2", "?", "oops", "3"]).notes[0]
    assert "'1,250' and the like are read as 1250" in schema_of(["1,250", "980", "12,000"]).notes[0]
    assert "'1.250' and the like are read as 1250" in schema_of(["1.250", "980", "12.000"]).notes[0]
    assert "is read day first" in schema_of(["01/02/2024", "13/02/2024", "14/02/2024", "02/25/2024"]).notes[0]
    assert "spreadsheet's dates" in schema_of(45_000 + np.arange(N) % 300).notes[0]


def test_dates_that_fit_both_orders_are_refused_unless_another_column_tells():
    unclear = [f"{day:02}/02/2024" for day in range(1, 13)]
    with pytest.raises(FirtadError, match=r"'x', '01/02/2024' could have the day or the month first"):
        schema_of(unclear)
    assert infer_schema({"x": unclear, "y": ["02/25/2024"] * 12}).columns[0].order == "month first"


def test_next_months_dates_are_ordinary():
    schema = schema_of(MOMENTS)
    later = schema.rows({"x": [moment + timedelta(days=70) for moment in MOMENTS], "noise": NOISE})
    assert later.line([f.name for f in schema.features].index("x (hour)")).tolist() == [
        moment.hour for moment in MOMENTS
    ]
    assert later.codes[0].tolist() == [2 + moment.weekday() for moment in MOMENTS]
    assert schema.drift(later) == []


def test_a_large_offset_keeps_the_spread():
    values = 1e12 + NOISE
    schema = schema_of(values)
    got = schema.rows({"x": values, "noise": NOISE}).numbers[-1]
    np.testing.assert_allclose(got.astype(float) + schema.numbers[-1].origin, values, rtol=0, atol=1e-3)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (np.ones((5, 2)), "No column is left.*constant"),
        (np.ones((1, 2)), "1 sample"),
        (np.ones((0, 2)), "no rows"),
        (np.ones((3, 0)), "no columns"),
        (np.arange(4), "Reshape your data"),
        ([[1, 2], [3]], "equal length"),
        (np.eye(3) * 1j, "Complex"),
        ("claims.csv", "Expected a table"),
    ],
)
def test_nothing_to_learn_from(data, cause):
    with pytest.raises(FirtadError, match=cause):
        infer_schema(data)


def test_real_features_are_never_left_out(shared_data):
    for path in sorted(shared_data.glob("*/*.parquet")):
        frame = pl.read_parquet(path)
        for column in infer_schema(frame).columns:
            if (path.stem, column.name) == ("creditcard", "Time"):  # seconds since the first payment
                assert column.why == "a position in time"
            elif column.role == "unused":
                assert frame[column.name].n_unique() == 1, (path.name, column)
            elif frame[column.name].dtype.is_numeric():
                assert column.role == "number", (path.name, column)


@pytest.mark.parametrize(("ends", "coded"), [(0.0, True), (0.15, False)])
def test_small_numbers_that_pile_up_at_an_end_are_a_scale_and_no_codes(ends, coded):
    random = np.random.default_rng(0)
    shares = random.uniform(0.3, 1, 17)
    shares[[0, -1]] = 0.5 + ends * 20
    values = random.choice(17, 5000, p=shares / shares.sum())
    assert Counted.of("pixel", np.sort(values)).are_codes("pixel") == coded
