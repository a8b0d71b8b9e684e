"""Writes rows as Kafka's record batches, of magic 2.

aiokafka's builder takes a call for each row and checksums in software, which cost a twentieth of a worker.
"""

import struct
import zlib
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import accumulate, chain, repeat
from operator import length_hint

import numpy as np
import zstandard
from aiokafka import TopicPartition
from google_crc32c import value as crc32c

from ....models.kernels.bits import move_bytes
from ....models.kernels.compiled import inline_part, kernel
from ....models.kernels.records import Bytes, Longs
from .wire import BATCH_BYTES, CHECKED_FROM, Rows

_FRAME = struct.Struct(">qiibI")
"""First offset, bytes after this field, leader's epoch, magic, checksum."""
_HEADER = struct.Struct(">hiqqqhii")
"""Attributes, last row, first and latest time, producer, epoch, sequence, rows."""
_HEADER_END = _FRAME.size + _HEADER.size
_TRANSACTIONAL = 0x10
_ROW_BYTES = 23
"""The most that a row takes beside its key and value."""

PLAIN, GZIP, ZSTD = 0, 1, 4
_COMPRESS = {GZIP: partial(zlib.compress, level=1, wbits=31), ZSTD: zstandard.ZstdCompressor(1).compress}
SMALL_COMMIT = 64_000
"""Bytes. A worker whose commits are larger is busy, and its CPU is worth more than the bytes."""


def codecs_for(outputs: Mapping[TopicPartition, Rows], broadcast: str) -> dict[TopicPartition, int]:
    """Every worker reads the `broadcast` topic, so that is always compressed. Every client can read gzip."""
    sizes = accumulate(len(value or b"") + _ROW_BYTES for rows in outputs.values() for _, value in rows)
    codec = PLAIN if any(size > SMALL_COMMIT for size in sizes) else GZIP
    return {partition: ZSTD if partition.topic == broadcast else codec for partition in outputs}


def record_batches(
    rows: Rows, producer: tuple[int, int], sequence: int, now: int, codec: int = PLAIN
) -> Iterator[tuple[Bytes, int]]:
    """Each batch of a transaction's rows for one partition, and how many rows it holds."""
    fields = list(chain.from_iterable(rows))
    sizes = np.fromiter(map(length_hint, fields, repeat(-1)), np.int64, len(fields))
    done = 0
    while done < len(rows):
        end = _fitting(sizes, done)
        data, count = b"".join(filter(None, fields[2 * done : 2 * end])), end - done
        batch = _write_rows(np.frombuffer(data, np.uint8), sizes[2 * done : 2 * end])
        first, attributes = (sequence + done) % 2**31, _TRANSACTIONAL
        if codec and len(packed := _COMPRESS[codec](batch[_HEADER_END:].data)) < len(batch) - _HEADER_END:
            batch, attributes = batch[: _HEADER_END + len(packed)], attributes | codec
            batch[_HEADER_END:] = np.frombuffer(packed, np.uint8)
        _HEADER.pack_into(batch.data, _FRAME.size, attributes, count - 1, now, now, *producer, first, count)
        _FRAME.pack_into(batch.data, 0, 0, len(batch) - 12, -1, 2, crc32c(batch[CHECKED_FROM:]))
        yield batch, count
        done = end


def warm_up() -> None:
    list(record_batches([(None, None)], (0, 0), 0, 0))


@kernel
def _fitting(sizes: Longs, first: int) -> int:
    """The end of the batch that starts at this row."""
    total = 0
    for row in range(first, len(sizes) // 2):
        total += _ROW_BYTES + sizes[2 * row] + sizes[2 * row + 1]
        if total > BATCH_BYTES and row > first:
            return row
    return len(sizes) // 2


@inline_part
def _varint(out: Bytes, at: int, number: int) -> int:
    rest = 2 * number if number >= 0 else 1
    while rest > 0x7F:
        out[at], at, rest = rest & 0x7F | 0x80, at + 1, rest >> 7
    out[at] = rest
    return at + 1


@kernel
def _write_rows(data: Bytes, sizes: Longs) -> Bytes:
    """`sizes` are of each row's key and value in turn, or -1 for null. The header is left blank."""
    out = np.empty(_HEADER_END + len(data) + len(sizes) // 2 * _ROW_BYTES, np.uint8)
    read, at = 0, _HEADER_END
    for row in range(len(sizes) // 2):
        key, value = sizes[2 * row], sizes[2 * row + 1]
        # Written in the header's place only to be measured.
        numbers = _varint(out, _varint(out, _varint(out, 0, row), key), value)
        at = _varint(out, at, 3 + numbers + max(key, 0) + max(value, 0))
        out[at] = out[at + 1] = 0  # no attributes, and the batch's own time
        at = _varint(out, at + 2, row)
        for size in (key, value):
            at, size = _varint(out, at, size), max(size, 0)
            move_bytes(out, at, data, read, size)
            read, at = read + size, at + size
        at = _varint(out, at, 0)  # no headers
    return out[:at]
