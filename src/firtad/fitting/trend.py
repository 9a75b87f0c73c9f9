"""Fit a trend. For each number and side, an anomaly's chance is taken to grow as a power of how far out it lies."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from firtad.features.clues import packed
from firtad.features.rounding import round_quantiles
from firtad.features.trend import SHARES, Trend, outlying
from firtad.tables.columns.forms import Forms

POWERS = np.array([0.0, 0.3, 0.5, 0.7, 1, 1.4, 2])
EVIDENCE, FAVOUR = 1 / 3, 3.0
"""What a case counts for, as no single number is the whole truth; and the prior log odds of a favoured high side."""
MOST = 8


class TrendFit:
    def __init__(self, trend: Trend, known: Forms, others: Forms) -> None:
        self._trend, lines = trend, np.array([others.values(name) for name in trend.names], float)
        self._knots = np.nan_to_num(np.sort(round_quantiles(np.sort(lines), SHARES)))
        self._known, usual = (
            np.array(
                [
                    [outlying(forms.values(name), knots, sign) for sign in (1, -1)]
                    for name, knots in zip(trend.names, self._knots, strict=True)
                ]
            )
            for forms in (known, others)
        )  # [numbers, sides, rows]
        self._means = usual.mean(2)
        self._sums = np.array([np.log(np.exp(power * usual).mean(2)) for power in POWERS])
        self._prior = FAVOUR * np.outer(np.isin(trend.names, trend.favoured), [1, 0])

    def fit(self, taught: NDArray[np.bool_]) -> Trend:
        """Each number's likelier side counts by the belief in it."""
        logs = POWERS[:, None, None] * self._known[..., taught].sum(2) - taught.sum() * self._sums
        belief = EVIDENCE * logs.max(0) + self._prior
        chosen = np.argsort(-belief.max(1), kind="stable")[:MOST]
        at = chosen, belief[chosen].argmax(1)
        shares = np.exp(belief[at] - belief.max())
        sizes = shares / shares.sum() * POWERS[logs.argmax(0)[at]]
        return replace(
            self._trend,
            names=tuple(self._trend.names[one] for one in chosen),
            weights=tuple((sizes * (1 - 2 * at[1])).tolist()),
            middle=float(sizes @ self._means[at]),
            knots=packed(self._knots[chosen], "<f8"),
        )
