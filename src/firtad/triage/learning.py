"""A scan's model and its trust estimate, with the checks that keep either from resting on how cases became known."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.features.words import Words
from firtad.fitting.fit import Fit, Trained
from firtad.fitting.giveaways import Narrow, find_narrow
from firtad.model.fitted import Model
from firtad.progress import Progress
from firtad.reasons.contributions import leading_column
from firtad.tables.cells.text import counted, listed, plural, quoted
from firtad.triage.preparing import Prepared
from firtad.triage.related import MOSTLY_APART
from firtad.triage.remembering import Remembered
from firtad.triage.trust import Trust, estimate_trust

SUSPECTED, NEARLY_ALL = 0.4, 0.75
"""A column's share of what raises the known cases: from which it is tested, and from which it carries the result."""
RING_SHOWN = 20
"""Rows outside the known cases' common value that verdicts must clear, with none confirmed, to end the sharing."""
_SHARED = "The list is shared between both readings, and the estimate is for the half that ignores it."


class Learned(NamedTuple):
    model: Model
    trust: Trust
    first: Callable[[], Model]  # of the cases that were known before any review


@dataclass(frozen=True)
class Learning:
    table: Prepared
    marks: pl.DataFrame
    start: Callable[..., Fit]
    progress: Progress
    length: int  # of the list
    unknown: int  # the table's rows that were not known before any review
    noun: str
    remembered: Remembered

    def run(self) -> Learned:
        table, (known, cleared) = self.table, self.marks.select("known", "cleared").to_numpy().T
        # Anomalies that a list brought to light resemble those that it was made from, and would flatter it. And to
        # hold out large groups of related rows would weaken the model. Either calls for a second fit, to check with.
        one_fit = table.first.sum() == known.sum() and len(table.once) >= MOSTLY_APART * known.sum()
        start = partial(self.start, table.schema, table.rows, forms=table.forms, comparable=table.comparable)
        fit = start(known, cleared, cases=table.cases if one_fit else None)
        trained = self._train("Learning", fit)
        check = fit if one_fit else start(table.first, cases=table.cases)
        checked = trained if one_fit else self._train("Checking", check)
        first = partial(self.remembered.once, lambda: ("model", check.fingerprint()), partial(check.model, checked))
        return Learned(*self._weighed(fit, trained, check, checked), first)

    def _weighed(self, fit: Fit, trained: Trained, check: Fit, checked: Trained) -> tuple[Model, Trust]:
        table, (known, cleared) = self.table, self.marks.select("known", "cleared").to_numpy().T
        if len(table.once) < 2 or fit.settings.published:
            return fit.model(trained), self._counted_once(Trust((), cause=self._cause(fit)))
        trust = self._trust(checked, self.length)
        narrow = self._narrow(~known & ~cleared) if trust.beats_chance else []
        lines = self._lines({table.stems.of(table.schema.features[one.feature].column) for one in narrow})
        blind = self._train("Checking", check, lines) if 0 < len(lines) < len(table.schema.features) else None
        if blind is None or not self._trust(blind, self.length).beats_chance:
            model = fit.model(trained)
            return model, self._carried(model, check, trust)
        if not self._still_open(narrow[0], known, cleared):
            return fit.model(trained), self._trust(blind, self.length).noting(self._about(narrow))
        second = blind if check is fit else self._train("Learning", fit, lines)
        trust = self._trust(blind, -(-self.length // 2)).noting(self._about(narrow), _SHARED)
        return fit.model(trained, second), trust

    def _train(self, stage: str, fit: Fit, without: Sequence[int] = ()) -> Trained:
        self.progress(stage, 0, None)
        train = partial(fit.train, without, partial(self.progress, stage))
        return self.remembered.once(lambda: (fit.fingerprint(), *without), train)

    def _cause(self, fit: Fit) -> str:
        if fit.settings.published:
            return "No estimate: the paper preset has one agent, and so can hold no known case out."
        if self.table.first.any():
            return "No estimate: only one anomaly was known before any review, and the test takes two."
        if self.marks["known"].any():
            return "No estimate: every known anomaly comes from a verdict on a list, and so would flatter it."
        return "No estimate: no anomaly is known yet."

    def _lines(self, columns: set[str]) -> list[int]:
        columns = self.table.stems.kin(columns)
        return [at for at, feature in enumerate(self.table.schema.features) if columns.intersection(feature.columns)]

    def _trust(self, trained: Trained, length: int) -> Trust:
        return self._counted_once(estimate_trust(trained.held_out, length, self.unknown))

    def _counted_once(self, trust: Trust) -> Trust:
        cases, keys = len(self.table.once), self.marks["key"].filter(self.table.first)
        rows = len(keys) if self.noun == "row" else keys.n_unique()  # an entity has a line in each export
        if trust.reaches and any(column.is_key for column in self.table.schema.columns):
            trust = replace(trust, linked=True)
        if cases == rows:
            return trust
        count = f"{cases:,} cases" if cases > 1 else "one case"
        related = (
            f"The {rows:,} known {plural(self.noun)} count as {count}, "
            "since some share an id or a key, or are nearly the same."
        )
        return replace(trust, one_case=cases == 1).noting(related)

    def _narrow(self, unknown: NDArray[np.bool_]) -> list[Narrow]:
        """The narrowest first."""
        table, others = self.table, self.table.rows[unknown]
        found, settled = find_narrow(table.schema, table.once, others), {*table.kept, *table.outcomes}
        found = [one for one in found if table.schema.features[one.feature].column not in settled]
        return sorted(found, key=lambda one: one.holds(others).sum())

    def _still_open(self, narrow: Narrow, known: NDArray[np.bool_], cleared: NDArray[np.bool_]) -> bool:
        """Verdicts settle it when many anomalies turn up elsewhere, or when rows there keep proving normal."""
        elsewhere = ~narrow.holds(self.table.rows) & ~self.table.first
        confirmed = int((known & elsewhere).sum())
        return confirmed < len(self.table.once) and (confirmed > 0 or int((cleared & elsewhere).sum()) < RING_SHOWN)

    def _about(self, narrow: list[Narrow]) -> str:
        features, cells, known = self.table.schema.features, narrow[0].cells, self.table.once
        feature = features[narrow[0].feature]
        columns = list(dict.fromkeys(self.table.stems.of(features[one.feature].column) for one in narrow))
        values = " or ".join([feature.statement(cells[0], False), *map(feature.value, cells[1:])])
        return (
            f"In {narrow[0].holds(known).sum():,} of the {len(known):,} known cases, {values}. That may mark a ring, "
            f"or only where someone looked, so this estimate leaves out {listed(columns, 3)}."
        )

    def _carried(self, model: Model, check: Fit, trust: Trust) -> Trust:
        """It names the column, if one carries nearly all of a result that beats chance."""
        if not trust.beats_chance:
            return trust
        table = self.table
        cases = table.told(model.schema, table.leads, Words)  # each would be raised by its link to itself
        column, share = (
            (table.stems.of(table.outcomes[0]), 1.0) if table.outcomes else leading_column(model, cases, table.stems.of)
        )
        if share < SUSPECTED:
            return trust
        carries, lines = f"Column {quoted(column)} carries nearly all of this result", self._lines({column})
        if len(lines) == len(table.schema.features):
            return replace(trust, rests_on=column).noting(f"{carries}: the model reads no other.")
        at = next(at for at, reach in enumerate(trust.reaches) if reach.beats_chance)
        reach, without = trust.reaches[at], self._trust(self._train("Checking", check, lines), self.length).reaches[at]
        left = (without.found.value - reach.depth) / (reach.found.value - reach.depth)
        if share < NEARLY_ALL and left > 1 - NEARLY_ALL:
            return trust
        return replace(trust, rests_on=column).noting(
            f"{carries}. A model without it brings {without.found.count:,} of the {without.found.total:,} to the top "
            f"{counted(without.rows, self.noun)}. If the column shows how cases became known, --ignore it."
        )
