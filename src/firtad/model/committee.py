"""The trained actors, each on its own GAIN, reduced to what a score needs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firtad.kernels.arithmetic import exp, larger, smaller
from firtad.kernels.compiling import kernel, part
from firtad.kernels.lanes import LANES, filled, get, item, lines, put
from firtad.model.encoder import Encoded
from firtad.model.layers import AT_ONCE, Floats, Layer, Wholes, apply, check, look_up, table_of

EXPONENTS = -20.0, 2.0
"""The limits of a Hadamard product's log."""


class Plan(NamedTuple):
    """Each layer reads the lines that the one before wrote. Categories go straight to the first layer's sums."""

    reads: Wholes
    limits: Floats  # [numbers, terms, 2]
    embedding: Layer
    deep: Layer
    products: Layer
    levels: Floats
    state: Layer
    action: Layer
    marks: tuple[int, int, int, int, int, int]  # where in the room the steps after the terms begin


@dataclass(frozen=True)
class Committee:
    """Columns are numbers and then categories. Each member embeds a cell as a vector of d values."""

    reads: Wholes  # [numbers]: lines of Encoded.numbers
    low: Floats  # [numbers, terms]: a term is the number, held between these two
    high: Floats
    slopes: Floats  # [numbers, members * d, terms]
    origins: Floats  # [numbers, members * d]
    levels: Floats  # [levels, members * d]
    owners: Wholes  # [levels]: the column of each
    deep: Floats  # [members, hidden, columns, d]
    open: NDArray[np.bool_]  # [members, units, columns]
    bias: Floats  # [members, hidden + units * d]
    state_weight: Floats  # [members, state, hidden + units * d]
    state_bias: Floats
    action_weight: Floats  # [members, state]
    action_bias: Floats
    sizes: Floats  # [members, columns]: of each embedding, which tells reasons how much a unit matters

    def opinions(self, encoded: Encoded) -> Floats:
        """[members, rows]: the mean action of each actor, before the squash."""
        plan, members = self._plan, len(self.bias)
        out, room = lines(members, len(encoded.numbers) * LANES), lines(plan.marks[-1] + members + AT_ONCE, LANES)
        _opine(plan, encoded.numbers, encoded.agent_codes, room, out)
        return out

    def first_layer(self) -> Floats:
        """[members, hidden + units * d, columns, d]. A product of vectors exp(embedding / 2) is a sum in log space."""
        members, _, columns, d = self.deep.shape
        exponents = self.open[:, :, None, :, None] * np.eye(d, dtype=np.float32)[:, None] / 2
        return np.concatenate([self.deep, exponents.reshape(members, self.open.shape[1] * d, columns, d)], 1)

    def level_sums(self) -> Floats:
        """[levels, members, hidden + units * d]: what each level adds to the first layer."""
        layer = self.first_layer().transpose(2, 0, 3, 1)
        vectors = self.levels.reshape(len(self.levels), *layer.shape[1:3], 1)
        return np.asarray(sum(vectors[:, :, at] * layer[self.owners, :, at] for at in range(layer.shape[2])))

    def interactions(self) -> list[tuple[list[int], float]]:
        """Each unit's open columns, with the weight that the state gives it times the size of their embeddings.

        The largest does not count, since one column alone makes no interaction.
        """
        (members, hidden, columns, d), units = self.deep.shape, self.open.shape[1]
        onward = np.square(self.state_weight[..., hidden:]).sum(1).reshape(members, units, d).sum(2)
        sizes = self.sizes[:, None] * self.open
        strengths = np.sqrt(onward) * (sizes.sum(2) - sizes.max(2))
        pairs = zip(self.open.reshape(-1, columns), strengths.ravel().tolist(), strict=True)
        return [(np.flatnonzero(unit).tolist(), strength) for unit, strength in pairs]

    def check(self, reads: list[int], levels: list[int]) -> None:
        """Against what the encoder gives."""
        (members, hidden, columns, d), state = self.deep.shape, self.state_bias.shape[1]
        check([self.reads.tolist() == reads, columns == len(reads) + len(levels), self.levels.shape[0] == sum(levels)])
        check([self.slopes.shape == (len(reads), members * d, self.low.shape[1]), len(self.low) == len(reads)])
        check([self.bias.shape == (members, hidden + self.open.shape[1] * d), self.sizes.shape == (members, columns)])
        check([self.state_weight.shape == (members, state, self.bias.shape[1]), self._plan.limits.ndim == 3])
        check(self.action_weight.shape == (members, state))

    @cached_property
    def _plan(self) -> Plan:
        (members, hidden, _, d), (numbers, terms), width = self.deep.shape, self.low.shape, self.bias.shape[1]
        cells = np.arange(numbers * members * d).reshape(numbers, members, d).swapaxes(0, 1)
        layer = self.first_layer()[:, :, :numbers]
        flat = (members, numbers * d)
        deep = Layer.of(cells.reshape(flat), layer[:, :hidden].reshape(members, hidden, flat[1]), self.bias[:, :hidden])
        gated = self.open[..., :numbers].any(1)  # few columns reach the products
        chosen = np.argsort(~gated, kind="stable")[:, : gated.sum(1).max(), None]
        sources, weights = np.take_along_axis(cells, chosen, 1), np.take_along_axis(layer, chosen[:, None], 2)
        flat = (members, chosen.shape[1] * d)
        weights = weights[:, hidden:].reshape(members, width - hidden, flat[1])
        products = Layer.of(sources.reshape(flat), weights, self.bias[:, hidden:])
        order = np.arange(members * width).reshape(members, width)
        order = np.r_[order[:, :hidden].ravel(), order[:, hidden:].ravel()]  # all deep units, then all products
        levels = table_of(self.level_sums().reshape(len(self.levels), members * width)[:, order])
        states = np.arange(self.state_bias.size).reshape(members, -1)
        sizes = (
            numbers * terms,
            cells.size,
            members * hidden,
            members * (width - hidden),
            len(levels) * LANES,
            states.size,
        )
        return Plan(
            self.reads.astype(np.int32),
            np.stack([self.low, self.high], 2, dtype=np.float32),
            Layer.of(np.arange(numbers * terms).reshape(numbers, terms), self.slopes, self.origins),
            deep,
            products,
            levels,
            Layer.of(order.argsort().reshape(members, width), self.state_weight, self.state_bias),
            Layer.of(states, self.action_weight[:, None], self.action_bias[:, None]),
            tuple(np.cumsum(sizes).tolist()),
        )


@part
def product(exponent: Any) -> Any:
    return exp(smaller(larger(exponent, EXPONENTS[0]), EXPONENTS[1])) - 1.0


@kernel
def _opine(plan: Plan, numbers: Floats, codes: Wholes, room: Floats, out: Floats) -> None:
    (tiles, width, _), (columns, terms, _) = numbers.shape, plan.limits.shape
    cells, deep, products, levels, states, actions = plan.marks
    for tile in range(tiles):
        for column in range(columns):
            x = get(numbers, tile * width + item(plan.reads, column))
            for term in range(column * terms, (column + 1) * terms):
                put(room, term, smaller(larger(x, item(plan.limits, 2 * term)), item(plan.limits, 2 * term + 1)))
        apply(plan.embedding, room, tile * 0, room, cells)  # a literal 0 would compile `apply` again
        apply(plan.deep, room, cells, room, deep)
        apply(plan.products, room, cells, room, products)
        if len(codes):
            look_up(plan.levels, codes, tile, room, levels)
        for line in range(deep, levels):
            total = get(room, line) + (get(room, line - deep + levels) if len(codes) else filled(0.0))
            put(room, line, larger(total, 0.0) if line < products else product(total))
        apply(plan.state, room, deep, room, states)
        for line in range(states, actions):
            put(room, line, larger(get(room, line), 0.0))
        apply(plan.action, room, states, room, actions)
        for member in range(len(out)):
            put(out, member * tiles + tile, get(room, actions + member))
