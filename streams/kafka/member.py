"""A worker as a member of its group: it runs one session after another."""

import asyncio
import hashlib
import logging
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from ...schemas.errors import UnavailableError
from ...schemas.settings import Settings
from ..metrics.monitor import Monitor
from .agents import add_agents
from .clients import Publisher
from .deployment_log import DeploymentLog
from .local_state import LocalState
from .processors.base import Context
from .processors.quarantine import Quarantine
from .progress import Progress
from .session import Session
from .topic_settings import TOMBSTONES
from .topics import Topics
from .transport.cluster import Cluster
from .transport.error_codes import ReplacedError
from .transport.faust_app import Assignment, BatchApp

log = logging.getLogger(__name__)

FINISH_SECONDS, DRAIN_SECONDS = 3, 5


class Member:
    def __init__(
        self, settings: Settings, topics: Topics, local: LocalState, monitor: Monitor, folder: Path, url: str
    ) -> None:
        self.assignment: Assignment | None = None
        self.user_partitions: set[int] = set()
        self._settings, self._topics, self._local, self._monitor = settings, topics, local, monitor
        self._deployment = DeploymentLog(settings, topics)
        # The same after a restart, which can then end its own open transactions at once.
        identity = f"{socket.gethostname()} {folder.resolve()} {url}"
        self._id = hashlib.sha256(identity.encode()).hexdigest()[:16]
        self._last_member = folder / "MEMBER"
        self._app = BatchApp(settings, f"{url}#{self._id}", self, topics)
        self._departed: set[str] = set()
        self._quarantine = Quarantine()
        self._session: Session | None = None
        self._working: asyncio.Task[None] | None = None
        self._leaving = False

    async def run(self, publisher: Publisher) -> None:
        """Join, and work until cancelled or failed."""
        await _outlasting_outages(lambda: self._prepare(publisher))
        add_agents(self._app, self._topics)
        self._app.prefer(self._topics.by_user, self._local.users_on_disk())
        await self._app.start()
        raise await asyncio.shield(self._app.failure)

    async def leave(self, *, drain: bool) -> None:
        self._leaving = True
        if drain and self._session:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._session.drain(), DRAIN_SECONDS)
        await self.on_revoked()
        if self._app.started:
            await asyncio.wait([asyncio.create_task(self._app.stop())], timeout=FINISH_SECONDS)

    def owner_of(self, partition: int) -> str | None:
        """The URL of the worker that holds a user partition, unless that is this worker or none."""
        for address, topics in self.assignment.members.items() if self.assignment else ():
            url, _, worker = address.rpartition("#")
            if worker != self._id and partition in topics.get(self._topics.by_user, ()):
                return url.rstrip("/")
        return None

    def worker_urls(self) -> list[str]:
        """Of the other workers."""
        addresses = (one.rpartition("#") for one in (self.assignment.members if self.assignment else ()))
        return sorted(url.rstrip("/") for url, _, worker in addresses if worker != self._id)

    async def on_revoked(self) -> None:
        if self._session:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._session.stop(), FINISH_SECONDS)
        if working := self._working:
            if not working.cancelling():
                working.cancel()
            await asyncio.wait([working])

    def on_assigned(self, assignment: Assignment) -> None:
        if self._leaving:
            return
        self._departed = (self._departed | _workers(self.assignment)) - _workers(assignment)
        self.assignment = assignment
        owned = {number for topic, number in assignment.active if topic == self._topics.by_user}
        self.user_partitions = owned
        self._local.serving &= owned
        self._monitor.rebalances += 1
        log.info("Assigned user partitions %s, as one of %d workers", sorted(owned), len(assignment.members))
        self._working = asyncio.create_task(self._work(assignment))

    async def _prepare(self, publisher: Publisher) -> None:
        """Before joining, so that a worker with wrong settings disturbs no other."""
        async with Cluster(self._settings) as cluster:
            await self._topics.create(cluster, self._topics.all)
            await self._deployment.catch_up(cluster, settled=False)
            self._deployment.refuse_unfinished()
            configs = await self._topics.check(cluster)
            self._tombstone_seconds = {name: int(configs[name][TOMBSTONES]) / 1000 for name in configs}
            await self._deployment.register(cluster, publisher)
            self._local.hold(cluster, set(self._local.users_on_disk()))
            # We hold the folder's lock, so the process that wrote this file is dead.
            if self._last_member.exists() and (member := self._last_member.read_text(errors="ignore")):
                await cluster.remove_member(self._settings.name, member)

    async def _work(self, assignment: Assignment) -> None:
        try:
            self._last_member.write_text(assignment.membership.member)
            progress = Progress(self._monitor, self._settings.stall_seconds)
            await _outlasting_outages(lambda: self._run_session(assignment, progress))
        except Exception as error:
            self._app.fail(error)

    async def _run_session(self, assignment: Assignment, progress: Progress) -> None:
        async with Cluster(self._settings) as cluster:
            shared = (self._settings, self._topics, cluster, self._app, self._monitor, self._deployment)
            self._session = Session(Context(*shared, self._quarantine), assignment, self._local, self._id)
            try:
                await self._session.run(self._departed, self._tombstone_seconds, progress)
            except ReplacedError:
                self._local.serving.clear()
                raise
            finally:
                self._session = None


def _workers(assignment: Assignment | None) -> set[str]:
    return {address.rpartition("#")[2] for address in assignment.members} if assignment else set()


async def _outlasting_outages(attempt: Callable[[], Awaitable[None]]) -> None:
    clock, pause = asyncio.get_running_loop().time, 0.0
    while True:
        started = clock()
        try:
            return await attempt()
        except UnavailableError as error:
            pause = 0.05 if clock() - started > 5 else min(2 * pause + 0.05, 2)
            # New topics and coordinators are routinely not there at the first try.
            routine = pause < 0.3 and clock() - started < 1
            log.log(logging.DEBUG if routine else logging.WARNING, "%s Trying again.", error)
            await asyncio.sleep(pause)
