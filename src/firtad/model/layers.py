"""Matrix products and table lookups on a tile: an array of lines, each with one value for 16 rows."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from firtad.kernels.arithmetic import fused
from firtad.kernels.compiling import part
from firtad.kernels.lanes import LANES, filled, get, item, lines, put, transpose

Floats = NDArray[np.float32]
Wholes = NDArray[np.int32]
AT_ONCE = 4
"""Outputs whose sums stay in registers together. A layer may write up to three lines beyond its last output."""


class Layer(NamedTuple):
    sources: Wholes  # [passes, inputs]: the lines that each pass reads
    weights: Floats  # [passes, inputs, AT_ONCE]
    bias: Floats  # [passes, AT_ONCE]
    targets: Wholes  # [passes]: the first line that each writes

    @classmethod
    def of(cls, sources: NDArray[Any], weights: NDArray[Any], bias: Any = 0.0) -> Self:
        """A block of `weights`, [blocks, outputs, inputs], reads its own `sources`. The outputs follow one another."""
        blocks, outputs, inputs = weights.shape
        passes = -(-outputs // AT_ONCE)
        padded = np.zeros((blocks, passes * AT_ONCE, inputs + 1), np.float32)
        padded[:, :outputs, :-1], padded[:, :outputs, -1] = weights, bias
        padded = padded.reshape(blocks * passes, AT_ONCE, inputs + 1)
        targets = np.add.outer(np.arange(blocks) * outputs, np.arange(passes) * AT_ONCE).ravel()
        sources = np.broadcast_to(sources, (blocks, inputs)).repeat(passes, 0).astype(np.int32, order="C")
        return cls(sources, padded[..., :-1].mT.copy(), padded[..., -1].copy(), targets.astype(np.int32))


def check(holds: Any) -> None:
    """Kernels trust their arrays, and a file may hold anything."""
    if not np.all(holds):
        raise ValueError("The model's arrays do not fit each other.")


@part
def apply(layer: Layer, given: Floats, first: int, out: Floats, to: int) -> None:
    """Reads from line `first` on, and writes from line `to` on. Each sum takes its inputs in order."""
    sources, weights, bias, targets = layer
    passes, inputs = sources.shape
    for one in range(passes):
        a, b = filled(item(bias, 4 * one)), filled(item(bias, 4 * one + 1))
        c, d = filled(item(bias, 4 * one + 2)), filled(item(bias, 4 * one + 3))
        for at in range(one * inputs, (one + 1) * inputs):
            x = get(given, first + item(sources, at))
            a, b = fused(x, item(weights, 4 * at), a), fused(x, item(weights, 4 * at + 1), b)
            c, d = fused(x, item(weights, 4 * at + 2), c), fused(x, item(weights, 4 * at + 3), d)
        line = to + item(targets, one)
        put(out, line, a)
        put(out, line + 1, b)
        put(out, line + 2, c)
        put(out, line + 3, d)


def table_of(vectors: NDArray[Any]) -> Floats:
    """From [levels, outputs] to [squares, levels, LANES], with the outputs padded to whole squares."""
    levels, squares = len(vectors), -(-vectors.shape[1] // LANES)
    table = lines(squares, levels, LANES)
    table[:] = np.pad(vectors, [(0, 0), (0, -vectors.shape[1] % LANES)]).reshape(levels, squares, LANES).swapaxes(0, 1)
    return table


@part
def look_up(table: Floats, codes: Wholes, tile: int, out: Floats, to: int) -> None:
    """Sums the vectors of each row's levels, in order. `codes` is [columns, rows]."""
    (squares, levels, _), (columns, rows) = table.shape, codes.shape
    for square in range(squares):
        start, line = square * levels, to + square * LANES
        for row in range(0, LANES, 4):
            a = b = c = d = filled(0.0)
            for column in range(columns):
                at = column * rows + tile * LANES + row
                a, b = a + get(table, start + item(codes, at)), b + get(table, start + item(codes, at + 1))
                c, d = c + get(table, start + item(codes, at + 2)), d + get(table, start + item(codes, at + 3))
            put(out, line + row, a)
            put(out, line + row + 1, b)
            put(out, line + row + 2, c)
            put(out, line + row + 3, d)
        transpose(out, line)
