"""Compares content codes: one with many at once, and one with a whole catalog."""

import math

import numpy as np
from numpy.typing import NDArray

from ..kernels.bits import count_ones
from ..kernels.compiled import inline_part, leaf
from ..kernels.ordered import insert
from ..kernels.records import Ints
from ..kernels.simd import Vector, differing_bits, filled, ordered

BITS, WORDS, HALF = 512, 16, 8
Codes = NDArray[np.uint32]
"""[items, WORDS]. A code of zeros means that nothing is known of the item."""

HEAD_WORDS = 4
"""A search reads this much of every code, and the rest only where that much is promising."""
_HEAD_MARGIN = 52
"""Over two standard errors of the distance that a head suggests."""
UNRELATED = int(BITS * math.acos(0.25) / math.pi)
"""Chance alone brings codes about this near."""


@inline_part
def has_code(codes: Codes, row: int) -> bool:
    return codes[row, 0] | codes[row, 1] != 0


@inline_part
def cosines(columns: Codes, first: int, codes: Codes, row: int) -> Vector:
    """Of `codes[row]` with the codes that stand in `columns[:, first:]`. None is below zero."""
    differing = filled(0)
    for word in range(WORDS):
        differing += differing_bits(columns, (word, first), codes[row, word])
    agreement = ordered(1 - differing * (2 / BITS), filled(0))[0]
    # Within 0.02 of sin(agreement * pi / 2).
    return agreement * (1.54 - agreement * agreement * 0.54)


@inline_part
def closeness(cosine: Vector) -> Vector:
    """The eighth power, by which one near twin outweighs hundreds of distant relations."""
    fourth = (cosine * cosine) * (cosine * cosine)
    return fourth * fourth


@inline_part
def distance(codes: Codes, first: int, second: int) -> int:
    bits = 0
    for word in range(codes.shape[1]):
        bits += count_ones(codes[first, word] ^ codes[second, word])
    return bits


@leaf
def nearest(codes: Codes, heads: Codes, allowed: Ints, query: int, rows: Ints, distances: Ints) -> int:
    """Write the rows nearest to `query` among those where `allowed` is not 0, and return their number."""
    found, bar = 0, UNRELATED
    a, b, c, d = heads[query, 0], heads[query, 1], heads[query, 2], heads[query, 3]
    for row in range(len(allowed)):
        head = count_ones(heads[row, 0] ^ a) + count_ones(heads[row, 1] ^ b)
        head += count_ones(heads[row, 2] ^ c) + count_ones(heads[row, 3] ^ d)
        if head * (WORDS // HEAD_WORDS) < bar + _HEAD_MARGIN and allowed[row] and row != query:
            bits = distance(codes, query, row)
            if bits < bar:
                found = insert(row, bits, found, rows, distances, True)
                bar = distances[found - 1] if found == len(rows) else bar
    return found


def heads_of(codes: Codes) -> Codes:
    """From both halves, since an embedding fills only the second."""
    return np.ascontiguousarray(codes[:, :: WORDS // HEAD_WORDS])
