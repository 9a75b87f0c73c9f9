"""How the default's settings follow from a table's counts of labels and rows."""

import math
from dataclasses import replace

from firtad.settings import Settings

FINE_KNOTS = (0.002, 0.03, 0.12, 0.3, 0.5, 0.7, 0.88, 0.97, 0.998)


def scaled(settings: Settings, labels: int, rows: int) -> Settings:
    """The default's settings for a table. With few labels the enemy is memorising them; with many, stopping short."""
    if not settings.scheduled:
        return settings
    training, forest = settings.training, settings.forest
    some, many, scarce = _between(labels, 20, 150), _between(labels, 100, 1200), 1 - _between(labels, 1, 5)
    training = replace(
        training,
        sparsity=training.sparsity * 0.2**some,
        dropout=training.dropout * 0.4**some * 0.3**many,
        updates=round(training.updates * 3.3**many),
        batch=round(training.batch * 4**many),
    )
    if forest:
        large, turn = _between(rows, 30_000, 200_000), 2 * settings.network.members
        forest = replace(
            forest,
            scouts=round(forest.scouts * 0.5**large),
            trees=turn * math.ceil(forest.trees * 0.25 ** (large * (1 - 0.75 * many)) / turn),
            depth=round(forest.depth * 1.5**many),
            doubt=forest.doubt * 2**some,
            ratio=round(forest.ratio * (forest.large_ratio / forest.ratio) ** large),
            missed=forest.missed * 5**large,
            referred=min(1, forest.referred * min(1, max(0.1**large, 100 * labels / rows))),
        )
    return replace(
        settings,
        network=replace(settings.network, screening=0.25) if forest and rows >= 100_000 else settings.network,
        training=training,
        forest=forest,
        knots=FINE_KNOTS if many > 0.1 else settings.knots,
        unlabelled=round(settings.unlabelled * 5**many),
        novelty=settings.novelty * 5**scarce * 0.25**many,
    )


def _between(count: int, low: int, high: int) -> float:
    """From 0 at `low` to 1 at `high`, on a log scale."""
    return math.log(min(max(count, low), high) / low, high / low)
