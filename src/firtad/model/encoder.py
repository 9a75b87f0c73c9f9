"""The label-free view of a row: standardised cells, how each departs from the others, and the row's novelty."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firtad.features.rows import Rows
from firtad.kernels.arithmetic import fused, larger, log, root, smaller, where
from firtad.kernels.compiling import kernel, part
from firtad.kernels.lanes import LANES, filled, get, item, lines, put
from firtad.model.layers import AT_ONCE, Floats, Layer, Wholes, apply, check, look_up, table_of

FARTHEST = 1e15
"""Scaled numbers stop here, so that their squares stay finite in single precision."""
NOVELTY, EXCESS = -3, -2
"""Lines of Encoded.numbers. The excess is the log of the factor by which some number exceeds its range in training."""


class Encoded(NamedTuple):
    """Rows, padded to whole tiles."""

    numbers: Floats  # [tiles, lines, LANES]: standardised numbers, the categories' coordinates, residuals, and 3 more
    codes: Wholes  # [categories + gaps, rows], counted through all features
    agent_codes: Wholes  # the same, unless numbers are binned
    rows: int

    def lines(self, chosen: Any) -> Floats:
        """[chosen, rows]"""
        some: Floats = self.numbers.swapaxes(0, 1)[chosen]
        return some.reshape(*some.shape[:-2], self.codes.shape[1])[..., : self.rows]


class Plan(NamedTuple):
    cells: Floats  # [numbers, 5]: median, scale, gain, shift, reach
    coordinates: Floats
    residual: Layer
    centres: Layer  # each gives its squared distance to the row, less the row's squared length
    group: int
    groups: int
    scale: Floats  # see `novelty_of`


@dataclass(frozen=True)
class Encoder:
    median: Floats  # [numbers], as are the next four
    scale: Floats  # 0 for a number that is not to be seen
    gain: Floats
    shift: Floats
    reach: Floats
    edges: Floats  # [bins - 1, numbers], if the agent reads numbers as categories
    levels: Wholes  # of each category feature; 1 if it is not to be seen
    gaps: Wholes  # the numbers that were ever missing in training: each adds a category, "missing or not"
    coordinates: Floats  # [all levels, axes], which sum up the categories
    residual: Floats  # [numbers or none, numbers + axes]
    centres: Floats  # [group, groups, numbers + axes]: unlabelled rows lie near some centre of each group
    novelty_scale: Floats  # the mean and the spread of the distance

    @cached_property
    def all_levels(self) -> list[int]:
        return [*self.levels.tolist(), *[2] * len(self.gaps)]

    @cached_property
    def agent_levels(self) -> list[int]:
        """Bins have one more for a missing number."""
        return [*[len(self.edges) + 2] * len(self.median), *self.levels] if len(self.edges) else self.all_levels

    @cached_property
    def residuals(self) -> range:
        """Their lines, which follow a whole square for any coordinates."""
        first = len(self.median) + self.coordinates.shape[1] + -self.coordinates.shape[1] % LANES
        return range(first, first + len(self.residual))

    @cached_property
    def width(self) -> int:
        return self.residuals.stop - NOVELTY

    @property
    def agent_lines(self) -> list[int]:
        return [] if len(self.edges) else [*range(len(self.median)), self.width + NOVELTY]

    @property
    def agent_features(self) -> list[int | None]:
        """For each of the agent's columns, the feature of Rows that it stems from. Novelty stems from them all."""
        numbers, features = len(self.median), len(self.median) + len(self.levels)
        if len(self.edges):
            return [*range(features)]
        return [*range(numbers), None, *range(numbers, features), *self.gaps.tolist()]

    def encode(self, rows: Rows) -> Encoded:
        count, tiles = len(rows), -(-len(rows) // LANES)
        numbers, out, shape = rows.numbers, lines(tiles, self.width, LANES), (len(self.median), tiles * LANES)
        if not (numbers.shape == shape and numbers.flags.carray and numbers.dtype == np.float32):
            numbers = lines(*shape)
            numbers[:, :count], numbers[:, count:] = rows.numbers, 0
        codes = np.zeros((len(self.all_levels), tiles * LANES), np.int32)
        own = codes[: len(self.levels)]
        np.minimum(rows.codes.view(np.uint16), self._last_codes, out=own[:, :count], casting="unsafe")
        agent_codes = codes
        if len(self.edges):
            bins = np.where(np.isnan(numbers), len(self.edges) + 1, (numbers > self.edges[..., None]).sum(0))
            agent_codes = np.vstack([bins, own], dtype=np.int32) + offsets(self.agent_levels)
        if len(self.gaps):
            codes[len(self.levels) :] = np.isnan(numbers[self.gaps])
        codes += self._offsets
        _encode(self.plan, numbers, codes, lines(self.plan.group * self.plan.groups + AT_ONCE, LANES), out)
        return Encoded(out, codes, agent_codes, count)

    def check(self, numbers: int, categories: int) -> None:
        context = numbers + self.coordinates.shape[1]
        check([self.plan.cells.shape == (numbers, 5), self.levels.shape == (categories,), (self.levels > 0).all()])
        check([self.residual.shape[1:] == self.centres.shape[2:] == (context,), self.centres.size > 0])
        check([len(self.coordinates) == sum(self.all_levels), self.edges.shape[1:] == (numbers,)])
        check(np.isin(self.gaps, range(numbers)))

    @cached_property
    def plan(self) -> Plan:
        group, groups, context = self.centres.shape
        cells = np.stack([self.median, self.scale, self.gain, self.shift, self.reach], 1, dtype=np.float32)
        sources, centres = np.arange(context), self.centres.reshape(1, group * groups, context)
        layers = Layer.of(sources, self.residual[None]), Layer.of(sources, -2 * centres, np.square(centres).sum(2))
        mean, spread = self.novelty_scale
        scale = np.array([1 / groups, 1 + context / 16, mean, 1 / spread], np.float32)
        return Plan(cells, table_of(self.coordinates), *layers, group, groups, scale)

    @cached_property
    def _offsets(self) -> Wholes:
        return offsets(self.all_levels)

    @cached_property
    def _last_codes(self) -> NDArray[np.uint16]:
        return (self.levels[:, None] - 1).astype(np.uint16)


def offsets(levels: list[int]) -> Wholes:
    return np.cumsum([0, *levels], dtype=np.int32)[:-1, None]


@part
def squash(numbers: Any, median: Any, scale: Any) -> tuple[Any, Any]:
    """asinh of the scaled distance from the median, and its size. A missing number lies at the median."""
    scaled = (numbers - median) * scale
    far = smaller(where(scaled == scaled, abs(scaled), 0.0), FARTHEST)
    size = log(root(fused(far, far, 1.0)) + far)
    return where(scaled > 0.0, size, 0.0 - size), size


@part
def novelty_of(nearest: Any, length: Any, scale: Floats) -> Any:
    """The standardised log of the mean squared distance to the nearest centre of each group."""
    return (log(larger(fused(nearest, scale[0], length), 0.0) + scale[1]) - scale[2]) * scale[3]


@kernel
def _encode(plan: Plan, numbers: Floats, codes: Wholes, room: Floats, out: Floats) -> None:
    (tiles, width, _), cells, count = out.shape, plan.cells, len(numbers)
    for tile in range(tiles):
        first, excess, length, nearest = tile * width, filled(-FARTHEST if count else 0.0), filled(0.0), filled(0.0)
        for at in range(count):
            squashed, size = squash(get(numbers, at * tiles + tile), item(cells, 5 * at), item(cells, 5 * at + 1))
            put(out, first + at, fused(squashed, item(cells, 5 * at + 2), item(cells, 5 * at + 3)))
            excess = larger(excess, size - item(cells, 5 * at + 4))
        look_up(plan.coordinates, codes, tile, out, first + count)
        apply(plan.residual, out, first, out, first + count + len(plan.coordinates) * LANES)
        apply(plan.centres, out, first, room, tile * 0)  # a literal 0 would compile `apply` again
        for at in range(first, first + plan.centres.sources.shape[1]):
            length = fused(get(out, at), get(out, at), length)
        for group in range(plan.groups):
            least = get(room, group)
            for at in range(1, plan.group):
                least = smaller(least, get(room, at * plan.groups + group))
            nearest = nearest + least
        put(out, first + width + NOVELTY, novelty_of(nearest, length, plan.scale))
        put(out, first + width + EXCESS, excess)
        put(out, first + width - 1, filled(0.0))
