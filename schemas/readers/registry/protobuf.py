"""Protobuf payloads."""

import base64
import importlib
from collections.abc import Iterable
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from ..values import BadRecordError
from .client import Reader

_WELL_KNOWN = ("any", "descriptor", "duration", "empty", "field_mask", "struct", "timestamp", "wrappers")
_UNREGISTERED = ("google.type.", "confluent.")
"""Producers leave these imports out of the registry."""
_FIELD: Any = descriptor_pb2.FieldDescriptorProto


def protobuf_reader(files: dict[str, str]) -> Reader:
    """`files` holds serialized descriptors by their import names, and ends with the schema's own."""
    pool: Any = descriptor_pool.DescriptorPool()
    for name in _WELL_KNOWN:
        pool.AddSerializedFile(
            importlib.import_module(f"google.protobuf.{name}_pb2").DESCRIPTOR.serialized_pb
        )
    present, file = {f"google/protobuf/{name}.proto" for name in _WELL_KNOWN}, None
    for name, text in files.items():
        if name not in present:
            file = descriptor_pb2.FileDescriptorProto.FromString(base64.b64decode(text, validate=True))
            file.name = name
            _drop_missing_imports(file, present)
            pool.Add(file)
            present.add(name)
    classes = dict(_classes(pool, file.package, file.message_type, ())) if file else {}

    def read(payload: bytes) -> dict[str, Any]:
        indexes, start = _indexes(payload)
        if indexes not in classes:
            raise BadRecordError("bad_schema", f"the Protobuf schema has no message at {indexes!r:.50}")
        try:
            return _fields(classes[indexes].FromString(payload[start:]))
        except (DecodeError, UnicodeError) as error:
            detail = f"the payload does not fit its Protobuf schema: {error!s:.100}"
            raise BadRecordError("bad_schema", detail) from None

    return read


def _drop_missing_imports(file: Any, present: set[str]) -> None:
    """Fields of the types that they define are read as bytes, so that the others can be read at all."""
    if missing := [name for name in file.dependency if name not in present]:
        for name in missing:
            file.dependency.remove(name)
        del file.public_dependency[:], file.weak_dependency[:]
        messages = list(file.message_type)
        for message in messages:
            messages += message.nested_type
            for field in message.field:
                if field.type_name.lstrip(".").startswith(_UNREGISTERED):
                    field.type = _FIELD.TYPE_INT32 if field.type == _FIELD.TYPE_ENUM else _FIELD.TYPE_BYTES
                    field.ClearField("type_name")


def _classes(pool: Any, scope: str, messages: Any, path: tuple[int, ...]) -> Iterable[tuple[Any, Any]]:
    for index, message in enumerate(messages):
        name = f"{scope}.{message.name}".lstrip(".")
        yield (*path, index), message_factory.GetMessageClass(pool.FindMessageTypeByName(name))
        yield from _classes(pool, name, message.nested_type, (*path, index))


def _indexes(payload: bytes) -> tuple[tuple[int, ...], int]:
    """The path to the message's type, sent as a count and indexes in zigzag varints, and where it ends."""
    numbers, number, shift = [], 0, 0
    for at, byte in enumerate(payload[:100]):
        number, shift = number | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            numbers.append(number >> 1 ^ -(number & 1))
            number = shift = 0
            if len(numbers) > numbers[0]:
                return tuple(numbers[1:]) or (0,), at + 1
    raise BadRecordError("bad_schema", "the Protobuf frame is cut short")


def _fields(message: Any) -> dict[str, Any]:
    # An enum's first value is never sent, but unlike a zero or an empty text it means something.
    record = {
        field.name: field.enum_type.values[0].name
        for field in message.DESCRIPTOR.fields
        if field.enum_type and not field.has_presence and isinstance(getattr(message, field.name), int)
    }
    for field, value in message.ListFields():
        if field.message_type and field.message_type.GetOptions().map_entry:
            inner = field.message_type.fields_by_name["value"]
            record[field.name] = {key: _value(inner, value[key]) for key in value}
        elif isinstance(value, str | bytes | int | float) or hasattr(value, "ListFields"):
            record[field.name] = _value(field, value)
        else:
            record[field.name] = [_value(field, one) for one in value]
    return record


def _value(field: Any, value: Any) -> Any:
    if field.enum_type:
        return named.name if (named := field.enum_type.values_by_number.get(value)) else value
    if field.type == _FIELD.TYPE_FLOAT:
        return float(f"{value:.7g}")  # 19.99, not 19.989999771118164
    if not field.message_type:
        return value
    name = field.message_type.full_name.removeprefix("google.protobuf.")
    if name == "Timestamp":
        return value.seconds + value.nanos / 1e9
    if field.message_type.file.name == "google/protobuf/wrappers.proto":
        return value.value
    fields = _fields(value)
    if field.message_type.file.name == "google/protobuf/struct.proto":  # each has one field, JSON's own
        return None if "null_value" in fields else next(iter(fields.values()), None)
    return fields
