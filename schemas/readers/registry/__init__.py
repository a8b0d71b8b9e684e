"""Schema Registry framing: finds a record's schema, and reads its JSON, Avro or Protobuf payload by it."""

from typing import Any
from uuid import UUID

from ...errors import ClickwiseError
from ...settings.input import InputSettings
from ..values import BadRecordError, check_size, parse_object
from .client import MAX_SCHEMAS, Client, Reader

SCHEMA_HEADER = "__value_schema_id"
FRAME_STARTS = (b"\0", b"\1")


class Registry:
    """Reads framed records. Each schema is fetched once for each topic."""

    def __init__(self, settings: InputSettings) -> None:
        self.topic = ""
        """Where the records are from. An id means another schema in each of the registry's contexts."""
        self._client = (
            Client(settings.registry_url, settings.registry_login) if settings.registry_url else None
        )
        self._readers: dict[tuple[str, bytes], tuple[Reader, bool]] = {}

    def read(self, value: bytes, header: bytes | None) -> dict[str, Any]:
        """Raises BadRecordError if the record is at fault, and UnavailableError if the registry is."""
        check_size(value)
        frame = header or value
        size = 5 if frame[0] == 0 else 17
        if frame[:1] not in FRAME_STARTS or len(frame) < size:
            detail = "the Schema Registry frame is cut short or of an unknown version"
            raise BadRecordError("bad_schema", detail)
        payload = value if header else value[size:]
        if not self._client:
            if payload.lstrip()[:1] == b"{":
                return parse_object(payload)
            raise BadRecordError("bad_schema", "not JSON; for Avro or Protobuf, set `input.registry_url`")
        if (key := (self.topic, bytes(frame[1:size]))) not in self._readers:
            if len(self._readers) >= MAX_SCHEMAS:
                self._readers.clear()
            self._readers[key] = self._reader(self._client, key[1])
        read, has_indexes = self._readers[key]
        return read(header[size:] + payload if header and has_indexes else payload)

    def _reader(self, client: Client, key: bytes) -> tuple[Reader, bool]:
        """With whether the frame ends in the indexes of a Protobuf message."""
        path = f"schemas/ids/{int.from_bytes(key)}" if len(key) == 4 else f"schemas/guids/{UUID(bytes=key)}"
        subject = f"{self.topic}-value" if self.topic and len(key) == 4 else None
        entry = client.schema(path, subject)
        kind = entry.get("schemaType") or "AVRO"
        try:
            if kind == "JSON":
                return parse_object, False
            if kind == "AVRO":
                from .avro import avro_reader

                return avro_reader(list(client.with_references(entry).values())), False
            if kind == "PROTOBUF":
                from .protobuf import protobuf_reader

                entry = client.schema(path, subject, format="serialized")
                return protobuf_reader(client.with_references(entry, format="serialized")), True
            detail = f"the payload is {kind!r:.30}; only JSON, Avro and Protobuf can be read"
        except ClickwiseError:
            raise
        except Exception as error:  # each parser raises whatever a bad schema leads to
            detail = f"the registry's {kind} schema is invalid: {error!r:.200}"

        def refuse(payload: bytes) -> dict[str, Any]:
            raise BadRecordError("bad_schema", detail)

        return refuse, False
