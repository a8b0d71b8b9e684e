"""The inner loops that ALS, item2vec and the hybrid model share.

They work on float32 matrices from `padded`, whose rows are a whole number of SIMD vectors. A row is
passed as its matrix and number, because a view would cost more than the arithmetic.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending
from numba.core import cgutils, types

from .compiled import inline
from .simd import WIDTH, dot, filled, load, store

Real = float | np.float32
_intrinsic: Any = extending.intrinsic


def padded(rows: np.ndarray) -> np.ndarray:
    """A float32 copy, widened with zeros, in which each row starts a cache line."""
    count, width = len(rows), -(-rows.shape[1] // WIDTH) * WIDTH
    memory = np.zeros(count * width + 16, np.float32)
    start = -memory.ctypes.data % 64 // 4
    copy = memory[start : start + count * width].reshape(count, width)
    copy[:, : rows.shape[1]] = rows
    return copy


@_intrinsic
def prefetch(_: Any, array: Any, position: Any) -> Any:
    """Ask for the cache line of a contiguous array's element, by flat position, and do not wait for it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        # For reading, into every level, as data.
        hints = [cgutils.int32_t(hint) for hint in (0, 3, 1)]
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [address, *hints]
        )

    return types.void(array, types.intp), emit


@inline
def inner(left: np.ndarray, i: int, right: np.ndarray, j: int) -> np.float32:
    """left[i] · right[j]"""
    total = filled(0)
    for at in range(0, left.shape[1], WIDTH):
        total += load(left, (i, at)) * load(right, (j, at))
    return dot(total, 1)


@inline
def mix(target: np.ndarray, i: int, keep: Real, source: np.ndarray, j: int, add: Real) -> None:
    """target[i] = keep * target[i] + add * source[j]"""
    for at in range(0, target.shape[1], WIDTH):
        store(target, (i, at), load(target, (i, at)) * keep + load(source, (j, at)) * add)


@inline
def clear(target: np.ndarray, i: int) -> None:
    for at in range(0, target.shape[1], WIDTH):
        store(target, (i, at), 0)


@inline
def inners(
    left: np.ndarray, i: int, rows: np.ndarray, numbers: np.ndarray, count: int, out: np.ndarray
) -> None:
    """out[k] = left[i] · rows[numbers[k]], for k below count"""
    whole = count - count % 4
    for k in range(0, whole, 4):
        a = b = c = d = filled(0)
        for at in range(0, rows.shape[1], WIDTH):
            part = load(left, (i, at))
            a += part * load(rows, (np.uint32(numbers[k]), at))
            b += part * load(rows, (np.uint32(numbers[k + 1]), at))
            c += part * load(rows, (np.uint32(numbers[k + 2]), at))
            d += part * load(rows, (np.uint32(numbers[k + 3]), at))
        out[k], out[k + 1], out[k + 2], out[k + 3] = dot(a, 1), dot(b, 1), dot(c, 1), dot(d, 1)
    for k in range(whole, count):
        out[k] = inner(left, i, rows, numbers[k])


@inline
def add_rows(
    target: np.ndarray, i: int, rows: np.ndarray, numbers: np.ndarray, count: int, weights: np.ndarray
) -> None:
    """target[i] += sum of weights[k] * rows[numbers[k]], for k below count"""
    for at in range(0, rows.shape[1], WIDTH):
        even, odd = load(target, (i, at)), filled(0)
        for k in range(0, count - 1, 2):
            even += load(rows, (np.uint32(numbers[k]), at)) * weights[k]
            odd += load(rows, (np.uint32(numbers[k + 1]), at)) * weights[k + 1]
        if count % 2:
            even += load(rows, (numbers[count - 1], at)) * weights[count - 1]
        store(target, (i, at), even + odd)


@inline
def sigmoid(x: Real) -> np.float32:
    return np.float32(1) / (np.float32(1) + np.exp(-max(np.float32(x), np.float32(-30))))


@inline
def below(state: np.ndarray, limit: int) -> int:
    """A random number from 0 to limit - 1. `state` is one uint64, a linear congruential generator."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.int64(((state[0] >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32))  # type: ignore[return-value]


def random_state(generator: np.random.Generator) -> np.ndarray:
    return generator.integers(2**63, size=1, dtype=np.uint64)
