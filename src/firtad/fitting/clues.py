"""Fit the clues, once from all the known cases and once without each fold of them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firtad.features.clues import Clue
from firtad.features.links import Floats, Link
from firtad.features.rows import Rows
from firtad.features.trend import Trend
from firtad.features.words import Words
from firtad.fitting.links import Linking
from firtad.fitting.selection import Selection, content_hashes
from firtad.fitting.trend import TrendFit
from firtad.fitting.words import WordRidge
from firtad.tables.cells.hashes import mixed
from firtad.tables.columns.forms import Forms
from firtad.tables.schema import Schema

TEXTS = 3000, 1000
"""The most unlabelled rows, and the most rows with each verdict, that words are fitted on."""


class Told(NamedTuple):
    """What the clues say of the rows that a scorer is calibrated and tested on."""

    others: Floats  # [folds, clues, calibration rows]
    known: Floats  # [clues, tested cases]


class Clues(NamedTuple):
    schema: Schema  # with them fitted
    calibration: Floats  # [clues, calibration rows]
    held_out: Told  # without the fold of each tested case
    left_out: Told  # to weigh by: links go without the one case alone, since its fold holds all that it links to


def fit_clues(
    schema: Schema, rows: Rows, forms: Forms, chosen: Selection, folds: NDArray[np.intp], tested: NDArray[np.intp]
) -> Clues:
    """`folds` has one for each known row, and `tested` holds positions among those."""
    learners, count = _Learners(schema, rows, forms, chosen), folds.max() + 1 if folds.any() else 0
    others, cases = forms[chosen.calibration], forms[chosen.known[tested]]
    clues, left_out = learners.fit(np.ones(len(folds), bool))
    calibration = _values(clues, others)
    held_out = Told(np.zeros((count, *calibration.shape)), np.zeros((len(clues), len(tested))))
    for fold in range(count):
        without, mine = learners.fit(folds != fold)[0], folds[tested] == fold
        held_out.others[fold], held_out.known[:, mine] = _values(without, others), _values(without, cases)[:, mine]
    tuning, links = Told(*map(np.copy, held_out)), slice(len(left_out))
    tuning.others[:, links], tuning.known[links] = calibration[links], left_out[:, tested]
    fitted = dict(zip(schema.clues, learners.finished(clues), strict=True))
    features = tuple(fitted.get(at, feature) for at, feature in enumerate(schema.features))
    return Clues(replace(schema, features=features), calibration, held_out, tuning)


class _Learners:
    """Among the features, links come first, then words, then a trend."""

    def __init__(self, schema: Schema, rows: Rows, forms: Forms, chosen: Selection) -> None:
        links = [feature for feature in schema.features if isinstance(feature, Link)]
        known, content = chosen.known, content_hashes(rows[chosen.known])
        for link in links:
            content = mixed(content) + link.values(forms)[known] + forms.instants(link.time)[known].view(np.uint64)
        # Copies of one row would seem linked by every key.
        _, self._once, self._copy_of = np.unique(content, return_index=True, return_inverse=True)
        everyone = forms if chosen.comparable is None else forms[np.flatnonzero(chosen.comparable)]
        self._links = (
            Linking(links, forms[known[self._once]], forms[chosen.cleared], everyone, forms[chosen.unlabelled])
            if links
            else None
        )
        trends = (feature for feature in schema.features if isinstance(feature, Trend))
        self._trends = [TrendFit(f, forms[known], forms[chosen.unlabelled[: TEXTS[0]]]) for f in trends]
        known, cleared = known[: TEXTS[1]], chosen.cleared[: TEXTS[1]]
        texts, self._read = forms[np.r_[known, cleared, chosen.unlabelled[: TEXTS[0]]]], len(known)
        self._words = [WordRidge(f, texts, len(known), len(cleared)) for f in schema.features if isinstance(f, Words)]

    def fit(self, taught: NDArray[np.bool_]) -> tuple[list[Clue], Floats]:
        """If every case is taught, the second result holds each link's value for each, by the others."""
        rest: list[Clue] = [ridge.fit(taught[: self._read]) for ridge in self._words]
        rest += [trend.fit(taught) for trend in self._trends]
        if self._links is None or not taught[self._once].any():
            return [*(self._links.unfitted if self._links else ()), *rest], np.zeros((0, len(taught)))
        links, left_out = self._links.fit(taught[self._once])
        return [*links, *rest], left_out[:, self._copy_of] if taught.all() else left_out

    def finished(self, clues: list[Clue]) -> list[Clue]:
        ridges = iter(self._words)
        return [next(ridges).with_phrases(clue) if isinstance(clue, Words) else clue for clue in clues]


def _values(clues: list[Clue], forms: Forms) -> Floats:
    return np.array([clue.compute(forms) for clue in clues], np.float32).astype(float)
