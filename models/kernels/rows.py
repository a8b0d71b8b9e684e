"""The inner loops that ALS, item2vec and the hybrid model share.

They work on float32 matrices from `padded`, whose rows are a whole number of SIMD vectors. A row is
passed as its matrix and number, because a view would cost more than the arithmetic.
"""

import numpy as np

from .compiled import inline
from .records import zeros_of
from .simd import WIDTH, dot, filled, load, store

Real = float | np.float32


def padded(rows: np.ndarray) -> np.ndarray:
    """A float32 copy, widened with zeros, in which each row starts a cache line."""
    copy = zeros_of(np.float32, len(rows), -(-rows.shape[1] // WIDTH) * WIDTH)
    copy[:, : rows.shape[1]] = rows
    return copy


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
def inners(left: np.ndarray, i: int, rows: np.ndarray, numbers: np.ndarray, out: np.ndarray) -> None:
    """out[k] = left[i] · rows[numbers[k]]"""
    whole = len(numbers) - len(numbers) % 4
    for k in range(0, whole, 4):
        a = b = c = d = filled(0)
        for at in range(0, rows.shape[1], WIDTH):
            part = load(left, (i, at))
            a += part * load(rows, (np.uint32(numbers[k]), at))
            b += part * load(rows, (np.uint32(numbers[k + 1]), at))
            c += part * load(rows, (np.uint32(numbers[k + 2]), at))
            d += part * load(rows, (np.uint32(numbers[k + 3]), at))
        out[k], out[k + 1], out[k + 2], out[k + 3] = dot(a, 1), dot(b, 1), dot(c, 1), dot(d, 1)
    for k in range(whole, len(numbers)):
        out[k] = inner(left, i, rows, numbers[k])


@inline
def add_rows(target: np.ndarray, i: int, rows: np.ndarray, numbers: np.ndarray, weights: np.ndarray) -> None:
    """target[i] += sum of weights[k] * rows[numbers[k]]"""
    for at in range(0, rows.shape[1], WIDTH):
        even, odd = load(target, (i, at)), filled(0)
        for k in range(0, len(numbers) - 1, 2):
            even += load(rows, (np.uint32(numbers[k]), at)) * weights[k]
            odd += load(rows, (np.uint32(numbers[k + 1]), at)) * weights[k + 1]
        if len(numbers) % 2:
            even += load(rows, (numbers[-1], at)) * weights[len(numbers) - 1]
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
