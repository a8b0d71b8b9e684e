"""One worker process: HTTP, the state folder and the group member, from start to stop."""

import asyncio
import gc
import logging
import socket
from collections.abc import Generator
from contextlib import AsyncExitStack, closing
from typing import Any

import uvloop

from ...schemas import Settings
from ...schemas.errors import ClickwiseError, UnavailableError, WrongCallError
from ..contracts.messages import RuleChange, Use
from ..http.server import serve_http
from ..http.service import Service
from ..intake.vectors import published_messages
from ..metrics.monitor import Monitor
from ..serving.warm_up import warm_up
from ..signals import on_stop_signals
from ..state.rocks import StateFolder
from ..state.store import Store
from .catalog_progress import CatalogProgress
from .clients import Publisher
from .local_state import LocalState
from .member import Member
from .rule_changes import send_change
from .topics import Topics
from .transport import record_batches
from .transport.faust_app import BatchApp

log = logging.getLogger(__name__)


class KafkaService(Publisher, Service):
    """What HTTP needs. A write goes to Kafka like any other event, and is durable once Kafka has it."""

    def __init__(self, local: LocalState) -> None:
        super().__init__(local.settings)
        self._local = self._state = local
        self._started = False
        self.settle_catalog = CatalogProgress(local).settle

    def ready(self) -> bool:
        """Once the first restore is done. In a later one, only the users that are moving are unavailable."""
        if self._local.assigned is None or not self._local.model_restored:
            return False
        self._started = self._started or self._local.serving >= self._local.assigned
        return self._started

    async def submit_model(self, name: str, items: list[str], vectors: Any, use: Use) -> None:
        partitions = self.settings.kafka.item_partitions
        await self.send_to_items(published_messages(partitions, name, items, vectors, use))

    async def submit_rules(self, change: RuleChange) -> None:
        await send_change(self, change)

    def all_rows(self) -> Generator[tuple[bytes, bytes]]:
        raise WrongCallError("A worker needs no backup: its state is in Kafka's topics.")

    def user_store(self, partition: int) -> Store:
        return self._local.users[partition]

    def worker_urls(self) -> list[str]:
        return [url for url, _ in self._local.peers]

    def partition_owner(self, partition: int) -> str | None:
        if partition in self._local.serving:
            return None
        if url := next((url for url, held in self._local.peers if partition in held), None):
            return url
        raise UnavailableError("The state for this request is moving between workers.")


def run_worker(settings: Settings) -> None:
    """Work until SIGTERM or SIGINT. Any unexpected error ends the process, with nothing unsafe committed."""
    if not settings.state:
        raise WrongCallError("A worker needs --state.")
    if not logging.root.isEnabledFor(logging.INFO):
        # In an outage aiokafka repeats, several times a second, what the worker reports itself.
        logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
        logging.getLogger(BatchApp.__module__).setLevel(logging.WARNING)
    topics = Topics(settings)
    with closing(StateFolder(settings.state, settings)) as folder:
        folder.expect(worker=True)
        local = LocalState(settings, topics, folder, Monitor())
        try:
            uvloop.run(_serve(local))
        except ClickwiseError, OSError:
            raise
        except Exception as error:
            log.exception("The worker failed")
            raise ClickwiseError(f"The worker stopped on an unexpected error: {error!r}") from error
        for store in local.stores():
            store.flush()


async def _serve(local: LocalState) -> None:
    stop = asyncio.Event()
    on_stop_signals(stop.set)
    async with (service := KafkaService(local)), AsyncExitStack() as http:
        url = await http.enter_async_context(serve_http(service, local.monitor))
        log.info("Listening on %s", url)
        await asyncio.to_thread(warm_up)
        await asyncio.to_thread(record_batches.warm_up)
        # The collector would walk the compiler's objects again and again.
        gc.freeze()
        url = local.settings.http.advertised_url or url.replace("//0.0.0.0:", f"//{socket.getfqdn()}:")
        member = Member(local, url)
        working, stopped = asyncio.create_task(member.run(service)), asyncio.create_task(stop.wait())
        await asyncio.wait([working, stopped], return_when=asyncio.FIRST_COMPLETED)
        await http.aclose()
        await member.leave(drain=not working.done())
        if not working.cancel():
            working.result()
