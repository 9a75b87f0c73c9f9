"""Between the features and the memory: what it must follow for them, and their lines from what it recalls."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from firtad.features.base import Feature
from firtad.features.clues import Clue
from firtad.features.history import Count, History, OfAmount, Today
from firtad.features.rows import Rows
from firtad.memory.events import Events, Key, Plan
from firtad.memory.spool import Lines
from firtad.memory.tally import Past
from firtad.tables.cells.hashes import line_hashes
from firtad.tables.columns.forms import Forms

_BLURRED_BITS = 19
"""Of a number's 23, for a row's print. With the rest it cannot be guessed to better than 6%."""


class Recalling:
    def __init__(self, features: Sequence[Feature]) -> None:
        self.lines = [at for at, feature in enumerate(features) if isinstance(feature, History)]
        self._features = history = [feature for feature in features if isinstance(feature, History)]
        self._own = [at for at, feature in enumerate(features) if not isinstance(feature, History | Clue)]
        self._keys = list(dict.fromkeys(feature.key for feature in history))
        amounts = dict.fromkeys((f.key, f.amount) for f in history if isinstance(f, OfAmount))
        self.plan = Plan(
            keys=tuple(Key(key, tuple(amount for of, amount in amounts if of == key)) for key in self._keys),
            amounts=tuple(dict.fromkeys(amount for _, amount in amounts)),
            time=next((feature.time for feature in history), "") or None,
            fades=tuple(sorted({f.fade for f in history if isinstance(f, Count) and f.fade})),
            zone=next((feature.zone for feature in history if isinstance(feature, Today)), 0.0),
        )

    def events(self, rows: Rows, forms: Forms) -> Events:
        cells = [np.zeros(len(rows), np.int32), *(_blurred(rows.line(at)) for at in self._own)]
        values = {name: forms.values(name) for amount in self.plan.amounts for name in amount.columns}
        hashes = {name: forms.hashes(name) for key in self._keys for name in key}
        return self.plan.events(forms.instants(self.plan.time), line_hashes(cells), values, hashes)

    def lines_of(self, keys: Sequence[int]) -> list[int]:
        """The lines of Rows that `describe` gives for these of the plan's keys."""
        return [at for at, f in zip(self.lines, self._features, strict=True) if self._keys.index(f.key) in keys]

    def describe(self, pasts: dict[int, Past]) -> Lines:
        chosen = ((feature, self._keys.index(feature.key)) for feature in self._features)
        return np.array([feature.compute(pasts[key]) for feature, key in chosen if key in pasts], np.float32)


def _blurred(line: NDArray[np.float32 | np.int16]) -> NDArray[np.int32 | np.int16]:
    return np.fmax(line + 0, -np.inf).view(np.int32) >> _BLURRED_BITS if line.dtype.kind == "f" else line  # type: ignore[return-value]
