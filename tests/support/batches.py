"""Kafka's record batches, built as any producer might have."""

import struct
import zlib

from aiokafka.record.default_records import DefaultRecordBatchBuilder
from aiokafka.record.legacy_records import LegacyRecordBatchBuilder
from google_crc32c import value as crc32c

NOW = 1_767_225_600_000


def batch_of(magic, codec, offset, value, headers=()):
    if magic == 2:
        builder = DefaultRecordBatchBuilder(2, codec, 0, -1, -1, -1, 2**30)
        builder.append(0, NOW, b"key", value, list(headers))
    else:
        builder = LegacyRecordBatchBuilder(magic, codec, 2**30)
        builder.append(0 if magic else offset, NOW, b"key", value)
    return struct.pack(">q", offset) + bytes(builder.build())[8:]


def sealed(batch):
    """With the size and checksum that its content calls for."""
    batch = batch[:8] + struct.pack(">i", len(batch) - 12) + batch[12:]
    if batch[16] == 2:
        return batch[:17] + struct.pack(">I", crc32c(batch[21:])) + batch[21:]
    return batch[:12] + struct.pack(">I", zlib.crc32(batch[16:])) + batch[16:]
