"""Every call, with its batches and retries, as a coroutine. The two clients add only their way of waiting."""

import logging
import os
import random
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any
from urllib.parse import quote, urlsplit

import msgspec

from ..schemas import Entry, Event, Item, Query, Recommendations
from ..schemas.errors import ClickwiseError
from ..schemas.event import Rejection as Rejected
from ..schemas.recommendations import Entries, Page

log = logging.getLogger("clickwise.client")

BATCH_RECORDS = 1000
BATCH_BYTES = 512 * 1024
RETRIED = frozenset({408, 429, 502, 503, 504})
ATTEMPT_SECONDS = 10.0
PAUSE_SECONDS = 0.1
FAILED_PAUSE_SECONDS = 5.0

Id = str | int
CatalogEntry = Item | Mapping[str, Any]
Answer = tuple[int, Mapping[str, str], bytes]
"""The status, the headers and the body."""


class ClientError(ClickwiseError):
    """A call failed. `status` is None if the service gave no answer."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Receipt(msgspec.Struct):
    accepted: int = 0
    rejected: list[Rejected] = []


class _Refusal(Receipt, kw_only=True):
    error: str


@dataclass(eq=False, repr=False)
class Options:
    url: str = "http://127.0.0.1:8080"
    key: str | None = None
    _: KW_ONLY
    timeout: float = 2
    write_timeout: float = 30
    max_waiting: int = 100_000

    def __post_init__(self) -> None:
        if urlsplit(self.url).scheme not in ("http", "https"):
            raise ValueError(f"The URL must start with http:// or https://, and {self.url!r} does not.")


class Calls(Options, ABC):
    """Every call may be repeated: events carry ids, and the other writes state an outcome."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._headers = {"Clickwise-Format": "clickwise"}
        if self.key:
            self._headers["Authorization"] = f"Bearer {self.key.strip()}"
        self._waiting, self._closed = deque[bytes](), False

    async def recommend(self, user: Id, query: Query | None = None) -> Recommendations:
        return await self._ask(_about("/v1/users/-/recommendations", user), query, Recommendations)

    async def page(
        self, user: Id, lists: Sequence[Query], context: Sequence[str] = ()
    ) -> list[Recommendations]:
        """Several lists that share no item."""
        page = await self._ask("/v1/pages", {"user": str(user), "context": context, "lists": lists}, Page)
        return page.lists

    async def similar(self, item: Id, query: Query | None = None) -> list[Entry]:
        return (await self._ask(_about("/v1/items/-/similar", item), query, Entries)).items

    async def trending(self, query: Query | None = None) -> list[Entry]:
        return (await self._ask("/v1/trending", query, Entries)).items

    def track(self, event: Event) -> None:
        """Return at once. The event is sent in a batch, and tried again until it is stored."""
        if self._closed:
            raise ClientError("The client is closed.")
        if event.kind == "forget":
            # A key that may not erase would hold up every event behind this one.
            raise ClientError("Erasure is not left to the background. Call forget().")
        if (count := len(self._waiting)) >= self.max_waiting:
            raise ClientError(f"{count} events are waiting for the service, and this one was not taken.")
        if len(record := _stamped(event)) > BATCH_BYTES:
            raise ClientError(f"An event may take {BATCH_BYTES} bytes, and this one takes {len(record)}.")
        self._start_sender()
        self._waiting.append(record)

    async def flush(self) -> None:
        """Return once the events tracked so far are stored."""
        await self._flush(self.write_timeout)

    async def send(self, events: Iterable[Event]) -> Receipt:
        """Return once these events are stored, after those tracked so far."""
        await self.flush()
        return await self._store("POST", "/v1/events", map(_stamped, events))

    async def list_items(self, items: Iterable[CatalogEntry]) -> Receipt:
        """Add items to the catalog, or replace them whole."""
        return await self._store("POST", "/v1/catalog", map(msgspec.json.encode, items))

    async def patch_items(self, changes: Iterable[CatalogEntry]) -> Receipt:
        """Change only the fields that are named."""
        return await self._store("PATCH", "/v1/catalog", map(msgspec.json.encode, changes))

    async def forget(self, user: Id) -> None:
        await self.flush()
        await self._call("DELETE", _about("/v1/users/-", user), None, dict[str, str], self.write_timeout)

    @abstractmethod
    def _start_sender(self) -> None:
        """See to it that `_send_in_background` is called while events wait."""

    @abstractmethod
    async def _sleep(self, seconds: float) -> None: ...

    @abstractmethod
    async def _request(self, method: str, url: str, body: bytes | None, seconds: float) -> Answer | Exception:
        """One try. An exception says why no answer came."""

    async def _send_in_background(self) -> None:
        await self._sleep(PAUSE_SECONDS)
        try:
            await self._flush(ATTEMPT_SECONDS)
        except ClientError as error:
            log.warning("%s", error)
            await self._sleep(FAILED_PAUSE_SECONDS)

    async def _flush(self, seconds: float) -> None:
        """Each client adds its lock. A batch leaves only once it is stored, so order holds."""
        waiting, left = self._waiting, len(self._waiting)
        while left > 0:
            # By index, as another thread may append meanwhile.
            batch = next(_batches(waiting[index] for index in range(len(waiting))))
            try:
                receipt = await self._call("POST", "/v1/events", _array(batch), Receipt, seconds)
            except ClientError as error:
                message = f"{len(waiting)} events are not stored yet. {error}"
                raise ClientError(message, error.status) from error
            for one in receipt.rejected:
                log.warning("Clickwise rejected an event (%s): %s", one.cause, one.detail)
            for _ in batch:
                waiting.popleft()
            left -= len(batch)

    async def _store(self, method: str, path: str, records: Iterable[bytes]) -> Receipt:
        whole, start = Receipt(), 0
        for batch in _batches(records):
            part = await self._call(method, path, _array(batch), Receipt, self.write_timeout)
            whole.accepted += part.accepted
            whole.rejected += (Rejected(start + one.index, one.cause, one.detail) for one in part.rejected)
            start += len(batch)
        return whole

    async def _ask[T](self, path: str, question: Any, shape: type[T]) -> T:
        return await self._call("POST", path, msgspec.json.encode(question or {}), shape, self.timeout)

    async def _call[T](self, method: str, path: str, body: bytes | None, shape: type[T], seconds: float) -> T:
        """Try again, with growing pauses, until the time is up."""
        url, deadline, pause, longest = self.url.rstrip("/"), time.monotonic() + seconds, 0.0, 0.05
        failure = ClientError(f"No time was left to call {url}.")
        while (left := deadline - time.monotonic() - pause) > 0:
            if pause:
                await self._sleep(pause)
            answer = await self._request(method, url + path, body, min(left, ATTEMPT_SECONDS))
            pause, longest = random.uniform(longest / 2, longest), min(2 * longest, 5)
            if isinstance(answer, Exception):
                failure = ClientError(f"{url} did not answer: {answer!r}")
                continue
            status, headers, content = answer
            try:
                return _read(status, content, shape)
            except ClientError as error:
                if status not in RETRIED:
                    raise
                failure, asked = error, headers.get("Retry-After", "")
                pause = max(pause, int(asked) if asked.isdecimal() else 0)
        raise failure


def _read[T](status: int, body: bytes, shape: type[T]) -> T:
    """The answer, or the service's own words as a ClientError."""
    try:
        refusal = None if status == 200 else msgspec.json.decode(body, type=_Refusal)
        # A body of nothing but bad records gets 400, and a receipt like any other.
        if refusal is None or (status == 400 and refusal.rejected):
            return msgspec.json.decode(body, type=shape)
    except ValueError as error:
        raise ClientError(f"Status {status}, and no answer of Clickwise's: {body[:200]!r}", status) from error
    raise ClientError(refusal.error, status)


def _stamped(event: Event) -> bytes:
    """With an id, so that a retry counts once, and a time, so that a delay changes nothing."""
    ours = {"kind": event.kind, "id": os.urandom(12).hex(), "time": time.time_ns() // 1_000_000}
    return msgspec.json.encode(ours | msgspec.to_builtins(event))


def _batches(records: Iterable[bytes]) -> Iterator[list[bytes]]:
    batch, size = list[bytes](), 0
    for record in records:
        if batch and (len(batch) == BATCH_RECORDS or size + len(record) > BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(record)
        size += len(record) + 1
    if batch:
        yield batch


def _array(batch: list[bytes]) -> bytes:
    return b"[%b]" % b",".join(batch)


def _about(path: str, name: Id) -> str:
    """In a parameter, no library or proxy rewrites an id."""
    return f"{path}?id={quote(str(name), safe='')}"
