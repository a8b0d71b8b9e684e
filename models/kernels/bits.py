"""Machine operations that Numba lacks. They work only inside compiled code."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from .compiled import inline
from .operations import Code, operation
from .simd import WIDE

_BITS_OF_ONE, _SQUASH_SCALE = 0x3F800000, 2.0**-25
_CACHE_LINE = 64


@operation(WIDE)
def where_positive(code: Code, test: Any, value: Any) -> Any:
    """For two Vector: `value` where `test` is above zero, and zero elsewhere."""
    zeros = test.type(None)
    return code.builder.select(code.builder.fcmp_ordered(">", test, zeros), value, zeros)


@operation(types.int32, value=types.float32)
def float_bits(code: Code, value: Any) -> Any:
    """A float's bits as an integer."""
    return code.builder.bitcast(value, ir.IntType(32))


@operation(types.int64)
def count_ones(code: Code, word: Any) -> Any:
    return code.context.cast(code.builder, code.builder.ctpop(word), code.types[0], types.int64)


@operation(types.uint64, word=types.uint64)
def lowest_one(code: Code, word: Any) -> Any:
    """The place of the lowest bit that is set, in a word that has one."""
    return code.builder.cttz(word, cgutils.true_bit)


@operation(types.void, target_offset=types.intp, source_offset=types.intp, size=types.intp)
def move_bytes(
    code: Code, target: Any, target_offset: Any, source: Any, source_offset: Any, size: Any
) -> None:
    """memmove between contiguous arrays of any type. Offsets count bytes."""
    context, builder = code.context, code.builder

    def place(kind: Any, value: Any, start: Any) -> Any:
        array = context.make_array(kind)(context, builder, value)
        if context.enable_boundscheck:
            limit = builder.add(builder.mul(array.nitems, array.itemsize), array.nitems.type(1))
            for offset in (start, size, builder.add(start, size)):
                cgutils.do_boundscheck(context, builder, offset, limit)
        return builder.gep(builder.bitcast(array.data, cgutils.voidptr_t), [start])

    into = place(code.types[0], target, target_offset)
    cgutils.raw_memmove(builder, into, place(code.types[2], source, source_offset), size, 1)


@operation(types.void, offset=types.intp, size=types.intp)
def prefetch(code: Code, array: Any, offset: Any, size: Any) -> None:
    """Start loading `size` bytes of an array into the cache. Bytes outside the array do no harm."""
    builder, index, number = code.builder, size.type, ir.IntType(32)
    data = code.context.make_array(code.types[0])(code.context, builder, array).data
    start = builder.gep(builder.bitcast(data, cgutils.voidptr_t), [offset])
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, number, number, number])
    fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    end = builder.add(size, index(_CACHE_LINE // 2))  # few spans start on a line
    with cgutils.for_range_slice(builder, index(0), end, index(_CACHE_LINE)) as (at, _):
        builder.call(fetch, [builder.gep(start, [at]), number(0), number(3), number(1)])


@operation(WIDE)
def squash_vector(code: Code, lanes: Any) -> Any:
    """`squash` of each lane's size, with its sign."""
    builder, floats = code.builder, lanes.type
    integers = ir.VectorType(ir.IntType(32), floats.count)
    bits = builder.bitcast(lanes, integers)
    size = builder.and_(bits, integers([2**31 - 1] * floats.count))
    raised = builder.fadd(builder.bitcast(size, floats), floats([1.0] * floats.count))
    above = builder.sub(builder.bitcast(raised, integers), integers([_BITS_OF_ONE] * floats.count))
    squashed = builder.fmul(builder.sitofp(above, floats), floats([_SQUASH_SCALE] * floats.count))
    return builder.bitcast(builder.or_(builder.bitcast(squashed, integers), builder.xor(bits, size)), floats)


@inline
def squash(value: float) -> np.float32:
    """About log2(1 + value) / 4, for value >= 0: exact at powers of two, and straight between them."""
    bits = np.int32(float_bits(np.float32(1) + np.float32(value)) - np.int32(_BITS_OF_ONE))
    return np.float32(bits) * np.float32(_SQUASH_SCALE)


@inline
def unsigned(index: Any) -> Any:
    """Spares an index Numba's test for counting from the end."""
    return np.uint32(index)
