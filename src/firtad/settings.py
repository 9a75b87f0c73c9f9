"""The presets, and the checks of what users may set. `fitting/schedule.py` adapts the default to a table."""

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
    screening: float = 1.0  # the share of the members that see every row; the rest see referred rows only
    dimension: int = 2  # the paper's d
    hidden: int = 16
    units: int = 4  # interaction units; with none, GAIN is an MLP
    order: int = 3  # open gates in each unit
    state: int = 16
    critic_hidden: int = 0  # with none, a critic is linear in the action, as the reward is


@dataclass(frozen=True)
class Training:
    updates: int = 120
    updates_per_round: int = 20  # between two visits to the environment
    batch: int = 128
    learning_rate: float = 0.015
    weight_decay: float = 0.1
    sparsity: float = 0.1  # group lasso on the inputs, divided by the root of the label count
    dropout: float = 0.4  # of whole columns
    replay_rounds: int = 1  # rounds that the replay buffer holds; 1 is no replay
    discount: float = 0.5  # gamma
    target_rate: float = 0.1  # SAC's soft update
    alpha: tuple[float, float] = (0.5, 0.3)  # at the first and the last update
    episode: int = 4  # states in an episode, the first of them a known anomaly
    knight_share: float = 0.25  # of the moves; the others are uniform
    knight_subset: int = 8  # the size of D'
    knight_weight: float = 0.3  # of the unlabelled rows that a knight finds: far rows are often hidden anomalies
    cleared_share: float = 0.15  # the most moves that go to cleared rows
    penalty: float | None = 1 / 3  # the paper's tau; None is |Da| / |Du|
    curiosity: float = 0.5  # lambda
    radius: float = 1.0  # sigma
    memory: int = 128  # visits that the episodic memory keeps


@dataclass(frozen=True)
class Trees:
    """The trees that teach and advise the agent."""

    scouts: int = 64  # trees that mark likely hidden anomalies before training
    scout_ratio: int = 20
    trees: int = 288
    depth: int = 12
    leaf: int = 3
    ratio: int = 20  # unlabelled rows for each known anomaly, in a tree's bag
    large_ratio: int = 100  # the same on a large table, where hidden anomalies are usually rarer
    bag: int = 4000  # the most unlabelled rows in a bag
    breadth: float = 2.0  # splits tried at a node, over the root of the feature count
    doubt: float = 0.4  # the scouts' vote at which an unlabelled row stops counting as normal
    weight: float = 0.65  # the forest's share of the opinion, until there are labels enough to measure the best one
    referred: float = 0.4  # the share of rows, highest first, on which the agent asks the forest
    missed: float = 0.05  # the most of the forest's strong votes, by their cubes, that may fall on the other rows


@dataclass(frozen=True)
class Settings:
    preset: Preset = "default"  # the name under which a model is saved; it switches nothing
    scheduled: bool = True  # whether the other settings follow from the counts of labels and rows
    plain: bool = False  # whether keys, history and text are never used
    network: Network = Network()
    training: Training = Training()
    forest: Trees | None = Trees()
    bins: int = 0  # numbers become this many categories; with none, they stay numbers
    knots: tuple[float, ...] = (0.005, 0.15, 0.5, 0.85, 0.995)  # quantiles at which a number's embedding may bend
    novelty: float = 0.02  # the weight of novelty in the score
    out_of_range: bool = True  # whether a number far beyond its training range raises the score by itself
    unlabelled: int = 20_000  # the most unlabelled rows that training draws from
    calibration: int = 4096  # unlabelled rows kept from training, if that is under a fifth of them
    alert_rate: float = ALERT_RATE


PAPER = Settings(
    preset="paper",
    scheduled=False,
    plain=True,
    network=Network(members=1, dimension=16, hidden=32, units=8, state=32, critic_hidden=32),
    training=Training(
        updates=500, learning_rate=0.003, sparsity=0, dropout=0.4, replay_rounds=10, target_rate=0.05,
        knight_share=1, knight_subset=2, knight_weight=1, penalty=None,
    ),
    forest=None,
    bins=16,
    novelty=0,
    out_of_range=False,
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
    if base.forest is None:
        return replace(base, training=replace(base.training, updates=base.training.updates * effort))
    grown = {name: getattr(base.forest, name) * effort for name in ("trees", "large_ratio", "bag", "referred")}
    return replace(
        base,
        network=replace(base.network, members=base.network.members * effort),
        forest=replace(base.forest, **grown),
        unlabelled=base.unlabelled * effort,
    )


def checked_seed(seed: Any) -> int:
    if not isinstance(seed, Integral) or not 0 <= int(seed) < 2**63:
        raise FirtadError(f"The seed (--seed) must be a whole number from 0 to 2**63 - 1, not {seed!r}.")
    return int(seed)
