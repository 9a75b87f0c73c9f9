"""The loop that grows extremely randomised trees. A node tries a hand of 16 features at once, one in each lane."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firtad.kernels.arithmetic import floor, larger, smaller, where
from firtad.kernels.compiling import kernel, part
from firtad.kernels.lanes import LANES, filled, get, item, lines, put, put_item
from firtad.model.layers import Floats, Wholes

DEEPEST = 64
LARGEST_STEP = 2.0
"""Of a boosted tree's leaf, in log odds."""
_FEWEST_STEPS, FINER = 1.5, 16
"""Where a feature spans fewer steps than this within a node, its steps there are so many times finer."""
_START, _STOP, _DEPTH, _SLOT, _GOAL, _WEIGHT = range(6)


class Hands(NamedTuple):
    values: Floats  # [hands, rows, LANES]
    steps: Floats  # [hands, 2, LANES]: each feature's step, and its inverse


class Rules(NamedTuple):
    depth: int
    tries: int  # features that vary within a node, and so get a random threshold there
    leaf: float  # the least weight in one
    ridge: float  # is added to that weight
    rate: float  # of boosting; with 0, each tree votes on its own
    splits: int  # no tree is begun once there are so many


class Grown(NamedTuple):
    """Each split comes before its high subtree, and that before its low one."""

    place: Wholes  # counted through the lanes of all hands
    threshold: Floats
    values: Floats  # [splits, 2]: of the low and the high side; NaN for a subtree
    ends: Wholes


def grow(hands: Hands, bags: NDArray[Any], label: Any, weight: Any, rules: Rules, seed: int) -> Grown:
    """A tree for each line of `bags`. Boosted trees all have the same rows, and start from the bag's log odds."""
    rows = np.zeros((5, len(label)), np.float32)
    rows[:4] = label * weight, weight, label, weight
    if rules.rate:
        bag, mean = bags[0], np.average(label[bags[0]], weights=weight[bags[0]]).clip(1e-4, 1 - 1e-4)
        rows[:2] = weight * (label - mean), weight * mean * (1 - mean)
        rows[4, bag] = np.log(mean / (1 - mean))
    most, state = rules.splits + bags.shape[1] + 1, np.array([seed], np.uint64)
    splits = np.zeros(most, np.int32), np.zeros(most, np.float32), np.zeros((most, 2), np.float32)
    out = Grown(*splits, np.zeros(len(bags), np.int32))
    trees = _grow(
        hands, bags.astype(np.int32, order="C"), rows, rules, state, lines(4, LANES), np.zeros((DEEPEST + 2, 6)), out
    )
    count = out.ends[trees - 1]
    return Grown(out.place[:count], out.threshold[:count], out.values[:count], out.ends[:trees])


@part
def _random(state: Any) -> float:
    """From 0 to 1, by the top of Knuth's linear congruential generator."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return int(state[0] >> np.uint64(44)) * 2.0**-20


@part
def _try_hand(hands: Hands, hand: int, bags: Wholes, start: int, stop: int, rows: Floats, notes: Floats) -> None:
    """`notes` comes with a random number for each lane. It gets the thresholds there were to choose from, the one
    chosen, and the goal and weight of the rows below it."""
    values, count = hands.values, hands.values.shape[1]
    least = most = get(values, hand * count + item(bags, start))
    for at in range(start + 1, stop):
        x = get(values, hand * count + item(bags, at))
        least, most = smaller(least, x), larger(most, x)
    step, scale = get(hands.steps, 2 * hand), get(hands.steps, 2 * hand + 1)
    for _ in range(2):
        coarse = step * _FEWEST_STEPS > most - least
        step, scale = where(coarse, step * (1 / FINER), step), where(coarse, scale * FINER, scale)
    choices = floor(most * scale) - floor(least * scale)
    threshold = (floor(least * scale) + 1.0 + floor(choices * get(notes, 0))) * step
    goal = weight = filled(0.0)
    for at in range(start, stop):
        row = item(bags, at)
        low = threshold > get(values, hand * count + row)
        goal = goal + where(low, filled(item(rows, row)), 0.0)
        weight = weight + where(low, filled(item(rows, rows.shape[1] + row)), 0.0)
    put(notes, 0, choices)
    put(notes, 1, threshold)
    put(notes, 2, goal)
    put(notes, 3, weight)


@part
def _best_split(
    hands: Hands,
    bags: Wholes,
    node: tuple[int, int, float, float],
    rows: Floats,
    rules: Rules,
    state: Any,
    notes: Floats,
) -> tuple[int, float, float, float]:
    """Its place, or -1 if there is none; its threshold; and the goal and weight of its low side."""
    (start, stop, goal, weight), tried, count = node, 0, len(hands.values)
    most, best = goal * goal / (weight + rules.ridge) if rules.rate else -1.0, (-1, 0.0, 0.0, 0.0)
    first = int(_random(state) * count)
    for turn in range(count + rules.tries // LANES):
        for lane in range(LANES):
            notes[0, lane] = _random(state)
        hand = (first + turn) % count
        _try_hand(hands, hand, bags, start, stop, rows, notes)
        for lane in range(LANES):
            low, below = np.float64(notes[2, lane]), np.float64(notes[3, lane])
            tried += notes[0, lane] > 0
            if notes[0, lane] > 0 and below >= rules.leaf and weight - below >= rules.leaf:
                merit = low * low / (below + rules.ridge) + (goal - low) * (goal - low) / (weight - below + rules.ridge)
                if merit > most:
                    most, best = merit, (hand * LANES + lane, np.float64(notes[1, lane]), low, below)
        if tried >= rules.tries or (best[0] >= 0 and turn * LANES > rules.tries):  # most features are constant here
            break
    return best


@part
def _divide(values: Floats, place: int, threshold: float, bags: Wholes, start: int, stop: int) -> int:
    """Moves the low rows to the front without a branch, and returns where the high ones start."""
    first, middle = place // LANES * values.shape[1] * LANES + place % LANES, start
    for at in range(start, stop):
        row = item(bags, at)
        put_item(bags, at, item(bags, middle))
        put_item(bags, middle, row)
        middle += item(values, first + row * LANES) < threshold
    return middle


@kernel
def _grow(
    hands: Hands, bags: Wholes, rows: Floats, rules: Rules, state: Any, notes: Floats, stack: Any, out: Grown
) -> int:
    """`rows` holds each one's goal and weight for the next tree; then its label, own weight and log odds."""
    (trees, size), count = bags.shape, 0
    for tree in range(trees):
        goal = weight = 0.0
        for at in range(size):
            goal, weight = goal + rows[0, bags[tree, at]], weight + rows[1, bags[tree, at]]
        start, stop, depth, slot, height = tree * size, (tree + 1) * size, 0, -1, 0
        while height >= 0:
            place, threshold, low, below = -1, 0.0, 0.0, 0.0
            mixed = rules.rate > 0 or 1e-3 < goal < weight - 1e-3
            if mixed and depth < rules.depth and stop - start > 1 and weight >= 2 * rules.leaf:
                node = start, stop, goal, weight
                place, threshold, low, below = _best_split(hands, bags, node, rows, rules, state, notes)
            if place >= 0:  # the low side waits on the stack
                middle = _divide(hands.values, place, threshold, bags, start, stop)
                out.place[count], out.threshold[count] = place, threshold
                out.values[count, 0] = out.values[count, 1] = np.nan
                stack[height, _START], stack[height, _STOP], stack[height, _DEPTH] = start, middle, depth + 1
                stack[height, _SLOT], stack[height, _GOAL], stack[height, _WEIGHT] = 2 * count, low, below
                start, depth, slot, goal, weight = middle, depth + 1, 2 * count + 1, goal - low, weight - below
                count, height = count + 1, height + 1
                continue
            value = goal / (weight + rules.ridge)
            value = LARGEST_STEP if value > LARGEST_STEP else -LARGEST_STEP if value < -LARGEST_STEP else value
            if slot < 0:  # a tree of one leaf gets a split that makes no difference
                out.values[count, 0], slot, count = value, 2 * count + 1, count + 1
            put_item(out.values, slot, value)
            for at in range(start, stop if rules.rate else start):
                row = item(bags, at)
                rows[4, row] += rules.rate * value
                chance = 1 / (1 + math.exp(-rows[4, row]))
                rows[0, row], rows[1, row] = (
                    rows[3, row] * (rows[2, row] - chance),
                    rows[3, row] * chance * (1 - chance),
                )
            height -= 1
            start, stop, depth = (
                int(stack[height, _START]),
                int(stack[height, _STOP]),
                int(stack[height, _DEPTH]),
            )
            slot, goal, weight = int(stack[height, _SLOT]), stack[height, _GOAL], stack[height, _WEIGHT]
        out.ends[tree] = count
        if count >= rules.splits:
            return tree + 1
    return len(bags)
