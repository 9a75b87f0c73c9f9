"""Known rows that are one case: they share an id or a rare key, or are copies or near copies of each other.

A model that has seen one of them has as good as seen the rest, so they are held out together and count once.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from scipy.special import bdtrc

from firtad.features.rows import Rows
from firtad.fitting.selection import row_draws
from firtad.tables.cells.hashes import Hashes, cell_hashes, mixed
from firtad.tables.schema import Schema

VERY_NEAR = 0.12
"""Rows within this share of the usual distance between rows are near copies, if next to no other row is as near."""
SCALES, FEW_OTHERS = (0.55, 0.46, 0.39, 0.33, 0.27, 0.2), 0.01
"""Looser copies are sought within each of these shares, widest first, with at most that share of the rows nearer."""
APART = 8
"""Clumps are copies if this many times more unknown rows lie before the next known row than within them. A true kind
of anomaly has its hidden cases within it. Where only a part of the known rows clump, it takes that much more."""
CLOSED = 0.85
"""They are also copies if this share of the known rows lie nearer to another known row than to any unknown one."""
MOSTLY_APART = 0.75
"""With this many cases for each known row, the few related ones are a coincidence and not the table's shape."""
RARE, BY_CHANCE = 0.02, 0.2
"""A key's value relates known rows if under that share of the rows hold it, and it is unlikely that they do."""
_COMPARED, _SEEDS, _REGROUPED, _AT_ONCE, _BLOCK = 4000, 1000, 25_000, 2_000_000, 1000

Pairs = NDArray[np.intp]
"""[2, pairs]"""


def related_cases(
    schema: Schema, rows: Rows, known: NDArray[np.bool_], keys: pl.Series, links: Sequence[Hashes] = ()
) -> Hashes | None:
    """A hash for each row, the same for the rows of one case. None if each known row is a case of its own.

    `links` holds the hashes of each key column.
    """
    if known.sum() < 2 or known.all():
        return None
    cases = np.where(((keys != "") & keys.is_duplicated()).to_numpy(), cell_hashes(keys), row_draws(rows, known))
    at, others = np.flatnonzero(known), np.flatnonzero(~known)[cases[~known].argsort(kind="stable")[:_REGROUPED]]
    _, first, named = np.unique(cases[at], return_index=True, return_inverse=True)
    crowd, mine = _scaled(schema, rows[others]), _scaled(schema, rows[at])
    # Thousands of rows are compared in blocks, in an order that keeps near copies together.
    blocks = np.array_split((mine.numbers.sum(0) + mine.codes.sum(0)).argsort(kind="stable"), -(-len(at) // _BLOCK))
    found = [_near_copies(mine[block], crowd[:_COMPARED]) for block in blocks]
    pairs = np.hstack([block[some] for block, (some, _) in zip(blocks, found, strict=True)])
    sharing = [_sharing(hashes, known) for hashes in links]
    case = _components(np.hstack([pairs, [np.arange(len(at)), first[named]], *sharing]), len(at))
    if case.max() + 1 == len(at):
        return None
    lowest = np.full(len(at), cases.max())
    np.minimum.at(lowest, case, cases[at])
    cases[at] = mixed(lowest[case])
    if case.max() + 1 < MOSTLY_APART * len(first):
        cases[others] = _regrouped(cases[others], crowd, max(reach for _, reach in found))
    return cases


def _sharing(hashes: Hashes, known: NDArray[np.bool_]) -> Pairs:
    """Known rows with the same value of a key, where chance would seldom give that many of them that value."""
    values, first, value, counts = np.unique(hashes[known], True, True, True)
    ordered = np.sort(hashes[np.isin(hashes, values[counts > 1])])
    shares = (ordered.searchsorted(values, "right") - ordered.searchsorted(values)) / len(hashes)
    # The chance that a known row's value is held by so many of the others too.
    rare = (counts > 1) & (values != 0) & (shares < RARE) & (bdtrc(counts - 2, known.sum() - 1, shares) < BY_CHANCE)
    linked = np.flatnonzero(rare[value])
    return np.array([linked, first[value[linked]]])


def _near_copies(known: Rows, others: Rows) -> tuple[Pairs, float]:
    """Positions in `known`, and the distance within which nearly all of those pairs lie."""
    usual = np.median(next(_distances(others[:100], others[-1000:])))
    apart, crowd = np.vstack([*_distances(known, known)]), np.sort(np.vstack([*_distances(known, others)]))
    nearer = np.array([line.searchsorted(gaps + 1e-6) for line, gaps in zip(crowd, apart, strict=True)])
    linked = (apart <= VERY_NEAR * usual) & (nearer <= 2)
    first = np.unique(_groups(linked), return_index=True)[1]
    once = np.ix_(first, first)  # what is already one case says nothing about looser copies
    for scale in SCALES:
        near = (apart[once] <= scale * usual) & (nearer[once] <= 2 + FEW_OTHERS * len(others))
        if _are_copies(near, nearer[once], len(others)):
            linked[once] |= near
            break
    else:
        # Many near copies have stragglers. But the rows of a true cluster would chain into one large group.
        looser = (apart <= 2 * VERY_NEAR * usual) & (nearer <= 2 + FEW_OTHERS * len(others))
        many = len(first) < MOSTLY_APART * (_groups(apart == 0).max() + 1)
        if many and np.bincount(_groups(looser)).max() <= 3 * np.bincount(_groups(linked)).max():
            linked = looser
    linked &= ~np.eye(len(known), dtype=bool)
    return np.array(np.nonzero(linked)), float(np.quantile(apart[linked], 0.95)) if linked.any() else 0.0


def _are_copies(near: NDArray[np.bool_], nearer: NDArray[np.intp], others: int) -> bool:
    """Both arrays are [known, known]. `nearer` counts the other rows that lie nearer to the first than the second."""
    clump = _groups(near)
    together, size = clump == clump[:, None], np.bincount(clump)[clump]
    if not 1 < size.max() <= len(near) / 2:
        return False
    within = (nearer * together).sum(1) / np.maximum(size - 1, 1)
    apart = np.median((np.where(together, others, nearer).min(1) / (1 + within))[size > 1])
    closed = ((near & (nearer == 0)).sum(1) > 1).mean()
    return bool(apart * (size > 1).mean() >= APART or (closed >= CLOSED and size.max() <= len(near) / 3))


def _regrouped(cases: Hashes, rows: Rows, reach: float) -> Hashes:
    """The other rows may come in clumps too. If theirs were split, held-out cases would stand out just as strangers.

    The rows come in the order of their hashes, and the first of them calibrate. Those take their near copies along.
    """
    cases, taken, seed = cases.copy(), np.zeros(len(cases), bool), 0
    for block in _distances(rows[:_SEEDS], rows):
        for near in block <= reach:
            if not taken[seed] and near.sum() <= max(30, 4 * FEW_OTHERS * len(rows)):
                cases[near & ~taken] = cases[seed]
                taken |= near
            seed += 1
    return cases


def _groups(linked: NDArray[np.bool_]) -> NDArray[np.intp]:
    return _components(np.array(np.nonzero(linked)), len(linked))


def _components(pairs: Pairs, count: int) -> NDArray[np.intp]:
    return np.asarray(connected_components(coo_array((np.ones(pairs.shape[1]), pairs), (count, count)), False)[1])


def _scaled(schema: Schema, rows: Rows) -> Rows:
    """So that any feature adds about as much to the distance between two rows."""
    low, high = np.array([(feature.low, feature.high) for feature in schema.numbers]).reshape(-1, 2).T[..., None]
    numbers = np.arcsinh((rows.numbers - (low + high) / 2) * 3 / np.where(high > low, high - low, np.abs(low) + 1))
    return Rows(np.nan_to_num(numbers, nan=-2.0).astype(np.float32), rows.codes)


def _distances(rows: Rows, others: Rows) -> Iterator[NDArray[np.float64]]:
    """[some rows, others]. Differences are summed, not squared, so a copy with one cell changed stays near."""
    numbers, codes = (np.ascontiguousarray(lines.T, float) for lines in (others.numbers, others.codes))
    for start in range(0, len(rows), step := max(1, _AT_ONCE // len(others))):
        some = rows[start : start + step]
        differing = len(rows.codes) * cdist(some.codes.T, codes, "hamming") if len(rows.codes) else 0
        yield cdist(some.numbers.T, numbers, "cityblock") + differing
