"""Stores a long user record as a base that is seldom written, and a short patch on it.

The patch stands under the user's key, and is the whole record compressed with the base as its dictionary.
So it holds all that has changed since, and a store or a compacted topic needs only the latest.
"""

import struct
import threading
from contextlib import suppress
from itertools import pairwise
from math import isqrt, sumprod
from operator import le, mul
from typing import Any

import zstandard

from ...models.kernels.records import offset_of
from ...schemas.errors import ClickwiseError
from . import user_record
from .memory import MemoryStore
from .store import Row, Store
from .user_record import PREFIX, Header

BASE = b"b"
PATCH = b"\xff\x02"
_MARK = PATCH[0]
SHORTEST_PATCHED = 2000
"""Bytes. A shorter record costs less to write whole."""
_LONG = 32_000
"""Beyond this, the quickest level of compression loses track of the base."""

_OFFSETS = [0, *(offset_of(Header.dtype, count) for count, *_ in user_record.TABLES)]
_FORMAT = user_record.FORMAT.to_bytes(2, "little")
_COUNTS = struct.Struct("<2x" + "".join(f"{end - start - 2}xH" for start, end in pairwise(_OFFSETS)))
_SIZES, _LIMITS = zip(*((dtype.itemsize, limit) for *_, dtype, limit in user_record.TABLES), strict=True)
_FITS_ANY = min(map(mul, _SIZES, _LIMITS, strict=True))


class UnreadableRecordError(ClickwiseError):
    def __init__(self, user: str) -> None:
        super().__init__(
            f"The record of user {user!r} is damaged or from a newer Clickwise. Erasure removes it, "
            "and their next event replaces a damaged one."
        )
        self.user = user


class _Contexts(threading.local):
    """Making a context takes several times as long as reading a patch, above all in a virtual machine."""

    def __init__(self) -> None:
        self.frame = zstandard.ZstdCompressor(-100_000).compress
        self.last_of_chain = zstandard.ZstdDecompressor().decompress_content_dict_chain


_CONTEXTS = _Contexts()


def is_readable(record: bytes) -> bool:
    """What the kernel checks as it opens one. Each record of a walk comes by here, so it must be quick."""
    if record[:2] != _FORMAT and (record := user_record.upgraded(record))[:2] != _FORMAT:
        return False
    if (size := len(record) - user_record.HEADER_BYTES) < 0:
        return False
    counts = _COUNTS.unpack_from(record)
    return size == sumprod(counts, _SIZES) and (
        size <= _FITS_ANY or all(map(le, counts, _LIMITS, strict=True))
    )


def is_damaged(record: bytes) -> bool:
    """One of a newer format is not: the release that wrote it can read it, so it must not be replaced."""
    newer = record[1:2] == b"\0" and record[0] > user_record.FORMAT
    return user_record.is_record(record) and not newer and not is_readable(record)


def checked(user: str, record: bytes) -> bytes:
    if not is_readable(record):
        raise UnreadableRecordError(user)
    return record


def read_whole(store: Store, keys: list[bytes]) -> list[bytes | None]:
    """`store.get_many`, where some keys may be of users' records."""
    return made_whole(store, keys, store.get_many(keys))


def made_whole(store: Store, keys: list[bytes], values: list[Any]) -> list[Any]:
    marked = [at for at, value in enumerate(values) if value and value[0] == _MARK]
    if patched := marked and [at for at in marked if values[at][:2] == PATCH and keys[at][:1] == PREFIX]:
        for at, base in zip(patched, _bases(store, [keys[at] for at in patched]), strict=True):
            values[at] = _patched(base, values[at])
    return values


def rows_to_store(store: Store, rows: dict[bytes, bytes | None], replaced: set[bytes]) -> list[Row]:
    """A record that is `replaced` keeps nothing of its base. Each one that has become short must be."""
    if isinstance(store, MemoryStore):
        return list(rows.items())  # which writes no bytes anywhere
    keys = [key for key, value in rows.items() if key in replaced or len(value or b"") >= SHORTEST_PATCHED]
    keys, changed = [key for key in keys if key[:1] == PREFIX], dict[bytes, bytes | None]()
    for key, base in zip(keys, _bases(store, keys), strict=True):
        if len(record := rows[key] or b"") < SHORTEST_PATCHED:
            changed |= {BASE + key[1:]: None} if base else {}
        elif base and key not in replaced and (patch := _patch(base, record)):
            changed[key] = patch
        else:
            changed[BASE + key[1:]], changed[key] = record, PATCH
    return list((rows | changed if changed else rows).items())


def _bases(store: Store, keys: list[bytes]) -> list[bytes | None]:
    return store.get_many([BASE + key[1:] for key in keys]) if keys else []


def _patch(base: bytes, record: bytes) -> bytes | None:
    """None once the patches' growth, by some 60 bytes an event, costs more than a new base."""
    dictionary = zstandard.ZstdCompressionDict(base, zstandard.DICT_TYPE_RAWCONTENT)
    compressor = zstandard.ZstdCompressor(3 if len(base) > _LONG else 1, dictionary, write_checksum=True)
    patch = PATCH + compressor.compress(record)
    return patch if len(patch) <= 300 + isqrt(2 * 60 * len(record)) else None


def _patched(base: bytes | None, patch: bytes) -> bytes:
    """A patch that does not fit stays as it is. That is no readable record, and costs only its own user."""
    if base:
        with suppress(zstandard.ZstdError, ValueError):
            # Only in a chain of frames does one context take a new dictionary.
            return base if patch == PATCH else _CONTEXTS.last_of_chain([_CONTEXTS.frame(base), patch[2:]])
    return patch
