"""Each equation against a value worked out by hand or by another library."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import stats

from firtad.agent import rewards, sac
from firtad.agent.environment import Dataset
from firtad.agent.inputs import Inputs, InputShape
from firtad.agent.optimiser import AdamW
from firtad.agent.training import Parts, penalty_for, train
from firtad.settings import PAPER, Network, Training


def lines(*values):
    """One member's values, as [1, lines, rows]."""
    return torch.tensor([values], dtype=torch.float32)


def test_eq_4_sums_both_critics_squared_errors():
    assert sac.critic_loss(lines([1.0], [4.0]), lines([2.0])).item() == 5


def test_eq_5_takes_the_lower_critic_and_discounts_the_entropy_too():
    target = sac.soft_target(lines([1.0, 0.0]), lines([2.0, 5.0], [3.0, 4.0]), lines([-1.0, 2.0]), 0.5, 0.2)
    assert target.flatten().tolist() == pytest.approx([1 + 0.5 * (2 + 0.2), 0.5 * (4 - 0.4)])


def test_eq_6_trades_entropy_against_the_lower_critic():
    assert sac.actor_loss(lines([2.0], [1.5]), lines([-0.5]), 0.4).item() == pytest.approx(-0.2 - 1.5)


def test_eq_7_pays_in_full_on_known_rows_and_by_tau_on_the_rest():
    action, known = lines([1, 0.25, 0.5, 1, 0]), torch.tensor([True, True, True, False, False])
    assert rewards.extrinsic(action, known, 0.1).flatten().tolist() == pytest.approx([1, -0.5, 0, -0.1, 0.1])


def test_the_papers_tau_is_the_ratio_of_the_two_sets():
    assert penalty_for(PAPER.training, 30, 6000) == 0.005


def test_eq_8_and_9_on_a_3_4_5_triangle():
    state, memory = lines([0.0], [0.0]), lines([3.0, 0.0], [4.0, 0.0])
    assert rewards.kernel(state, memory, 5.0).flatten().tolist() == pytest.approx([math.exp(-0.5), 1])
    assert rewards.intrinsic(state, memory, 5.0).item() == pytest.approx(1 / (math.sqrt(math.exp(-0.5) + 1) + 1))


@pytest.mark.parametrize("visits", [0, 1, 4, 9])
def test_curiosity_falls_with_the_root_of_the_visits(visits):
    reward = rewards.intrinsic(torch.ones(1, 3, 1), torch.ones(1, 3, visits), 1.0)
    assert reward.item() == pytest.approx(1 / (math.sqrt(visits) + 1))


@pytest.mark.parametrize("seed", range(5))
def test_the_action_is_logit_normal(seed):
    mean, log_std, noise = torch.randn(3, 50, dtype=torch.float64, generator=torch.Generator().manual_seed(seed)) / 1.5
    action, log_density = (part.numpy() for part in sac.squash(mean, log_std, noise))
    expected = stats.norm.pdf(np.log(action / (1 - action)), mean, log_std.exp()) / (action * (1 - action))
    assert ((action > 0) & (action < 1)).all()
    np.testing.assert_allclose(np.exp(log_density), expected, rtol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_gain_equals_embeddings_multiplied_one_by_one(seed):
    generator, shape = torch.Generator().manual_seed(seed), Network(members=2, dimension=3, units=2)
    agent = sac.Agent(InputShape(2, 0, [3, 4]), shape, 0.3, generator).requires_grad_(False)
    gain, state = agent.gain, agent.state(Inputs(torch.tensor([[0.5, -1.0]]), torch.tensor([[1, 3 + 2]])))
    for member, own in enumerate([slice(0, 3), slice(3, 6)]):
        slopes, levels = gain.embedding.slopes[:, own, 0], gain.embedding.levels[own]
        cells = torch.stack([0.5 * slopes[0], -slopes[1], levels[:, 1], levels[:, 5]])
        deep = torch.einsum("cd,dhc->h", cells, gain.deep[member]).relu()
        units = [(cells[gates > 0] / 2).exp().prod(0) - 1 for gates in gain.gates()[member]]
        expected = (gain.output.weight[member] @ torch.cat([deep, *units])).relu()
        torch.testing.assert_close(state[member, :, 0], expected)


@pytest.mark.parametrize("reads", [InputShape(2, 3, [3, 4]), InputShape(5, 0, []), InputShape(0, 0, [2, 5, 3])])
def test_the_lassos_pull_is_the_gradient_of_its_norms(reads):
    gain = sac.Agent(reads, Network(members=2), 0.3, torch.Generator().manual_seed(0)).gain
    onward = (gain.deep.square().sum(2) + (gates := gain.gates().detach()).square().sum(1)[:, None]).flatten(0, 1)
    slopes, levels, owners = gain.embedding.slopes, gain.embedding.levels, gain.embedding.owners
    squares = [onward[:, at] @ vectors.square() for at, vectors in enumerate(slopes)]
    squares += [onward[:, at] @ vector.square() for at, vector in zip(owners, levels.T, strict=True)]
    (0.7 * sum(square.sqrt().sum() for square in squares)).backward()
    with torch.no_grad():
        pulls = gain.pull(gates, 0.7)
    for parameter in (slopes, levels, gain.deep):
        if parameter.numel():
            torch.testing.assert_close(pulls[parameter], parameter.grad)


class OnlyActing(sac.SoftActorCritic):
    def loss(self, agent, lesson):
        return 0 * super().loss(agent, lesson)


@pytest.mark.parametrize("critic_hidden", [0, 8])
def test_the_actors_loss_moves_neither_gain_nor_the_critics(critic_hidden):
    """Weight decay still shrinks them, but turns none."""
    generator = torch.Generator().manual_seed(0)
    agent = sac.Agent(InputShape(2, 0, [2]), Network(critic_hidden=critic_hidden), 0.3, generator)
    before = {name: value.detach().clone() for name, value in agent.named_parameters()}
    data = Dataset(
        Inputs(torch.randn(50, 2, generator=generator), torch.zeros(50, 1, dtype=torch.long)), 5, 0, torch.ones(4, 50)
    )
    settings = replace(Training(), updates=20, sparsity=0)
    train(agent, data, settings, 0, Parts(learner=OnlyActing()), None)
    shrunk = (1 - 0.1 * settings.learning_rate) ** 20
    moved = {name for name, value in agent.named_parameters() if not value.allclose(shrunk * before[name])}
    assert moved == {"actor.weight", "actor.bias"}


@pytest.mark.parametrize(("settings", "current"), [(PAPER.training, True), (Training(), False)])
def test_eq_5_takes_its_next_action_from_the_current_policy_in_the_paper_preset(settings, current):
    generator, seen = torch.Generator().manual_seed(0), []
    agent = sac.Agent(InputShape(2, 0, []), Network(), 0.3, generator)
    inputs = Inputs(torch.randn(50, 2, generator=generator), torch.zeros(50, 0, dtype=torch.long))

    class Watched(sac.SoftActorCritic):
        def target(self, slow, policy, *rest):
            seen.append((slow.agent is agent, policy.agent is agent, policy.state.equal(slow.state)))
            return super().target(slow, policy, *rest)

    train(
        agent,
        Dataset(inputs, 5, 0, torch.ones(4, 50)),
        replace(settings, updates=40),
        0,
        Parts(learner=Watched()),
        None,
    )
    assert seen[-1] == (False, current, not current)


def test_the_optimiser_steps_as_torchs_adamw_does():
    ours, theirs = torch.tensor([1.0, -2.0]), torch.tensor([1.0, -2.0], requires_grad=True)
    optimiser, reference = AdamW([ours], 0.1), torch.optim.AdamW([theirs], 0.1, (0.9, 0.99), weight_decay=0.1)
    for _ in range(5):
        optimiser.step([4 * ours**3])
        reference.zero_grad()
        theirs.pow(4).sum().backward()
        reference.step()
    torch.testing.assert_close(ours, theirs)
