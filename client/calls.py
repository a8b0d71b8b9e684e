"""The requests, and when to try one again. Both clients share these, and add only the input and output."""

import os
import random
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic
from urllib.parse import quote, urlsplit

import msgspec

from ..schemas import Event, Item, Query, Recommendations
from ..schemas.recommendations import Entries, Page
from .answers import ClientError, Receipt, T, read

BATCH_RECORDS = 1000
BATCH_BYTES = 512 * 1024
RETRIED = frozenset({408, 429, 502, 503, 504})
ATTEMPT_SECONDS = 10.0

Id = str | int
CatalogEntry = Item | Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Call(Generic[T]):
    """Every call may be repeated: events carry ids, and the other writes state an outcome."""

    method: str
    path: str
    body: bytes | None
    shape: type[T]
    is_write: bool = False


class Attempts(Generic[T]):
    """Yields the pause before each try of a call and the time that it may take, until time is up."""

    def __init__(self, call: Call[T], url: str, seconds: float) -> None:
        self._call, self._url, self._deadline = call, url, time.monotonic() + seconds
        self._asked_pause = 0.0
        self.error = ClientError(f"No time was left to call {url}.")

    def __iter__(self) -> Iterator[tuple[float, float]]:
        pause, longest = 0.0, 0.05
        while (left := self._deadline - time.monotonic() - pause) > 0:
            yield pause, min(left, ATTEMPT_SECONDS)
            pause = max(self._asked_pause, random.uniform(longest / 2, longest))
            longest = min(2 * longest, 5)

    def unanswered(self, cause: Exception) -> None:
        self.error = ClientError(f"{self._url} did not answer: {cause!r}")

    def answered(self, status: int, retry_after: str, body: bytes) -> T | None:
        """None to try again."""
        try:
            return read(status, body, self._call.shape)
        except ClientError as error:
            if status not in RETRIED:
                raise
            self.error, self._asked_pause = error, int(retry_after) if retry_after.isdecimal() else 0
            return None


class Caller(ABC):
    def __init__(
        self,
        url: str = "http://127.0.0.1:8080",
        key: str | None = None,
        *,
        timeout: float = 2,
        write_timeout: float = 30,
        max_waiting: int = 100_000,
    ) -> None:
        if urlsplit(url).scheme not in ("http", "https"):
            raise ValueError(f"The URL must start with http:// or https://, and {url!r} does not.")
        self._url, self._headers = url.rstrip("/"), {"Clickwise-Format": "clickwise"}
        if key:
            self._headers["Authorization"] = f"Bearer {key.strip()}"
        self._timeout, self._write_timeout, self._max_waiting = timeout, write_timeout, max_waiting
        self._start()

    @abstractmethod
    def _start(self) -> None: ...

    def _attempts(self, call: Call[T], seconds: float | None) -> Attempts[T]:
        return Attempts(call, self._url, seconds or (self._write_timeout if call.is_write else self._timeout))


def stamped(event: Event) -> bytes:
    """With an id, so that a retry counts once, and a time, so that a delay changes nothing."""
    ours = {"kind": event.kind, "id": os.urandom(12).hex(), "time": time.time_ns() // 1_000_000}
    return msgspec.json.encode(ours | msgspec.to_builtins(event))


def batches(records: Iterable[bytes]) -> Iterator[list[bytes]]:
    batch, size = list[bytes](), 0
    for record in records:
        if batch and (len(batch) == BATCH_RECORDS or size + len(record) > BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(record)
        size += len(record) + 1
    if batch:
        yield batch


def store(method: str, path: str, batch: Sequence[bytes]) -> Call[Receipt]:
    return Call(method, path, b"[%b]" % b",".join(batch), Receipt, is_write=True)


def recommend(user: Id, query: Query | None) -> Call[Recommendations]:
    return Call("POST", _about("/v1/users/-/recommendations", user), _json(query), Recommendations)


def page(user: Id, lists: Sequence[Query], context: Sequence[str]) -> Call[Page]:
    return Call("POST", "/v1/pages", _json({"user": str(user), "context": context, "lists": lists}), Page)


def similar(item: Id, query: Query | None) -> Call[Entries]:
    return Call("POST", _about("/v1/items/-/similar", item), _json(query), Entries)


def trending(query: Query | None) -> Call[Entries]:
    return Call("POST", "/v1/trending", _json(query), Entries)


def forget(user: Id) -> Call[dict[str, str]]:
    return Call("DELETE", _about("/v1/users/-", user), None, dict[str, str], is_write=True)


def _about(path: str, name: Id) -> str:
    """In a parameter, no library or proxy rewrites an id."""
    return f"{path}?id={quote(str(name), safe='')}"


def _json(value: Any) -> bytes:
    return b"{}" if value is None else msgspec.json.encode(value)
