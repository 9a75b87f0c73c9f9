from dataclasses import replace

import pytest
import torch

from firtad.agent.environment import Dataset, Environment
from firtad.agent.inputs import Inputs
from firtad.agent.replay import Replay
from firtad.settings import Training

KNOWN, SPARSE = 10, 100


def play(cleared=0, **changes):
    """A dense cluster, of which the last 5% of rows are scattered far and wide. A row's state is its position."""
    generator = torch.Generator().manual_seed(0)
    points = 0.2 * torch.randn(2, 2000, generator=generator)
    points[:, -SPARSE:] *= 40
    data = Dataset(Inputs(points.T, torch.zeros(2000, 0, dtype=torch.long)), KNOWN, cleared, torch.ones(1, 2000))
    environment = Environment(data, replace(Training(), **changes), 0.25, generator)
    return environment.play(lambda rows: (rows.numbers.T[None], torch.full((1, 1, len(rows.numbers)), 0.75)), 4000)


def sparse_share(transitions):
    return (transitions.next_row >= 2000 - SPARSE).float().mean()


def test_knights_reach_sparse_regions_more_often_than_uniform_draws():
    assert sparse_share(play(knight_share=0)) == pytest.approx(0.05, abs=0.02)
    assert sparse_share(play(knight_share=1)) > 0.25


def test_episodes_start_at_known_anomalies_and_chain():
    played = play()
    assert (played.row[:1000] < KNOWN).all()
    assert played.row[1000:].equal(played.next_row[:-1000])


def test_the_reward_is_extrinsic_plus_lambda_times_curiosity():
    plain, curious = play(curiosity=0), play(curiosity=0.5)
    assert plain.reward.flatten().equal(torch.where(plain.row < KNOWN, 0.5, -0.125))
    bonus, later = (curious.reward - plain.reward).flatten(), torch.arange(4000) >= 1000
    assert bonus[~later].tolist() == pytest.approx([0.5] * 1000)  # the memory starts empty
    sparse = curious.row >= 2000 - SPARSE
    assert bonus[later & sparse].mean() > 3 * bonus[later & ~sparse].mean()


def test_cleared_rows_are_met_far_more_often_than_their_number_would_give():
    rows = play(cleared=20, knight_share=0).next_row
    assert ((rows >= KNOWN) & (rows < KNOWN + 20)).float().mean() > 5 * 20 / 2000


def test_replay_draws_from_its_last_rounds_only():
    replay, played = Replay(2), play()
    for round_ in range(3):
        replay.add(played._replace(row=torch.full_like(played.row, round_)))
    assert set(replay.sample(500, torch.Generator().manual_seed(0)).row.tolist()) == {1, 2}
