"""Deal encoded rows out to the tree grower, and gather its trees into a forest."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firtad.fitting.growing import LARGEST_STEP, Grown, Hands
from firtad.kernels.arithmetic import where
from firtad.kernels.compiling import kernel
from firtad.kernels.lanes import LANES, get, item, lines, put, transpose
from firtad.kernels.threads import shared_out
from firtad.model.encoder import NOVELTY, Encoded, Encoder
from firtad.model.forest import FULL_VOTE, SUBTREE, Forest
from firtad.model.layers import Floats, Wholes

INDICATORS = 128
"""The most categories that trees may ask about."""
NOVELTY_UP_TO = 50
"""With more labels than this, trees that may ask about novelty do worse than those that may not."""
SAMPLE = 8192
"""Rows that suffice for ranges and shares."""
FEWEST_HANDS = 6
"""Few features are dealt several times over, so that they do not always meet the same rivals."""


class Grove(NamedTuple):
    grown: Grown
    share: float = 0.0  # of the vote, for all its trees together
    rate: float = 0.0  # what each boosted tree adds to the margin for each unit of its leaves


class Deal:
    """Trees split on one feature at a time. Residuals let them see a number that is odd only given the others, and
    sizes let one split take both ends of a number."""

    def __init__(self, encoder: Encoder, encoded: Encoded, known: int, random: np.random.Generator) -> None:
        width, self.indicators = encoder.width, _telling_categories(encoded.codes[:, : encoded.rows], known)
        sample, own = encoded.numbers[: SAMPLE // LANES], np.arange(len(encoder.median))
        least, most, some = sample.min((0, 2)), sample.max((0, 2)), sample[:64, own]
        varied = ((some > least[own, None]) & (some < most[own, None])).any((0, 2))
        two_sided = own[varied & (np.minimum(-least, most)[own] > 1) & bool(encoder.residuals)]
        novelty, asked = [width + NOVELTY] * (known < NOVELTY_UP_TO), np.arange(len(self.indicators))
        offered = np.r_[own, encoder.residuals, width + two_sided, 2 * width + asked, novelty].astype(int)
        offered = offered if len(offered) else np.array([width + NOVELTY])
        self.count, hands = len(offered), max(-(-len(offered) // LANES), min(FEWEST_HANDS, len(offered) // 3))
        deals = [random.permutation(offered) for _ in range(-(-hands * LANES // len(offered)))]
        self.features = np.concatenate(deals)[: hands * LANES].astype(np.int32)
        spans = np.r_[most - least, np.maximum(most, -least)].clip(1e-3)
        self.step = (2.0 ** np.ceil(np.log2(spans / 254))).astype(np.float32)
        steps = np.r_[self.step, np.ones(len(self.indicators), np.float32)][self.features].reshape(hands, 1, LANES)
        self.hands = Hands(lines(hands, encoded.codes.shape[1], LANES), np.concatenate([steps, 1 / steps], 1))
        jobs = [*zip(self.features.reshape(hands, LANES), self.hands.values, strict=True)]
        shared_out(lambda job: _deal(encoded.numbers, encoded.codes, self.indicators, *job), jobs)

    def forest(self, groves: Sequence[Grove]) -> Forest:
        """Read backwards, grown trees are in the forest's order."""
        feature, threshold, votes, sizes, units = [], [], [], [], []
        for (place, limits, values, ends), share, rate in groves:
            shares = (values / LARGEST_STEP + 1) / 2 if rate else values
            votes.append(np.where(np.isnan(values), SUBTREE, np.round(shares.clip(0, 1) * FULL_VOTE))[::-1])
            feature.append(self.features[place[::-1]])
            threshold.append(limits[::-1])
            sizes.append(np.diff(ends, prepend=0)[::-1])
            units.append(
                [share / len(ends) / FULL_VOTE, rate * 2 * LARGEST_STEP / FULL_VOTE, len(ends) * FULL_VOTE / 2]
            )
        return Forest(
            feature=np.concatenate(feature),
            threshold=np.concatenate(threshold),
            votes=np.concatenate(votes).astype(np.int16),
            ends=np.cumsum(np.concatenate(sizes), dtype=np.int32),
            groves=np.cumsum([*map(len, sizes)], dtype=np.int32),
            units=np.array(units, np.float32),
            step=self.step,
            indicators=self.indicators,
        )


@kernel
def _deal(numbers: Floats, codes: Wholes, indicators: Wholes, features: Wholes, hand: Floats) -> None:
    tiles, width, _ = numbers.shape
    for tile in range(tiles):
        for lane in range(LANES):
            feature, at = item(features, lane), 2 * (item(features, lane) - 2 * width)
            if feature < width:
                x = get(numbers, tile * width + feature)
            elif at < 0:
                x = abs(get(numbers, tile * width + feature - width))
            else:
                x = where(get(codes, item(indicators, at) * tiles + tile) == item(indicators, at + 1), 1.0, 0.0)
            put(hand, tile * LANES + lane, x)
        transpose(hand, tile * LANES)


def _telling_categories(codes: NDArray[Any], known: int) -> Wholes:
    """The line and code of the categories whose share differs most between known anomalies and all rows."""
    codes = codes[:, : known + SAMPLE]
    last = codes.max(1)
    everywhere, among = (
        np.bincount(some.ravel(), minlength=last.max(initial=-1) + 1) / some.shape[1]
        for some in (codes, codes[:, :known])
    )
    contrast = np.abs(np.sqrt(among) - np.sqrt(everywhere))
    chosen = np.argsort(-contrast, kind="stable")[: min(INDICATORS, np.count_nonzero(contrast))]
    return np.stack([last.searchsorted(chosen), chosen], 1, dtype=np.int32)
