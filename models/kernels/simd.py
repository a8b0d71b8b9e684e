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

from .operations import Code, operation

WIDTH, NARROW = 32, 8
TAG_BITS = 15

Vector = Any
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INDEX = ir.IntType(32)
_INTEGERS = ir.VectorType(_INDEX, WIDTH)
_FLAGS = ("reassoc", "contract", "nsz")


class _VectorType(types.Type):
    def __init__(self, width: int) -> None:
        super().__init__(f"Vector{width}")
        self.vector = ir.VectorType(ir.FloatType(), width)


WIDE, _NARROW = _VectorType(WIDTH), _VectorType(NARROW)


@extending.register_model(_VectorType)
class _VectorModel(PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, numba_type.vector)


def _spread(code: Code, value: Any, kind: Any, vector: Any = _VECTOR) -> Any:
    """`value` as a vector: a number fills every lane."""
    if isinstance(kind, _VectorType):
        return value
    number = code.context.cast(code.builder, value, kind, types.float32)
    first = code.builder.insert_element(vector(None), number, _INDEX(0))
    return code.builder.shuffle_vector(first, first, ir.VectorType(_INDEX, vector.count)(None))


def _address(code: Code, array: Any, index: Any, lanes: Any) -> Any:
    """Where the `lanes` that start at `array[index]` lie, for a call whose first two arguments are those."""
    context, builder, (array_type, index_type, *_) = code.context, code.builder, code.types
    if context.get_data_type(array_type.dtype) != lanes.element:
        raise TypeError(f"{array_type} holds no {lanes}")
    if isinstance(index_type, types.BaseTuple):
        parts = zip(cgutils.unpack_tuple(builder, index), code.types[1], strict=True)
    else:
        parts = [(index, index_type)]
    index = [context.cast(builder, value, kind, types.intp) for value, kind in parts]
    array = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        shape = cgutils.unpack_tuple(builder, array.shape)
        last = builder.add(index[-1], index[-1].type(lanes.count - 1))
        for at, size in (*zip(index, shape, strict=True), (last, shape[-1])):
            cgutils.do_boundscheck(context, builder, at, size)
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(pointer, lanes.as_pointer())


def _call(builder: Any, name: str, result: Any, *arguments: Any, flags: tuple[str, ...] = ()) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments, fastmath=flags)


@operation(WIDE)
def load(code: Code, array: Any, index: Any) -> Any:
    """The WIDTH numbers that start at `array[index]`, which is of float32 or int8."""
    if code.types[0].dtype != types.int8:
        return code.builder.load(_address(code, array, index, _VECTOR), align=4)
    address = _address(code, array, index, ir.VectorType(ir.IntType(8), WIDTH))
    return code.builder.sitofp(code.builder.load(address, align=1), _VECTOR)


@operation(_NARROW)
def load_narrow(code: Code, array: Any, index: Any) -> Any:
    """The NARROW floats that start at `array[index]`. They serve for arithmetic and `store` alone."""
    return code.builder.load(_address(code, array, index, _NARROW.vector), align=4)


@operation(types.void)
def store(code: Code, array: Any, index: Any, value: Any) -> None:
    """Write the lanes, starting at `array[index]`."""
    vector = _spread(code, value, code.types[2])
    code.builder.store(vector, _address(code, array, index, vector.type), align=4)


@operation(WIDE)
def filled(code: Code, number: Any) -> Any:
    """`number` in every lane."""
    return _spread(code, number, code.types[0])


@operation(types.float32)
def dot(code: Code, left: Any, right: Any) -> Any:
    """The inner product."""
    product, real = code.builder.fmul(left, _spread(code, right, code.types[1]), flags=_FLAGS), ir.FloatType()
    return _call(code.builder, f"llvm.vector.reduce.fadd.v{WIDTH}f32", real, real(0), product, flags=_FLAGS)


@operation(types.UniTuple(WIDE, 2))
def ordered(code: Code, left: Any, right: Any) -> Any:
    """The higher and the lower of each lane."""
    builder = code.builder
    both = [builder.select(builder.fcmp_ordered(sign, left, right), left, right) for sign in "><"]
    return cgutils.pack_array(builder, both)


@operation(WIDE, word=types.uint32)
def differing_bits(code: Code, array: Any, index: Any, word: Any) -> Any:
    """In how many bits `word` differs from each of the WIDTH uint32 that start at `array[index]`."""
    builder = code.builder
    words = builder.load(_address(code, array, index, _INTEGERS), align=4)
    first = builder.insert_element(_INTEGERS(None), word, _INDEX(0))
    differing = builder.xor(words, builder.shuffle_vector(first, first, _INTEGERS(None)))
    return builder.sitofp(_call(builder, f"llvm.ctpop.v{WIDTH}i32", _INTEGERS, differing), _VECTOR)


@operation(types.int32)
def count_above(code: Code, vector: Any, number: Any) -> Any:
    """How many lanes exceed `number`."""
    above = code.builder.fcmp_ordered(">", vector, _spread(code, number, code.types[1]))
    return code.builder.ctpop(code.builder.bitcast(above, ir.IntType(WIDTH)))


@operation(types.uint64)
def nonzero_lanes(code: Code, vector: Any) -> Any:
    """A bit for each lane that is not zero, the first lane's lowest."""
    bits = code.builder.bitcast(code.builder.fcmp_unordered("!=", vector, _VECTOR(None)), ir.IntType(WIDTH))
    return code.builder.zext(bits, ir.IntType(64))


@operation(WIDE)
def tagged(code: Code, vector: Any, first: Any) -> Any:
    """The lanes, with `first`, `first + 1`, ... in their lowest TAG_BITS bits, to be told apart later."""
    builder = code.builder
    start = builder.fptosi(_spread(code, first, code.types[1]), _INTEGERS)
    tags = builder.add(start, _INTEGERS(list(range(WIDTH))))
    kept = builder.and_(builder.bitcast(vector, _INTEGERS), _INTEGERS([-(2**TAG_BITS)] * WIDTH))
    return builder.bitcast(builder.or_(kept, tags), _VECTOR)


def _define(symbol: Any, instruction: str) -> None:
    def result_type(left: Any, right: Any) -> Any:
        kinds = {kind for kind in (left, right) if isinstance(kind, _VectorType)}
        return kinds.pop() if len(kinds) == 1 else None

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        code, pairs = Code(context, builder, signature), zip(arguments, signature.args, strict=True)
        both = [_spread(code, *pair, signature.return_type.vector) for pair in pairs]
        return getattr(builder, instruction)(*both, flags=_FLAGS)

    extending.type_callable(symbol)(lambda _: result_type)
    for pair in ((_VectorType, _VectorType), (_VectorType, types.Number), (types.Number, _VectorType)):
        extending.lower_builtin(symbol, *pair)(emit)


for _name in ("add", "sub", "mul"):
    _define(getattr(operator, _name), f"f{_name}")
    _define(getattr(operator, f"i{_name}"), f"f{_name}")
