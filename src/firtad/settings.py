"""The presets, and the checks of what users may set. `fitting/schedule.py` adapts the default to the labels."""

from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, Literal

from firtad.errors import FirtadError

TOP = 100
"""Rows that a scan lists."""
EXPLORE = 0.05
"""The share of a scan's list that is kept for unusual rows."""
ALERT_RATE = 0.01

Preset = Literal["default", "paper"]


@dataclass(frozen=True)
class Network:
    """The shape of GAIN and of the heads on it."""

    members: int = 4
    dimension: int = 2  # the paper's d
    hidden: int = 8
    units: int = 4  # interaction units; with none, GAIN is an MLP
    critic_hidden: int = 0  # with none, a critic is linear in the action, as the reward is

    @property
    def state(self) -> int:
        return max(16, self.hidden)


@dataclass(frozen=True)
class Training:
    updates: int = 80
    batch: int = 160
    learning_rate: float = 0.022
    actor_every: int = 4  # updates of the critics for each, so much the larger, of the actor
    target_actor: bool = True  # whether the target networks pick the next action of Eq. 5, which saves a pass
    sparsity: float = 0.1  # group lasso on the inputs, divided by the root of the label count
    dropout: float = 0.4  # of whole columns
    replay_rounds: int = 1  # rounds that the replay buffer holds; 1 is no replay
    discount: float = 0.5  # gamma
    alpha: tuple[float, float] = (0.5, 0.3)  # at the first and the last update
    episode: int = 4  # states in an episode, the first of them a known anomaly
    knight_share: float = 0.25  # of the moves; the others are uniform
    knight_subset: int = 8  # the size of D'
    penalty: float | None = 1 / 3  # the paper's tau; None is |Da| / |Du|
    curiosity: float = 0.5  # lambda
    radius: float = 1.0  # sigma

    @property
    def target_rate(self) -> float:
        """SAC's soft update. In a short training, the target networks average about its last twelfth."""
        return min(1.0, max(0.05, 12 / self.updates))


@dataclass(frozen=True)
class Settings:
    preset: Preset = "default"
    network: Network = Network()
    training: Training = Training()
    forest: bool = True  # whether trees teach and advise the agent
    bins: int = 0  # numbers become this many categories; with none, they stay numbers
    novelty: float = 0.014  # the weight of novelty in the score
    unlabelled: int = 60_000  # the most unlabelled rows that training draws from
    alert_rate: float = ALERT_RATE

    @property
    def published(self) -> bool:
        """Then nothing follows from the count of labels, and keys, history, text and ranges are not used."""
        return self.preset == "paper"


PAPER = Settings(
    preset="paper",
    network=Network(members=1, dimension=16, hidden=32, units=8, critic_hidden=32),
    training=Training(
        updates=500, batch=128, learning_rate=0.003, actor_every=1, target_actor=False, sparsity=0,
        replay_rounds=10, knight_share=1, knight_subset=2, penalty=None,
    ),
    forest=False,
    bins=16,
    novelty=0,
    unlabelled=300_000,
)  # fmt: skip


def settings_for(preset: str = "default", effort: int = 1, alert_rate: float = ALERT_RATE) -> Settings:
    """`effort` multiplies the work, and so the time to fit and to score."""
    if preset not in ("default", "paper"):
        raise FirtadError(f"There is no preset {preset!r}. Choose 'default' or 'paper'.")
    if not isinstance(effort, Integral) or not 1 <= effort <= 16:
        raise FirtadError(f"The effort must be a whole number from 1 to 16, not {effort!r}.")
    if not isinstance(alert_rate, Real) or not 0 < alert_rate < 1:
        raise FirtadError(f"The alert rate must lie between 0 and 1, such as 0.01 for 1% of rows, not {alert_rate!r}.")
    base = replace(PAPER if preset == "paper" else Settings(), alert_rate=float(alert_rate))
    if base.published:
        return replace(base, training=replace(base.training, updates=base.training.updates * effort))
    network = replace(base.network, members=base.network.members * effort)
    return replace(base, network=network, unlabelled=base.unlabelled * effort)


def checked_seed(seed: Any) -> int:
    if not isinstance(seed, Integral) or not 0 <= int(seed) < 2**63:
        raise FirtadError(f"The seed (--seed) must be a whole number from 0 to 2**63 - 1, not {seed!r}.")
    return int(seed)
