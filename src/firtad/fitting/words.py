"""Fit the score of a text's wording: ridge regression on its runs of letters, from the known cases to the others."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack
from scipy.sparse.linalg import lsqr

from firtad.features.clues import packed
from firtad.features.words import BUCKETS, OF_SHAPE, Words, phrases_in, runs_of
from firtad.tables.cells.hashes import text_hashes
from firtad.tables.cells.letters import tidy
from firtad.tables.cells.series import as_coded
from firtad.tables.columns.forms import Forms
from firtad.tables.columns.levels import FEWEST_ROWS

PIVOT = 3
"""Times the mean count of runs, for Words.pivot. A score then grows with a short text's length, but not without end."""
RARITY = 1.5
"""The power of a run's inverse document frequency."""
SHAPE = 0.12
"""The share of a text's weight that its shape has."""
RIDGE = 0.5


class WordRidge:
    """`rows` are the known cases, then the cleared rows, then unlabelled ones."""

    def __init__(self, words: Words, rows: Forms, known: int, cleared: int) -> None:
        letters, self._known, self._cleared = rows.letters(words.column), known, cleared
        buckets, ends = runs_of(letters)
        runs = csr_array((np.ones(len(buckets), np.float32), buckets, ends), (len(ends) - 1, BUCKETS + OF_SHAPE))[
            letters.index
        ]
        holders, counts = np.bincount(runs.indices, minlength=runs.shape[1]), np.diff(runs.indptr)
        # A run that few rows have could be traced to one of them, and teaches little.
        self._used = np.flatnonzero(holders >= FEWEST_ROWS)
        self._words = replace(words, pivot=float(round(PIVOT * counts.mean())))
        table = runs[:, self._used] * (counts + self._words.pivot)[:, None] ** -0.5
        scale, of_shape = (1 + np.log(rows.height / holders[self._used])) ** RARITY, self._used >= BUCKETS
        energy = scale**2 * np.asarray(table.power(2).mean(0)).ravel()
        self._scale = scale * np.sqrt(
            np.where(of_shape, SHAPE / energy[of_shape].sum(), (1 - SHAPE) / energy[~of_shape].sum()) / 4
        )
        self._table = hstack([table * self._scale, np.ones((rows.height, 1))], "csr")
        texts = as_coded(rows[np.arange(known)].cells(words.column))
        self._texts = [tidy(texts.values[at]) for at in texts.index.tolist()]

    def fit(self, taught: NDArray[np.bool_]) -> Words:
        """From some of the known cases. Together they weigh as much as the unlabelled rows do."""
        first = self._known + self._cleared
        weights = np.full(self._table.shape[0], taught.sum() / (self._table.shape[0] - first))
        weights[: self._known], weights[self._known : first] = taught, min(1, taught.sum() / max(2 * self._cleared, 1))
        targets = np.arange(len(weights)) < self._known
        root = np.sqrt(weights)
        solved = lsqr(
            (self._table * root[:, None]).tocsr(), targets * root, RIDGE**0.5, atol=1e-3, btol=1e-3, iter_lim=40
        )[0]
        scores = (self._table @ solved)[first:] - solved[-1]
        spread = max(
            float(scores.std()), 0.1 * float(np.abs(self._table[: self._known] @ solved - solved[-1]).mean()), 1e-6
        )
        arrays: dict[str, Any] = {
            "buckets": packed(self._used, "<u4"),
            "weights": packed((solved[:-1] * self._scale / spread).clip(-6e4, 6e4), "<f2"),
        }
        return replace(self._words, middle=round(float(np.median(scores)) / spread, 2), **arrays)

    def with_phrases(self, words: Words) -> Words:
        counts = Counter(phrase for text in self._texts for phrase in phrases_in(text[:500]))
        shared = sorted(
            (phrase for phrase, count in counts.items() if count >= FEWEST_ROWS), key=lambda p: (-counts[p], p)
        )[:5000]
        sharing = packed(np.array([counts[phrase] for phrase in shared]), "<u4")
        return replace(words, known=self._known, phrases=packed(text_hashes(shared), "<u8"), sharing=sharing)
