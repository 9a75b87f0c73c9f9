"""That the model learns, and from each kind of evidence."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from firtad import Detector, FirtadWarning
from firtad.fitting.fit import Fit, fit_model
from firtad.settings import PAPER, Settings
from firtad.tables.schema import infer_schema

pytestmark = pytest.mark.filterwarnings("ignore:Column .* (has shifted|in training):firtad.FirtadWarning")
AGENT_ALONE = Settings(forest=False, novelty=0)


def fit(frame, known, settings, seed=0):
    schema = infer_schema(frame)
    return fit_model(schema, schema.rows(frame), known, settings=settings, seed=seed)


def scores(model, frame):
    return model.assess(model.schema.rows(frame)).score


@pytest.mark.parametrize("settings", [AGENT_ALONE, PAPER], ids=["default", "paper"])
def test_the_agent_of_each_preset_beats_an_untrained_network(table, settings):
    (frame, known, _), (fresh, _, truth) = table(), table(1)
    untrained = replace(settings, training=replace(settings.training, updates=0))
    before, after = (average_precision_score(truth, scores(fit(frame, known, s), fresh)) for s in (untrained, settings))
    assert after > before + 0.3


def test_the_default_finds_hidden_and_new_anomalies(table, detector):
    (frame, known, truth), (fresh, _, fresh_truth) = table(), table(1)
    assert average_precision_score(truth[~known], detector.decision_function(frame[~known])) > 0.8
    assert average_precision_score(fresh_truth, detector.decision_function(fresh)) > 0.85


@pytest.mark.parametrize("seed", range(3))
def test_the_gates_find_a_planted_interaction(seed, monkeypatch):
    """Neither column says anything alone. With no deep module to lean on, only a unit that opens both can learn."""
    values = np.random.default_rng(seed).normal(size=(6000, 10))
    truth = values[:, 2] * values[:, 7] > 1.5
    monkeypatch.setattr("firtad.agent.gain.ORDER", 2)
    network = replace(AGENT_ALONE.network, hidden=0)
    settings = replace(AGENT_ALONE, network=network, training=replace(AGENT_ALONE.training, updates=200))
    model = fit(values[:4000], (truth & (truth.cumsum() <= 150))[:4000], settings, seed)
    assert {model.schema.features[at].name for at in model.scorer.interactions()[0][0]} == {"x2", "x7"}
    assert roc_auc_score(truth[4000:], scores(model, values[4000:])) > 0.95


def test_the_forest_adds_numbers_that_are_odd_only_given_another():
    random = np.random.default_rng(0)
    values, truth = random.normal(size=(4000, 8)), random.random(4000) < 0.03
    values[:, 1] = values[:, 0] + 0.1 * values[:, 1] + truth * random.choice([-0.7, 0.7], 4000)
    known = (truth & (truth.cumsum() <= 20))[:2000]
    alone, advised = (
        average_precision_score(truth[2000:], scores(fit(values[:2000], known, settings), values[2000:]))
        for settings in (AGENT_ALONE, Settings())
    )
    assert advised > alone + 0.3


@pytest.mark.parametrize("column", ["age", "visits", "weight"])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_value_far_beyond_training_tops_the_list_in_a_column_that_known_anomalies_do_not_use(
    table, detector, column, sign
):
    frame, _, truth = table(1)
    row = np.flatnonzero(~truth)[0]
    frame.loc[row, column] = sign * 100 * table()[0][column].abs().max()
    assert detector.decision_function(frame).argmax() == row
    assert detector.model_.assess(detector.model_.schema.rows(frame)).unusual[row]


def test_an_extreme_value_in_the_training_table_stands_out_too(table):
    frame, known, truth = table()
    frame["visits"] = np.exp(2 * frame["visits"])
    row = np.flatnonzero(~truth)[0]
    frame.loc[row, "visits"] = 100 * frame["visits"].max()
    assert Detector().fit(frame, known).decision_function(frame).argmax() == row


def test_scores_keep_rising_beyond_the_calibration_rows(table, detector):
    frame = table()[0].iloc[[0] * 4].assign(weight=[1e2, 1e3, 1e6, 1e12])
    assert (np.diff(detector.decision_function(frame)) > 0.5).all()


def test_without_labels_rows_rank_by_novelty_and_a_warning_says_so(table):
    frame, _, truth = table()
    frame.loc[truth, "visits"] -= 3
    with pytest.warns(FirtadWarning, match="novelty"):
        detector = Detector().fit(frame)
    assert roc_auc_score(truth, detector.decision_function(frame)) > 0.85


def test_cleared_rows_teach_more_than_the_same_rows_unlabelled():
    """Look-alikes differ from the anomalies in one column, and an analyst has cleared 30 of them."""
    random = np.random.default_rng(0)
    group = random.choice(3, 8000, p=[0.94, 0.03, 0.03])
    values = random.normal(size=(8000, 8))
    values[:, :3] += 3 * (group > 0)[:, None]
    values[:, 3] += 1.5 * (group == 2)
    known, cleared = (
        ((group == kind) & ((group == kind).cumsum() <= count))[:4000] for kind, count in [(1, 10), (2, 30)]
    )
    suspects = 4000 + np.flatnonzero(group[4000:] > 0)
    without, with_them = (
        roc_auc_score(group[suspects] == 1, Detector().fit(values[:4000], known, c).decision_function(values[suspects]))
        for c in (None, cleared)
    )
    assert with_them > without + 0.1


def test_the_settings_do_not_follow_the_count_of_rows(table):
    frame, known, _ = table(rows=120_000)
    schema = infer_schema(frame[:2000])
    small, large = (Fit(schema, schema.rows(frame[:rows]), known[:rows]) for rows in (2000, 120_000))
    assert small.settings == large.settings


def test_held_out_estimates_tell_real_labels_from_random_ones(table):
    frame, known, _ = table()
    schema = infer_schema(frame)
    draws = [np.random.default_rng(seed).permutation(known) for seed in range(4)]  # one draw's median is +-0.12
    real, *guessed = (Fit(schema, schema.rows(frame), mask).train().held_out.p_values for mask in (known, *draws))
    assert len(real) == 30
    assert np.median(real) < 0.06
    assert 0.25 < np.median(guessed) < 0.75


def test_two_seeds_share_most_of_their_list_on_bank_marketing(shared_data):
    frame = pd.read_parquet(shared_data / "tables" / "bank_marketing.parquet")
    known = np.zeros(len(frame), bool)
    known[np.random.default_rng(0).choice(np.flatnonzero(frame.pop("is_anomaly")), 30, replace=False)] = True
    first, second = (
        set(np.argsort(-Detector(random_state=seed).fit(frame, known).decision_function(frame[~known]))[:100])
        for seed in (0, 1)
    )
    assert len(first & second) >= 80
