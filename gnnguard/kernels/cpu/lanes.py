"""Floats, usually 64, as one numba value, which LLVM maps onto whatever SIMD registers the CPU has.

numba's auto-vectoriser keeps sums in memory and cannot turn comparisons into bit masks.
"""

from __future__ import annotations

import functools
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
    def __init__(self, dtype: Any, width: int = WIDTH) -> None:
        self.dtype = dtype
        self.width = width
        super().__init__(f"gnnguard.Lanes({dtype}, {width})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        scalar = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(scalar, lanes.width))


def _address(
    context: Any, builder: Any, array_type: Any, array: Any, start: Any, width: int = WIDTH
) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    vector = context.get_value_type(Lanes(array_type.dtype, width))
    return builder.bitcast(builder.gep(data, [start]), vector.as_pointer())


def _broadcast(builder: Any, scalar: Any, width: int = WIDTH) -> Any:
    blank = ir.Constant(ir.VectorType(scalar.type, width), ir.Undefined)
    one = builder.insert_element(blank, scalar, cgutils.int32_t(0))
    return builder.shuffle_vector(one, blank, ir.VectorType(cgutils.int32_t, width)(None))


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """array[start:start + 64] of a contiguous array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=4)

    return Lanes(array.dtype)(array, types.intp), emit


@intrinsic
def store(typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, array, values[0], values[1], lanes.width)
        builder.store(values[2], address, align=4)

    return types.void(array, types.intp, lanes), emit


@intrinsic
def filled(typing: Any, like: Any, value: Any) -> Any:
    """`value` in every lane, with the dtype of the array `like`."""
    signature = Lanes(like.dtype)(like, like.dtype)
    return signature, lambda context, builder, _, values: _broadcast(builder, values[1])


@functools.lru_cache(maxsize=None)
def span(width: int) -> numpy.ndarray:
    """An argument whose type tells a kernel how many lanes to be compiled for: a power of two."""
    return numpy.empty((0,) * width.bit_length())


def _width(span: Any) -> int:
    return 1 << (span.ndim - 1)


@intrinsic
def width_of(typing: Any, span: Any) -> Any:
    return types.intp(span), lambda context, *_: context.get_constant(types.intp, _width(span))


@intrinsic
def load_span(typing: Any, array: Any, start: Any, span: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, array, values[0], values[1], _width(span))
        return builder.load(address, align=4)

    return Lanes(array.dtype, _width(span))(array, types.intp, span), emit


@intrinsic
def filled_span(typing: Any, like: Any, value: Any, span: Any) -> Any:
    signature = Lanes(like.dtype, _width(span))(like, like.dtype, span)
    return signature, lambda _, builder, __, given: _broadcast(builder, given[1], _width(span))


def _lane_by_lane(operation: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        return left(left, right), lambda context, builder, _, given: operation(builder, *given)

    return apply


def _one_if_equal(builder: Any, left: Any, right: Any) -> Any:
    ones = left.type([1] * left.type.count)
    return builder.select(builder.fcmp_ordered("==", left, right), ones, left.type(None))


def _greater_or_nan(builder: Any, old: Any, new: Any) -> Any:
    is_nan = builder.fcmp_unordered("uno", new, new)
    return builder.select(builder.or_(builder.fcmp_ordered(">", new, old), is_nan), new, old)


# Each rounds by itself: a product and a sum are never fused.
add = _lane_by_lane(lambda builder, left, right: builder.fadd(left, right))
subtract = _lane_by_lane(lambda builder, left, right: builder.fsub(left, right))
divide = _lane_by_lane(lambda builder, left, right: builder.fdiv(left, right))
multiply = _lane_by_lane(lambda builder, left, right: builder.fmul(left, right))
one_if_equal = _lane_by_lane(_one_if_equal)
maximum_or_nan = _lane_by_lane(_greater_or_nan)


@intrinsic
def if_positive(typing: Any, lanes: Any, chosen: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        is_positive = builder.fcmp_ordered(">", values[0], values[0].type(None))
        return builder.select(is_positive, *values[1:])

    return lanes(lanes, chosen, otherwise), emit


@intrinsic
def add_squared_gap(typing: Any, total: Any, lanes: Any, value: Any) -> Any:
    """total + (lanes - value) ** 2, fused in float32. In float64 it is the exact distance."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        gap = builder.fsub(values[1], _broadcast(builder, values[2]))
        flags = ["contract"] if lanes.dtype == types.float32 else []
        return builder.fadd(values[0], builder.fmul(gap, gap, flags=flags), flags=flags)

    return total(total, lanes, lanes.dtype), emit


def _chosen(comparison: str) -> Callable[[Any, Any, Any], Any]:
    return lambda builder, *pair: builder.select(builder.fcmp_ordered(comparison, *pair), *pair)


def _across_lanes(operation: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    @intrinsic
    def reduce(typing: Any, lanes: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            rest = values[0]
            while rest.type.count > 1:
                half = rest.type.count // 2
                picks = [
                    ir.VectorType(cgutils.int32_t, half)(list(range(i, i + half)))
                    for i in (0, half)
                ]
                pair = [builder.shuffle_vector(rest, rest, pick) for pick in picks]
                rest = operation(builder, *pair)
            return builder.extract_element(rest, cgutils.int32_t(0))

        return lanes.dtype(lanes), emit

    return reduce


def _mask(comparison: str) -> Callable[..., Any]:
    @intrinsic
    def mask(typing: Any, lanes: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            flags = builder.fcmp_ordered(comparison, values[0], _broadcast(builder, values[1]))
            return builder.bitcast(flags, ir.IntType(WIDTH))

        return types.int64(lanes, lanes.dtype), emit

    return mask


minimum = _lane_by_lane(_chosen("<"))
maximum = _lane_by_lane(_chosen(">"))
smallest = _across_lanes(_chosen("<"))
largest = _across_lanes(_chosen(">"))
sum_of = _across_lanes(lambda builder, left, right: builder.fadd(left, right))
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
