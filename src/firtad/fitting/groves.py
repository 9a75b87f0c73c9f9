"""Which rows each tree meets: scouts that mark hidden anomalies, then trees that vote and trees that boost."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firtad.fitting.forest import SAMPLE, Deal, Grove
from firtad.fitting.growing import DEEPEST, Rules, grow
from firtad.fitting.schedule import between
from firtad.kernels.threads import shared_out
from firtad.model.encoder import Encoded, Encoder

Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


class Size(NamedTuple):
    trees: int
    splits: int  # after which a grove gets no more trees. Scoring takes time in proportion


SCOUTS, VOTERS, BOOSTED = Size(48, 1000), Size(52, 950), Size(85, 1200)
"""Each member has two groves of scouts, two of voters and one of boosted trees."""
RATIO, MOST_UNLABELLED, MOST_LABELLED = 20, 2000, 1000
"""In a voter's bag: unlabelled rows for each known anomaly, and the most rows of each kind."""
LEAF, CLEARED_WEIGHT = 2, 2.0
DOUBT, TRUSTED = 0.4, 0.25
"""The scouts' vote at which trust in an unlabelled row is 0 (twice this with many labels), and enough trust."""
SUSPECTS, SUSPECT_LABEL, MOST_SUSPECTS = 0.025, 0.8, 60
"""The share of the unlabelled rows that trusting voters take for anomalies, how surely, and the most in one bag."""
BOOSTED_ROWS, EVEN_CHANCE = 3600, 0.007
"""Unlabelled rows that boosted trees meet (fewer with many labels), drawn by the scouts' vote plus this."""
DEPTH, LEAST_WEIGHT, RIDGE, RATE = 4, 0.3, 5.0, 0.17
"""Of boosted trees. With many labels they are one deeper, and so fewer, and take larger steps."""


class Groves:
    """Rows come as in a Dataset: known anomalies, cleared rows, unlabelled rows. `met` is [members, rows]."""

    def __init__(self, encoder: Encoder, encoded: Encoded, known: int, cleared: int, met: Mask, seed: int) -> None:
        self.encoded, self.known, self.first, self.met, self.seed = encoded, known, known + cleared, met, seed
        self.deal, row = Deal(encoder, encoded, known, np.random.default_rng(seed)), np.arange(encoded.rows)
        self.label, self.unlabelled = (row < known).astype(np.float32), row >= self.first
        self.weight = np.where((row >= known) & ~self.unlabelled, CLEARED_WEIGHT, 1).astype(np.float32)
        # Few labels mislead a wide search. With some, it makes the trees agree; with many, they do without it.
        self.few_tries = max(1, round(1.5 * self.deal.count**0.5))
        self.tries = round(self.few_tries * 6 ** between(known, 5, 30) * 0.5 ** between(known, 40, 200))
        self.suspicion = self._scout()
        mean = self.suspicion.mean(0)[self.first :]
        doubt = max(DOUBT * 2 ** between(known, 20, 150), 2 * float(np.median(mean)))
        self.trust = np.r_[np.ones(self.first), (1 - mean / doubt).clip(0)]  # in each row's label

    def jobs(self) -> list[Callable[[], Grove]]:
        """In the forest's order, in which the groves take turns among the members."""
        kinds = self._boosted, self._trusting, self._wary
        return [partial(kind, member) for kind in kinds for member in range(len(self.met))]

    def _scout(self) -> NDArray[np.float32]:
        """[members, rows]: the vote of trees that met the other half of the unlabelled rows."""
        odd = np.arange(len(self.label)) % 2 == 1
        size = SCOUTS._replace(
            splits=round(SCOUTS.splits / 3 ** between(self.known, 50, 500))
        )  # many labels steady them

        def scouts(number: int) -> Grove:
            member, half = divmod(number, 2)
            return self._voting(member, odd != half, size, self.tries, half)._replace(share=1.0)

        forest = self.deal.forest(shared_out(scouts, range(2 * len(self.met))))
        votes = forest.sums(self.encoded)[:, : len(odd)] * forest.units[:, :1]
        return np.where(odd, votes[1::2], votes[::2])

    def _wary(self, member: int) -> Grove:
        """These trees take all unlabelled rows for normal, since some suspects are hard normal cases.

        They try few features, and so see anomalies that are a little odd in many.
        """
        return self._voting(member, self.unlabelled, VOTERS, self.few_tries, 2)

    def _trusting(self, member: int) -> Grove:
        """These take the likeliest suspects for anomalies. Only the member's own scouts choose them, or the cases
        that it goes without would teach it through their look-alikes."""
        suspicion = self.suspicion[member] * (self.unlabelled & self.met[member])
        suspects = suspicion > np.quantile(suspicion[self.first :][:SAMPLE], 1 - SUSPECTS)
        return self._voting(member, (self.trust > TRUSTED) & ~suspects, VOTERS, self.tries, 3, np.flatnonzero(suspects))

    def _voting(self, member: int, pool: Mask, size: Size, tries: int, stream: int, suspects: Any = ()) -> Grove:
        random, met, label = np.random.default_rng([self.seed, member, stream]), self.met[member], self.label.copy()
        known, count = np.flatnonzero(met[: self.known]), min(MOST_UNLABELLED, RATIO * self.known)
        label[suspects := np.asarray(suspects, int)] = SUSPECT_LABEL
        parts = (
            (known, MOST_LABELLED),
            (suspects, min(2 * self.known, MOST_SUSPECTS)),
            (np.arange(self.known, self.first), count // 2),
            (np.flatnonzero(pool & met & self.unlabelled), count),
        )
        trees = min(size.trees, max(2, 8 * size.splits // min(len(known), MOST_LABELLED)))  # spares bags that go unused
        bags = np.hstack([_bags(rows, most, trees, random) for rows, most in parts])
        depth = max(
            12 * 1.5 ** between(self.known, 100, 1200), self.deal.count**0.5
        )  # sparse columns peel off few rows
        rules = Rules(min(DEEPEST, round(depth)), tries, float(min(LEAF, len(known))), 0.0, 0.0, size.splits)
        grown = grow(self.deal.hands, bags, label, self.weight, rules, int(random.integers(2**63)))
        return Grove(grown, share=0.5 / len(self.met))

    def _boosted(self, member: int) -> Grove:
        """These meet nearly every suspect, and so learn the look-alikes among which no case is known.

        The suspects together weigh a few times what the known cases do, unless there are fewer of them than that.
        """
        random, met = np.random.default_rng([self.seed, member, 4]), self.met[member]
        others, stood_for = np.flatnonzero(met & self.unlabelled), max(1000, 40 * self.known**2)
        many = between(self.known, 30, 150)
        count, rate, chance = BOOSTED_ROWS * 0.4**many, RATE * 1.6**many, self.suspicion[member, others] + EVEN_CHANCE
        chance = np.where(len(others) > count, chance * count / max(chance.sum(), 1), 1).clip(max=1)
        least = min(3, self.known / 10) * self.known / max(1, len(met) - self.trust.sum())
        weight = self.weight * self.trust.clip(min(1, least))
        weight[others] *= stood_for / max(stood_for, len(others)) / chance
        labelled = np.flatnonzero(met[: self.known]), np.arange(self.known, self.first)
        drawn = others[None, random.random(len(others)) < chance]
        bags = np.hstack([*(_bags(rows, MOST_LABELLED, 1, random) for rows in labelled), drawn]).repeat(
            BOOSTED.trees, 0
        )
        rules = Rules(round(DEPTH + many), self.tries, LEAST_WEIGHT, RIDGE, rate, BOOSTED.splits)
        grown = grow(self.deal.hands, bags, self.label, weight, rules, int(random.integers(2**63)))
        return Grove(grown, rate=rate / len(self.met))


def _bags(rows: Indices, most: int, count: int, random: np.random.Generator) -> Indices:
    """[count, up to `most`]: runs of the shuffled rows."""
    if len(rows) <= most:
        return np.tile(rows, (count, 1))
    starts = np.arange(count)[:, None] * most + random.integers(most, size=(count, 1))
    return random.choice(rows, min(len(rows), count * most), replace=False).take(starts + np.arange(most), mode="wrap")
