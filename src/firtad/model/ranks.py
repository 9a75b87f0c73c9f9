"""A row's features as bytes, so that a split is put to 64 rows at once. A byte is a rank among thresholds.

Nothing is lost on the way: a rank exceeds a split's limit just where the number reaches the split's threshold.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firtad.kernels.arithmetic import floor, larger, smaller, where
from firtad.kernels.compiling import part
from firtad.kernels.lanes import BYTES, LANES, get, item, put
from firtad.model.layers import Floats, Wholes

BLOCK = 12
"""Cache lines that hold one byte for each row of a block."""
MOST_THRESHOLDS, _LOWEST = 255, -128


class Ranks(NamedTuple):
    """First come ranks on a grid, which take one product; then ranks in a list, which are counted; then indicators."""

    sources: Wholes  # [on a grid or in a list, 2]: a line of Encoded.numbers, and -1 to take its size or else 1
    grids: Floats  # [on a grid, 2]: the inverse of the step, and the lowest threshold in steps
    listed: Floats
    starts: Wholes  # [in a list + 1]: in `listed`
    indicators: Wholes
    count: int  # type: ignore[assignment]


def ranks_for(feature: Wholes, threshold: Floats, step: Floats, indicators: Wholes) -> tuple[Ranks, Any, Any]:
    """Also gives the block of ranks that each split reads, and the highest rank that goes its low way."""
    asks, blocks, limits = feature >= len(step), np.zeros(len(feature), int), np.zeros(len(feature), int)
    marks, lowest = threshold.astype(float) / step.take(feature, mode="clip"), np.full(len(step), np.inf)
    whole = ~asks & (marks % 1 == 0)
    np.minimum.at(lowest, feature[whole], marks[whole])
    marks -= lowest.take(feature, mode="clip")
    even = whole & (marks < MOST_THRESHOLDS)
    gridded, blocks[even] = np.unique(feature[even], return_inverse=True)
    limits[even] = _LOWEST + marks[even]

    odd = ~asks & ~even
    pairs, which = np.unique(feature[odd] + 1j * threshold[odd].astype(float), return_inverse=True)  # in that order
    rank = (np.arange(len(pairs)) - pairs.real.searchsorted(pairs.real)) % MOST_THRESHOLDS
    starts = np.flatnonzero(rank == 0)
    blocks[odd], limits[odd] = len(gridded) + (np.cumsum(rank == 0) - 1)[which], _LOWEST + rank[which]

    sizes, lines = np.divmod(np.r_[gridded, pairs.real[starts]], len(step) // 2)
    used, which = np.unique(feature[asks] - len(step), return_inverse=True)
    blocks[asks] = len(lines) + which
    ranks = Ranks(
        np.c_[lines, 1 - 2 * sizes].astype(np.int32, order="C"),
        np.c_[1 / step[gridded], lowest[gridded]].astype(np.float32, order="C"),
        pairs.imag.astype(np.float32),
        np.r_[starts, len(pairs)].astype(np.int32),
        indicators[used],
        len(lines) + len(used),
    )
    return ranks, blocks, limits


@part
def fill_ranks(ranks: Ranks, numbers: Floats, codes: Wholes, start: int, tiles: int, room: NDArray[np.int8]) -> None:
    """For the tiles from `start` on."""
    (sources, grids, listed, starts, indicators, _), width, apart = ranks, numbers.shape[1], BLOCK * BYTES // LANES
    for block in range(len(sources)):
        line, sign = start * width + item(sources, 2 * block), np.float32(item(sources, 2 * block + 1))
        if block < len(grids):
            scale, lowest = item(grids, 2 * block), item(grids, 2 * block + 1)
            for tile in range(tiles):
                x = get(numbers, line + tile * width) * scale
                mark = smaller(larger(floor(larger(x, x * sign)) - lowest, -1.0), MOST_THRESHOLDS - 1)
                put(room, block * apart + tile, mark + (_LOWEST + 1))
            continue
        for tile in range(tiles):
            x = get(numbers, line + tile * width)
            x, rank = larger(x, x * sign), where(x > x, 0, _LOWEST)
            for at in range(item(starts, block - len(grids)), item(starts, block - len(grids) + 1)):
                rank = rank + where(item(listed, at) > x, 0, 1)
            put(room, block * apart + tile, rank)
    for at in range(len(indicators)):
        line, code = item(indicators, 2 * at) * len(numbers) + start, item(indicators, 2 * at + 1)
        for tile in range(tiles):
            put(room, (len(sources) + at) * apart + tile, where(get(codes, line + tile) == code, 1, 0))
