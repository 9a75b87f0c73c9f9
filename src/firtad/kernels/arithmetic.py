"""Single-precision arithmetic that gives the same bits on lanes, on NumPy arrays and in an ONNX graph.

A library's logarithm is free in its last bit, and that is enough to turn a tree's split. So ours is made of steps
that IEEE 754 fixes.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir

from firtad.kernels.compiling import part
from firtad.kernels.lanes import LANES, llvm, on_lanes

_WHOLES = ir.VectorType(ir.IntType(32), LANES)
_LN_2, _ROOT_2 = math.log(2), math.sqrt(2)


def where(mask: Any, yes: Any, no: Any) -> Any:
    return np.where(mask, yes, no)


def larger(first: Any, second: Any) -> Any:
    return np.maximum(first, second)


def smaller(first: Any, second: Any) -> Any:
    return np.minimum(first, second)


def floor(values: Any) -> Any:
    return np.floor(values)


def root(values: Any) -> Any:
    return np.sqrt(values)


def fused(first: Any, second: Any, addend: Any) -> Any:
    """first * second + addend, rounded once."""
    first, second, addend = (
        np.float64(np.float32(x)) if isinstance(x, float) else x.astype(np.float64) for x in (first, second, addend)
    )
    return (first * second + addend).astype(np.float32)


def exponent(values: Any) -> Any:
    """floor(log2(values))."""
    return np.floor(np.log(values.astype(np.float64)) / _LN_2 + 1e-10).astype(np.float32)


def two_to(whole: Any) -> Any:
    return np.exp(whole.astype(np.float64) * _LN_2).astype(np.float32)


def _exponent(builder: Any, values: Any) -> Any:
    biased = builder.lshr(builder.bitcast(values, _WHOLES), _WHOLES([23] * LANES))
    return builder.sitofp(builder.sub(biased, _WHOLES([127] * LANES)), values.type)


def _two_to(builder: Any, whole: Any) -> Any:
    biased = builder.add(builder.fptosi(whole, _WHOLES), _WHOLES([127] * LANES))
    return builder.bitcast(builder.shl(biased, _WHOLES([23] * LANES)), whole.type)


on_lanes(where, lambda builder, *values: builder.select(*values), 3)
on_lanes(larger, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b), 2)
on_lanes(smaller, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b), 2)
on_lanes(floor, llvm("floor"), 1)
on_lanes(root, llvm("sqrt"), 1)
on_lanes(fused, llvm("fma"), 3)
on_lanes(exponent, _exponent, 1)
on_lanes(two_to, _two_to, 1)


@part
def log(values: Any) -> Any:
    """The power of two, and a Chebyshev fit for the rest."""
    twos = exponent(values * _ROOT_2)
    x = values * two_to(0.0 - twos) - 1.0
    series = fused(fused(fused(fused(x, 0.085350487, -0.142713422), x, 0.149777618), x, -0.165777528), x, 0.199558754)
    series = fused(fused(fused(fused(series, x, -0.250013597), x, 0.33334195), x, -0.499999963), x, 1.0)
    return fused(twos, _LN_2, series * x)


@part
def exp(values: Any) -> Any:
    """For values from -80 to 80."""
    twos = floor(fused(values, 1 / _LN_2, 0.5))
    x = fused(twos, -_LN_2, values)
    series = fused(fused(fused(x, 0.00836917467, 0.0419176907), x, 0.16666505), x, 0.499988677)
    return fused(fused(series, x, 1.0), x, 1.0) * two_to(twos)
