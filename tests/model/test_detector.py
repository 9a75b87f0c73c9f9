"""The scikit-learn contract, and that a score depends on the row and the model alone."""

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
import torch
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from firtad import Detector, FirtadError, FirtadWarning

EXPECTED_FAILURES = {
    "check_classifiers_classes": "text labels are refused unless `anomaly` names one",
    "check_supervised_y_no_nan": "a missing label means unknown, so an all-missing y is valid",
}


@pytest.mark.filterwarnings("ignore::firtad.FirtadWarning")
@parametrize_with_checks([Detector()], expected_failed_checks=lambda _: EXPECTED_FAILURES, xfail_strict=True)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_pipeline_clone_and_cross_validation(table):
    frame, _, truth = table()
    pipeline = make_pipeline(FunctionTransformer(), clone(Detector(alert_rate=0.05)))
    assert cross_val_score(pipeline, frame, np.where(truth, 1, -1), cv=2, scoring="roc_auc").min() > 0.95


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas, lambda frame: frame.to_numpy()])
def test_every_frame_type_fits_the_same_model(table, detector, convert):
    frame, known, _ = table()
    scores = Detector().fit(convert(frame), known).decision_function(convert(frame))
    np.testing.assert_array_equal(scores, detector.decision_function(frame))


def test_the_seed_decides_the_model_and_row_order_and_threads_do_not(table, detector):
    frame, known, _ = table()
    order, expected = np.random.default_rng(0).permutation(len(frame)), detector.decision_function(frame)
    shuffled = Detector(n_jobs=1).fit(frame.iloc[order], known[order])
    np.testing.assert_array_equal(shuffled.decision_function(frame), expected)
    assert not np.allclose(Detector(random_state=1).fit(frame, known).decision_function(frame), expected)
    np.testing.assert_array_equal(detector.decision_function(frame), expected)  # other fits left it alone


@pytest.mark.parametrize("size", [1, 7, 333])
def test_a_row_scores_the_same_in_any_batch(table, detector, size):
    frame = table(2, rows=25_000)[0]
    parts = [detector.decision_function(frame[start : start + size]) for start in range(0, 333, size)]
    np.testing.assert_allclose(np.concatenate(parts)[:333], detector.decision_function(frame)[:333], atol=1e-5, rtol=0)


def test_odd_cells_and_no_rows_are_scored(table, detector):
    odd = table()[0][:5].assign(weight=[np.nan, np.inf, -np.inf, 1e308, 1e-308], shop=["moon", None, "", "WEB ", "web"])
    assert np.isfinite(detector.decision_function(odd)).all()
    assert detector.decision_function(odd[:0]).shape == detector.p_values(odd[:0]).shape == (0,)


def test_the_callers_threads_and_random_state_are_left_alone(table):
    before = torch.get_num_threads(), torch.get_rng_state(), np.random.get_state()[1].copy()
    with torch.no_grad():
        Detector(n_jobs=before[0] + 1).fit(*table()[:2]).predict(table()[0])
    assert torch.get_num_threads() == before[0]
    assert torch.get_rng_state().equal(before[1])
    assert (np.random.get_state()[1] == before[2]).all()


@pytest.mark.parametrize("labels", [1, 3])
def test_a_few_known_rows_work_even_if_they_also_appear_unlabelled(table, labels):
    frame, known, truth = table(labels=labels)
    again = np.r_[np.arange(len(frame)), np.flatnonzero(known)]
    scores = Detector().fit(frame.iloc[again], np.r_[known, [0] * labels]).decision_function(frame)
    assert np.median(scores[truth]) > np.quantile(scores[~truth], 0.85)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.filterwarnings("ignore::firtad.FirtadWarning")
def test_any_small_table_gives_finite_scores(seed):
    random = np.random.default_rng(seed)
    rows = int(random.choice([3, 5, 20, 90]))
    columns = {
        "huge": random.normal(size=rows) * 10.0 ** random.integers(-35, 38),
        "gappy": np.r_[1.5, 2.5, np.full(rows - 2, np.nan)],
        "rare": np.r_[1.0, np.zeros(rows - 1)],
        "text": np.resize(["a", "a", "b"], rows),
    }
    frame = pl.DataFrame({name: columns[name] for name in random.choice(list(columns), random.integers(1, 5), False)})
    known = random.permutation(rows) < random.integers(0, rows)
    cleared = ~known & (random.random(rows) < random.choice([0, 0.5, 1]))
    assert np.isfinite(Detector(anomaly=True).fit(frame, known, cleared).decision_function(frame)).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"preset": "best"}, "no preset"),
        ({"effort": 0}, "effort"),
        ({"alert_rate": 5}, "between 0 and 1"),
        *(({"device": name}, "not available") for name in ("abacus", "meta", "hpu", "xla", "cuda:99")),
        ({"n_jobs": 0}, "threads"),
        ({"random_state": -1}, "seed"),
    ],
)
def test_a_bad_setting_is_named(table, options, message):
    with pytest.raises(FirtadError, match=message):
        Detector(**options).fit(*table()[:2])


def test_labels_that_do_not_fit_the_rows_are_refused(table):
    frame, known, _ = table()
    with pytest.raises(FirtadError, match="1999 values for 2000 rows"):
        Detector().fit(frame, known[1:])
    with pytest.raises(FirtadError, match="both known anomalies and cleared"):
        Detector().fit(frame, known, cleared=known)


def test_a_marked_change_since_training_is_warned_of(table, detector):
    frame = table(1)[0]
    with pytest.warns(FirtadWarning, match="weight"):
        detector.decision_function(frame.assign(weight=frame["weight"] * 1000))
