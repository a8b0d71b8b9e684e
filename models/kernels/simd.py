"""A short float32 vector that Numba keeps in SIMD registers.

Numba's own loops over 32 floats spend most of their time on aliasing checks and remainders. A `Vector`
value is one LLVM vector instead, with `+`, `-` and `*` against another or against a number. LLVM splits
it into whatever registers the processor has. These functions work only inside compiled code, check no
bounds unless Numba does, and need the array's last axis to be contiguous.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import extending
from numba.core import cgutils, types
from numba.core.datamodel.models import PrimitiveModel

WIDTH, NARROW = 32, 8
TAG_BITS = 15

Vector = Any
_intrinsic: Any = extending.intrinsic
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INDEX = ir.IntType(32)
_INTEGERS = ir.VectorType(_INDEX, WIDTH)
_FLAGS = ("reassoc", "contract", "nsz")


class _VectorType(types.Type):
    def __init__(self, width: int) -> None:
        super().__init__(f"Vector{width}")
        self.vector = ir.VectorType(ir.FloatType(), width)


_WIDE, _NARROW = _VectorType(WIDTH), _VectorType(NARROW)


@extending.register_model(_VectorType)
class _VectorModel(PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, numba_type.vector)


def _spread(context: Any, builder: Any, value: Any, kind: Any, vector: Any = _VECTOR) -> Any:
    """`value` as a vector: a number fills every lane."""
    if isinstance(kind, _VectorType):
        return value
    first = builder.insert_element(vector(None), context.cast(builder, value, kind, types.float32), _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, vector.count)(None))


def _address(context: Any, builder: Any, signature: Any, arguments: Any, element: Any = _VECTOR) -> Any:
    """Where `array[index]` lies, for a call whose first two arguments are those."""
    array_type, index_type = signature.args[:2]
    if isinstance(index_type, types.BaseTuple):
        parts = zip(cgutils.unpack_tuple(builder, arguments[1]), signature.args[1], strict=True)
    else:
        parts = [(arguments[1], index_type)]
    index = [context.cast(builder, value, kind, types.intp) for value, kind in parts]
    array = context.make_array(array_type)(context, builder, arguments[0])
    if context.enable_boundscheck:
        shape = cgutils.unpack_tuple(builder, array.shape)
        last = builder.add(index[-1], index[-1].type(element.count - 1))
        for at, size in (*zip(index, shape, strict=True), (last, shape[-1])):
            cgutils.do_boundscheck(context, builder, at, size)
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(pointer, element.as_pointer())


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, kind, name), arguments, fastmath=_FLAGS
    )


@_intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The WIDTH numbers that start at `array[index]`, which is of float32 or int8."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if array.dtype == types.float32:
            return builder.load(_address(context, builder, signature, arguments), align=4)
        address = _address(context, builder, signature, arguments, ir.VectorType(ir.IntType(8), WIDTH))
        return builder.sitofp(builder.load(address, align=1), _VECTOR)

    return (_WIDE(array, index), emit) if array.dtype in (types.float32, types.int8) else None


@_intrinsic
def load_narrow(_: Any, array: Any, index: Any) -> Any:
    """The NARROW floats that start at `array[index]`. They serve for arithmetic and `store` alone."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, _NARROW.vector), align=4)

    return (_NARROW(array, index), emit) if array.dtype == types.float32 else None


@_intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write the lanes, starting at `array[index]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = _spread(context, builder, arguments[2], value)
        builder.store(vector, _address(context, builder, signature, arguments, vector.type), align=4)

    return (types.void(array, index, value), emit) if array.dtype == types.float32 else None


@_intrinsic
def filled(_: Any, number: Any) -> Any:
    """`number` in every lane."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return _spread(context, builder, arguments[0], number)

    return _WIDE(number), emit


@_intrinsic
def dot(_: Any, left: Any, right: Any) -> Any:
    """The inner product."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        product = builder.fmul(arguments[0], _spread(context, builder, arguments[1], right), flags=_FLAGS)
        single = ir.FloatType()
        return _call(builder, f"llvm.vector.reduce.fadd.v{WIDTH}f32", single, single(0), product)

    return types.float32(left, right), emit


@_intrinsic
def ordered(_: Any, left: Any, right: Any) -> Any:
    """The higher and the lower of each lane."""
    result = types.UniTuple(_WIDE, 2)

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        higher = builder.select(builder.fcmp_ordered(">", *arguments), *arguments)
        lower = builder.select(builder.fcmp_ordered("<", *arguments), *arguments)
        return context.make_tuple(builder, result, [higher, lower])

    return result(left, right), emit


@_intrinsic
def differing_bits(_: Any, array: Any, index: Any, word: Any) -> Any:
    """In how many bits `word` differs from each of the WIDTH uint32 that start at `array[index]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        words = builder.load(_address(context, builder, signature, arguments, _INTEGERS), align=4)
        first = builder.insert_element(_INTEGERS(None), arguments[2], _INDEX(0))
        differing = builder.xor(words, builder.shuffle_vector(first, first, _INTEGERS(None)))
        kind = ir.FunctionType(_INTEGERS, [_INTEGERS])
        count = cgutils.get_or_insert_function(builder.module, kind, f"llvm.ctpop.v{WIDTH}i32")
        return builder.sitofp(builder.call(count, [differing]), _VECTOR)

    return _WIDE(array, index, types.uint32), emit


@_intrinsic
def count_above(_: Any, vector: Any, number: Any) -> Any:
    """How many lanes exceed `number`."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        above = builder.fcmp_ordered(">", arguments[0], _spread(context, builder, arguments[1], number))
        return builder.ctpop(builder.bitcast(above, ir.IntType(WIDTH)))

    return types.int32(vector, number), emit


@_intrinsic
def tagged(_: Any, vector: Any, first: Any) -> Any:
    """The lanes, with `first`, `first + 1`, ... in their lowest TAG_BITS bits, to be told apart later."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        start = builder.fptosi(_spread(context, builder, arguments[1], first), _INTEGERS)
        tags = builder.add(start, _INTEGERS(list(range(WIDTH))))
        kept = builder.and_(builder.bitcast(arguments[0], _INTEGERS), _INTEGERS([-(2**TAG_BITS)] * WIDTH))
        return builder.bitcast(builder.or_(kept, tags), _VECTOR)

    return _WIDE(vector, first), emit


def _define(symbol: Any, instruction: str) -> None:
    def result_type(left: Any, right: Any) -> Any:
        kinds = {kind for kind in (left, right) if isinstance(kind, _VectorType)}
        return kinds.pop() if len(kinds) == 1 else None

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments, signature.args, strict=True)
        both = [_spread(context, builder, *pair, signature.return_type.vector) for pair in pairs]
        return getattr(builder, instruction)(*both, flags=_FLAGS)

    extending.type_callable(symbol)(lambda _: result_type)
    for pair in ((_VectorType, _VectorType), (_VectorType, types.Number), (types.Number, _VectorType)):
        extending.lower_builtin(symbol, *pair)(emit)


for _name in ("add", "sub", "mul"):
    _define(getattr(operator, _name), f"f{_name}")
    _define(getattr(operator, f"i{_name}"), f"f{_name}")
