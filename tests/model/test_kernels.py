"""Each compiled part against the same thing worked out plainly."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from firtad import Detector, FirtadError
from firtad.agent.inputs import InputShape
from firtad.agent.sac import Agent
from firtad.features.rows import Rows
from firtad.fitting.forest import Deal, Grove
from firtad.fitting.growing import Rules, grow
from firtad.fitting.teaching import agent_inputs
from firtad.kernels.arithmetic import exp, log
from firtad.model.encoder import EXCESS, NOVELTY
from firtad.model.forest import SUBTREE
from firtad.model.joining import Scales, join
from firtad.model.storage import from_bytes, to_bytes
from firtad.model.tail import fit_tail
from firtad.settings import Network


@pytest.fixture(scope="module")
def encoder(detector):
    return detector.model_.scorer.judges.encoder


@pytest.fixture(scope="module")
def rows(detector, table):
    return detector.model_.schema.rows(table(1, rows=1001)[0])


def test_our_log_and_exp_are_right_to_single_precision():
    values = np.exp(np.random.default_rng(0).uniform(-30, 60, 10_000)).astype(np.float32)
    np.testing.assert_allclose(log(values), np.log(values.astype(float)), rtol=2e-7, atol=1e-7)
    np.testing.assert_allclose(exp(log(values) / 2), np.exp(log(values).astype(float) / 2), rtol=5e-7)


def test_the_encoder_equals_its_formulas_in_double_precision(encoder, rows):
    squashed = np.nan_to_num(np.arcsinh((rows.numbers.T.astype(float) - encoder.median) * encoder.scale))
    codes = np.vstack([rows.codes, np.isnan(rows.numbers[encoder.gaps])]).T + np.cumsum([0, *encoder.all_levels[:-1]])
    context = np.hstack([squashed * encoder.gain + encoder.shift, encoder.coordinates[codes].sum(1)])
    nearest = np.square(context[:, None, None] - encoder.centres).sum(3).min(1).mean(1)
    novelty = (np.log(nearest + 1 + context.shape[1] / 16) - encoder.novelty_scale[0]) / encoder.novelty_scale[1]
    expected = [*context.T, *encoder.residual @ context.T, novelty, (np.abs(squashed) - encoder.reach).max(1)]
    found = encoder.encode(rows).lines([*range(context.shape[1]), *encoder.residuals, NOVELTY, EXCESS])
    np.testing.assert_allclose(found, expected, atol=2e-5)


SHAPES = Network(), Network(members=3, dimension=3, hidden=5, units=1), Network(hidden=0), Network(members=1, units=0)


@pytest.mark.parametrize("bins", [0, 4])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_committee_gives_what_the_trained_networks_give(encoder, rows, shape, bins):
    encoder = replace(encoder, edges=np.linspace(-1, 1, max(bins - 1, 0), dtype=np.float32)[:, None].repeat(4, 1))
    encoded, generator = encoder.encode(rows), torch.Generator().manual_seed(0)
    agent = Agent(InputShape(len(encoder.agent_lines), 3, encoder.agent_levels), shape, 0.3, generator)
    agent.gain.embedding.place_knots(inputs := agent_inputs(encoder, encoded))
    for parameter in agent.requires_grad_(False).parameters():
        parameter += 0.2 * torch.randn(parameter.shape, generator=generator)
    found = agent.frozen(encoder.agent_lines).opinions(encoded)[:, : len(rows)]
    np.testing.assert_allclose(found, agent.mean(agent.state(inputs))[:, 0], atol=2e-5)


def walked(forest, encoded):
    numbers, codes = encoded.lines(slice(None)), encoded.codes[:, : encoded.rows]
    features = np.vstack([numbers, np.abs(numbers), codes[forest.indicators[:, 0]] == forest.indicators[:, 1:]])
    trees = []
    for feature, threshold, (low, high) in zip(forest.feature, forest.threshold, forest.votes.tolist(), strict=True):
        high, low = (trees.pop() if vote == SUBTREE else vote for vote in (high, low))
        trees.append(np.where(features[feature] >= threshold, high, low))
    return np.add.reduceat(trees, np.r_[0, forest.groves[:-1]])


def test_the_sweep_gives_what_a_walk_of_the_fitted_trees_gives(detector, encoder, rows):
    forest, encoded = detector.model_.scorer.judges.forest, encoder.encode(rows)
    np.testing.assert_array_equal(forest.sums(encoded)[:, : len(rows)], walked(forest, encoded))


@pytest.mark.parametrize("seed", range(4))
def test_the_sweep_is_exact_for_any_thresholds(detector, encoder, rows, seed):
    """Rows' own values and their neighbours, points of the grid and far beyond it, and many more than a byte holds."""
    forest, encoded, random = detector.model_.scorer.judges.forest, encoder.encode(rows), np.random.default_rng(seed)
    count, lines = len(forest.feature), encoded.lines(slice(None))
    feature = random.choice([0, 1, encoder.width], count).astype(np.int32)
    own = lines[feature % encoder.width, random.integers(len(rows), size=count)]
    kinds = own, np.nextafter(own, np.inf), np.round(own * 256) / 256, own * 1e20
    threshold = np.choose(random.integers(4, size=count), kinds)
    forest = replace(forest, feature=feature, threshold=threshold, step=np.full_like(forest.step, 1 / 256))
    np.testing.assert_array_equal(forest.sums(encoded)[:, : len(rows)], walked(forest, encoded))


@pytest.mark.parametrize("rate", [0.0, 0.5])
def test_grown_leaves_hold_the_mean_or_the_newton_step_of_the_rows_that_reach_them(encoder, rows, rate):
    encoded, random = encoder.encode(rows), np.random.default_rng(0)
    label, weight = (rows.numbers[0] + random.normal(size=len(rows)) > 2) * 1.0, random.integers(1, 3, len(rows)) * 1.0
    deal, ridge = Deal(encoder, encoded, 30, random), 3.0 * bool(rate)
    grown = grow(deal.hands, np.arange(len(rows))[None], label, weight, Rules(4, 16, 2.0, ridge, rate, 99), 0)
    forest = deal.forest([Grove(grown, share=1.0, rate=rate)])
    leaves = forest.votes != SUBTREE
    numbered = replace(forest, votes=np.where(leaves, leaves.cumsum().reshape(-1, 2) - 1, SUBTREE))
    reached, mean = walked(numbered, encoded)[0], np.average(label, weights=weight)
    if rate:
        steps = np.bincount(reached, weight * (label - mean)) / (np.bincount(reached, weight) * mean * (1 - mean) + 3)
        expected = (steps.clip(-2, 2) + 2) / 4
    else:
        expected = np.bincount(reached, weight * label) / np.bincount(reached, weight)
    assert 4 < len(expected) <= 16
    np.testing.assert_allclose(forest.votes[leaves] / 255, expected, atol=0.51 / 255)


def test_the_score_is_the_log_of_the_two_weighted_rarities():
    tail = fit_tail(np.random.default_rng(0).exponential(size=400_000))  # the log of 1 / p is then the value itself
    scales = Scales(None, None, tail, tail, np.array([0, math.log(0.1), 0], np.float32))
    like, novelty, excess = np.array([[3, 2, -1], [1, 5, -1], [1, 1, math.log(100)]], np.float32).T
    expected = np.log10([0.9 * (math.e**3 + 0.1 * math.e**2), 0.9 * (math.e + 0.1 * math.e**5), 100**2.5])
    score, _, lead = join(like, novelty, excess, scales)
    np.testing.assert_allclose(score, expected, atol=0.02)
    assert (lead > 0).tolist() == [False, True, True]


def test_a_row_gets_the_same_bits_alone_in_any_batch_and_on_any_number_of_threads(detector, table):
    frame = table(2, rows=40_000)[0]
    frame.loc[5, "amount"], frame.loc[6, "weight"] = np.inf, -1e300
    whole, model = detector.decision_function(frame), detector.model_
    np.testing.assert_array_equal(whole, model.assess(model.schema.rows(frame)).score)
    np.testing.assert_array_equal(whole, Detector.from_model(model, n_jobs=3).decision_function(frame))
    for start, count in [(5, 1), (6, 1), (0, 8), (3, 17), (100, 769), (9, 0)]:
        np.testing.assert_array_equal(detector.decision_function(frame[start : start + count]), whole[start:][:count])


def test_a_code_beyond_the_levels_reads_no_foreign_memory(detector, rows):
    wild = Rows(rows.numbers, np.resize(np.array([-1, 32767, 500], np.int16), rows.codes.shape))
    last = Rows(rows.numbers, np.full_like(rows.codes, 5))
    np.testing.assert_array_equal(detector.model_.assess(wild).score, detector.model_.assess(last).score)


FORGERIES = [
    ("forest", "feature", lambda array: array + 10**6),
    ("forest", "feature", lambda array: array.astype(np.int16)),
    ("forest", "votes", lambda array: np.full_like(array, SUBTREE)),
    ("forest", "ends", lambda array: array + 1),
    ("forest", "groves", lambda array: array[::-1]),
    ("forest", "indicators", lambda array: array + 99),
    ("forest", "units", lambda array: array[:1]),
    ("encoder", "levels", lambda array: array + 9),
    ("encoder", "gaps", lambda array: array + 9),
    ("encoder", "centres", lambda array: np.dstack([array] * 9)),
    ("encoder", "residual", lambda array: np.vstack([array] * 9)),
    ("committee", "reads", lambda array: array + 999),
    ("committee", "levels", lambda array: array[:2]),
    ("committee", "slopes", lambda array: np.hstack([array] * 9)),
    ("committee", "state_weight", lambda array: array[:, :3]),
]


@pytest.mark.parametrize(("part", "name", "change"), FORGERIES)
def test_a_file_with_a_right_checksum_and_arrays_that_do_not_fit_is_refused(detector, part, name, change):
    model, judges = detector.model_, detector.model_.scorer.judges
    forged = replace(getattr(judges, part), **{name: change(getattr(getattr(judges, part), name))})
    content = to_bytes(replace(model, scorer=replace(model.scorer, judges=replace(judges, **{part: forged}))))
    with pytest.raises(FirtadError, match="damaged"):
        from_bytes(content)
