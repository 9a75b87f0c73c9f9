"""Choose the features that go beyond one cell: of two columns, of text, of a key's history, and the links."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from firtad.features.amounts import Sizes, amounts_for, ratios_among
from firtad.features.base import Feature
from firtad.features.history import Age, Count, Silence, Surprise, TimesUsual, Today, Usual
from firtad.features.links import Link, Moment
from firtad.features.pairs import DateGap
from firtad.features.rounding import to_digits
from firtad.features.words import COUNTED, MakeUp, Words
from firtad.tables.cells.dates import DAY
from firtad.tables.cells.hashes import mixed
from firtad.tables.columns.forms import Forms
from firtad.tables.columns.keys import Repeats, are_twins
from firtad.tables.columns.meanings import Meanings
from firtad.tables.columns.names import named_like_key

MOST_GAPS, MOST_PAIRS = 4, 1_000_000
FOLLOWED = 3
"""The likeliest keys, whose pace is followed. Of the others, only the rows are counted."""
REGULAR = 2
"""A key's values have habits if a middling row shares its value with so many others."""
HORIZON = 0.25
"""Of the table's span: how far back the longest count looks. So later rows have no more history than its own."""
LATELY = (3600, 7 * DAY)
"""The fades of the shorter counts, where they suit the table. In a table of a few hours, a minute takes their place."""
LINK_FADES, MOMENT_FADES = (0.01, 0.1, 1), (0.0005, 0.003, 0.02)
"""Of the table's span."""


class Deriving:
    def __init__(self, meanings: Meanings, forms: Forms) -> None:
        (self.time, self.keys, self.texts), self.forms = meanings, forms
        regular = (name for name, repeats in self.keys.items() if repeats.others >= REGULAR)
        self.regular = [name for name in regular if name not in self.texts or named_like_key(name)]
        moments = np.unique(forms.instants(self.time)) if self.time else np.zeros(1)
        moments = moments[~np.isnan(moments)]
        self.span = float(to_digits(max(np.ptp(np.quantile(moments, [0.01, 0.99])), 1)))
        self.horizon = self.span * HORIZON if self.time else 0
        self.step = float(np.diff(moments).min(initial=DAY))  # the resolution of the times

    def features(self, dates: Sequence[str], sizes: Sequence[Sizes]) -> Iterator[Feature]:
        """The links and then the words come last."""
        yield from self._gaps(dates)
        yield from ratios_among(sizes, self.forms)
        yield from (MakeUp(f"{name} ({noun}s)", name, noun=noun) for name in self.texts for noun in COUNTED)
        for at, name in enumerate(self.keys):
            yield Count(f"{name} (rows)", name, time=self.time, fade=self.horizon)
            yield from self._activity(name) if self.time and at < FOLLOWED else ()
        yield from self._habits(sizes)
        yield from self._links()
        yield from (Words(f"{name} (words)", name) for name in self.texts)

    def _gaps(self, dates: Sequence[str]) -> Iterator[Feature]:
        """From each other date to the event time, or else to the latest date."""
        values = {name: self.forms.values(name) for name in dates if np.nanmax(self.forms.values(name)) > DAY}
        *others, last = sorted(values, key=lambda name: (name == self.time, np.nanmedian(values[name]))) or [""]
        seen = list[Any]()
        for name in reversed(others):
            gap = values[last] - values[name]
            filled = ~np.isnan(gap)
            if filled.sum() < 2 or np.ptp(gap[filled]) == 0 or any(np.mean(gap == old) > 0.99 for old in seen):
                continue
            # A date that hardly moves, such as the day of the export, would make a clock of the gap.
            if len(seen) < MOST_GAPS and 8 * values[name][filled].std() > values[last][filled].std():
                seen.append(gap)
                yield DateGap(f"{name} (to {last})", name, other=last)

    def _activity(self, name: str) -> Iterator[Feature]:
        time, horizon, unit = self.time, self.horizon, min(max(60, self.step), self.span / 50)
        cap = float(np.float32(np.log1p(2 * horizon / unit)))
        yield Silence(f"{name} (silence)", name, time=time, unit=unit, cap=cap)
        if name not in self.regular:
            return
        yield Age(f"{name} (age)", name, time=time, unit=unit, cap=cap)
        for fade in LATELY if horizon > 3 * LATELY[0] else [60]:
            if self.step <= fade < horizon / 3:
                yield Count(f"{name} (rows in {fade} s)", name, time=time, fade=fade)
        if self.step < DAY / 2 and self.span > 3 * DAY:
            zone = np.nanmedian(self.forms.values(time) - self.forms.instants(time))
            yield Today(f"{name} (that day)", name, time=time, zone=float(zone))

    def _habits(self, sizes: Sequence[Sizes]) -> Iterator[Feature]:
        for name, amount, variance in amounts_for(self.regular, sizes, self.forms):
            what, (names, units, centre) = " / ".join(amount.columns), amount
            fields: dict[str, Any] = {"time": self.time, "names": names, "units": units, "centre": centre}
            yield Usual(f"{name} (usual {what})", name, **fields)
            yield (times := TimesUsual(f"{name} (times usual {what})", name, **fields))
            yield Surprise(f"{name} (surprise {what})", name, variance=variance, plainly=times.name, **fields)
        for name, partner in combinations(self.regular[:FOLLOWED], 2):
            pairs = Repeats.of(mixed(self.forms.hashes(name)) + self.forms.hashes(partner))
            # Pairs must recur, and be more than one of the keys under another name.
            is_more = pairs.values > 1.1 * max(self.keys[name].values, self.keys[partner].values)
            recur = pairs.sharing * self.forms.stands_for > 0.1 * self.forms.height
            if is_more and recur and pairs.values * self.forms.stands_for <= MOST_PAIRS:
                yield Count(f"{name} (rows with {partner})", name, partner=partner, time=self.time, fade=self.horizon)

    def _links(self) -> Iterator[Feature]:
        time, fades = self.time, tuple(self.span * share for share in LINK_FADES) if self.time else (1.0,)
        yield from (Link(f"{name} (link)", name, time=time, fades=fades) for name in self.keys)
        twins = (pair for pair in combinations(self.keys, 2) if are_twins(*map(self.forms.hashes, pair)))
        if pair := next(twins, None):
            for name, twin in (pair, pair[::-1]):
                yield Link(f"{name} (link to {twin})", name, twin=twin, time=time, fades=fades)
        if time:
            yield Moment(f"{time} (link)", time, time=time, fades=tuple(self.span * share for share in MOMENT_FADES))
