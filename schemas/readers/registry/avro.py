"""Avro payloads."""

import io
import json
from typing import Any

from fastavro import parse_schema, schemaless_reader

from ..values import BadRecordError, as_object
from .client import Reader


def avro_reader(texts: list[str]) -> Reader:
    """`texts` ends with the schema, after those that it refers to."""
    usual, plain = (_parsed(texts, logical) for logical in (("date", "decimal", "uuid"), ()))

    def read(payload: bytes) -> dict[str, Any]:
        try:
            return _record(payload, usual)
        except BadRecordError:
            return _record(payload, plain)  # a date out of range, perhaps in a field that we never read

    return read


def _parsed(texts: list[str], logical: tuple[str, ...]) -> Any:
    """Keeps only these logical types. Timestamps stay numbers, since not all fit in a datetime."""

    def simplified(node: dict[str, Any]) -> dict[str, Any]:
        node.pop("default", None)  # the registry lets invalid ones in, and the writer's schema needs none
        if node.get("logicalType") not in logical or node.get("type") == "string":
            node.pop("logicalType", None)
        return node

    named: dict[str, Any] = {}
    return [parse_schema(json.loads(text, object_hook=simplified), named) for text in texts][-1]


def _record(payload: bytes, schema: Any) -> dict[str, Any]:
    try:
        record = schemaless_reader(io.BytesIO(payload), schema, handle_unicode_errors="surrogateescape")
    except RecursionError:
        raise BadRecordError("too_deep", "the Avro record nests too deeply") from None
    except Exception as error:  # fastavro raises whatever the bad bytes lead to
        detail = f"the payload does not fit its Avro schema: {error!r:.100}"
        raise BadRecordError("bad_schema", detail) from None
    return as_object(record)
