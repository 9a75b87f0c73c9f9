"""What a scan gives the search for groups: the columns that matter, and how far each row is like the list."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.features.rows import Rows
from firtad.groups.cells import Cells
from firtad.groups.of_history import Histories
from firtad.groups.of_row import terms_of_row
from firtad.groups.search import Positions
from firtad.groups.splitting import OTHER, Group, Standing, query, split
from firtad.groups.sql import Origin
from firtad.groups.terms import Floats, Measure
from firtad.reasons.explainer import Explainer
from firtad.settings import TOP
from firtad.tables.columns.naming import GROUP
from firtad.triage.listing import EXPLAINED
from firtad.triage.preparing import Prepared
from firtad.triage.sampling import UNKNOWN, Marked, Survey

MOST_COLUMNS, MOST_KNOWN = 20, 1000
LIKELIEST, OTHERS = 2000, 3000
"""The unknown rows that rules are sought on: those that score highest, and a sample of the rest."""
COUNTED = 30_000
"""The same two numbers for the rows that they are counted on, in a table that is not held whole."""
HEAVIEST, CLEARED, UNUSUAL = 3.0, 3.0, 2.0
"""Together the known cases count as much as the list, but each for at most so many rows. Then the weights of a cleared
row, and of an unusual one, since the list has room for few of its kind."""
TRUSTED, VERY_STRANGE = 0.4, 2.5
"""How far an unlisted row is a member if it is as likely as the list's first, or has that novelty. It is no mistake."""


class Grouping:
    def __init__(self, survey: Survey, table: Prepared, origin: Origin | None) -> None:
        self._survey, self._schema, self._cells = survey, table.schema, Cells(survey.sample.frame, table.forms)
        self._origin = origin or Origin(survey.source.stem, survey.columns)
        self._histories = None if self._origin.per else Histories(table.schema, self._cells)

    def watch(self, batch: Marked) -> None:
        if self._histories:
            self._histories.add(self._cells if self._survey.whole else self._cells_of(batch), batch.marks)

    def run(
        self, listed: Marked, rows: Rows, explainer: Explainer, chance: Floats, novelty: NDArray[Any]
    ) -> tuple[tuple[Group, ...], pl.Series, str]:
        """The groups, each listed row's, and the query. `chance` is the sample's, relative to the top."""
        at_hand, chance, stands_for = self._at_hand(listed, np.maximum(chance, novelty >= VERY_STRANGE))
        cells, numbers = self._cells if self._survey.whole else self._cells_of(at_hand), at_hand.marks["row"].to_numpy()
        order = numbers.argsort()
        places = order[numbers.searchsorted(listed.marks["row"].to_numpy(), sorter=order)]
        standing = _standing(at_hand.marks, places, listed.marks, chance, stands_for)
        columns = self._columns(cells, explainer, rows)
        terms = [*terms_of_row(self._schema, cells, columns, standing.members)]
        if self._histories:
            terms += self._histories.terms(cells, at_hand.marks, columns)
        else:  # a database may add up an entity's rows in another order
            terms = [replace(t, exact=_is_whole(t)) if isinstance(t, Measure) else t for t in terms]
        groups, group_of = split(terms, standing)
        labels = pl.Series(GROUP, [*(group.label for group in groups), OTHER])[group_of[places]]
        return tuple(groups), labels, query(groups, self._origin)

    def _at_hand(self, listed: Marked, chance: Floats) -> tuple[Marked, Floats, Floats]:
        """The rows that rules are counted on, their chances, and how many of the table's own rows each stands for."""
        sample = self._survey.sample
        own = (sample.marks["export"] == 0).to_numpy()
        if self._survey.whole:
            return sample, chance, own.astype(float)
        unlisted, unknown = ~np.isin(sample.marks["row"], listed.marks["row"]), sample.where(UNKNOWN)
        judged, unknown = sample.where(~UNKNOWN), unknown[(unlisted & own)[unknown]]
        others, weights = _thinned(unknown, chance, COUNTED, COUNTED)
        weights *= (self._survey.source.height - len(listed) - own[judged].sum()) / max(len(unknown), 1)
        some = sample[np.r_[judged, others]]
        rows = Marked.concat([Marked(listed.frame, listed.marks.select(sample.marks.columns)), some])
        ones = np.ones(len(listed))
        return rows, np.r_[ones, chance[judged], chance[others]], np.r_[ones, own[judged], weights]

    def _cells_of(self, rows: Marked) -> Cells:
        return Cells(rows.frame, self._schema.forms(rows.frame))

    def _columns(self, cells: Cells, explainer: Explainer, rows: Rows) -> list[str]:
        """Those that SQL can read. Of many, those that raise the scores most."""
        used, origin = {column.name for column in self._schema.inputs}, self._origin
        names = [column.name for column in self._schema.columns]
        usable = {name for name in used if cells.is_plain(name) and (not origin.per or name in origin.totals)}
        if len(usable) > MOST_COLUMNS:
            votes = explainer.contributions.votes(Rows.concat([rows[:TOP], explainer.known[: max(0, 20 - len(rows))]]))
            names = [name for _, name in sorted(zip(-votes, names, strict=True))]
        return [name for name in names if name in usable][:MOST_COLUMNS]


def _is_whole(term: Measure) -> bool:
    return term.exact and np.array_equal(values := term.values(), np.floor(values), equal_nan=True)


def _standing(
    marks: pl.DataFrame, places: Positions, of_list: pl.DataFrame, chance: Floats, stands_for: Floats
) -> Standing:
    """The members are the known cases and the list, which beyond its usual length counts only where flagged."""
    (known, cleared), listed = marks.select("known", "cleared").to_numpy().T, np.isin(np.arange(len(marks)), places)
    first = np.flatnonzero((np.arange(len(places)) < TOP) | (of_list["score"] > 0).to_numpy())[:EXPLAINED]
    cases, normal = np.flatnonzero(known)[:MOST_KNOWN], np.flatnonzero(cleared)[:MOST_KNOWN]
    members = np.r_[places[first], cases]
    as_members = np.r_[
        np.where(of_list["unusual"][first], UNUSUAL, 1),
        np.full(len(cases), min(HEAVIEST, max(len(first), TOP) / max(len(cases), 1))),
    ]
    others = np.setdiff1d(np.flatnonzero(stands_for * ~known * ~cleared), members)
    others, weights = _thinned(others, chance, LIKELIEST, OTHERS)
    weights *= stands_for[others]
    gain = np.r_[as_members, np.zeros(len(normal)), weights * TRUSTED * (2 * chance[others] - 1).clip(0)]
    weight = np.r_[as_members, np.full(len(normal), CLEARED), weights]
    return Standing(listed, known, cleared, stands_for, members, np.r_[members, normal, others], gain, weight)


def _thinned(rows: Positions, chance: Floats, likeliest: int, others: int) -> tuple[Positions, Floats]:
    """So many of the likeliest, and an even sample of the rest; and the rows that each stands for."""
    first, rest = np.split(rows[np.argsort(-chance[rows], kind="stable")], [likeliest])
    step = len(rest) // others + 1
    rest = np.sort(rest)[::step]
    return np.r_[first, rest], np.r_[np.ones(len(first)), np.full(len(rest), float(step))]
