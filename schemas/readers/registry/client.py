"""Fetches schemas from a Confluent Schema Registry."""

import base64
import json
import re
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, urlencode

from ...errors import UnavailableError
from ..values import BadRecordError

MAX_SCHEMAS = 1000

_TIMEOUT_SECONDS = 5.0
_ASK_AGAIN_SECONDS = 5.0
_CONTEXT = re.compile(r":\.[^:]*:")

Entry = dict[str, Any]

Reader = Callable[[bytes], dict[str, Any]]
"""Of payloads in one schema."""


class Client:
    """Raises BadRecordError if the registry has no such schema, and UnavailableError if it cannot say."""

    def __init__(self, url: str, login: str | None) -> None:
        self._url, self._login = url.rstrip("/"), login
        self._unknown: dict[str, float] = {}

    def schema(self, path: str, subject: str | None, **query: str) -> Entry:
        """The subject leads the registry to the context that has it."""
        if subject:
            try:
                return self._fetch(path, subject=subject, **query)
            except BadRecordError:
                pass  # the producer names its subjects otherwise
        return self._fetch(path, **query)

    def with_references(self, entry: Entry, **query: str) -> dict[str, str]:
        """The texts of all that the schema refers to, by their names, and then its own."""
        texts, seen = dict[str, str](), set[str]()

        def add_references(entry: Entry) -> None:
            context = qualified[0] if (qualified := _CONTEXT.match(entry.get("subject") or "")) else ""
            for reference in entry.get("references") or ():
                # A subject with no context is in that of the schema which refers to it.
                subject = reference["subject"]
                subject = subject if _CONTEXT.match(subject) else context + subject
                path = f"subjects/{quote(subject, safe='')}/versions/{int(reference['version'])}"
                if path not in seen:
                    seen.add(path)
                    add_references(other := {"subject": subject} | self._fetch(path, deleted="true", **query))
                    texts[reference["name"]] = other["schema"]

        add_references(entry)
        return texts | {"schema": entry["schema"]}

    def _fetch(self, path: str, **query: str) -> Entry:
        path += f"?{urlencode(query)}" if query else ""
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
            if len(self._unknown) >= MAX_SCHEMAS:
                self._unknown.clear()
            self._unknown[path] = time.monotonic() + _ASK_AGAIN_SECONDS
        raise BadRecordError("bad_schema", f"the registry has no {path.partition('?')[0]}")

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
        except ValueError, RecursionError:
            answer = None
        return status, answer if isinstance(answer, dict) else {}
