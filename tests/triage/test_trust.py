import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest

from firtad import scan
from firtad.fitting.fit import HeldOut
from firtad.tables.schema import infer_schema
from firtad.triage.related import related_cases
from firtad.triage.trust import Share, estimate_trust


def held_out(p_values, calibration=4096):
    return HeldOut(np.array(p_values), calibration)


@pytest.mark.parametrize(("count", "total"), [(0, 5), (3, 25), (25, 25), (400, 1000)])
def test_the_interval_is_wilsons(count, total):
    expected = binomtest(count, total).proportion_ci(method="wilson")
    assert Share(count, total).interval == pytest.approx(tuple(expected), abs=1e-4)


def test_the_estimate_counts_the_cases_within_each_depth():
    trust = estimate_trust(held_out([0.001, 0.002, 0.009, 0.05, 0.7]), 100, 20_000)
    assert [(reach.rows, reach.found.count) for reach in trust.reaches] == [(100, 2), (2000, 4)]
    lead, grounds, _ = replace(trust, listed=100).sentences()
    assert lead.startswith("This list is about 80 times richer in anomalies than a random pick")  # 2 / 5 over 1 / 200
    assert "2 of 5 known cases reached the top 100 rows" in grounds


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
    assert scan(frame, id="claim_id", known=[*known, *picks[:30]], top=1).trust.beats_chance  # which is the flattery
    assert not result.trust.beats_chance
    assert result.trust.reaches[0].found.total == 10
    assert "30 of 40 reviewed rows were anomalies" in result.trust.sentences()[-1]


def random_cases(shape, seed):
    """Pure noise, with 12 known cases of 3 or 10 rows each."""
    random, ids = np.random.default_rng(seed), np.arange(1500)
    values, size = random.normal(size=(1500, 8)), 10 if shape.startswith("accounts") else 3
    copied = len(values) if shape.startswith("accounts") else 12 * size
    noise = {"near copies": 0.2, "accounts by id": 0.7, "accounts": 0.1}.get(shape, 0)
    values[:copied] = values[: copied // size].repeat(size, 0) + noise * random.normal(size=(copied, 8))
    if shape == "copies but for one cell":
        values[:, 0] = random.normal(size=1500)
    ids = ids // size if shape == "accounts by id" else ids
    return pl.DataFrame(values).with_columns(id=random.permutation(1500)[ids]), 12 * size


@pytest.mark.parametrize("shape", ["copies", "near copies", "copies but for one cell", "accounts by id", "accounts"])
def test_related_cases_count_once_and_do_not_beat_chance_on_noise(shape):
    trusts = []
    for seed in range(3):
        frame, known = random_cases(shape, seed)
        trusts.append(scan(frame, id="id", known=frame["id"][:known], top=1, seed=seed).trust)
    assert not any(trust.beats_chance for trust in trusts)
    assert all(6 <= trust.reaches[0].found.total <= 12 for trust in trusts)
    assert f"The {known} known rows count as" in trusts[0].caveats[0]


def test_real_cases_that_are_present_twice_still_beat_chance(claims, known):
    again = claims.filter(pl.col("claim_id").is_in(known)).with_columns(pl.col("claim_id") + "-B")
    trust = scan(pl.concat([claims, again]), id="claim_id", known=[*known, *again["claim_id"]]).trust
    assert trust.beats_chance
    assert trust.reaches[0].found.total == 25


def test_one_case_in_many_rows_is_too_few():
    frame, _ = random_cases("accounts by id", 0)
    trust = scan(frame, id="id", known=frame["id"][:1], top=1).trust
    assert (trust.verdict, trust.beats_chance) == ("too few cases to tell", None)
    assert "count as one case" in trust.sentences()[-1]


def test_the_verdict_agrees_with_the_intervals_as_they_are_printed():
    random, verdicts = np.random.default_rng(0), set()
    for _ in range(600):
        among, cases = int(random.choice([20, 200, 4096])), int(random.choice([2, 5, 12, 30, 200]))
        ranks = np.ceil(random.random(cases) ** random.choice([1, 1.5, 3]) * (among + 1)) / (among + 1)
        trust = estimate_trust(held_out(ranks, among), 100, 5 * among)
        text = " ".join(trust.sentences())
        lows = [float(low) for low in re.findall(r"interval ([\d.]+) to", text)]
        assert all(low > 1 for low in lows)
        assert bool(lows) == ("times richer" in trust.sentences()[0]) == bool(trust.beats_chance), text
        assert ("no better than chance" in trust.warning) == (trust.beats_chance is False)
        assert ("too few cases" in text) == (trust.beats_chance is None)
        verdicts.add(trust.verdict)
    assert len(verdicts) == 3


@pytest.mark.parametrize(
    ("ranks", "verdict"),
    [
        ([0.4, 0.8, 0.05], "too few cases to tell"),
        (np.linspace(0.04, 1, 25), "no better than chance"),
        ([0.002] * 5, "better than chance"),
    ],
)
def test_too_few_cases_is_its_own_answer(ranks, verdict):
    assert estimate_trust(held_out(ranks), 100, 20_000).verdict == verdict


def test_near_copies_are_found_where_rows_lie_close_anyway():
    counts = []
    for seed in range(12):
        random = np.random.default_rng(seed)
        values = random.normal(size=(3000, 3))
        values[:36] = values[:12].repeat(3, 0) + 0.1 * random.normal(size=(36, 3))
        schema = infer_schema(values)
        cases = related_cases(schema, schema.rows(values), np.arange(3000) < 36, pl.Series([""] * 3000))
        counts.append(len(set(cases[:36])))
    assert 10 <= np.mean(counts) <= 13


def test_no_estimate_comes_with_the_one_cause_that_applies(claims, known):
    frame, (first, second) = claims.head(600), claims["claim_id"][:2]
    for options, cause in [
        ({}, "no anomaly is known yet"),
        ({"known": [first]}, "only one anomaly"),
        ({"verdicts": {first: "anomaly", second: "anomaly"}}, "comes from a verdict"),
        ({"known": [first, second], "preset": "paper"}, "the paper preset"),
    ]:
        assert cause in scan(frame, id="claim_id", top=1, **options).trust.sentences()[0]


def test_a_warning_that_voids_the_estimate_stands_in_its_first_line(claims):
    known = claims["claim_id"].sample(25, seed=0)
    frame = claims.with_columns(audited=pl.col("claim_id").is_in(known.implode()))
    lead = scan(frame, id="claim_id", known=known, keep="audited", top=100).trust.sentences()[0]
    assert re.search("times richer.* void if column 'audited'", lead)
