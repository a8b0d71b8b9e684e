"""Schema Registry framing, with JSON and Avro payloads."""

import base64
import io
import json
import time
from collections.abc import Callable
from typing import Any
from uuid import UUID

from ..errors import UnavailableError
from ..settings.input import InputSettings
from .values import BadRecordError, as_object, check_size, parse_object

SCHEMA_HEADER = "__value_schema_id"
FRAME_STARTS = (b"\0", b"\1")

_TIMEOUT_SECONDS = 5.0
_ASK_AGAIN_SECONDS = 5.0
_MAX_SCHEMAS = 1000

Reader = Callable[[bytes], dict[str, Any]]


class Registry:
    """Reads framed records. Each schema is fetched once."""

    def __init__(self, settings: InputSettings) -> None:
        self._url = (settings.registry_url or "").rstrip("/")
        self._login = settings.registry_login
        self._readers: dict[str, Reader] = {}
        self._unknown: dict[str, float] = {}

    def read(self, value: bytes, header: bytes | None) -> dict[str, Any]:
        """Raises BadRecordError if the record is at fault, and UnavailableError if the registry is."""
        check_size(value)
        frame = header or value
        size = 5 if frame[0] == 0 else 17
        if frame[:1] not in FRAME_STARTS or len(frame) < size:
            raise BadRecordError(
                "bad_schema", "the Schema Registry frame is cut short or of an unknown version"
            )
        payload = value if header else value[size:]
        if not self._url:
            if payload.lstrip()[:1] == b"{":
                return parse_object(payload)
            raise BadRecordError("bad_schema", "not JSON; if this is Avro, set `input.registry_url`")
        key = frame[1:size]
        path = f"schemas/ids/{int.from_bytes(key)}" if size == 5 else f"schemas/guids/{UUID(bytes=key)}"
        if path not in self._readers:
            if len(self._readers) >= _MAX_SCHEMAS:
                self._readers.clear()
            self._readers[path] = self._reader(self._fetch(path))
        return self._readers[path](payload)

    def _reader(self, entry: dict[str, Any]) -> Reader:
        kind = entry.get("schemaType") or "AVRO"
        if kind == "JSON":
            return parse_object
        if kind != "AVRO":
            return _refusal(f"the payload is {kind}; only JSON and Avro can be read")
        from fastavro.schema import SchemaParseException, UnknownType

        try:
            return _avro_reader(self._with_references(entry, set()))
        except (SchemaParseException, UnknownType, ValueError, KeyError, TypeError) as error:
            return _refusal(f"the registry's Avro schema is invalid: {error}")

    def _with_references(self, entry: dict[str, Any], seen: set[str]) -> list[str]:
        """The schema's text, after the texts of all that it refers to."""
        from urllib.parse import quote

        texts = []
        for reference in entry.get("references") or ():
            subject = quote(reference["subject"], safe="")
            path = f"subjects/{subject}/versions/{int(reference['version'])}?deleted=true"
            if path not in seen:
                seen.add(path)
                texts += self._with_references(self._fetch(path), seen)
        return [*texts, entry["schema"]]

    def _fetch(self, path: str) -> dict[str, Any]:
        if self._unknown.get(path, 0) < time.monotonic():
            status, answer = self._get(path)
            if status == 200 and "schema" in answer:
                return answer
            # Only the registry's own "no such schema" blames the record. A proxy's 404 does not.
            if status != 404 or answer.get("error_code") not in (40401, 40402, 40403):
                hint = "; check `input.registry_login`" if status in (401, 403) else ""
                raise UnavailableError(
                    f"The Schema Registry at {self._url} gave status {status} and no schema{hint}"
                )
            if len(self._unknown) >= _MAX_SCHEMAS:
                self._unknown.clear()
            self._unknown[path] = time.monotonic() + _ASK_AGAIN_SECONDS
        raise BadRecordError("bad_schema", f"the registry has no {path}")

    def _get(self, path: str) -> tuple[int, dict[str, Any]]:
        from http.client import HTTPException
        from urllib.error import HTTPError
        from urllib.request import Request, urlopen

        request = Request(f"{self._url}/{path}")
        if self._login:
            credentials = base64.b64encode(self._login.encode()).decode()
            request.add_unredirected_header("Authorization", f"Basic {credentials}")
        try:
            try:
                response = urlopen(request, timeout=_TIMEOUT_SECONDS)
            except HTTPError as error:
                response = error
            with response:
                status, body = response.status or 0, response.read()
        except (OSError, HTTPException) as error:
            raise UnavailableError(f"The Schema Registry at {self._url} does not answer: {error}") from error
        try:
            answer = json.loads(body)
        except ValueError:
            answer = None
        return status, answer if isinstance(answer, dict) else {}


def _refusal(detail: str) -> Reader:
    def refuse(payload: bytes) -> dict[str, Any]:
        raise BadRecordError("bad_schema", detail)

    return refuse


def _avro_reader(texts: list[str]) -> Reader:
    from fastavro import parse_schema, schemaless_reader

    named: dict[str, Any] = {}
    schema = [parse_schema(json.loads(text, object_hook=_plain_times), named) for text in texts][-1]

    def read(payload: bytes) -> dict[str, Any]:
        try:
            record = schemaless_reader(io.BytesIO(payload), schema)
        except RecursionError:
            raise BadRecordError("too_deep", "the Avro record nests too deeply") from None
        except Exception as error:  # fastavro raises whatever the bad bytes lead to
            raise BadRecordError(
                "bad_schema", f"the payload does not fit its Avro schema: {error!r:.100}"
            ) from None
        return as_object(record)

    return read


def _plain_times(node: dict[str, Any]) -> dict[str, Any]:
    """Leave timestamps as numbers: a far-future one does not fit in a datetime."""
    if "timestamp" in str(node.get("logicalType", "")):
        del node["logicalType"]
    return node
