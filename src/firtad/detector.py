"""The scikit-learn face of firtad."""

import warnings
from collections.abc import Callable, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from firtad.errors import FirtadError, FirtadWarning
from firtad.features.rows import Rows
from firtad.fitting.giveaways import find_giveaways
from firtad.fitting.periods import suited
from firtad.kernels.threads import threads
from firtad.model.fitted import Assessment, Model
from firtad.model.storage import load_model, save_model
from firtad.settings import ALERT_RATE, checked_seed, settings_for
from firtad.tables.cells.frames import Frame, as_frame
from firtad.tables.columns.labels import known_mask, marked_rows
from firtad.tables.columns.meanings import Wishes
from firtad.tables.schema import Schema, chosen_columns, infer_schema

DRIFT_ROWS, DRIFT_SAMPLE = 200, 2000
"""A batch this large is checked for drift as it is scored, on a sample of about this size."""


class Detector(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Learns from a few known anomalies among unlabelled rows. A higher score is more anomalous.

    Parameters
    ----------
    preset : "default", or "paper" for the paper's method.
    effort : from 1 to 16. More takes longer to fit and to score, and the seed matters less.
    alert_rate : a row is flagged when its p-value is at or below this.
    anomaly : the label that marks a known anomaly. Text labels need it.
    ignore, category : columns to leave out, and columns to read as categories.
    keep : columns to use as they are, although they look like a clock, an outcome, or placeholders for no value.
    key, text : columns to use as repeated ids, and as free text, besides those that are found to be.
    time : the column of the event time. With it, a row's score also depends on the earlier rows of the same table.
    plain : use no keys, history or text.
    device : where the agent trains, such as "cuda". Rows are scored on the processor.
    n_jobs : the most threads to compute with. None takes every core.
    random_state : the seed.
    """

    def __init__(
        self,
        *,
        preset: str = "default",
        effort: int = 1,
        alert_rate: float = ALERT_RATE,
        anomaly: Any = None,
        ignore: Sequence[str | int] = (),
        category: Sequence[str | int] = (),
        keep: Sequence[str | int] = (),
        key: Sequence[str | int] = (),
        text: Sequence[str | int] = (),
        time: str | int | None = None,
        plain: bool = False,
        device: str = "cpu",
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.preset = preset
        self.effort = effort
        self.alert_rate = alert_rate
        self.anomaly = anomaly
        self.ignore = ignore
        self.category = category
        self.keep = keep
        self.key = key
        self.text = text
        self.time = time
        self.plain = plain
        self.device = device
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, cleared: Any = None) -> Self:
        """In `y`, 1 or True is a known anomaly. In `cleared`, 1 or True is a row that was checked and found normal."""
        return self.fit_sample(as_frame(X), y, cleared, Schema.remembering)

    def fit_sample(
        self, frame: Frame, y: Any, cleared: Any, remember: Callable[[Schema, Frame], tuple[Schema, Rows]]
    ) -> Self:
        """For the Spark fit, where `remember` gives the memory of the whole table and the history of the sample."""
        from firtad.fitting.fit import fit_model  # scoring alone never imports PyTorch

        settings = settings_for(self.preset, self.effort, self.alert_rate)
        wishes = Wishes.of(self.key, self.text, self.time, plain=self.plain or settings.published, finds_time=False)
        schema = infer_schema(frame, ignore=self.ignore, category=self.category, keep=self.keep, wishes=wishes)
        if len(getattr(y, "shape", ())) == 2:
            warnings.warn("A column-vector y was passed when a 1d array was expected.", DataConversionWarning, 3)
        known = np.zeros(frame.height, bool) if y is None else _one_each(known_mask(y, self.anomaly), frame.height, "y")
        checked = None if cleared is None else _one_each(marked_rows(cleared), frame.height, "cleared")
        state = self.random_state
        seed = checked_seed(state if isinstance(state, Integral) else check_random_state(state).randint(2**31))
        schema, comparable = suited(schema, forms := schema.forms(frame), known)
        with threads(self.n_jobs):
            schema, rows = remember(schema, frame)
            options = {
                "settings": settings,
                "seed": seed,
                "device": self.device,
                "forms": forms,
                "comparable": comparable,
            }
            model = fit_model(schema.scaled_to(rows), rows, known, checked, **options)
        _warn([*schema.notes, *_outcome_notes(schema, rows, known, chosen_columns(self.keep, frame)), *model.notes], 4)
        return self._adopt(model)

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """One score for each row; positive means flagged. A step of 1 is evidence about ten times as rare."""
        return self._assess(X).score

    def predict(self, X: Any) -> NDArray[np.int_]:
        """1 for a flagged row, and 0 for the others."""
        return self._assess(X).flagged.astype(int)

    def p_values(self, X: Any) -> NDArray[np.float64]:
        """The share of unlabelled rows that score at least as high. It is not the chance that a row is normal."""
        return self._assess(X).p_value

    def explain(self, X: Any) -> pl.DataFrame:
        """Each column's contribution to each row's score."""
        from firtad.reasons.contributions import contribution_table

        rows = self._rows(X)
        with threads(self.n_jobs):
            return contribution_table(self.model_, rows)

    def drift(self, X: Any) -> list[str]:
        """A sentence for each column that has changed markedly since training."""
        rows = self._rows(X)
        return self.model_.schema.drift(rows)

    def save(self, path: str | Path) -> None:
        check_is_fitted(self)
        save_model(self.model_, path)

    @classmethod
    def from_model(cls, model: Model, *, device: str = "cpu", n_jobs: int | None = None) -> Self:
        time = model.schema.time or None
        return cls(preset=model.preset, alert_rate=model.alert_rate, time=time, device=device, n_jobs=n_jobs)._adopt(
            model
        )

    def _adopt(self, model: Model) -> Self:
        self.model_ = model
        self.classes_ = np.array([0, 1])
        self.n_features_in_ = len(model.schema.columns)
        if model.schema.named:
            self.feature_names_in_ = np.array([column.name for column in model.schema.columns], dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self

    def _check_fitted(self) -> None:
        if not hasattr(self, "model_"):  # scikit-learn's own check takes a tenth of a single row's time
            check_is_fitted(self)

    def _rows(self, X: Any) -> Rows:
        self._check_fitted()
        with threads(self.n_jobs):
            return self.model_.schema.rows(X)

    def _assess(self, X: Any) -> Assessment:
        self._check_fitted()
        with threads(self.n_jobs):
            rows = self.model_.schema.for_scoring(X)
            if len(rows) >= DRIFT_ROWS:
                _warn(self.model_.schema.drift(rows[:: max(1, len(rows) // DRIFT_SAMPLE)]), 4)
            return self.model_.assess(rows)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags


def load(path: str | Path, *, device: str = "cpu", n_jobs: int | None = None) -> Detector:
    """Open a saved model. A damaged, foreign or newer file is refused."""
    return Detector.from_model(load_model(path), device=device, n_jobs=n_jobs)


def _one_each(mask: NDArray[np.bool_], rows: int, name: str) -> NDArray[np.bool_]:
    if len(mask) != rows:
        raise FirtadError(f"`{name}` has {len(mask)} values for {rows} rows. Give one for each row, in order.")
    return mask


def _outcome_notes(schema: Schema, rows: Rows, known: NDArray[np.bool_], kept: set[str]) -> list[str]:
    """Such a column stays in, because with complete labels it may as well be the true mark of an anomaly."""
    unknown = np.flatnonzero(~known)
    batches = (rows[unknown[start : start + 100_000]] for start in range(0, len(unknown), 100_000))
    found = find_giveaways(schema, rows[known], rows[unknown[:: len(unknown) // DRIFT_SAMPLE + 1]], batches)
    advice = "If it records their outcome, the scores mislead: put it in `ignore`."
    return [f"{one.sentence(int(known.sum()))} {advice}" for one in found if one.column not in kept]


def _warn(notes: Sequence[str], depth: int = 3) -> None:
    for note in notes:
        warnings.warn(note, FirtadWarning, stacklevel=depth)
