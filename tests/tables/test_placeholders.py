import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score

from firtad import Detector
from firtad.reasons.explainer import Explainer
from firtad.tables.schema import infer_schema

pytestmark = pytest.mark.filterwarnings("ignore:In column .* is read as 'no value'")
N = 2000
random = np.random.default_rng(0)
AGES, AMOUNTS = random.integers(18, 80, N), random.lognormal(7, 1.2, N).round(2)


def with_codes(values, *codes):
    values = values.astype(float)
    for at, code in enumerate(codes):
        values[at::10] = code
    return values


def found(values, **options):
    return next(f for f in infer_schema({"x": values}, **options).numbers if f.name == "x").placeholders


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (AGES, [9999]),
        (AGES, [-999]),
        (AGES, [-1]),
        (AGES, [999.9]),
        (AGES, [65535]),
        (AGES, [9998, 9999]),
        (AGES, [-9999, 9999]),
        (AGES % 2, [99]),
        (AMOUNTS, [9999]),
        (random.normal(size=N), [-32768]),
    ],
)
def test_a_code_for_no_value_is_read_as_empty_in_any_type(values, codes):
    coded = with_codes(values, *codes)
    schema = infer_schema({"x": coded})
    assert found(coded) == found(coded.astype(np.float32)) == tuple(codes)
    line = [feature.name for feature in schema.features].index("x")
    for cells in (coded, coded.astype(np.float32), list(map(str, coded))):
        assert (np.isnan(schema.rows({"x": cells}).line(line)) == np.isin(coded, codes)).all()
    assert not found(coded, keep=["x"])


@pytest.mark.parametrize(
    "values",
    [
        with_codes(AMOUNTS, 0),
        AMOUNTS.clip(0, 5000),
        random.integers(0, 100, N),
        random.integers(-1, 2, N),
        random.choice([49, 199, 499, 999, 1299], N),
        np.r_[AGES, 9999, 9999, 9999],
    ],
    ids=["many zeros", "a cap", "up to 99", "a sign", "prices", "three outliers"],
)
def test_real_values_stay(values):
    assert not found(values)


@pytest.mark.parametrize("code", [9999, -999])
def test_codes_cost_no_more_than_empty_cells(code):
    truth, gaps = random.random(4000) < 0.03, random.random((4000, 8)) < 0.15
    values = random.normal(50, 10, (4000, 8)) + 25 * truth[:, None] * (np.arange(8) < 3)
    known, areas = truth & (truth.cumsum() <= 30), []
    for filler in (np.nan, code):
        table = np.where(gaps, filler, values)
        areas.append(
            average_precision_score(truth[~known], Detector().fit(table, known).decision_function(table[~known]))
        )
    assert areas[1] > areas[0] - 0.05 > 0.6


@pytest.mark.parametrize("empty", [0, 0.2])
def test_the_codes_presence_is_a_signal_even_beside_empty_cells(empty):
    coded = np.arange(N) < 60
    frame = pl.DataFrame({"age": np.where(coded, 999, np.where(random.random(N) < empty, np.nan, AGES)), "y": AMOUNTS})
    detector = Detector().fit(frame, np.arange(N) < 20)
    assert average_precision_score(coded[20:], detector.decision_function(frame[20:])) > 0.9
    assert "999" in Explainer(detector.model_).reasons(detector.model_.schema.rows(frame[30:31]))[0][0]
