"""A running service, for the commands that take --url."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING, Any, BinaryIO
from urllib.parse import urlsplit

import click
import msgspec

from ..schemas import Settings
from ..schemas.errors import ClickwiseError, WrongCallError

if TYPE_CHECKING:
    from http.client import HTTPResponse

url_option = click.option(
    "--url",
    required=True,
    help="The running service, such as http://127.0.0.1:8080. A key goes in CLICKWISE_KEY.",
)

ANSWER_SECONDS, RETRY_SECONDS, LOAD_SECONDS = 120, 60, 7200


def key_of(settings: Settings) -> str | None:
    """A variable of its own, since `http.token` would also give the key every scope at the next `run`."""
    key = os.environ.get("CLICKWISE_KEY", "").strip()
    if not (key.isascii() and key.isprintable()):
        raise WrongCallError("CLICKWISE_KEY must hold one key's secret, in printable ASCII.")
    return key or settings.http.token


class Remote:
    def __init__(self, url: str, settings: Settings) -> None:
        try:
            self._url, self._parts = url, urlsplit(url)
            if (
                self._parts.scheme not in ("http", "https")
                or not self._parts.hostname
                or self._parts.port == 0
            ):
                raise ValueError("write it like http://127.0.0.1:8080")
        except ValueError as error:
            raise WrongCallError(f"Invalid --url: {error}") from error
        self._headers = {"Authorization": f"Bearer {key}"} if (key := key_of(settings)) else {}

    def get(self, path: str, shape: Any) -> Any:
        with self._answer(path, "application/json") as answer:
            return msgspec.json.decode(answer.read(), type=shape)

    def put(self, path: str, body: BinaryIO, shape: Any) -> Any:
        with self._answer(path, "application/json", body) as answer:
            return msgspec.json.decode(answer.read(), type=shape)

    @contextmanager
    def stream(self, path: str, media_type: str) -> Iterator[Callable[[int], bytes]]:
        """Yield a function that reads exactly so many bytes."""
        with self._answer(path, media_type) as answer:

            def read(size: int) -> bytes:
                if len(data := answer.read(size)) < size:
                    raise ConnectionError("the answer was cut short")
                return data

            yield read

    @contextmanager
    def _answer(self, path: str, media_type: str, body: BinaryIO | None = None) -> Iterator["HTTPResponse"]:
        """Waits out a 503, which a worker gives while its users move."""
        from http.client import HTTPConnection, HTTPException, HTTPSConnection

        parts, deadline = self._parts, time.monotonic() + RETRY_SECONDS
        seconds = LOAD_SECONDS if body else ANSWER_SECONDS
        connect = HTTPSConnection if parts.scheme == "https" else HTTPConnection
        try:
            while True:
                with closing(connect(parts.hostname or "", parts.port, timeout=seconds)) as connection:
                    headers = self._headers | ({"Content-Length": str(body.seek(0, 2))} if body else {})
                    if body:
                        body.seek(0)
                    connection.connect()
                    with suppress(ConnectionError):  # a refusal may come before the body is all sent
                        method = "PUT" if body else "GET"
                        connection.request(method, parts.path.rstrip("/") + path, body, headers)
                    answer = connection.getresponse()
                    if answer.status == 200 and answer.headers.get_content_type() == media_type:
                        yield answer
                        return
                    if answer.status != 503 or time.monotonic() > deadline:
                        raise ClickwiseError(f"{self._url} answered {answer.status}: {_cause(answer)}")
                time.sleep(1)
        except (OSError, HTTPException, msgspec.DecodeError) as error:
            raise ClickwiseError(f"No whole answer came from {self._url}: {error!r}") from error


def _cause(answer: "HTTPResponse") -> str:
    if answer.status == 401:
        return "Set CLICKWISE_KEY to the secret of a key that may do this."
    if answer.headers.get_content_type() != "application/json":
        return "Is that a Clickwise service?"
    return str(msgspec.json.decode(answer.read(), type=dict).get("error"))
