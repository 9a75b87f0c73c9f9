"""From typed rows and labels to a fitted model."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firtad.agent.surroundings import device_named, plain_torch
from firtad.agent.training import OnRound, Parts
from firtad.features.rows import FIRST_LEVEL, Rows
from firtad.features.words import Words
from firtad.fitting.calibration import attainable_rate, calibrate
from firtad.fitting.clues import fit_clues
from firtad.fitting.encoder import fit_encoder
from firtad.fitting.opinions import Opinions
from firtad.fitting.schedule import scaled
from firtad.fitting.selection import select
from firtad.fitting.teaching import Teaching
from firtad.fitting.weighing import Advice, usual_weight
from firtad.model.fitted import Model, raw_scores
from firtad.model.scorer import Judges, Scorer
from firtad.model.shared import Shared, together
from firtad.settings import Settings
from firtad.summaries.summarising import summarise
from firtad.tables.cells.hashes import Hashes
from firtad.tables.columns.forms import Forms
from firtad.tables.schema import Schema

TESTED, SUMMARISED = 1000, 1000
"""The most known cases that are scored when held out, and the most rows of each kind that a summary counts."""
FOLDS = 8
ENCODED = 20_000
"""The most rows that the encoder is fitted to."""
SCORE_STEPS = 256
"""Calibration scores are rounded up to this fraction, since a score could be traced back to a row's values."""
NO_LABELS = "No anomaly is known, so rows are ranked by novelty alone."


class HeldOut(NamedTuple):
    p_values: NDArray[np.float64]  # of each known case, by the members that did not train on it
    among: int  # the unlabelled cases that it is ranked among


class Trained(NamedTuple):
    scorer: Scorer
    held_out: HeldOut
    calibration: NDArray[np.float64]  # the scores of those rows


def fit_model(schema: Schema, rows: Rows, known: NDArray[np.bool_], cleared: Any = None, **options: Any) -> Model:
    """`options` are those of Fit."""
    fit = Fit(schema, rows, known, cleared, **options)
    return fit.model(fit.train())


class Fit:
    """The same rows and seed give the same model, in any order of the rows and with any number of threads.

    `cases` gives related rows the same hash. They are then held out together, and count once. A schema with
    clues needs the rows' `forms`, and the clues' lines in `rows` are 0. For `comparable`, see periods.py.
    """

    def __init__(
        self,
        schema: Schema,
        rows: Rows,
        known: NDArray[np.bool_],
        cleared: NDArray[np.bool_] | None = None,
        *,
        settings: Settings | None = None,
        seed: int = 0,
        device: str = "cpu",
        parts: Parts | None = None,
        cases: Hashes | None = None,
        forms: Forms | None = None,
        comparable: NDArray[np.bool_] | None = None,
    ) -> None:
        self.schema, self.rows, self.seed, self.parts = schema, rows, seed, parts or Parts()
        self.device, self.settings = device_named(device), scaled(settings or Settings(), int(known.sum()))
        self._folds = min(self.settings.network.members, FOLDS)
        may_cross = self._folds > 1 and not any(isinstance(feature, Words) for feature in schema.features)
        cleared = np.zeros_like(known) if cleared is None else cleared
        self.chosen = select(rows, known, cleared, self.settings, cases, comparable, may_cross=may_cross)
        # Whether each known row, and each calibration row, is the first of its case.
        self._known_leads, self._leads = (
            np.ones(len(some), bool) if cases is None else np.r_[True, cases[some][1:] != cases[some][:-1]][: len(some)]
            for some in (self.chosen.known, self.chosen.calibration)
        )
        self._tested, self._clues = np.flatnonzero(self._known_leads)[:TESTED], None
        if schema.clues and forms is not None and known.any():
            self._clues = fit_clues(schema, rows, forms, self.chosen, self._taught().argmin(0), self._tested)

    def train(self, without: Sequence[int] = (), progress: OnRound | None = None) -> Trained:
        """`without` holds lines of Rows that this scorer is not to see."""
        chosen, settings, rows = self.chosen, self.settings, self.rows.blank(without)
        levels = [FIRST_LEVEL + len(feature.levels) for feature in self.schema.categories]
        taught, tested, clues = self._taught(), self._tested, self.schema.clues
        with plain_torch():
            judges = Judges(fit_encoder(rows[chosen.unlabelled[:ENCODED]], levels, settings.bins, [*without, *clues]))
            if len(chosen.known):
                teaching = Teaching(judges.encoder, rows, chosen, np.hstack([taught, self._met()]), settings, self.seed)
                judges = teaching.run(self.device, self.parts, progress)
            if chosen.crossed:
                unlabelled = Opinions.out_of_bag(judges, rows, self._calibration_folds(), chosen.unlabelled)
            else:
                unlabelled = Opinions.of(judges, rows[chosen.calibration])
        comparable = np.ones(len(rows), bool) if chosen.comparable is None else chosen.comparable
        usual = np.array([usual_weight(self.schema, at) * (at not in without) for at in clues])
        advice = Advice(comparable[chosen.calibration], self._clues, usual)
        examples = Opinions.of(judges, rows[chosen.known[tested]])
        found = calibrate(unlabelled, examples, taught[:, tested], settings, advice)
        scorer = Scorer(judges, found.scales, np.array(clues, np.int32), found.clue_weights)
        return Trained(scorer, HeldOut(found.held_out, int(self._leads[advice.compared].sum())), found.scores)

    def fingerprint(self) -> bytes:
        """The same for two fits to one table just where they would train the same scorer."""
        digest = hashlib.sha256(repr((self.schema.to_json(), self.settings, self.seed, self.device)).encode())
        for part in (self.rows.numbers, self.rows.codes, *self.chosen, self._known_leads, self._leads):
            array = np.ascontiguousarray(() if part is None else part)
            digest.update(repr(array.shape).encode() + array.tobytes())
        return digest.digest()

    def model(self, trained: Trained, blind: Trained | None = None) -> Model:
        """With `blind`, the two share the score."""
        scorer = Shared(trained.scorer, blind.scorer) if blind else trained.scorer
        scores = together(trained.calibration, blind.calibration) if blind else trained.calibration
        rows, chosen, score = self.rows, self.chosen, partial(raw_scores, scorer)
        schema = self._clues.schema if self._clues else self.schema
        calibration = np.ceil(np.sort(scores) * SCORE_STEPS) / SCORE_STEPS
        rate, notes = attainable_rate(calibration, self.settings.alert_rate)
        notes += [] if len(chosen.known) else [NO_LABELS]
        sample, known = rows[chosen.unlabelled[:SUMMARISED]], rows[chosen.known[:SUMMARISED]]
        summary = summarise(self.schema, sample, known, scorer.groups(), score)
        schema = replace(schema, notes=())
        return Model(schema, self.settings.preset, scorer, calibration, rate, summary, tuple(notes))

    def _taught(self) -> NDArray[np.bool_]:
        """[members, known]. Each member goes without a fold of the known cases, on which it can then be tested."""
        members, case = self.settings.network.members, self._known_leads.cumsum() - 1
        if members == 1 or self._known_leads.sum() < 2:
            return np.ones((members, len(case)), bool)
        return np.asarray(case % self._folds != np.arange(members)[:, None] % self._folds)

    def _met(self) -> NDArray[np.bool_]:
        """[members, cleared and unlabelled rows]: those that each member trains on."""
        chosen, members = self.chosen, self.settings.network.members
        fold = np.full(len(self.rows), -1)
        for at, some in enumerate(self._calibration_folds() if chosen.crossed else ()):
            fold[some] = at
        return np.asarray(fold[np.r_[chosen.cleared, chosen.unlabelled]] != np.arange(members)[:, None] % self._folds)

    def _calibration_folds(self) -> list[NDArray[np.intp]]:
        return np.array_split(self.chosen.calibration, self._folds)  # in runs, since related rows are neighbours
