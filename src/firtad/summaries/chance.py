"""Whether chance explains a count."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray


def log_p(hits: Any, cases: Any, others_hit: Any, others: Any) -> Any:
    """The log of a close upper bound on Fisher's exact test that `cases` hit more often than `others`.

    For counts or arrays of them. SciPy's own `hypergeom.logsf` takes 0.1 ms a count, and a search has thousands.
    """
    exactly = (
        _log_choose(cases, hits) + _log_choose(others, others_hit) - _log_choose(cases + others, hits + others_hit)
    )
    more_often = hits * others > others_hit * cases
    # Each further term of the tail is at most this times the last, so a geometric series bounds their sum.
    ratio = (cases - hits) * others_hit / ((hits + 1) * (others - others_hit + 1))
    return np.minimum(0.0, exactly - np.log1p(-ratio * more_often)) * more_often


def _log_choose(total: Any, chosen: Any) -> Any:
    logs = _log_factorials(int(np.max(total, initial=0)).bit_length())
    return logs[total] - logs[chosen] - logs[total - chosen]


@cache
def _log_factorials(bits: int) -> NDArray[np.float64]:
    return np.cumsum(np.log(np.arange(2**bits).clip(1)))
