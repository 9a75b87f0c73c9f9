import re
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from scipy.stats import hypergeom

from firtad.reasons.explainer import Explainer
from firtad.summaries.chance import log_p
from firtad.summaries.search import FALSE_ALARM, Search


def test_the_bound_on_fishers_test_is_safe_and_close():
    random = np.random.default_rng(0)
    for _ in range(500):
        cases, others = int(random.integers(1, 200)), int(random.integers(1, 5000))
        hits, others_hit = int(random.integers(0, cases + 1)), int(others * random.random() ** 3)
        exact = hypergeom.logsf(hits - 1, cases + others, hits + others_hit, cases)
        assert log_p(hits, cases, others_hit, others) >= exact - 1e-6
        assert exact > -7 or log_p(hits, cases, others_hit, others) < exact + 0.2


def every_pattern(patterns):
    features = range(len(patterns.schema.features))
    groups = [*((at,) for at in features), *((at, at) for at in features), *combinations(features, 2)]
    return [pattern for group in groups for pattern in patterns.among(group)]


def test_random_known_cases_rarely_show_any_pattern_even_to_a_full_search(marked):
    rows, random = marked.rows(marked.frame), np.random.default_rng(0)
    draws = [rows[random.choice(len(rows), count, replace=False)] for count in [5, 25, 100, 25] * 25]
    alarms = sum(bool(every_pattern(Search(marked.model.schema, rows, known))) for known in draws)
    print(f"\nrandom labels: a pattern in {alarms} of {len(draws)} draws")
    assert alarms <= FALSE_ALARM * len(draws)


def test_a_real_sign_lends_no_strength_to_an_idle_column(marked):
    rows, random = marked.rows(marked.frame), np.random.default_rng(0)
    east, alarms = np.flatnonzero(marked.frame["shop"] == "East"), 0
    for _ in range(40):
        found = every_pattern(Search(marked.model.schema, rows, rows[random.choice(east, 25, replace=False)]))
        assert found
        alarms += any(len(pattern.features) > 1 for pattern in found)
    assert alarms <= FALSE_ALARM * 40


@pytest.mark.parametrize("seed", range(3))
def test_a_model_taught_random_labels_cites_no_known_case(fit, orders, seed):
    fitted = fit(orders, np.random.default_rng(seed).choice(len(orders), 25, replace=False), seed=seed)
    assert not any("known" in reason.text for reasons in fitted.explain(fitted.top(100)) for reason in reasons)


@pytest.fixture(scope="module")
def paired(fit):
    """Anomalies have the commonest fault, a rarer cover, and nothing else in common."""
    random, count = np.random.default_rng(0), 4000
    frame = pl.DataFrame(
        {
            "fault": random.choice(["holder", "other", "none"], count, p=[0.4, 0.3, 0.3]),
            "cover": random.choice(["basic", "extra", "all perils"], count, p=[0.6, 0.3, 0.1]),
            "age": random.normal(size=count),
            "size": random.normal(size=count),
        }
    )
    return fit(frame, np.flatnonzero((frame["fault"] == "holder") & (frame["cover"] == "all perils"))[:25])


def test_a_combination_from_gains_units_is_named_with_true_counts(paired):
    both = paired.frame.filter(fault="holder", cover="all perils")
    percent = np.ceil(1000 * len(both) / len(paired.frame)) / 10
    expected = f"cover = all perils with fault = holder: 25 of 25 known cases, {percent:g}% of all rows"
    assert {reasons[0].text for reasons in paired.explain(both[25:45])} == {expected}


def test_a_row_is_not_given_a_pattern_that_it_does_not_fit(paired):
    half = paired.frame.filter(fault="none", cover="all perils")[:20]
    assert not any("holder" in reason.text for reasons in paired.explain(half) for reason in reasons)


def test_a_range_is_given_with_both_ends(paired):
    rows = paired.rows(paired.frame)
    middle = np.flatnonzero(paired.frame["age"].is_between(0.1, 0.5))[:60]
    explainer = Explainer(paired.model, rows, rows[middle])
    age = [feature.name for feature in paired.model.schema.features].index("age")
    pattern = explainer.patterns.best(rows[middle[:1]], [(age,), (age, age)])
    limits = {condition.test: condition.value for condition in pattern.conditions}
    assert pattern.rows == paired.frame["age"].is_between(limits["over"], limits["under"], "none").sum()
    assert re.search(r"are over [\d.]+ and under [\d.]+, against", explainer.wording.single(pattern, ""))


def test_a_limit_moves_up_to_the_known_cases(paired):
    rows = paired.rows(paired.frame)
    ages = paired.frame["age"].to_numpy()
    oldest = np.argsort(-ages)[: len(ages) // 55]  # between the fixed limits at 1% and 3%
    explainer = Explainer(paired.model, rows, rows[oldest[::3]])
    age = [feature.name for feature in paired.model.schema.features].index("age")
    pattern = explainer.patterns.best(rows[oldest[:1]], [(age,)])
    assert pattern.rows == (ages > pattern.conditions[0].value).sum() <= 1.2 * len(oldest)
    assert pattern.known >= 0.9 * len(oldest[::3])
