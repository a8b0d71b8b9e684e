"""The client for programs with threads."""

import atexit
import os
import threading
import time
from collections.abc import Iterable, Sequence
from typing import Any, Self

import msgspec

from ..schemas import Entry, Event, Query, Recommendations
from . import calls
from .answers import ClientError, Receipt, T
from .calls import Call, Caller, CatalogEntry, Id
from .outbox import BACKGROUND_SECONDS, FAILED_PAUSE_SECONDS, PAUSE_SECONDS, Outbox, log


class Client(Caller):
    """Threads can share one. With retries, a read has `timeout` seconds and a write `write_timeout`."""

    def _start(self) -> None:
        self._by_process: dict[int, _Process] = {}

    def recommend(self, user: Id, query: Query | None = None) -> Recommendations:
        return self._call(calls.recommend(user, query))

    def page(self, user: Id, lists: Sequence[Query], context: Sequence[str] = ()) -> list[Recommendations]:
        """Several lists that share no item."""
        return self._call(calls.page(user, lists, context)).lists

    def similar(self, item: Id, query: Query | None = None) -> list[Entry]:
        return self._call(calls.similar(item, query)).items

    def trending(self, query: Query | None = None) -> list[Entry]:
        return self._call(calls.trending(query)).items

    def track(self, event: Event) -> None:
        """Return at once. The event is sent in a batch, and tried again until it is stored."""
        here = self._here()
        here.outbox.add(event)
        if here.is_new.acquire(blocking=False):
            threading.Thread(target=self._keep_sending, args=[here], name="clickwise", daemon=True).start()
            atexit.register(self.close)

    def flush(self) -> None:
        """Return once the events tracked so far are stored."""
        self._flush(self._here(), self._write_timeout)

    def send(self, events: Iterable[Event]) -> Receipt:
        """Return once these events are stored, after those tracked so far."""
        self.flush()
        return self._store("POST", "/v1/events", map(calls.stamped, events))

    def list_items(self, items: Iterable[CatalogEntry]) -> Receipt:
        """Add items to the catalog, or replace them whole."""
        return self._store("POST", "/v1/catalog", map(msgspec.json.encode, items))

    def patch_items(self, changes: Iterable[CatalogEntry]) -> Receipt:
        """Change only the fields that are named."""
        return self._store("PATCH", "/v1/catalog", map(msgspec.json.encode, changes))

    def forget(self, user: Id) -> None:
        self.flush()
        self._call(calls.forget(user))

    def close(self) -> None:
        here = self._here()
        here.outbox.is_closed = True
        atexit.unregister(self.close)
        try:
            self.flush()
        finally:
            here.pool.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        self.close()

    def _here(self) -> "_Process":
        """A forked worker shares neither its parent's connections nor its events."""
        process = os.getpid()
        return self._by_process.get(process) or self._by_process.setdefault(
            process, _Process(self._max_waiting)
        )

    def _keep_sending(self, here: "_Process") -> None:
        while not here.outbox.is_closed:
            time.sleep(PAUSE_SECONDS)
            try:
                self._flush(here, BACKGROUND_SECONDS)
            except ClientError as error:
                log.warning("%s", error)
                time.sleep(FAILED_PAUSE_SECONDS)

    def _flush(self, here: "_Process", seconds: float) -> None:
        with here.sending:
            goal = here.outbox.settled + len(here.outbox)
            try:
                while here.outbox.settled < goal:
                    here.outbox.settle(self._call(here.outbox.next_call(), seconds))
            except ClientError as error:
                raise here.outbox.unsent(error) from error

    def _store(self, method: str, path: str, records: Iterable[bytes]) -> Receipt:
        receipt, start = Receipt(), 0
        for batch in calls.batches(records):
            receipt.add(self._call(calls.store(method, path, batch)), start)
            start += len(batch)
        return receipt

    def _call(self, call: Call[T], seconds: float | None = None) -> T:
        from urllib3 import Timeout
        from urllib3.exceptions import HTTPError

        pool, url = self._here().pool, self._url + call.path
        attempts = self._attempts(call, seconds)
        for pause, allowed in attempts:
            if pause:
                time.sleep(pause)
            try:
                answer = pool.urlopen(
                    call.method, url, False, body=call.body, headers=self._headers, timeout=Timeout(allowed)
                )
            except HTTPError as error:
                attempts.unanswered(error)
                continue
            value = attempts.answered(answer.status, answer.headers.get("Retry-After", ""), answer.data)
            if value is not None:
                return value
        raise attempts.error


class _Process:
    def __init__(self, max_waiting: int) -> None:
        from urllib3 import PoolManager

        self.pool = PoolManager(maxsize=32, retries=False)
        self.outbox = Outbox(max_waiting)
        self.sending = threading.Lock()
        self.is_new = threading.Lock()
        """Taken once, by whoever starts the sending thread."""
