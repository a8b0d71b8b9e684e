"""An item's content as 512 bits, of which two items share more the more alike they are.

Each word and label of an item stands for a fixed random direction, and a bit is the sign of their weighted
sum along one axis (SimHash; Charikar 2002). So the share of bits in which two codes differ is the angle
between the bags of words, over pi. A code depends on its item alone, so every worker gets the same one.

Where an item has an embedding, the second half of its code is made from that in the same way.
"""

import hashlib
import math
from collections.abc import Sequence
from functools import lru_cache
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from ...schemas.item import Item
from ..kernels.compiled import inline_part, kernel, part
from ..kernels.randomness import mix
from ..kernels.records import Ints, Longs
from .likeness import BITS, HALF, WORDS, Codes

EMBEDDING = "embedding"
NOT_CONTENT = frozenset(
    {EMBEDDING, "url", "image", "currency", "published", "margin", "description", "price"}
)

# In an item's text, each field starts with one of these characters. The first two are prose, the rest labels.
_TITLE, _DESCRIPTION, _CATEGORY, _TAG, _BRAND, _PRICE, _OTHER = map(chr, range(1, 8))
_WEIGHTS = np.array([0, 0.7, 0.35, 1.2, 0.7, 0.7, 0.35, 0.55])
_BUDGETS = np.array([0, 2.2, 1.2, 2.2, 1.4, 0.7, 0.5, 1.0])
"""The most length that all of a field's tokens add, so that a long description does not drown the title."""
_LONGEST_PROSE, _LONGEST_LABEL, _MOST_TOKENS, _STEM = 400, 60, 1024, 5
_DIRECTIONS = 1 << 15


def _noise(count: int) -> NDArray[np.int16]:
    """About normal, and the same under any version of NumPy."""
    parts = np.frombuffer(hashlib.shake_128(b"content").digest(4 * count), np.uint8).reshape(4, -1)
    return parts.sum(axis=0, dtype=np.int16) - np.int16(510)


_NOISE = _noise(_DIRECTIONS + BITS)


def codes_of(items: Sequence[Item]) -> Codes:
    """
    >>> mugs = codes_of([Item("1", title="Blue enamel mug"), Item("2", title="BLUE ENAMEL MUG")])
    >>> bool((mugs[0] == mugs[1]).all())
    True
    """
    texts = [normalize("NFKC", _text_of(item)).casefold() for item in items]
    letters = np.frombuffer("\0".join([*texts, ""]).encode("utf-32-le", "replace"), np.int32)
    codes = _hash_texts(letters, np.cumsum([len(text) + 1 for text in texts], dtype=np.int64), _NOISE)
    for code, item in zip(codes, items, strict=True):
        if embedding := embedding_of(item):
            code[HALF:] = half_codes(np.array([embedding]))[0]
    return codes


def embedding_of(item: Item) -> tuple[float, ...]:
    given = item.attributes.get(EMBEDDING)
    numeric = isinstance(given, tuple) and {float, int}.issuperset(map(type, given))
    return given if numeric else ()  # type: ignore[return-value]


def half_codes(vectors: np.ndarray) -> Codes:
    """[n, HALF], from vectors of any one width and scale."""
    scale = 1000 / np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-30)
    # Whole numbers add up exactly, in whatever order the processor takes them.
    sums = np.rint(np.nan_to_num(vectors * scale)) @ _axes(vectors.shape[1])
    return np.packbits(sums > 0, axis=1).view(np.uint32)


@lru_cache(4)
def _axes(width: int) -> np.ndarray:
    return _noise(width * BITS // 2).reshape(width, -1).astype(np.float64)


def _text_of(item: Item) -> str:
    attributes, text = item.attributes, _TITLE + item.title[:_LONGEST_PROSE] + _paths(item.categories)
    if item.tags:
        text += _TAG + _TAG.join(item.tags)
    if description := attributes.get("description"):
        text += f"{_DESCRIPTION}{description}"[:_LONGEST_PROSE]
    if isinstance(price := attributes.get("price"), float | int) and 0 < price < math.inf:
        # Two grids of octaves, half a step apart, so that near prices share one label at least.
        text += f"{_PRICE}{math.frexp(price)[1]}{_PRICE}+{math.frexp(price * 1.41)[1]}"
    for name, value in attributes.items():
        if name not in NOT_CONTENT and len(label := f"{name}={value}") <= _LONGEST_LABEL:
            text += (_BRAND if name == "brand" else _OTHER) + label
    return text


@lru_cache(1 << 16)
def _paths(categories: tuple[str, ...]) -> str:
    """Each category, and those above it."""
    paths = [path.split(" > ") for path in categories]
    found = {">".join(path[:depth]) for path in paths for depth in range(1, len(path) + 1)}
    return "".join(_CATEGORY + path for path in sorted(found))


@inline_part
def _is_letter(one: int) -> bool:
    if one < 0xC0:
        return 0x61 <= one <= 0x7A or 0x30 <= one <= 0x39
    return not (0x2000 <= one < 0x2C00 or 0x3000 <= one < 0x3040 or 0x1F000 <= one < 0x20000 or one == 0x60C)


@inline_part
def _is_unspaced(one: int) -> bool:
    """Thai, Lao, Tibetan, Burmese, Khmer, Chinese, Japanese and Korean are taken as pairs of characters."""
    return 0xE00 <= one < 0x10A0 or 0x1780 <= one < 0x1800 or 0x3040 <= one < 0xD7B0


@inline_part
def _hash(letters: Ints, start: int, end: int, salt: int) -> np.uint64:
    value = np.uint64(salt)
    for at in range(start, end):
        value = (value ^ np.uint64(letters[at])) * np.uint64(0x100000001B3)
    return mix(value, np.uint64(salt))


@part
def _split(letters: Ints, at: int, end: int, tokens: np.ndarray, fields: Ints) -> int:
    """Write the hash and the field of each token, and return their number."""
    count, field = 0, 1
    while at < end and count < _MOST_TOKENS - 1:
        start, at, fields[count] = at, at + 1, field
        if 0 < letters[start] < len(_WEIGHTS):
            field = fields[count] = int(letters[start])
            if field > 2:
                while at < end and letters[at] >= len(_WEIGHTS):
                    at += 1
                tokens[count], count = _hash(letters, start + 1, at, field), count + 1
        elif _is_unspaced(letters[start]):
            if _is_unspaced(letters[at]):
                tokens[count], count = _hash(letters, start, at + 1, 1), count + 1
        elif _is_letter(letters[start]):
            while _is_letter(letters[at]) and not _is_unspaced(letters[at]):
                at += 1
            # A word counts whole and by its start, which its other forms share.
            if at - start >= 2 * field:
                tokens[count] = _hash(letters, start, at, 1)
                tokens[count + 1], fields[count + 1] = _hash(letters, start, min(start + _STEM, at), 2), field
                count += 2
    return count


@kernel
def _hash_texts(letters: Ints, ends: Longs, noise: NDArray[np.int16]) -> Codes:
    codes, sums = np.zeros((len(ends), WORDS), np.uint32), np.zeros(BITS, np.int32)
    tokens, fields = np.zeros(_MOST_TOKENS, np.uint64), np.zeros(_MOST_TOKENS, np.int32)
    sizes = np.zeros(len(_WEIGHTS), np.int64)
    for item in range(len(ends)):
        count = _split(letters, ends[item - 1] if item else 0, ends[item] - 1, tokens, fields)
        sums[:], sizes[:] = 0, 0
        for at in range(count):
            sizes[fields[at]] += 1
        for at in range(count):
            field, token = fields[at], int(tokens[at] >> np.uint64(1))
            weight = np.int32(64 * min(_WEIGHTS[field], _BUDGETS[field] / math.sqrt(sizes[field])))
            first, second = noise[token % _DIRECTIONS :], noise[(token >> 32) % _DIRECTIONS :]
            for bit in range(BITS):
                sums[bit] += np.int32(weight * np.int32(first[bit] - second[bit]))
        for bit in range(32):
            for word in range(WORDS):
                codes[item, word] |= np.uint32(sums[bit * WORDS + word] > 0) << np.uint32(bit)
    return codes
