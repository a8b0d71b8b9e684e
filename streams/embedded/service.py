"""The embedded engine as a service: HTTP in and out, and no broker."""

import asyncio
import gc
import logging
import os
from collections.abc import Awaitable, Callable, Generator, Sequence
from contextlib import AsyncExitStack, suppress
from typing import Any, Self

import uvloop

from ...schemas import CleanEvent, Settings
from ...schemas.errors import ClickwiseError, UnavailableError, WrongCallError
from ..catalog.changes import Change
from ..clock import wall_clock_ms
from ..contracts.messages import RuleChange, Use
from ..http.server import serve_http
from ..http.service import Service
from ..metrics.monitor import Monitor
from ..signals import on_stop_signals
from ..state.rocks import DamagedStateError, RocksStore
from ..state.store import Store
from .engine import Engine

log = logging.getLogger(__name__)

TICK_SECONDS = 0.25
SLICE, CATALOG_SLICE = 1000, 250
"""A large POST is fed in parts of this size, so that other requests are answered between them."""

Alongside = Callable[["EmbeddedService", str], Awaitable[Any]]


class EmbeddedService(Service):
    """Runs inside `async with`. After one failure it takes nothing more, and leaving raises the failure."""

    engine: Engine

    def __init__(self, settings: Settings, monitor: Monitor) -> None:
        self.settings, self.monitor = settings, monitor
        self.ended = asyncio.Event()
        """Set on a failure. Others may set it to ask for a stop."""
        self._serving = False
        self._failure: Exception | None = None
        self._waiting: list[tuple[list[CleanEvent], asyncio.Event]] = []

    async def __aenter__(self) -> Self:
        # Opening may compile and restore. Nothing touches the engine until then, and /healthz can answer.
        self.engine = self._state = await asyncio.to_thread(
            Engine, self.settings, on_commit=self.monitor.record
        )
        self.monitor.users = self.engine.user_count
        self.monitor.watch(self.engine.core, self.queries, self.engine.disk_bytes)
        self._serving = True
        self._timer = asyncio.get_running_loop().call_soon(self._tick)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._timer.cancel()
        self._feed_waiting()
        self._serving = False
        failure = self._failure
        if failure is None:
            self.engine.close()
        elif isinstance(failure, ClickwiseError):
            raise failure
        else:
            message = f"Stopped after an unexpected error ({failure!r}). What was answered with 2xx is kept."
            raise ClickwiseError(message) from failure

    def ready(self) -> bool:
        return self._serving

    def all_rows(self) -> Generator[tuple[bytes, bytes]]:
        if not isinstance(self.engine.store, RocksStore):
            raise WrongCallError("This service keeps no state on disk, so it has no backup.")
        return self.engine.store.walk()

    def user_store(self, partition: int) -> Store:
        return self.engine.store

    async def submit_events(self, events: list[CleanEvent]) -> None:
        for start in range(0, len(events), SLICE):
            # Requests that arrive during one write to disk share the next.
            if not self._waiting:
                asyncio.get_running_loop().call_soon(self._feed_waiting)
            self._waiting.append((events[start : start + SLICE], fed := asyncio.Event()))
            await fed.wait()
            self._check_sound()

    async def submit_items(self, items: Sequence[Change]) -> None:
        for start in range(0, len(items), CATALOG_SLICE):
            part, is_last = items[start : start + CATALOG_SLICE], start + CATALOG_SLICE >= len(items)
            self._attempt(self.engine.list_items, part, wall_clock_ms(), is_last)
            self._check_sound()
            # A request takes several turns of the loop, and should not wait for a slice in each.
            await asyncio.sleep(0.001 if len(part) == CATALOG_SLICE else 0)

    async def submit_model(self, name: str, items: list[str], vectors: Any, use: Use) -> None:
        self._attempt(self.engine.publish, name, items, vectors, use)
        self._check_sound()

    async def submit_rules(self, change: RuleChange) -> None:
        self._attempt(self.engine.offer_rules, change)
        self._check_sound()

    def _feed_waiting(self) -> None:
        waiting, self._waiting = self._waiting, []
        if waiting:
            self._attempt(self.engine.feed, [event for events, _ in waiting for event in events])
        for _, fed in waiting:
            fed.set()

    def _tick(self) -> None:
        self._attempt(self.engine.tick, wall_clock_ms())
        self._timer = asyncio.get_running_loop().call_later(TICK_SECONDS, self._tick)

    def _attempt(self, change: Callable[..., Any], *arguments: Any) -> None:
        """Memory may be ahead of the disk after any error, so the first one is the last change."""
        try:
            if self._serving:
                change(*arguments)
        except Exception as error:
            if not isinstance(error, ClickwiseError):
                log.exception("The engine failed")
            self._failure, self._serving = error, False
            self.ended.set()

    def _check_sound(self) -> None:
        if not self._serving:
            raise UnavailableError("The service is stopping, and may not have stored this.")


def run_embedded(settings: Settings, alongside: Alongside | None = None) -> None:
    """Serve until SIGTERM, SIGINT or a failure, or until `alongside(service, url)` returns."""
    try:
        uvloop.run(_serve(settings, alongside or _announce))
    except DamagedStateError as damage:
        advice = "It is the only copy. Bring back a backup with `clickwise restore`, or replay your logs."
        raise ClickwiseError(f"{damage} {advice}") from damage


async def _serve(settings: Settings, alongside: Alongside) -> None:
    service = EmbeddedService(settings, monitor := Monitor())
    # Compiling cannot be interrupted, and nothing has been accepted before it ends.
    on_stop_signals(lambda: os._exit(0))
    # HTTP opens first, to report a taken port at once, and closes first, to answer what is under way.
    async with AsyncExitStack() as http:
        url = await http.enter_async_context(serve_http(service, monitor))
        async with service, http:
            on_stop_signals(service.ended.set)
            gc.freeze()  # or each full collection walks the compiler's objects while requests wait
            companion = asyncio.ensure_future(alongside(service, url))
            companion.add_done_callback(lambda _: service.ended.set())
            await service.ended.wait()
            companion.cancel()
            with suppress(asyncio.CancelledError):
                await companion


async def _announce(service: EmbeddedService, url: str) -> None:
    log.info("Ready", extra={"url": url, "state": service.settings.state})
    await service.ended.wait()
