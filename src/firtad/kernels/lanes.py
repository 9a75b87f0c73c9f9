"""A Numba type for one cache line of numbers, which the processor works on at once.

Left to itself, the compiler vectorises a loop or not as small edits have it, and reorders sums when it does. With
lanes, a row goes through the same roundings in any batch and on any machine. Nothing here checks an index.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

BYTES, LANES = 64, 16
"""In a line, and the single-precision numbers in one."""

Emit = Callable[..., Any]

# glibc hands large blocks back to the system until it has seen a larger one freed. Each chunk's arrays would then be
# mapped and zeroed anew, which costs a third of the scoring time. Memory that is never touched costs nothing.
np.empty(30 * 2**20, np.uint8)


class Lanes(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.count))


def lines(*shape: int, dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """An empty array that starts on a cache line, if it is large enough for that to pay."""
    if (count := math.prod(shape)) < 4096:
        return np.empty(shape, dtype)
    room = np.empty(count * np.dtype(dtype).itemsize + BYTES, np.uint8)
    return np.ndarray(shape, dtype, room, -room.__array_interface__["data"][0] % BYTES)


def on_lanes(function: Any, emit: Emit, arity: int, *, compares: bool = False) -> None:
    """Teaches Numba a function of lanes. A plain number among its arguments stands for itself in every lane."""

    def main(kinds: Any) -> Any:
        """That of the last lanes. A choice between two plain numbers gives a line of their kind."""
        last = next((kind for kind in reversed(kinds) if isinstance(kind, Lanes)), None)
        if last is None or last.dtype != types.boolean:
            return last
        whole = types.Integer.from_bitwidth(BYTES * 8 // last.count)
        return Lanes(types.float32 if isinstance(kinds[-1], types.Float) else whole, last.count)

    def result(*kinds: Any) -> Any:
        return main(kinds) and (Lanes(types.boolean, main(kinds).count) if compares else main(kinds))

    def lowered(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs, wanted = zip(signature.args, values, strict=True), main(signature.args)
        spread = (v if isinstance(kind, Lanes) else _spread(context, builder, v, kind, wanted) for kind, v in pairs)
        return emit(builder, *spread)

    typers: dict[int, Any] = {1: lambda a: result(a), 2: lambda a, b: result(a, b), 3: lambda a, b, c: result(a, b, c)}
    type_callable(function)(lambda context: typers[arity])
    for first in range(arity):
        lower: Any = lower_builtin(function, *[types.Number] * first, Lanes, *[types.Any] * (arity - first - 1))
        lower(lowered)


def llvm(name: str) -> Emit:
    def emit(builder: Any, *values: Any) -> Any:
        kind = ir.FunctionType(values[0].type, [value.type for value in values])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32"), values)

    return emit


def _spread(context: Any, builder: Any, value: Any, kind: Any, wanted: Lanes) -> Any:
    vector, index = context.get_value_type(wanted), ir.IntType(32)
    first = builder.insert_element(vector(None), context.cast(builder, value, kind, wanted.dtype), index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, wanted.count)(None))


def _by_kind(floats: Emit, wholes: Emit) -> Emit:
    return lambda builder, a, b: (wholes if isinstance(a.type.element, ir.IntType) else floats)(builder, a, b)


def _comparison(sign: str) -> Emit:
    return _by_kind(lambda b, *pair: b.fcmp_ordered(sign, *pair), lambda b, *pair: b.icmp_signed(sign, *pair))


_B = ir.IRBuilder
on_lanes(operator.add, _by_kind(_B.fadd, _B.add), 2)
on_lanes(operator.sub, _B.fsub, 2)
on_lanes(operator.mul, _B.fmul, 2)
on_lanes(operator.gt, _comparison(">"), 2, compares=True)
on_lanes(operator.eq, _comparison("=="), 2, compares=True)
on_lanes(abs, llvm("fabs"), 1)


def _instruction(define: Emit) -> Emit:
    """`define` takes the arguments' types, and gives the signature and what writes the code."""
    return cast(Emit, intrinsic(define))


def _address(context: Any, builder: Any, signature: Any, values: Any, kind: Lanes) -> Any:
    """Of the line with that number, where the array is read as one row of such lines."""
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    line = context.cast(builder, values[1], signature.args[1], types.intp)
    start = builder.gep(data, [builder.mul(line, line.type(kind.count))], inbounds=True)
    return builder.bitcast(start, context.get_value_type(kind).as_pointer())


@_instruction
def get(typing: Any, array: Any, line: Any) -> Any:
    kind = Lanes(array.dtype, BYTES * 8 // array.dtype.bitwidth)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, kind), align=1)

    return kind(array, line), emit


def _converted(context: Any, builder: Any, value: Any, given: Lanes, wanted: Lanes) -> Any:
    target = context.get_value_type(wanted)
    if given.dtype == wanted.dtype:
        return value
    if given.dtype == types.float32:
        value = builder.fptosi(value, ir.VectorType(ir.IntType(32), given.count))
    return (builder.zext if wanted.dtype.bitwidth > given.dtype.bitwidth else builder.trunc)(value, target)


@_instruction
def put(typing: Any, array: Any, line: Any, value: Any) -> Any:
    """Floats that go into whole numbers lose their fraction."""
    kind = Lanes(array.dtype, value.count)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        converted = _converted(context, builder, values[2], value, kind)
        builder.store(converted, _address(context, builder, signature, values, kind), align=1)

    return types.none(array, line, value), emit


@_instruction
def add_to(typing: Any, array: Any, line: Any, value: Any) -> Any:
    """Adds bytes, read without a sign, to wider whole numbers."""
    kind = Lanes(array.dtype, value.count)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values, kind)
        wide = _converted(context, builder, values[2], value, kind)
        builder.store(builder.add(builder.load(address, align=1), wide), address, align=1)

    return types.none(array, line, value), emit


@_instruction
def filled(typing: Any, value: Any) -> Any:
    """Single-precision lanes that all hold this number."""
    kind = Lanes(types.float32, LANES)
    return kind(value), lambda context, builder, signature, values: _spread(context, builder, values[0], value, kind)


@_instruction
def item(typing: Any, array: Any, at: Any) -> Any:
    """`array.flat[at]`, without the test for a negative index."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values, Lanes(array.dtype, 1))
        return builder.extract_element(builder.load(address, align=1), ir.IntType(32)(0))

    return array.dtype(array, at), emit


@_instruction
def transpose(typing: Any, array: Any, line: Any) -> Any:
    """Of the square of lines that starts here, in place: four rounds of interleaving its halves."""
    kind, index = Lanes(array.dtype, LANES), ir.VectorType(ir.IntType(32), LANES)
    halves = [index([half + at // 2 + at % 2 * LANES for at in range(LANES)]) for half in (0, LANES // 2)]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        first = _address(context, builder, signature, values, kind)
        places = [builder.gep(first, [ir.IntType(32)(at)]) for at in range(LANES)]
        square = [builder.load(place, align=1) for place in places]
        for _ in range(4):
            pairs = zip(square[: LANES // 2], square[LANES // 2 :], strict=True)
            square = [builder.shuffle_vector(a, b, half) for a, b in pairs for half in halves]
        for place, value in zip(places, square, strict=True):
            builder.store(value, place, align=1)

    return types.none(array, line), emit


@_instruction
def put_item(typing: Any, array: Any, at: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        cell = context.cast(builder, values[2], value, array.dtype)
        address = _address(context, builder, signature, values, Lanes(array.dtype, 1))
        builder.store(cell, builder.bitcast(address, cell.type.as_pointer()))

    return types.none(array, at, value), emit
