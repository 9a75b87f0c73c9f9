from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score

from firtad.bench.baselines.dplan import QNetwork
from firtad.bench.baselines.inputs import INPUTS
from firtad.bench.baselines.task import CAPS
from firtad.bench.harness.cases import Recipe, make_case
from firtad.bench.harness.datasets import folder_sources
from firtad.bench.harness.study import Options
from firtad.bench.methods import BASELINES
from firtad.bench.studies.ablation import BASES, variants
from firtad.bench.variants import anomaly_biased
from firtad.features.rows import Rows

UNSUPERVISED = ("iForest", "CBLOF")


def case_of(frame, folder):
    frame.write_parquet(folder / "table.parquet")
    return make_case(Recipe(folder_sources(Options(folder))[0], 0, test_share=0.3, labelled_share=0.7))


@pytest.fixture(scope="module")
def far(planted, tmp_path_factory):
    return case_of(planted(), tmp_path_factory.mktemp("far"))


@pytest.fixture(scope="module")
def hidden(planted, tmp_path_factory):
    """The anomalies lie in the very middle of one column, where only their labels can point to them."""
    frame = planted(shift=0).drop("channel")
    amount = frame["amount"].to_numpy()
    amount = np.where(frame["is_anomaly"], 0.1 * amount, amount + np.sign(amount))
    return case_of(frame.with_columns(amount=amount), tmp_path_factory.mktemp("hidden"))


@pytest.fixture
def longer(monkeypatch):
    caps = replace(CAPS["quick"], transformer_updates=80, deep_sad_updates=400, devnet_epochs=25, dplan_episode=150)
    monkeypatch.setitem(CAPS, "quick", caps)


def scores(method, case, seed=0, size="quick"):
    return method.fit(case, seed, size)(case.rows[1])


@pytest.mark.parametrize("name", UNSUPERVISED)
def test_unsupervised_baselines_find_far_rows_without_the_labels(name, far):
    found = scores(BASELINES[name], far, size="capped")
    assert roc_auc_score(far.truth, found) > 0.8
    assert np.array_equal(found, scores(BASELINES[name], replace(far, known=far.known[::-1]), size="capped"))


@pytest.mark.usefixtures("longer")
@pytest.mark.parametrize("name", [name for name in BASELINES if name not in UNSUPERVISED])
def test_baselines_learn_from_the_labels(name, hidden):
    assert roc_auc_score(hidden.truth, scores(replace(BASELINES[name], inputs=["binned"]), hidden)) > 0.85


@pytest.mark.parametrize("name", [name for name in BASELINES if name not in UNSUPERVISED])
def test_baselines_learn_mixed_columns_repeat_with_their_seed_and_seed_nothing_else(name, far):
    before = torch.get_rng_state()
    first, again, other = (scores(BASELINES[name], far, seed) for seed in (0, 0, 1))
    assert roc_auc_score(far.truth, first) > 0.85
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize("base", ["paper", "default-without-forest"])
def test_every_variant_learns_and_differs_from_the_whole_method(base, hidden):
    methods = variants(BASES[base].changed(updates=100, learning_rate=0.01))
    results = {name: scores(method, hidden, size="capped") for name, method in methods.items()}
    for name, result in results.items():
        assert roc_auc_score(hidden.truth, result) > 0.85, name
    assert len({result.tobytes() for result in results.values()}) == len(results)


def test_the_anomaly_biased_sampler_follows_equation_1():
    distances = torch.tensor([[2.0, 1.0, 3.0]] * 2)
    assert anomaly_biased(distances, torch.tensor([0.9, 0.1])).tolist() == [1, 2]


def test_dplan_gradient_agrees_with_autograd():
    random = np.random.default_rng(0)
    network, rows = QNetwork(5, random), random.normal(size=(16, 5)).astype(np.float32)
    actions, targets = random.integers(2, size=16), random.normal(size=16).astype(np.float32)
    weights = [torch.tensor(part, requires_grad=True) for part in network.weights]
    values = (torch.tensor(rows) @ weights[0] + weights[1]).relu() @ weights[2] + weights[3]
    torch.nn.functional.huber_loss(values[range(16), actions], torch.tensor(targets)).backward()
    for ours, weight in zip(network.gradients(rows, actions, targets), weights, strict=True):
        np.testing.assert_allclose(ours, weight.grad, atol=1e-6)


@pytest.mark.parametrize("form", INPUTS)
def test_inputs_keep_order_and_survive_gaps_and_constants(form):
    values = np.random.default_rng(0).lognormal(size=200)
    numbers = np.array([np.sort(values), np.ones(200), np.full(200, np.nan)], np.float32)
    rows = Rows(numbers, np.zeros((0, 200), np.int16))
    converted = INPUTS[form](rows[::2])(rows)
    lines = np.vstack([converted.numbers, converted.codes])
    assert np.isfinite(lines).all()
    assert (np.diff(lines[0]) >= 0).all()
    assert len(set(lines[0])) >= 16
    assert (np.ptp(lines[1:], axis=1) == 0).all()
