"""Reads one of Kafka's record batches, of any format that a broker can hold, whatever is in it."""

import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import cramjam
import numpy as np
from aiokafka.codec import snappy_decode
from aiokafka.record.default_records import DefaultRecordBatch
from aiokafka.record.util import decode_varint_py
from google_crc32c import value as crc32c

from .wire import CHECKED_FROM

MOST_UNPACKED_BYTES = 128 << 20
"""Of one batch. A megabyte of zstd can hold gigabytes."""
NO_TIME = -1

_START = struct.Struct(">qi")
"""An offset, and the bytes that follow."""
_HEADER = struct.Struct(">qiibIhiqqqhii")
_READ = struct.Struct(">q9xIhiqqq6xi").unpack_from
"""The fields of a header that reading needs."""
_MAGIC_AT = 16
_CODEC, _BROKERS_TIME, _TRANSACTIONAL, _CONTROL = 0x07, 0x08, 0x10, 0x20
_SNAPPY = 2
_codecs: Any = cramjam
_STREAMS = {1: _codecs.gzip, 3: _codecs.lz4, 4: _codecs.zstd}
_NO_ROOM = "failed to write whole buffer"


@dataclass(slots=True)
class PlainRecord:
    """With the fields of aiokafka's records."""

    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: list[tuple[str, bytes | None]] = field(default_factory=list)


class DamagedBatchError(Exception):
    """It is not what the producer sent. Another fetch, or another replica, may have it whole."""


class UnreadableBatchError(Exception):
    """The producer sent it so."""


class RecordBatch:
    __slots__ = ("_attributes", "_count", "_times", "data", "first_offset", "next_offset", "producer", "size")

    def __init__(self, data: bytes) -> None:
        self.data, self.size = data, len(data)
        if len(data) >= _HEADER.size and data[_MAGIC_AT] == 2:
            self.first_offset, crc, self._attributes, last, *self._times, producer, self._count = _READ(data)
            self.next_offset = self.first_offset + last + 1
            self.producer: int | None = producer if self._attributes & _TRANSACTIONAL else None
            sound = crc32c(data[CHECKED_FROM:]) == crc
        else:
            self.first_offset, self.producer, self._attributes = _START.unpack_from(data)[0], None, 0
            self.next_offset = self.first_offset + 1
            crc = int.from_bytes(data[_START.size : _MAGIC_AT])
            sound = len(data) >= 26 and data[_MAGIC_AT] < 2 and zlib.crc32(data[_MAGIC_AT:]) == crc
        if not sound:
            raise DamagedBatchError

    @property
    def is_marker(self) -> bool:
        """The end of a transaction, committed or not."""
        return bool(self._attributes & _CONTROL)

    def records(self) -> list[Any]:
        try:
            if self.data[_MAGIC_AT] < 2:
                return _old_records(self.data)
            data = self._unpacked() if self._attributes & _CODEC else self.data
            self.size = len(data)
            try:
                return list(DefaultRecordBatch(data))
            except UnicodeDecodeError:
                return list(self._with_any_header_keys(data))
        except MemoryError:
            raise
        except Exception as error:
            raise UnreadableBatchError(f"{type(error).__name__}: {error}") from error

    def _unpacked(self) -> bytes:
        """The same batch, uncompressed."""
        body = _decompressed(self._attributes & _CODEC, self.data[_HEADER.size :])
        fields = list(_HEADER.unpack_from(self.data))
        fields[1], fields[5] = _HEADER.size - _START.size + len(body), self._attributes & ~_CODEC
        return _HEADER.pack(*fields) + body

    def _with_any_header_keys(self, data: Any) -> Iterator[PlainRecord]:
        """The protocol says UTF-8, but neither brokers nor librdkafka check."""
        at, (first_time, latest_time) = _HEADER.size, self._times

        def number() -> int:
            nonlocal at
            value, at = decode_varint_py(data, at)
            return value

        def blob() -> bytes | None:
            nonlocal at
            size = number()
            return None if size < 0 else data[at : (at := at + size)]

        for _ in range(self._count):
            _size, _attributes, time, offset = number(), number(), number(), number()
            time = latest_time if self._attributes & _BROKERS_TIME else first_time + time
            record = PlainRecord(self.first_offset + offset, time, blob(), blob())
            record.headers = [((blob() or b"").decode(errors="replace"), blob()) for _ in range(number())]
            yield record


def batches_in(data: bytes) -> Iterator[RecordBatch]:
    return map(RecordBatch, _entries(data))


def _entries(data: bytes) -> Iterator[bytes]:
    """A fetch may end in part of one."""
    start = 0
    while start + _START.size <= len(data):
        size = _START.unpack_from(data, start)[1]
        if size <= 0:
            raise DamagedBatchError
        if (end := start + _START.size + size) > len(data):
            return
        yield data[start:end]
        start = end


def _decompressed(codec: int, packed: bytes) -> bytes:
    if codec == _SNAPPY:  # which cannot shrink anything much
        return bytes(snappy_decode(packed))
    # Room takes memory only where it is written, but the largest takes it in pages of megabytes.
    for size in (min(16 * len(packed), MOST_UNPACKED_BYTES), MOST_UNPACKED_BYTES):
        try:
            room = np.empty(size, np.uint8)
            return room[: _STREAMS[codec].decompress_into(packed, room)].tobytes()
        except _codecs.DecompressionError as error:
            if str(error) != _NO_ROOM:
                raise
    raise ValueError(f"it unpacks to over {MOST_UNPACKED_BYTES >> 20} MiB")


def _old_records(data: bytes) -> list[PlainRecord]:
    """Of formats 0 and 1, in which a compressed message wraps others. aiokafka's reader of them can crash."""
    outer, attributes = _old_message(data), data[_MAGIC_AT + 1]
    if not attributes & _CODEC:
        return [outer]
    records = list(map(_old_message, _entries(_decompressed(attributes & _CODEC, outer.value or b""))))
    shift = outer.offset - records[-1].offset
    for record in records:
        record.offset += shift
        record.timestamp = outer.timestamp if attributes & _BROKERS_TIME else record.timestamp
    return records


def _old_message(data: bytes) -> PlainRecord:
    at, time, blobs = _MAGIC_AT + 2, NO_TIME, []
    if data[_MAGIC_AT]:
        at, time = at + 8, struct.unpack_from(">q", data, at)[0]
    for _ in ("key", "value"):
        at, size = at + 4, struct.unpack_from(">i", data, at)[0]
        blobs.append(None if size < 0 else data[at : at + size])
        at += max(size, 0)
    return PlainRecord(_START.unpack_from(data)[0], time, blobs[0], blobs[1])
