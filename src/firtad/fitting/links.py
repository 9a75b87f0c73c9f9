"""Fit the links: how much of what the known cases have in common is a key's value, or a moment.

An anomaly is taken to be either on its own, or linked to one of the known cases in one of several ways: by a key or
the time alone, over a short or a long while. The share of each way is fitted to the known cases, each left out in turn.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from firtad.features.clues import packed
from firtad.features.links import Floats, Link, Moment, Nearby, lifted
from firtad.tables.columns.forms import Forms

UNLINKED, BY_KEY, BY_MOMENT = 4.0, 1.0, 0.3
"""The prior, as counts of cases."""
EVIDENCE = 0.7
"""What a case counts for. Each of two linked cases is evidence of the same link."""
PRIOR_ROWS = 80
"""Added to the rows that a case links to, so that a value with few rows does not lift them beyond all reason."""
CROWD = 20
"""A cleared row halves the odds of the rows that share its value, and does half as much if they are this many."""


class Linking:
    """`everyone` are the rows that the known cases are compared with, and `some` a sample of them."""

    def __init__(self, links: Sequence[Link], known: Forms, cleared: Forms, everyone: Forms, some: Forms) -> None:
        self._ways = [_Way(link, known, cleared, some if isinstance(link, Moment) else everyone) for link in links]
        self.unfitted, keys = links, sum(not isinstance(link, Moment) for link in links)
        priors = [BY_MOMENT if isinstance(link, Moment) else BY_KEY / keys**0.5 for link in links]
        self._priors = [
            np.full(len(way.fades), prior / len(way.fades)) for way, prior in zip(self._ways, priors, strict=True)
        ]

    def fit(self, taught: NDArray[np.bool_]) -> tuple[list[Link], Floats]:
        """From some of the known cases. Also gives each link's value for each of those, by the others."""
        weights = [way.weights(taught) for way in self._ways]
        linked = [way.left_out(weight)[:, taught] for way, weight in zip(self._ways, weights, strict=True)]
        means = [(way.masses * weight).sum(1) for way, weight in zip(self._ways, weights, strict=True)]
        lifts = np.vstack([np.ones(taught.sum()), np.vstack(linked) + 1 - np.concatenate(means)[:, None]])
        shares = _shares(lifts, np.concatenate([[UNLINKED], *self._priors]))
        links, values, by_way = [], [], np.split(shares[1:], np.cumsum([*map(len, means)])[:-1])
        for way, weight, lift, mean, share in zip(self._ways, weights, linked, means, by_way, strict=True):
            used = slice(len(way.link.fades))
            base = float(share[used] @ mean[used])
            links.append(way.fitted(share[used, None] * weight[used], base))
            values.append(lifted(share[used] @ lift[used], base, 0.0))
        return links, np.array(values)


class _Way:
    def __init__(self, link: Link, known: Forms, cleared: Forms, rows: Forms) -> None:
        # Known cases crowd into a season for many reasons. Slow fades account for that, and raise no row.
        slow = np.array([5, 20] if isinstance(link, Moment) else []) * link.fades[-1]
        self.link, self.fades, self._rows = link, np.r_[link.fades, slow], rows.height
        self._own, self._at = link.values(known), known.instants(link.time)
        self._hashes = np.r_[link.sources(known), link.sources(cleared)]
        grid = link.fades[0] / 8  # so that the model holds no row's time
        self._times = np.round(np.r_[self._at, cleared.instants(link.time)] / grid) * grid
        near = np.flatnonzero(np.isin(values := link.values(rows), self._hashes))
        ones = np.ones((len(self.fades), len(near)))
        crowds = Nearby(values[near], rows.instants(link.time)[near], ones, self.fades).at(self._hashes, self._times)
        crowds = (crowds - (not link.twin)).clip(0)
        self.masses = crowds[:, : known.height] / rows.height  # the share of the rows that each case links to
        self._cleared = 1 / (1 + crowds[len(link.fades) - 1, known.height :] / CROWD)

    def weights(self, taught: NDArray[np.bool_]) -> Floats:
        """[fades, known]. The fewer rows a case links to, the more it says of each."""
        return np.asarray(taught / (taught.sum() * (self.masses + PRIOR_ROWS / self._rows)))

    def left_out(self, weights: Floats) -> Floats:
        hashes, times = self._hashes[: len(self._own)], self._times[: len(self._own)]
        is_own = (hashes == self._own) & (hashes != 0)
        own = is_own * np.nan_to_num(np.exp(-np.abs(times - self._at) / self.fades[:, None]))
        return np.asarray((Nearby(hashes, times, weights, self.fades).at(self._own, self._at) - own * weights).clip(0))

    def fitted(self, weights: Floats, base: float) -> Link:
        table = np.zeros((len(weights) + 1, len(self._hashes)))
        table[:-1, : weights.shape[1]], table[-1, weights.shape[1] :] = weights, self._cleared
        order = np.lexsort((self._times, self._hashes))
        order = order[(table.sum(0)[order] > 0) & (self._hashes[order] != 0) & ~np.isnan(self._times[order])]
        hashes, times = packed(self._hashes[order], "<u8"), packed(self._times[order], "<f8")
        return replace(self.link, base=base, hashes=hashes, times=times, weights=packed(table[:, order], "<f4"))


def _shares(lifts: Floats, prior: Floats) -> Floats:
    """Expectation and maximisation, from the likelihood of each case under each way, [ways, cases]."""
    shares = prior / prior.sum()
    for _ in range(40):
        credit = shares[:, None] * lifts
        counts = prior + EVIDENCE * (credit / credit.sum(0)).sum(1)
        shares = counts / counts.sum()
    return np.asarray(shares)
