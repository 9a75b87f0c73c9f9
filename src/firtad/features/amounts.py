"""Which numbers are amounts: those that are worth a ratio, or a usual size for each value of a key."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firtad.features.pairs import Ratio
from firtad.features.rounding import to_digits
from firtad.memory.events import STEPS, Amount
from firtad.tables.columns.forms import Forms
from firtad.tables.columns.names import named_like_amount

CANDIDATES, MOST_AMOUNTS, MOST_USUAL = 8, 3, 6
"""Numbers that are tried; amounts that are kept; and pairs of a key and an amount."""
RELATED = 0.6
"""The correlation of two amounts' logs from which their ratio is a feature."""
TELLING = 0.1
"""The share of a number's variance that a key must account for, unless the number is the likeliest amount."""


class Sizes(NamedTuple):
    name: str
    named: bool  # like an amount
    skew: float  # the 95th percentile over the median
    unit: float  # see Amount
    positive: bool

    @classmethod
    def of(cls, name: str, ordered: NDArray[Any]) -> Sizes | None:
        some = ordered[:: len(ordered) // 500 + 1].astype(float)
        if np.count_nonzero(some[1:] != some[:-1]) < 10 or not np.isfinite(
            some[-1 - len(some) // 20] + some[len(some) // 20]
        ):
            return None
        sizes = np.sort(np.abs(some[some != 0]))
        low, middle, high = sizes[[len(sizes) // 20, len(sizes) // 2, -1 - len(sizes) // 20]].tolist()
        positive = bool(some[len(some) // 10] > 0)
        unit = float(to_digits(low / 4 if some[len(some) // 3] >= 0 else high, 1))
        return cls(name, named_like_amount(name), high / middle, unit, positive)


def ratios_among(sizes: Sequence[Sizes], forms: Forms) -> Iterator[Ratio]:
    for first, second in _related(_likeliest(sizes), forms)[:2]:
        yield Ratio(f"{first.name} / {second.name}", first.name, other=second.name)


def amounts_for(keys: Sequence[str], sizes: Sequence[Sizes], forms: Forms) -> list[tuple[str, Amount, float]]:
    """Each key with an amount to remember for it, and that amount's variance within the key's values."""
    sizes = _likeliest(sizes) if keys else []
    groups = {key: np.unique(forms.hashes(key), return_inverse=True)[1] for key in keys}
    candidates = [(one,) for one in sizes] + _related(sizes, forms)[:1]
    found = []
    for parts in candidates:
        amount = Amount(tuple(one.name for one in parts), tuple(one.unit for one in parts))
        logs = amount.logs({name: forms.values(name) for name in amount.columns})
        amount = amount._replace(centre=round(float(np.nanmean(logs)) * STEPS) / STEPS)
        favoured = all(one.named for one in parts) or parts == candidates[0] or len(parts) > 1
        for key in keys:
            within = _variance_within(groups[key], np.where(forms.hashes(key) != 0, logs, np.nan))
            told = round(1 - within / max(float(np.nanvar(logs)), 1e-9), 4)
            if favoured or told > TELLING:
                found.append((favoured + told, key, amount, float(to_digits(within))))
    found.sort(key=lambda one: -one[0])
    kept = list(dict.fromkeys(amount for _, _, amount, _ in found))[:MOST_AMOUNTS]
    return [one[1:] for one in found if one[2] in kept][:MOST_USUAL]


def _likeliest(sizes: Sequence[Sizes]) -> list[Sizes]:
    return sorted(sizes, key=lambda one: (not one.named, -one.skew))[:CANDIDATES]


def _related(sizes: Sequence[Sizes], forms: Forms) -> list[tuple[Sizes, ...]]:
    """Pairs that rise together, the closest first. In each, the larger amount comes first."""
    sizes = [one for one in sizes if one.positive and (one.named or one.skew > 2.5)]
    logs, found = {one: np.arcsinh(forms.values(one.name) / one.unit) for one in sizes}, []
    for pair in combinations(sizes, 2):
        first, second = (logs[one] for one in pair)
        both = np.isfinite(first + second)
        if both.sum() > 20 and np.ptp(first[both]) and np.ptp(second[both]):
            least = RELATED / 2 if all(one.named for one in pair) else RELATED
            if (related := round(float(np.corrcoef(first[both], second[both])[0, 1]), 6)) > least:
                found.append((related, tuple(sorted(pair, key=lambda one: -one.unit))))
    return [pair for _, pair in sorted(found, key=lambda one: -one[0])]


def _variance_within(groups: NDArray[np.intp], logs: NDArray[np.float64]) -> float:
    groups, logs = groups[~np.isnan(logs)], logs[~np.isnan(logs)]
    counts = np.bincount(groups)
    departures = logs - (np.bincount(groups, logs) / counts.clip(1))[groups]
    return float(departures @ departures / max(len(logs) - np.count_nonzero(counts), 1))
