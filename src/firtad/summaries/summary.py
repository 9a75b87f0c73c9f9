"""What a model keeps of its training rows in order to give reasons. No row can be read from it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import NDArray

from firtad.features.rows import Rows
from firtad.summaries.conditions import Condition, Test
from firtad.summaries.distributions import Distribution
from firtad.summaries.patterns import LONGEST, Pattern, Population

_TESTS: tuple[Test, ...] = get_args(Test)


@dataclass(frozen=True)
class Summary(Population):
    rows: int
    known: int
    typical: Rows
    reference: Rows  # the ordinary row that contributions are measured from
    distributions: Sequence[Distribution]
    shared: Sequence[Pattern]
    clashing: Sequence[Pattern]

    def distribution(self, feature: int) -> Distribution:
        return self.distributions[feature]

    def among(self, group: tuple[int, ...]) -> list[Pattern]:
        return self._shared.get(group, [])

    def clashes(self, row: Rows, feature: int, partners: Sequence[int]) -> list[Pattern]:
        pairs = (self._clashing.get(tuple(sorted((feature, partner))), ()) for partner in partners)
        return [pattern for patterns in pairs for pattern in patterns if pattern.fits(row)[0]]

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        marks, below, upto, filled, binary = zip(*self.distributions, strict=True)
        centres = Rows.concat([self.typical, self.reference])
        return {
            "counts": np.array([self.rows, self.known]),
            **{"numbers": centres.numbers, "codes": centres.codes},
            **{"marks": np.concatenate(marks), "marked": np.hstack([*below, *upto]).astype(np.int32)},
            "features": np.array([[*map(len, marks)], filled, binary], np.int32),
            **{"shared": _packed(self.shared), "clashing": _packed(self.clashing)},
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        lengths, filled, binary = arrays["features"]
        lines = (np.split(line, lengths.cumsum()[:-1]) for line in (arrays["marks"], *arrays["marked"].reshape(2, -1)))
        distributions = [*map(Distribution, *lines, filled.tolist(), binary.astype(bool).tolist(), strict=True)]
        (rows, known), centres = arrays["counts"].tolist(), Rows(arrays["numbers"], arrays["codes"])
        shared, clashing = (_unpacked(arrays[name]) for name in ("shared", "clashing"))
        return cls(rows, known, centres[:1], centres[1:], distributions, shared, clashing)

    @cached_property
    def _shared(self) -> dict[tuple[int, ...], list[Pattern]]:
        return _by_group(self.shared)

    @cached_property
    def _clashing(self) -> dict[tuple[int, ...], list[Pattern]]:
        return _by_group(self.clashing)


def _by_group(patterns: Sequence[Pattern]) -> dict[tuple[int, ...], list[Pattern]]:
    groups = defaultdict(list)
    for pattern in patterns:
        groups[tuple(sorted(condition.feature for condition in pattern.conditions))].append(pattern)
    return groups


def _packed(patterns: Sequence[Pattern]) -> NDArray[np.float32]:
    """[patterns, 1 + LONGEST, 3]: the counts and log_p, then each condition's feature, test and value, or -1."""
    table = np.full((len(patterns), 1 + LONGEST, 3), -1, np.float32)
    for lines, (conditions, *counts) in zip(table, patterns, strict=True):
        lines[: 1 + len(conditions)] = [counts, *((at, _TESTS.index(test), value) for at, test, value in conditions)]
    return table


def _unpacked(table: NDArray[np.float32]) -> list[Pattern]:
    return [
        Pattern(tuple(Condition(int(at), _TESTS[int(test)], x) for at, test, x in lines if at >= 0), int(k), int(n), p)
        for (k, n, p), *lines in table.tolist()
    ]
