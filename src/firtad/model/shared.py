"""Two readings of the known cases in one score: the value that they all hold marks anomalies, or it does not."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from firtad.features.rows import Deferred, Rows
from firtad.model.joining import TO_DECIMAL, log_of_sum
from firtad.model.scorer import Scorer, Scores


@dataclass(frozen=True)
class Shared:
    seeing: Scorer
    blind: Scorer

    def scores(self, rows: Rows | Deferred) -> Scores:
        seeing, blind = self.seeing.scores(rows), self.blind.scores(rows)
        unusual = np.where(seeing.score >= blind.score, seeing.unusual, blind.unusual)
        return Scores(together(seeing.score, blind.score), seeing.novelty, unusual)

    def groups(self) -> list[tuple[int, ...]]:
        return list(dict.fromkeys([*self.seeing.groups(), *self.blind.groups()]))


def together(first: Any, second: Any) -> Any:
    """Each score is log10 of 1 / p. The log of their sum gives each about half of any list."""
    return log_of_sum(first * (1 / TO_DECIMAL), second * (1 / TO_DECIMAL)) * TO_DECIMAL


def readings(scorer: Scorer | Shared) -> list[Scorer]:
    return [scorer.seeing, scorer.blind] if isinstance(scorer, Shared) else [scorer]
