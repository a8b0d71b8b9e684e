"""Requests that aiokafka lacks or encodes slowly."""

import struct
from collections.abc import Sequence
from io import BytesIO
from typing import Any

from aiokafka.protocol import types
from aiokafka.protocol.api import RequestStruct, Response

from ....schemas.errors import ClickwiseError

Rows = Sequence[tuple[bytes | None, bytes | None]]

LEAST_TOPIC_BYTES = 512 << 10
"""The lowest `max.message.bytes` that a topic of ours may have."""
BATCH_BYTES = LEAST_TOPIC_BYTES - 1024
CHECKED_FROM = 21
"""A record batch's checksum ends here, and covers all that follows."""


class _Uuid:
    @staticmethod
    def encode(value: bytes) -> bytes:
        return value

    @staticmethod
    def decode(data: BytesIO) -> str:
        return data.read(16).hex()


def _request(
    name: str, key: int, version: int, asks: dict[str, Any], answers: dict[str, Any], flexible: bool = False
) -> Any:
    """A request class of one fixed version, called with its fields in order."""

    def prepare(self: Any, versions: dict[int, tuple[int, int]]) -> Any:
        if versions.get(key, (0, -1))[1] < version:
            raise ClickwiseError(f"The broker lacks {name} version {version}. Kafka 2.8 or later has it.")
        return self

    def schema(fields: dict[str, Any]) -> Any:
        return types.Schema(*fields.items(), tagged_fields=() if flexible else None)

    shared = {"API_KEY": key, "API_VERSION": version}
    response = type(f"{name}Response", (Response,), {**shared, "SCHEMA": schema(answers)})
    own = {"SCHEMA": schema(asks), "RESPONSE_TYPE": response, "prepare": prepare}
    return type(name, (RequestStruct,), shared | own)


def _rows(**fields: Any) -> Any:
    return types.CompactArray(*fields.items(), tagged_fields=())


_text, _int16, _int32 = types.CompactString("utf-8"), types.Int16, types.Int32
_nodes = types.CompactArray(_int32)

# The first version with topic ids, which tell a recreated topic from the old one.
Metadata = _request(
    "Metadata",
    3,
    10,
    dict(
        topics=_rows(id=_Uuid, name=_text),
        create=types.Boolean,
        cluster_operations=types.Boolean,
        topic_operations=types.Boolean,
    ),
    dict(
        throttle=_int32,
        brokers=_rows(node=_int32, host=_text, port=_int32, rack=_text),
        cluster=_text,
        controller=_int32,
        topics=_rows(
            code=_int16,
            name=_text,
            id=_Uuid,
            internal=types.Boolean,
            partitions=_rows(
                code=_int16,
                partition=_int32,
                leader=_int32,
                epoch=_int32,
                replicas=_nodes,
                in_sync=_nodes,
                offline=_nodes,
            ),
            operations=_int32,
        ),
        operations=_int32,
    ),
    flexible=True,
)

# The first version with the group's generation, by which the broker fences a replaced worker.
TxnOffsetCommit = _request(
    "TxnOffsetCommit",
    28,
    3,
    dict(
        transactional_id=_text,
        group=_text,
        producer=types.Int64,
        epoch=_int16,
        generation=_int32,
        member=_text,
        instance=_text,
        topics=_rows(
            name=_text,
            partitions=_rows(partition=_int32, offset=types.Int64, epoch=_int32, metadata=_text),
        ),
    ),
    dict(throttle=_int32, errors=_rows(name=_text, partitions=_rows(partition=_int32, code=_int16))),
    flexible=True,
)

_string = types.String("utf-8")
_resource = (("type", types.Int8), ("name", _string))
_change = types.Array(("key", _string), ("operation", types.Int8), ("value", _string))


class _Batches:
    """[(topic, [(partition, batch), ...]), ...], copied once. aiokafka copies at each level of nesting."""

    @staticmethod
    def encode(topics: list[tuple[str, list[tuple[int, Any]]]]) -> bytes:
        parts = [_int32.encode(len(topics))]
        for topic, batches in topics:
            parts += _string.encode(topic), _int32.encode(len(batches))
            for number, batch in batches:
                parts += struct.pack(">ii", number, len(batch)), batch
        return b"".join(parts)


_offsets = ((name, types.Int64) for name in ("offset", "time", "log_start"))
_written = types.Array(("partition", _int32), ("code", _int16), *_offsets)

# A version that has transactions, and that Kafka 2.8 to 4 all take.
Produce = _request(
    "Produce",
    0,
    7,
    dict(transactional_id=_string, acks=_int16, timeout=_int32, topics=_Batches),
    dict(topics=types.Array(("name", _string), ("partitions", _written)), throttle=_int32),
)

# Changes one setting of a topic, where the older request resets all the others.
IncrementalAlterConfigs = _request(
    "IncrementalAlterConfigs",
    44,
    0,
    dict(resources=types.Array(*_resource, ("changes", _change)), validate_only=types.Boolean),
    dict(throttle=_int32, resources=types.Array(("code", _int16), ("message", _string), *_resource)),
)
