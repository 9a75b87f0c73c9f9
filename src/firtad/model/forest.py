"""Trees as plain arrays, and the sweep that puts each split to a whole block of rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firtad.kernels.arithmetic import where
from firtad.kernels.compiling import kernel, part
from firtad.kernels.lanes import BYTES, LANES, add_to, get, item, lines, put, put_item
from firtad.model.encoder import Encoded
from firtad.model.layers import Floats, Wholes, check
from firtad.model.ranks import BLOCK, Ranks, fill_ranks, ranks_for

FULL_VOTE, SUBTREE = 255, -1
MOST_IN_GROVE = 256
"""Trees whose votes are summed in 16 bits."""


@dataclass(frozen=True)
class Forest:
    """A tree is its splits, each after its low subtree and then its high one. A grove is a run of trees."""

    feature: Wholes  # [splits]: counted through the lines of Encoded.numbers, their sizes, and the indicators
    threshold: Floats  # from which a row goes the high way
    votes: NDArray[np.int16]  # [splits, 2]: of the low and the high side, up to FULL_VOTE, or SUBTREE
    ends: Wholes  # [trees]: the split after each one's last
    groves: Wholes  # the tree after each one's last
    units: Floats  # [groves, 3]: what a unit of its sum adds to the vote, and to the margin once the third is taken off
    step: Floats  # [lines and sizes]: a power of two, whose multiples are the quickest thresholds to ask about
    indicators: Wholes  # [indicators, 2]: a line of Encoded.codes, and the code that makes it 1

    def sums(self, encoded: Encoded) -> Floats:
        """[groves, rows]: the votes that each row reaches."""
        (ranks, steps, depth), out = self._plan, np.empty((len(self.groves), encoded.codes.shape[1]), np.float32)
        room, totals = lines((ranks.count + depth) * BLOCK, BYTES, dtype=np.int8), lines(BLOCK * BYTES, dtype=np.uint16)
        _sweep(ranks, steps, self.ends, self.groves, encoded.numbers, encoded.codes, room, totals, out)
        return out

    def check(self, width: int, columns: int) -> None:
        """Against the encoder's lines of numbers and of codes."""
        check([self.feature.ndim == 1, self.votes.shape == (len(self.feature), 2), self.step.shape == (2 * width,)])
        check([array.dtype == np.int32 for array in (self.feature, self.ends, self.groves, self.indicators)])
        check([self.units.shape == (len(self.groves), 3), self.units.dtype == self.threshold.dtype == np.float32])
        check([self.indicators.shape[1:] == (2,), self.ends[-1] == len(self.votes), self.groves[-1] == len(self.ends)])
        check((self.feature >= 0) & (self.feature < 2 * width + len(self.indicators)) & np.isfinite(self.threshold))
        check((self.indicators[:, 0] >= 0) & (self.indicators[:, 0] < columns))
        check((self.votes >= SUBTREE) & (self.votes <= FULL_VOTE))
        check(np.frexp(self.step)[0] == 0.5)
        check(np.isin(np.diff(self.groves, prepend=0), range(1, MOST_IN_GROVE + 1)))
        check([(self._tops >= 0).all(), not self._tops[self.ends - 1].any()])

    @cached_property
    def _tops(self) -> NDArray[Any]:
        """Where each split's result lies on its tree's stack of subtrees."""
        tree = np.arange(len(self.ends)).repeat(np.diff(self.ends, prepend=0))
        return np.asarray(np.cumsum(1 - (self.votes == SUBTREE).sum(1)) - 1 - tree)

    @cached_property
    def _plan(self) -> tuple[Ranks, Wholes, int]:
        ranks, blocks, limits = ranks_for(self.feature, self.threshold, self.step, self.indicators)
        steps = np.c_[blocks * BLOCK, limits, self.votes].astype(np.int32, order="C")
        return ranks, steps, int(self._tops.max()) + 1


@part
def _walk(steps: Wholes, start: int, end: int, room: NDArray[np.int8], stack: int, count: int) -> None:
    """One tree. A step holds the first line of its ranks, the highest rank that goes the low way, and its votes."""
    top = stack - BLOCK
    for at in range(4 * start, 4 * end, 4):
        first, limit, low, high = item(steps, at), item(steps, at + 1), item(steps, at + 2), item(steps, at + 3)
        if low == SUBTREE and high == SUBTREE:
            top -= BLOCK
            for line in range(count):
                above, below = get(room, top + BLOCK + line), get(room, top + line)
                put(room, top + line, where(get(room, first + line) > limit, above, below))
        elif low == SUBTREE:
            for line in range(count):
                put(room, top + line, where(get(room, first + line) > limit, high, get(room, top + line)))
        elif high == SUBTREE:
            for line in range(count):
                put(room, top + line, where(get(room, first + line) > limit, get(room, top + line), low))
        else:
            top += BLOCK
            for line in range(count):
                put(room, top + line, where(get(room, first + line) > limit, high, low))


@kernel
def _sweep(
    ranks: Ranks, steps: Wholes, ends: Wholes, groves: Wholes, numbers: Floats, codes: Wholes,
    room: NDArray[np.int8], totals: NDArray[np.uint16], out: Floats,
) -> None:  # fmt: skip
    most, stack = BLOCK * BYTES // LANES, ranks.count * BLOCK
    for start in range(0, len(numbers), most):
        tiles = len(numbers) - start if len(numbers) - start < most else most
        fill_ranks(ranks, numbers, codes, start, tiles, room)
        tree, count = 0, (tiles * LANES + BYTES - 1) // BYTES
        for grove in range(len(groves)):
            for row in range(count * BYTES):
                put_item(totals, row, 0)
            while tree < item(groves, grove):
                begun = item(ends, tree - 1) if tree else 0
                if count == BLOCK:  # with a fixed count, the compiler unrolls the loops
                    _walk(steps, begun, item(ends, tree), room, stack, BLOCK)
                else:
                    _walk(steps, begun, item(ends, tree), room, stack, count)
                for line in range(count):
                    add_to(totals, line, get(room, stack + line))
                tree += 1
            for row in range(tiles * LANES):
                put_item(out, grove * out.shape[1] + start * LANES + row, item(totals, row))
