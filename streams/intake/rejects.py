"""The records of the rejects topic."""

import base64
from typing import NamedTuple

import msgspec

REJECTED_BYTES = 100_000
"""A reject keeps this much of the record, so that it fits in the rejects topic."""


class Place(NamedTuple):
    """For a record of a POST: the route, -1 and its index in the body."""

    topic: str
    partition: int
    offset: int


def encode_reject(value: bytes, place: Place, cause: str, detail: str) -> bytes:
    kept = {
        "size": len(value),
        # JSON can take six bytes for one.
        "text": value[: REJECTED_BYTES // 2].decode(errors="replace"),
        "base64": base64.b64encode(value[:REJECTED_BYTES]).decode(),
    }
    return msgspec.json.encode({"cause": cause, "detail": detail[:1000], **place._asdict(), **kept})
