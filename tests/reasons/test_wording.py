import re
from datetime import datetime

import numpy as np
import polars as pl
import pytest

from firtad.features.number import NumberFeature
from firtad.reasons.explainer import ORDINARY, Explainer
from firtad.reasons.shares import rank, share
from firtad.tables.cells.text import quoted, short

USUAL = {"note": "", "amount": 400, "weight": 50, "meter": 7e9, "built": 2005, "shop": "North", "gift": "N"}
USUAL["opened"] = datetime(2025, 3, 4, 12)


def first_reason(fitted, explainer=None, **cells):
    records = [USUAL | cells]
    return (explainer or fitted.explainer).reasons(fitted.model.schema.rows(records), records)[0][0]


@pytest.fixture(scope="module")
def unlabelled(fit, orders):
    return fit(orders)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ({"amount": 4400.25}, r"amount 4,400.25: above 99\.\d% of rows \(typical 4[.\d]+\); 2\d of 120 .* are over"),
        ({"weight": None}, r"weight is empty: 20 of 120 known cases, 1.7% of all rows$"),
        ({"meter": 6_999_999_100.25}, r"meter 6,999,999,100.25: below 99\.\d% .* are under 6,999,999,\d\d0, against"),
        ({"shop": " KIOSK"}, r"shop = Kiosk: 2\d of 120 known cases, 1\.\d% of all rows$"),
        ({"gift": "true"}, r"gift = yes: 2\d of 120 known cases, 2\.\d% of all rows$"),
        ({"opened": datetime(2025, 3, 4, 3, 30)}, r"opened at 03:00-03:59: earlier than 99.3% .* are before 08:00"),
    ],
)  # fmt: skip
def test_each_kind_of_cell_is_given_with_its_value_and_a_comparison(marked, cells, expected):
    assert re.match(expected, first_reason(marked, **cells))


def test_with_no_known_case_a_reason_is_a_comparison(unlabelled):
    assert first_reason(unlabelled, built=1066) == "built 1066: below all 3,000 rows (typical 2005)"
    assert first_reason(unlabelled, weight=900).startswith("weight 900: above all 2,970 rows with a value")
    assert first_reason(unlabelled, amount=float("inf")).startswith("amount beyond 1e+30: above all")
    assert "the highest of 3,000 rows" in first_reason(unlabelled, amount=unlabelled.frame["amount"].max())
    assert unlabelled.explainer.nearest_known(unlabelled.rows(unlabelled.frame[:2])).tolist() == [-1, -1]


def test_a_saved_model_says_that_it_compares_with_a_sample(unlabelled):
    assert "below all 1,000 sampled rows" in first_reason(unlabelled, Explainer(unlabelled.model), built=1066)


def test_an_unseen_category_is_quoted_from_the_record_as_one_clean_line(marked):
    row, words = marked.model.schema.rows([USUAL | {"shop": "Moon"}]), marked.explainer.wording
    at = [feature.name for feature in words.features].index("shop")
    assert words.cell(at, row, {"SHOP": "Moon\x1b[2J\nbase"}) == "shop = Moon [2J base (a rare or new value)"
    assert words.cell(at, row, {}) == "shop is a rare value"
    assert words.comparison(at, row) == ("none of 3,000 rows have such values", 0)


def test_every_row_gets_one_to_three_reasons_that_name_no_column_twice(marked):
    empty = pl.DataFrame([dict.fromkeys(USUAL)], schema=marked.frame.schema)
    for reasons in marked.explain(pl.concat([marked.frame[::30], empty])):
        columns = [column for reason in reasons for column in reason.columns]
        assert 1 <= len(reasons) <= 3
        assert len(columns) == len(set(columns))
        assert all(column in reason.text for reason in reasons for column in reason.columns)
        assert not any(re.search(r"\b(nan|inf|None)\b", reason.text) for reason in reasons)


def test_an_ordinary_row_is_called_so(marked):
    assert marked.explainer.reasons(marked.explainer.contributions.reference) == [[ORDINARY]]


def test_typical_values_are_in_the_users_terms(marked):
    typical = marked.explainer.typical()
    assert list(typical) == marked.frame.columns[1:]
    assert (typical["shop"], typical["gift"], typical["built"]) == ("North", "no", "2005")
    assert re.fullmatch(r"\w+day 1[23]:00-1[23]:59", typical["opened"])
    assert float(typical["meter"].replace(",", "")) == pytest.approx(marked.frame["meter"].median(), abs=0.5)


def test_a_value_in_a_mostly_empty_column_is_the_sign(fit):
    random = np.random.default_rng(0)
    frame = pl.DataFrame({"refund": [*random.integers(10, 99, 30).tolist(), *[None] * 970], "age": random.random(1000)})
    fitted = fit(frame, range(15))
    assert fitted.explainer.typical()["refund"] == "empty"
    text = fitted.explain(frame[20:21])[0][0].text
    assert text.endswith("rows with a value (mostly empty); 15 of 15 known cases are not empty, against 3% of all rows")


def test_a_weekday_is_named(fit):
    random = np.random.default_rng(0)
    days = 7 * random.integers(0, 40, 1000) + np.where(np.arange(1000) < 30, 6, random.integers(0, 5, 1000))
    frame = pl.DataFrame({"filed": np.datetime64("2024-01-01") + days, "age": random.random(1000)})
    text = fit(frame, range(15)).explain(frame[20:21])[0][0].text
    assert text == "filed on a Sunday: 15 of 15 known cases, 3% of all rows"


def test_values_that_clash_are_named_together(fit):
    random = np.random.default_rng(0)
    height = random.normal(170, 10, 3000)
    frame = pl.DataFrame({"height": height, "span": height + random.normal(0, 1, 3000), "age": random.random(3000)})
    reason = fit(frame).explain(pl.DataFrame({"height": [182.0], "span": [158.0], "age": [0.5]}))[0][0]
    assert set(reason.columns) == {"height", "span"}
    assert re.search(r"each is common, but they come together in (none|\d) of 3,000 rows", reason.text)


@pytest.mark.parametrize(
    ("count", "total", "as_share", "as_rank"),
    [
        (0, 5000, "none of 5,000 rows", "0% of rows"),
        (3, 5000, "3 of 5,000 rows", "0% of rows"),
        (47, 50, "47 of 50 rows", "47 of 50 rows"),
        (499, 500, "over 99% of rows", "99% of rows"),
        (4990, 5000, "over 99% of rows", "99.8% of rows"),
        (19_999, 20_000, "over 99% of rows", "99.99% of rows"),
        (5000, 5000, "100% of rows", "all 5,000 rows"),
    ],
)
def test_shares_read_well(count, total, as_share, as_rank):
    assert (share(count, total, "rows"), rank(count, total, "rows")) == (as_share, as_rank)


def test_a_percentage_claims_no_more_than_the_rows_support():
    random = np.random.default_rng(0)
    for total in (10 ** random.uniform(2, 7, 2000)).astype(int).tolist():
        few = int(total ** random.random())
        for words, count, side in ((rank, total - few, -1), (share, few, 1)):
            if found := re.match(r"(\d+\.?(\d*))%", words(count, total, "rows")):
                assert 0 <= side * (float(found[1]) - 100 * count / total) + 1e-9 < 1.001
                assert 10 ** (2 + len(found[2])) <= total


@pytest.mark.parametrize(
    ("cell", "low", "high", "expected"),
    [
        (9400, 0, 5000, "9,400"),
        (0.1, 0, 1, "0.1"),
        (-4.289254, -2, 2, "-4.289"),
        (51.50735, 51.5, 51.51, "51.50735"),
        (3.2e-9, 0, 1, "3.2e-09"),
        (123_456_789, 0, 1e9, "about 123,456,790"),
        (-0.0, 0, 0, "0"),
    ],
)
def test_numbers_keep_the_digits_that_matter(cell, low, high, expected):
    assert NumberFeature("x", "x", low=low, high=high).spell(cell) == expected


def test_long_text_is_cut():
    assert len(short("x" * 10_000)) == 100


def test_long_names_stay_apart_wherever_they_differ():
    names = ["x" * at + "y" + "x" * (1999 - at) for at in (0, 70, 900, 1000, 1990)]
    assert len(set(map(short, names))) == len(set(map(quoted, names))) == len(names)
