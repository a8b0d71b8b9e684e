"""Machine operations that Numba lacks. They work only inside compiled code."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending
from numba.core import cgutils, types

from .compiled import inline

_intrinsic: Any = extending.intrinsic
_BITS_OF_ONE, _SQUASH_SCALE = 0x3F800000, 2.0**-25
_CACHE_LINE = 64


@_intrinsic
def where_positive(_: Any, test: Any, value: Any) -> Any:
    """For two Vector: `value` where `test` is above zero, and zero elsewhere."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zeros = arguments[0].type(None)
        return builder.select(builder.fcmp_ordered(">", arguments[0], zeros), arguments[1], zeros)

    return value(test, value), emit


@_intrinsic
def float_bits(_: Any, value: Any) -> Any:
    """A float's bits as an integer."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], ir.IntType(32))

    return types.int32(types.float32), emit


@_intrinsic
def count_ones(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.cast(builder, builder.ctpop(arguments[0]), word, types.int64)

    return types.int64(word), emit


@_intrinsic
def move_bytes(_: Any, target: Any, target_offset: Any, source: Any, source_offset: Any, size: Any) -> Any:
    """memmove between contiguous arrays of any type. Offsets count bytes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def place(at: int) -> Any:
            array = context.make_array(signature.args[at])(context, builder, arguments[at])
            if context.enable_boundscheck:
                limit = builder.add(builder.mul(array.nitems, array.itemsize), array.nitems.type(1))
                for offset in (arguments[at + 1], arguments[4], builder.add(arguments[at + 1], arguments[4])):
                    cgutils.do_boundscheck(context, builder, offset, limit)
            return builder.gep(builder.bitcast(array.data, cgutils.voidptr_t), [arguments[at + 1]])

        cgutils.raw_memmove(builder, place(0), place(2), arguments[4], 1)

    return types.void(target, types.intp, source, types.intp, types.intp), emit


@_intrinsic
def prefetch(_: Any, array: Any, offset: Any, size: Any) -> Any:
    """Start loading `size` bytes of an array into the cache. Bytes outside the array do no harm."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        start, number = builder.gep(builder.bitcast(data, cgutils.voidptr_t), [arguments[1]]), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, number, number, number])
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        index = arguments[2].type
        end = builder.add(arguments[2], index(_CACHE_LINE // 2))  # few spans start on a line
        with cgutils.for_range_slice(builder, index(0), end, index(_CACHE_LINE)) as (at, _):
            builder.call(fetch, [builder.gep(start, [at]), number(0), number(3), number(1)])

    return types.void(array, types.intp, types.intp), emit


@_intrinsic
def squash_vector(_: Any, lanes: Any) -> Any:
    """`squash` of each lane's size, with its sign."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        floats = arguments[0].type
        integers = ir.VectorType(ir.IntType(32), floats.count)
        bits = builder.bitcast(arguments[0], integers)
        size = builder.and_(bits, integers([2**31 - 1] * floats.count))
        raised = builder.fadd(builder.bitcast(size, floats), floats([1.0] * floats.count))
        above = builder.sub(builder.bitcast(raised, integers), integers([_BITS_OF_ONE] * floats.count))
        squashed = builder.fmul(builder.sitofp(above, floats), floats([_SQUASH_SCALE] * floats.count))
        return builder.bitcast(
            builder.or_(builder.bitcast(squashed, integers), builder.xor(bits, size)), floats
        )

    return lanes(lanes), emit


@inline
def squash(value: float) -> np.float32:
    """About log2(1 + value) / 4, for value >= 0: exact at powers of two, and straight between them."""
    bits = np.int32(float_bits(np.float32(1) + np.float32(value)) - np.int32(_BITS_OF_ONE))
    return np.float32(bits) * np.float32(_SQUASH_SCALE)


@inline
def unsigned(index: Any) -> Any:
    """Spares an index Numba's test for counting from the end."""
    return np.uint32(index)
