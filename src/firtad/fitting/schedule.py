"""How the default's settings follow from the count of labels."""

import math
from dataclasses import replace

from firtad.settings import Settings


def scaled(settings: Settings, labels: int) -> Settings:
    """With few labels the enemy is memorising them. With many, fewer kinds of anomaly are still unknown."""
    if settings.published:
        return settings
    training = settings.training
    some, many, scarce = between(labels, 20, 150), between(labels, 100, 1200), 1 - between(labels, 1, 5)
    brief = 0.75 if labels >= 15 else 1  # the trees then carry more of the opinion
    training = replace(
        training,
        sparsity=training.sparsity * 0.2**some,
        dropout=training.dropout * 0.4**some * 0.3**many,
        updates=round(training.updates * brief),
        batch=round(training.batch * 1.2**many),
        learning_rate=training.learning_rate / brief,
    )
    return replace(settings, training=training, novelty=settings.novelty * 7**scarce * 0.2 ** between(labels, 30, 150))


def between(count: int, low: int, high: int) -> float:
    """From 0 at `low` to 1 at `high`, on a log scale."""
    return math.log(min(max(count, low), high) / low, high / low)
