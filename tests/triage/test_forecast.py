import numpy as np
import polars as pl
import pytest

from firtad import scan
from firtad.examples.claims import synthetic_claims
from firtad.triage.curve import Curves


def test_the_interval_covers_the_yield_of_simulated_lists():
    random, covered, widths = np.random.default_rng(0), [], []
    for _ in range(60):
        done, listed = random.choice([20, 60, 200]), random.choice([20, 100])
        chance = 0.002 + random.uniform(0.2, 0.99) * np.exp(-((np.arange(5000) / random.uniform(20, 600)) ** 2))
        truth, cases = random.random(5000) < chance, random.choice(5000, 10, p=chance / chance.sum()) + 0.5
        forecast = (
            Curves.given(cases / 5000, 5000).judged(np.arange(done) + 0.5, truth[:done]).forecast(done, listed, done)
        )
        covered.append(forecast.low <= truth[done : done + listed].sum() <= forecast.high)
        widths.append((forecast.high - forecast.low) / listed)
    assert np.mean(covered) >= 0.85
    assert np.mean(widths) < 0.55


def test_the_chance_stays_level_as_far_as_held_out_cases_are_spread():
    depths = np.array([0.001, 0.04, 0.3])
    wide, narrow = (Curves.given(np.linspace(0.001, 1, 40) * depth, 50_000).relative(depths) for depth in (0.08, 0.002))
    assert wide[0] > wide[1] > 0.6 > 0.1 > wide[2]
    assert narrow[1] < 0.02


@pytest.mark.parametrize("seed", range(3))
def test_the_second_week_leads_with_its_own_yield_however_the_first_list_was_sorted(seed, tmp_path):
    claims, frauds, known = synthetic_claims(seed)
    is_fraud = pl.col("claim_id").is_in(frauds["claim_id"].implode())
    first = scan(claims, id="claim_id", known=known).frame
    first = first.with_columns(verdict=pl.when(is_fraud).then(pl.lit("anomaly")).otherwise(pl.lit("normal")))
    week2, resorted = (scan(claims, id="claim_id", known=known, verdicts=one) for one in (first, first.sort("verdict")))
    forecast, sentences = week2.trust.forecast, week2.trust.sentences()
    assert forecast == resorted.trust.forecast
    assert forecast.low <= len(week2.frame.filter(is_fraud)) <= forecast.high < len(first.filter(is_fraud))
    assert sentences[0].startswith(f"Judging by 100 verdicts, expect about {forecast.expected} anomalies in this list")
    assert sentences[1].startswith("Before any verdict, the first list was")
    assert scan(claims, id="claim_id", known=known, verdicts=first.head(19), top=1).trust.forecast is None
