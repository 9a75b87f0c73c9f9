from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest

from firtad import scan
from firtad.triage.trust import Share, estimate_trust


def held_out(p_values, calibration=4096):
    return SimpleNamespace(held_out=np.array(p_values), calibration=np.zeros(calibration))


@pytest.mark.parametrize(("count", "total"), [(0, 5), (3, 25), (25, 25), (400, 1000)])
def test_the_interval_is_wilsons(count, total):
    expected = binomtest(count, total).proportion_ci(method="wilson")
    assert Share(count, total).interval == pytest.approx(tuple(expected), abs=1e-4)


def test_the_estimate_counts_the_cases_within_each_depth():
    trust = estimate_trust(held_out([0.001, 0.002, 0.009, 0.05, 0.7]), 100, 20_000)
    assert [(reach.rows, reach.found.count) for reach in trust.reaches] == [(100, 2), (2000, 4)]
    assert "2 of 5 known cases reached the top 100 rows" in trust.sentences()[0]


def test_a_list_too_short_to_measure_is_judged_deeper_and_can_still_beat_chance():
    trust = estimate_trust(held_out([0.03] * 30), 100, 3_000_000)
    assert trust.reaches[0].rows > 2000
    assert trust.reaches[0].found.count == 0
    assert trust.beats_chance


def test_the_interval_widens_for_cases_near_a_depth_that_few_rows_measure():
    reach = estimate_trust(held_out([0.09] * 30, calibration=200), 100, 1000).reaches[0]
    assert reach.found.value == 1
    assert reach.interval[0] < 0.5 < reach.found.interval[0]


def test_a_list_of_everything_does_not_claim_everything():
    assert estimate_trust(held_out([0.5, 0.9]), 5000, 5000).reaches[0][:2] == (500, 0.1)


def test_the_interval_holds_the_truth_on_the_example(result, frauds):
    by_score = result.frame["claim_id"].is_in(list(frauds)).sum() / (len(frauds) - 25)
    low, high = result.trust.reaches[0].interval
    assert result.trust.beats_chance
    assert low <= by_score <= high


@pytest.mark.parametrize("seed", range(2))
def test_random_labels_are_no_better_than_chance(claims, seed):
    frame = claims.head(1500)
    result = scan(frame, id="claim_id", known=frame["claim_id"].sample(25, seed=seed), top=1, seed=seed)
    assert "no better than chance" in " ".join(result.trust.sentences())


def test_confirming_our_own_picks_does_not_flatter_the_estimate(claims):
    frame = claims.head(1500)
    known = frame["claim_id"].sample(10, seed=0)
    picks = frame.filter(pl.col("incident") == "theft", ~pl.col("claim_id").is_in(known.implode()))["claim_id"]
    verdicts = dict.fromkeys(picks[:30], "anomaly") | dict.fromkeys(picks[30:40], "normal") | {known[0]: "anomaly"}
    result = scan(frame, id="claim_id", known=known, verdicts=verdicts, top=1)
    assert estimate_trust(result.model, 100, 1450).beats_chance  # which is the flattery
    assert result.trust.beats_chance is False
    assert result.trust.reaches[0].found.total == 10
    assert "30 of 40 reviewed rows were anomalies (75%" in result.trust.sentences()[-1]
