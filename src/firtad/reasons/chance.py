"""Whether chance explains a count."""

import math


def log_p(hits: int, cases: int, others_hit: int, others: int) -> float:
    """The log of a close upper bound on Fisher's exact test that `cases` hit more often than `others`."""
    if hits * others <= others_hit * cases:
        return 0.0
    exactly = (
        _log_choose(cases, hits) + _log_choose(others, others_hit) - _log_choose(cases + others, hits + others_hit)
    )
    # Each further term of the tail is at most this times the last, so a geometric series bounds their sum.
    ratio = (cases - hits) * others_hit / ((hits + 1) * (others - others_hit + 1))
    return min(0.0, exactly - math.log1p(-ratio))


def _log_choose(total: int, chosen: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(chosen + 1) - math.lgamma(total - chosen + 1)
