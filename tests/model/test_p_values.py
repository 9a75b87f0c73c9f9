import warnings

import numpy as np
import pytest

from firtad import Detector, FirtadWarning
from firtad.model.fitted import p_values


def test_a_p_value_counts_the_calibration_rows_at_least_as_high_and_the_row_itself():
    assert p_values(np.array([9.0, 3.0, 2.0, 0.0]), np.array([1.0, 2.0, 2.0, 3.0])).tolist() == [0.2, 0.4, 0.8, 1]


def test_new_rows_from_the_same_source_are_flagged_at_about_the_alert_rate(table):
    frame, known, _ = table(rows=20_000)
    detector, fresh = Detector(alert_rate=0.02).fit(frame, known), table(1, rows=20_000)[0]
    tails = detector.p_values(fresh)
    for level in (0.02, 0.1, 0.5):
        assert (tails <= level).mean() == pytest.approx(level, abs=3.5 * np.sqrt(level * (1 - level) / 3300) + 0.0015)
    np.testing.assert_array_equal(detector.predict(fresh), tails <= 0.02)
    np.testing.assert_array_equal(detector.predict(fresh), detector.decision_function(fresh) > 0)


@pytest.mark.parametrize("labels", [0, 1, 8])
def test_a_small_table_keeps_its_alert_rate_by_out_of_bag_scores(table, labels):
    """A fifth of 250 rows could give no p-value under 0.02. In-bag scores would flag several times too many."""
    fresh = table(99, rows=5000)[0]
    with warnings.catch_warnings(record=True, action="always") as said:
        detectors = [Detector().fit(*table(seed, rows=250, labels=labels)[:2]) for seed in range(5)]
    assert [detector.model_.alert_rate for detector in detectors] == [0.01] * 5
    assert not any("flagged at" in str(note.message) for note in said)
    tails = np.concatenate([detector.p_values(fresh[table(99, rows=5000)[2] == 0]) for detector in detectors])
    assert (tails <= 0.01).mean() < 0.015
    assert 0.1 < (tails <= 0.2).mean() < 0.25


def test_a_table_too_small_for_the_rate_still_flags_and_says_why(table):
    frame, known, _ = table(rows=80, labels=3)
    with pytest.warns(FirtadWarning, match="too small"):
        detector = Detector().fit(frame, known)
    assert 0 < detector.predict(frame).sum() < 30


def test_a_tie_for_the_top_score_is_flagged_whole_and_says_why():
    values = np.random.default_rng(0).random((3000, 2)) < 0.2
    both = values.all(1)
    with pytest.warns(FirtadWarning, match="tie"):
        detector = Detector().fit(values.astype(int), both & (both.cumsum() <= 20))
    np.testing.assert_array_equal(detector.predict(values.astype(int)), both)
