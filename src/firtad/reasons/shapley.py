"""Shapley values as a fixed linear map from the worth of some coalitions (KernelSHAP, Lundberg and Lee, 2017)."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

EXACT = 7
"""With up to this many players, every coalition is asked about."""
DRAWS = 2
"""With more, this many pairs of coalitions are drawn for each player."""


@lru_cache(maxsize=64)
def design(players: int) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    """Coalitions, [players, coalitions], and the matrix of the same shape that turns their worth into shares.

    The shares always add up to the worth of everyone less the worth of no one.
    """
    half = _coalitions(players)
    present = np.vstack([half, ~half])
    sizes = present.sum(1)
    # The kernel gives each size of coalition a total weight, which those that were drawn share.
    root = 1 / np.sqrt(sizes * (players - sizes) * np.bincount(sizes)[sizes])
    fit = np.linalg.pinv((present - sizes[:, None] / players) * root[:, None], rcond=1e-9) * root
    everyone = (1 - fit @ sizes) / players
    no_one = -everyone - fit.sum(1)
    ends = np.tile([False, True], (players, 1))
    return np.hstack([ends, present.T]), np.column_stack([no_one, everyone, fit])


def _coalitions(players: int) -> NDArray[np.bool_]:
    """One of each complementary pair, [pairs, players]: all of them, or each player alone and a fixed random draw."""
    if players <= EXACT:
        return np.asarray(np.arange(1, 2 ** (players - 1))[:, None] >> np.arange(players) & 1, bool)
    sizes = np.arange(2, players // 2 + 1)
    mass = np.cumsum(1 / (sizes * (players - sizes)))
    draws = DRAWS * players
    chosen = sizes[np.searchsorted(mass, (np.arange(draws) + 0.5) / draws * mass[-1])]
    places = np.random.default_rng(0).random((draws, players)).argsort(1)
    return np.unique(np.vstack([np.eye(players, dtype=bool), places < chosen[:, None]]), axis=0)
