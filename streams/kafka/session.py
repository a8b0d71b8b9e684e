"""A worker's work under one assignment, from the restore until a rebalance or an interruption."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from aiokafka import TopicPartition

from .changelogs import Follower
from .local_state import LocalState
from .processors.base import Context, Processor
from .processors.intake import IntakeProcessor
from .processors.items import ItemProcessor
from .processors.users import UserProcessor
from .progress import Progress
from .rule_changes import offer_settings
from .topics import find
from .transport.cluster import LATEST
from .transport.error_codes import InterruptionError
from .transport.faust_app import Assignment
from .transport.transactions import Transactor

VERIFY_SECONDS = 5


class Session:
    """It trusts nothing in memory: it settles open transactions, then resumes from what Kafka holds."""

    def __init__(self, context: Context, assignment: Assignment, local: LocalState, worker: str) -> None:
        self._context, self._assignment, self._local = context, assignment, local
        self._item = ItemProcessor(context, self._transactor(worker, ItemProcessor))
        self._user = UserProcessor(context, self._transactor(worker, UserProcessor), self._item)
        self._intake = IntakeProcessor(context, self._transactor(worker, IntakeProcessor), self._user)
        self._processors = (self._intake, self._user, self._item)
        self._tasks: list[asyncio.Task[None]] = []
        self._failure: asyncio.Future[BaseException] = asyncio.get_running_loop().create_future()

    async def run(self, departed: set[str], tombstone_seconds: dict[str, float], progress: Progress) -> None:
        """Work until cancelled, or raise the first error. `departed` are workers that have left the group."""
        context, local, topics = self._context, self._local, self._context.topics
        await self._verify_topics()
        await context.deployment.catch_up(context.cluster, settled=False)
        context.deployment.refuse_unfinished()
        await self._fence(departed)
        active, standby = (
            {number for topic, number in partitions if topic == topics.by_user}
            for partitions in (self._assignment.active, self._assignment.standby)
        )
        local.hold(context.cluster, active | standby)
        self._follower = Follower(context.cluster, local.stores())
        wiped = [store.changelog for store in await self._follower.start(tombstone_seconds)]
        local.serving -= {number for topic, number in wiped if topic == topics.users}
        if any(topic == topics.model for topic, _ in wiped):
            local.reset_model()
        local.core.kept_since = context.deployment.relocation.kept_since
        await local.load_model()
        try:
            inputs = [partition for partition in self._assignment.active if partition.topic in topics.inputs]
            self._spawn(self._follower.run())
            self._spawn(self._intake.open(local.core, inputs))
            self._spawn(self._open_stages(active))
            needed = [*local.model.values(), *(local.users[number] for number in active)]
            self._spawn(self._watch([store.changelog for store in needed], progress))
            for processor in self._processors:
                self._spawn(processor.run())
            raise await asyncio.shield(self._failure)
        finally:
            context.cluster.close()
            for task in self._tasks:
                task.cancel()
            await asyncio.wait(self._tasks)

    async def stop(self) -> None:
        """Let the transactions under way finish."""
        await asyncio.gather(*(processor.stop() for processor in self._processors))

    async def drain(self) -> None:
        """Take no more input, and let what was taken reach the lists and the model."""
        await self._intake.stop()
        with suppress(InterruptionError):
            await self._user.drain()
            await self._item.drain()

    def _transactor(self, worker: str, processor: type[Processor]) -> Transactor:
        transactional_id = f"{self._context.settings.name}.{worker}.{processor.stage}"
        context = self._context
        return Transactor(
            context.cluster, transactional_id, self._assignment.membership, context.topics.model
        )

    async def _fence(self, departed: set[str]) -> None:
        """An open transaction holds up every reader of its partitions. Taking over its id ends it at once."""
        others = [self._transactor(worker, type(one)) for worker in departed for one in self._processors]
        for transactor in [*(processor.transactor for processor in self._processors), *others]:
            await transactor.start(2 * self._context.settings.kafka.session_seconds)
        departed.clear()

    async def _open_stages(self, user_partitions: set[int]) -> None:
        local = self._local
        for number, store in local.model.items():
            await self._follower.restored(store)
            if (self._context.topics.by_item, number) in self._assignment.active:
                await self._follower.hand_over(store)
                await self._item.open(local.core, store)
        await offer_settings(local)
        local.model_restored = True
        for number in user_partitions:
            self._spawn(self._open_users(number))

    async def _open_users(self, number: int) -> None:
        await self._follower.hand_over(self._local.users[number])
        self._local.serving |= {number}
        await self._user.open(self._local.core, self._local.users[number])

    async def _watch(self, needed: list[TopicPartition], progress: Progress) -> None:
        context, monitor = self._context, self._context.monitor
        while True:
            for _ in range(VERIFY_SECONDS):
                self._local.folder.check()
                monitor.restore_remaining = sum(map(self._follower.remaining, needed))
                monitor.users = sum(stage.user_count for stage in self._user.stages.values())
                # Asked afresh, since a reader that is stuck knows only the ends that it last saw.
                ends = await context.cluster.offsets([*needed, *self._assignment.active], LATEST)
                self._report(needed, ends, progress)
                try:
                    await asyncio.sleep(1)
                except asyncio.CancelledError:  # or sessions that fail within a second would go unseen
                    self._report(needed, ends, progress)
                    raise
            await self._verify_topics()

    def _report(
        self, needed: list[TopicPartition], ends: dict[TopicPartition, int], progress: Progress
    ) -> None:
        progress.note({one: self._follower.position(one) for one in needed}, ends)
        for processor in self._processors:
            processor.report(ends, progress)
        progress.report()

    async def _verify_topics(self) -> None:
        context, placements = self._context, self._local.core.plans.rules.published
        await find(context.cluster, context.topics.all)
        context.deployment.verify(context.cluster)
        context.monitor.weak_topics = await context.topics.survey(context.cluster, placements)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        def report(task: asyncio.Task[None]) -> None:
            if not task.cancelled() and (error := task.exception()) and not self._failure.done():
                self._failure.set_result(error)

        self._tasks.append(asyncio.create_task(work))
        self._tasks[-1].add_done_callback(report)
