"""From a sample of rows and the known cases to the summary that a model keeps in their place."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from firtad.features.rounding import round_quantiles
from firtad.features.rows import Rows
from firtad.summaries.cells import differences, typical_row
from firtad.summaries.conditions import Condition
from firtad.summaries.distributions import Distribution, round_marks
from firtad.summaries.patterns import Pattern
from firtad.summaries.search import Search
from firtad.summaries.summary import Summary
from firtad.tables.schema import Schema

PAIRED = 600
"""The most conditions among which every pair is tried. The features that tell most come first."""
SHARED_KEPT, CLASHES_KEPT = 10, 4
"""On each group of features."""
ORDINARY = 0.75
"""A reference row outranks at most this share of the unlabelled rows."""
NEIGHBOURS, CANDIDATES = 15, 20

Score = Callable[[Rows], NDArray[np.float64]]


def summarise(schema: Schema, sample: Rows, known: Rows, groups: Sequence[tuple[int, ...]], score: Score) -> Summary:
    """`groups` are the features that GAIN's units join."""
    search, features = Search(schema, sample, known), range(len(schema.features))
    marks, typical = round_marks(search.ordered, search.origins), _centre(sample, search.origins)
    distributions = [*map(Distribution.at, marks, search.ordered, search.binary.tolist(), strict=True)]
    distributions += [search.distribution(at) for at in features[len(marks) :]]
    frequent = [condition for at in features for condition in search.frequent(at)]
    singles = search.shared(frequent, np.arange(len(frequent))[:, None]).patterns()
    telling = [*(pattern.features[0] for pattern in singles), *(at for group in groups for at in group), *features]
    first = list(dict.fromkeys(telling))
    shared = [*singles, *search.shared(*_pairs(first, search.frequent, apart=False)).patterns(SHARED_KEPT)]
    for size in {*map(len, groups)}:
        shared += search.within([group for group in groups if len(group) == size]).patterns(SHARED_KEPT)
    clashing = search.clashing(*_pairs(first, search.common, apart=True)).patterns(CLASHES_KEPT)
    reference = _reference(schema, sample, typical, search.origins, score)
    return Summary(len(sample), len(known), typical, reference, distributions, _as_saved(shared), _as_saved(clashing))


def _pairs(
    features: Sequence[int], conditions_on: Callable[[int], list[Condition]], *, apart: bool
) -> tuple[list[Condition], NDArray[np.intp]]:
    conditions: list[Condition] = []
    for feature in features:
        if len(conditions) >= PAIRED:
            break
        conditions += conditions_on(feature)
    conditions.sort(key=lambda condition: condition.feature)
    owners, picks = np.array([c.feature for c in conditions]), np.array(np.triu_indices(len(conditions), 1)).T
    return conditions, picks[owners[picks[:, 0]] != owners[picks[:, 1]]] if apart else picks


def _as_saved(patterns: list[Pattern]) -> list[Pattern]:
    """Once each, surest first, and to the precision of a model file."""
    single = (pattern._replace(log_p=float(np.float32(pattern.log_p))) for pattern in patterns)
    return sorted(dict.fromkeys(single), key=lambda pattern: pattern.log_p)


def _centre(rows: Rows, origins: NDArray[np.float64]) -> Rows:
    """The typical row, with round numbers."""
    typical, middle = typical_row(rows), round_quantiles(np.sort(rows.numbers), [0.5], origins[:, None])
    return Rows(np.where(np.isnan(typical.numbers), np.nan, middle).astype(np.float32), typical.codes)


def _reference(schema: Schema, sample: Rows, typical: Rows, origins: NDArray[np.float64], score: Score) -> Rows:
    """The typical row. Where that is itself suspect, as between two clusters, the centre of rows that are not."""
    sample = sample[:500]
    scores = score(Rows.concat([typical, sample]))
    if scores[0] <= (limit := np.quantile(scores[1:], ORDINARY) + 1e-4):
        return typical
    ordinary = sample[scores[1:] <= limit]

    def nearest(row: Rows, count: int) -> Rows:
        return ordinary[differences(schema, ordinary, row).sum(0).argsort(kind="stable")[:count]]

    seeds = nearest(typical, CANDIDATES)
    centres = Rows.concat([_centre(nearest(seeds[at : at + 1], NEIGHBOURS), origins) for at in range(len(seeds))])
    best = int(score(centres).clip(limit).argmin())
    return centres[best : best + 1]
