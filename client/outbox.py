"""The tracked events that the service does not have yet."""

import logging
from collections import deque

from ..schemas import Event
from . import calls
from .answers import ClientError, Receipt

log = logging.getLogger("clickwise.client")

MAX_EVENT_BYTES = calls.BATCH_BYTES
PAUSE_SECONDS = 0.1
FAILED_PAUSE_SECONDS = 5.0
BACKGROUND_SECONDS = calls.ATTEMPT_SECONDS


class Outbox:
    """Any thread may add. One at a time sends, and a batch leaves only once it is stored, so order holds."""

    def __init__(self, max_waiting: int) -> None:
        self._events: deque[bytes] = deque()
        self._batch: list[bytes] = []
        self._max_waiting = max_waiting
        self.is_closed = False
        self.settled = 0
        """How many the service has answered for."""

    def __len__(self) -> int:
        return len(self._events)

    def add(self, event: Event) -> None:
        if self.is_closed:
            raise ClientError("The client is closed.")
        if event.kind == "forget":
            # A key that may not erase would hold up every event behind this one.
            raise ClientError("Erasure is not left to the background. Call forget().")
        if len(self._events) >= self._max_waiting:
            raise ClientError(f"{len(self)} events are waiting for the service, and this one was not taken.")
        if len(record := calls.stamped(event)) > MAX_EVENT_BYTES:
            raise ClientError(f"An event may take {MAX_EVENT_BYTES} bytes, and this one takes {len(record)}.")
        self._events.append(record)

    def next_call(self) -> calls.Call[Receipt]:
        # By index, as another thread may append meanwhile.
        self._batch = next(calls.batches(self._events[index] for index in range(len(self._events))))
        return calls.store("POST", "/v1/events", self._batch)

    def settle(self, receipt: Receipt) -> None:
        for one in receipt.rejected:
            log.warning("Clickwise rejected an event (%s): %s", one.cause, one.detail)
        for _ in self._batch:
            self._events.popleft()
        self.settled += len(self._batch)

    def unsent(self, cause: ClientError) -> ClientError:
        return ClientError(f"{len(self)} events are not stored yet. {cause}", cause.status)
