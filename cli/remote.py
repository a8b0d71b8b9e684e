"""A running service, for the commands that take --url."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any
from urllib.parse import urlsplit

import click
import msgspec

from ..schemas import Settings
from ..schemas.errors import ClickwiseError, WrongCallError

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


def checked_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        if (
            parts.scheme not in ("http", "https")
            or not parts.hostname
            or parts.port == 0
            or "@" in parts.netloc
        ):
            raise ValueError("write it like http://127.0.0.1:8080")
    except ValueError as error:
        raise WrongCallError(f"Invalid --url: {error}") from error
    return url.rstrip("/")


class Remote:
    def __init__(self, url: str, settings: Settings) -> None:
        self._url = checked_url(url)
        self._headers = {"Authorization": f"Bearer {key}"} if (key := key_of(settings)) else {}

    def call(self, method: str, path: str, shape: Any = dict, body: IO[bytes] | None = None) -> Any:
        with self.answer(method, path, "application/json", body) as answer:
            return msgspec.json.decode(answer.read(), type=shape)

    @contextmanager
    def answer(self, method: str, path: str, media_type: str, body: IO[bytes] | None = None) -> Iterator[Any]:
        """Waits out a 503, which a worker gives while its users move."""
        import urllib3

        headers, seconds = dict(self._headers), LOAD_SECONDS if body else ANSWER_SECONDS
        if body:
            headers["Content-Length"] = str(body.seek(0, 2))
            body.seek(0)
        patience: Any = {
            "status_forcelist": [503],
            "backoff_factor": 1,
            "backoff_max": 1,
            "allowed_methods": None,
        }
        retries = urllib3.Retry(RETRY_SECONDS, connect=0, read=0, other=0, raise_on_status=False, **patience)
        options: Any = {"retries": retries, "timeout": seconds, "preload_content": False, "redirect": False}
        try:
            with urllib3.request(method, self._url + path, body=body, headers=headers, **options) as answer:
                given = answer.headers.get("Content-Type", "").partition(";")[0]
                if (answer.status, given) != (200, media_type):
                    raise ClickwiseError(f"{self._url} answered {answer.status}: {_cause(answer, given)}")
                yield answer
        except (urllib3.exceptions.HTTPError, msgspec.DecodeError) as error:
            cause = getattr(error, "reason", error)
            raise ClickwiseError(f"No whole answer came from {self._url}: {cause!r}") from error


def _cause(answer: Any, media_type: str) -> str:
    if answer.status == 401:
        return "Set CLICKWISE_KEY to the secret of a key that may do this."
    if media_type != "application/json":
        return "Is that a Clickwise service?"
    return str(msgspec.json.decode(answer.read(), type=dict).get("error"))
