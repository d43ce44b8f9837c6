"""64 floats as one numba value, which LLVM maps onto whatever SIMD registers the CPU has.

numba's auto-vectoriser keeps sums in memory and cannot turn comparisons into bit masks.
"""

from __future__ import annotations

from typing import Any, Callable

import numpy
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

WIDTH = 64  # one bit per lane fills an int64 mask


def aligned(size: int, dtype: Any = float) -> numpy.ndarray:
    """An empty array that starts on a cache line, so that no load straddles two."""
    spare = numpy.empty(size + WIDTH, dtype)
    start = -spare.__array_interface__["data"][0] % 64 // spare.itemsize
    return spare[start : start + size]


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"gnnguard.Lanes({dtype})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        scalar = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(scalar, WIDTH))


def _address(context: Any, builder: Any, array_type: Any, array: Any, start: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    vector = context.get_value_type(Lanes(array_type.dtype))
    return builder.bitcast(builder.gep(data, [start]), vector.as_pointer())


def _broadcast(builder: Any, scalar: Any) -> Any:
    blank = ir.Constant(ir.VectorType(scalar.type, WIDTH), ir.Undefined)
    one = builder.insert_element(blank, scalar, cgutils.int32_t(0))
    return builder.shuffle_vector(one, blank, ir.VectorType(cgutils.int32_t, WIDTH)(None))


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """array[start:start + 64] of a contiguous array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=4)

    return Lanes(array.dtype)(array, types.intp), emit


@intrinsic
def store(typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=4)

    return types.void(array, types.intp, lanes), emit


@intrinsic
def filled(typing: Any, like: Any, value: Any) -> Any:
    """`value` in every lane, with the dtype of the array `like`."""
    signature = Lanes(like.dtype)(like, like.dtype)
    return signature, lambda context, builder, _, values: _broadcast(builder, values[1])


@intrinsic
def add_squared_gap(typing: Any, total: Any, lanes: Any, value: Any) -> Any:
    """total + (lanes - value) ** 2, fused in float32. In float64 it is the exact distance."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        gap = builder.fsub(values[1], _broadcast(builder, values[2]))
        flags = ["contract"] if lanes.dtype == types.float32 else []
        return builder.fadd(values[0], builder.fmul(gap, gap, flags=flags), flags=flags)

    return total(total, lanes, lanes.dtype), emit


def _choice(comparison: str) -> Callable[..., Any]:
    @intrinsic
    def choose(typing: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.select(builder.fcmp_ordered(comparison, *values), *values)

        return left(left, right), emit

    return choose


def _extreme(comparison: str) -> Callable[..., Any]:
    @intrinsic
    def extreme(typing: Any, lanes: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            rest = values[0]
            while rest.type.count > 1:
                half = rest.type.count // 2
                picks = [
                    ir.VectorType(cgutils.int32_t, half)(list(range(i, i + half)))
                    for i in (0, half)
                ]
                pair = [builder.shuffle_vector(rest, rest, pick) for pick in picks]
                rest = builder.select(builder.fcmp_ordered(comparison, *pair), *pair)
            return builder.extract_element(rest, cgutils.int32_t(0))

        return lanes.dtype(lanes), emit

    return extreme


def _mask(comparison: str) -> Callable[..., Any]:
    @intrinsic
    def mask(typing: Any, lanes: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            flags = builder.fcmp_ordered(comparison, values[0], _broadcast(builder, values[1]))
            return builder.bitcast(flags, ir.IntType(WIDTH))

        return types.int64(lanes, lanes.dtype), emit

    return mask


minimum = _choice("<")
maximum = _choice(">")
smallest = _extreme("<")
largest = _extreme(">")
# Bit i of the result is the comparison of lane i with a value.
below = _mask("<")
at_most = _mask("<=")


@intrinsic
def count_bits(typing: Any, mask: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, _, values: builder.ctpop(values[0])


@intrinsic
def lowest_bit(typing: Any, mask: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.false_bit)

    return types.int64(types.int64), emit


@intrinsic
def prefetch(typing: Any, array: Any, position: Any) -> Any:
    """Start loading array[position] into the cache."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])  # read, keep, data

    return types.void(array, types.intp), emit
