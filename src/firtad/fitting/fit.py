"""From typed rows and labels to a fitted model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from firtad.agent.training import OnRound, Parts
from firtad.features.rows import FIRST_LEVEL, Rows
from firtad.fitting.calibration import SAMPLE, Opinions, attainable_rate, calibrate
from firtad.fitting.clues import fit_clues
from firtad.fitting.encoder import fit_encoder
from firtad.fitting.schedule import scaled
from firtad.fitting.selection import select
from firtad.fitting.teaching import Teaching
from firtad.fitting.weighing import Advice, usual_weight
from firtad.model.devices import device_named
from firtad.model.fitted import Model, as_tensors, raw_scores
from firtad.model.scorer import Scorer
from firtad.model.shared import Shared
from firtad.model.threads import plain_torch
from firtad.settings import Settings
from firtad.summaries.summarising import summarise
from firtad.tables.cells.hashes import Hashes
from firtad.tables.columns.forms import Forms
from firtad.tables.schema import Schema

TESTED, SUMMARISED = 1000, 1000
"""The most known cases that are scored when held out, and the most rows of each kind that a summary counts."""
FOLDS = 8
SCORE_STEPS = 256
"""Calibration scores are rounded up to this fraction, since a score could be traced back to a row's values."""
NO_LABELS = "No anomaly is known, so rows are ranked by novelty alone."


class HeldOut(NamedTuple):
    p_values: NDArray[np.float64]  # of each known case, by the members that did not train on it
    among: int  # the unlabelled cases that it is ranked among


class Trained(NamedTuple):
    scorer: Scorer
    held_out: HeldOut


def fit_model(schema: Schema, rows: Rows, known: NDArray[np.bool_], cleared: Any = None, **options: Any) -> Model:
    """`options` are those of Fit."""
    fit = Fit(schema, rows, known, cleared, **options)
    return fit.model(fit.train().scorer)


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
        self.device, self.settings = device_named(device), scaled(settings or Settings(), int(known.sum()), len(rows))
        self.chosen = select(
            rows, known, np.zeros_like(known) if cleared is None else cleared, self.settings, cases, comparable
        )
        # Whether each known row, and each calibration row, is the first of its case.
        self._known_leads, self._leads = (
            np.ones(len(some), bool) if cases is None else np.r_[True, cases[some][1:] != cases[some][:-1]][: len(some)]
            for some in (self.chosen.known, self.chosen.calibration[:SAMPLE])
        )
        self._tested, self._clues = np.flatnonzero(self._known_leads)[:TESTED], None
        if schema.clues and forms is not None and known.any():
            self._clues = fit_clues(schema, rows, forms, self.chosen, self._taught().argmin(0), self._tested)

    def train(self, without: Sequence[int] = (), progress: OnRound | None = None) -> Trained:
        """`without` holds lines of Rows that this scorer is not to see."""
        chosen, settings, workers, rows = self.chosen, self.settings, torch.get_num_threads(), self.rows.blank(without)
        levels = [FIRST_LEVEL + len(feature.levels) for feature in self.schema.categories]
        taught, tested = self._taught(), self._tested
        with plain_torch(), torch.no_grad():
            encoder = fit_encoder(*as_tensors(rows[chosen.unlabelled]), levels, settings)
            committee = forest = None
            if len(chosen.known):
                teaching = Teaching(encoder, rows, chosen, taught, settings, self.seed)
                committee, forest = teaching.run(self.device, self.parts, progress, workers)
            scorer = Scorer(encoder, committee, forest, out_of_range=settings.out_of_range, clues=self.schema.clues)
        unlabelled = Opinions(scorer, rows[chosen.calibration[:SAMPLE]])
        examples = Opinions(scorer, rows[chosen.known[tested]]) if len(tested) else unlabelled
        comparable = np.ones(len(rows), bool) if chosen.comparable is None else chosen.comparable
        usual = np.array([usual_weight(self.schema, at) * (at not in without) for at in self.schema.clues])
        advice = Advice(comparable[chosen.calibration[:SAMPLE]], self._clues, usual)
        with plain_torch():
            p_values = calibrate(scorer, unlabelled, examples, taught[:, tested], settings, advice)
        return Trained(scorer.to(self.device), HeldOut(p_values, int(self._leads[advice.compared].sum())))

    def model(self, scorer: Scorer | Shared) -> Model:
        rows, chosen, score = self.rows, self.chosen, partial(raw_scores, scorer)
        schema, kept = self.schema, rows[chosen.calibration]
        if self._clues:
            schema, kept.numbers[self.schema.clues] = self._clues.schema, self._clues.calibration
        calibration = np.ceil(np.sort(score(kept)) * SCORE_STEPS) / SCORE_STEPS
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
        folds = min(members, FOLDS)
        return np.asarray(case % folds != np.arange(members)[:, None] % folds)
