"""A worker as a member of its group: it runs one session after another."""

import asyncio
import hashlib
import logging
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress

from ...schemas.errors import UnavailableError
from .agents import add_agents
from .clients import Publisher
from .deployment_log import DeploymentLog
from .local_state import LocalState
from .processors.base import Context
from .processors.quarantine import Quarantine
from .progress import Progress
from .session import Session
from .topic_settings import TOMBSTONES
from .transport.cluster import Cluster
from .transport.error_codes import ReplacedError
from .transport.faust_app import Assignment, BatchApp

log = logging.getLogger(__name__)

FINISH_SECONDS, DRAIN_SECONDS = 3, 5


class Member:
    def __init__(self, local: LocalState, url: str) -> None:
        self._settings, self._topics, self._local = local.settings, local.topics, local
        self._deployment = DeploymentLog(local.settings, local.topics)
        # The same after a restart, which can then end its own open transactions at once.
        identity = f"{socket.gethostname()} {local.folder.path.resolve()} {url}"
        self._id = hashlib.sha256(identity.encode()).hexdigest()[:16]
        self._last_member = local.folder.path / "MEMBER"
        self._app = BatchApp(local.settings, f"{url}#{self._id}", self, local.topics)
        self._workers, self._departed = set[str](), set[str]()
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
        local, by_user, peers = self._local, self._topics.by_user, {}
        for address, topics in assignment.members.items():
            url, _, worker = address.rpartition("#")
            peers[worker] = url.rstrip("/"), topics.get(by_user, [])
        self._workers, self._departed = set(peers), (self._departed | self._workers) - peers.keys()
        local.peers = [peer for worker, peer in peers.items() if worker != self._id]
        local.assigned = owned = {number for topic, number in assignment.active if topic == by_user}
        local.serving &= owned
        local.monitor.rebalances += 1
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
            progress = Progress(self._local.monitor, self._settings.stall_seconds)
            await _outlasting_outages(lambda: self._run_session(assignment, progress))
        except Exception as error:
            self._app.fail(error)

    async def _run_session(self, assignment: Assignment, progress: Progress) -> None:
        async with Cluster(self._settings) as cluster:
            shared = (self._settings, self._topics, cluster, self._app, self._local.monitor, self._deployment)
            self._session = Session(Context(*shared, self._quarantine), assignment, self._local, self._id)
            try:
                await self._session.run(self._departed, self._tombstone_seconds, progress)
            except ReplacedError:
                self._local.serving.clear()
                raise
            finally:
                self._session = None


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
