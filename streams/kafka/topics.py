"""The topics of one deployment: their names, their creation, and checks of those that exist."""

import asyncio
import logging
from collections.abc import Iterable, Sequence

from ...schemas.errors import ClickwiseError, WrongCallError
from ...schemas.settings import Settings
from . import topic_settings
from .topic_settings import IN_SYNC, LAG, POLICY, RECORD_BYTES, SAFE_IN_SYNC, SAFE_REPLICAS, Plan
from .transport.cluster import Cluster
from .transport.wire import LEAST_TOPIC_BYTES

log = logging.getLogger(__name__)

START_AFRESH = "To start afresh, choose another --name and --state."


class Topics:
    def __init__(self, settings: Settings) -> None:
        self._kafka = kafka = settings.kafka
        name = settings.name
        self.events = kafka.events_topic or f"{name}.events"
        self.catalog = kafka.catalog_topic or f"{name}.catalog"
        self.recommendations = kafka.recommendations_topic or f"{name}.recommendations"
        self.fallback = kafka.fallback_topic or f"{name}.fallback"
        self.rejects = kafka.rejects_topic or f"{name}.rejects"
        self.by_user, self.by_item = f"{name}.by-user", f"{name}.by-item"
        self.users, self.model, self.ledger = f"{name}.users", f"{name}.model", f"{name}.ledger"
        self.event_sources = list(dict.fromkeys([self.events, *kafka.input_topics]))
        self.inputs = [*self.event_sources, self.catalog]
        self.outputs = [self.recommendations, self.fallback, self.rejects]
        self.internal = [self.by_user, self.by_item, self.users, self.model, self.ledger]
        self.all = [*self.inputs, *self.outputs, *self.internal]
        if repeated := [topic for topic in self.all if self.all.count(topic) > 1]:
            raise WrongCallError(f"The topic {repeated[0]} is set for two purposes.")

        erase_ms = int(settings.storage.erase_hours * 3_600_000)
        retention_ms = int(kafka.retention_hours * 3_600_000)
        queue = {"cleanup.policy": "delete", "retention.ms": retention_ms, "segment.ms": erase_ms // 4}
        table = {"cleanup.policy": "compact", "segment.bytes": 64 << 20}
        erasing = {**table, LAG: erase_ms // 4, "delete.retention.ms": erase_ms // 2}
        # The ledger has no tombstones, and is read whole at every start: it must shrink often.
        ledger = {**table, "segment.bytes": 2 << 20, "delete.retention.ms": 60_000}
        self.plans = {
            self.events: Plan(kafka.partitions, queue),
            self.catalog: Plan(1, table),
            self.recommendations: Plan(kafka.partitions, erasing),
            self.fallback: Plan(1, table),
            self.rejects: Plan(1, queue),
            self.by_user: Plan(kafka.partitions, {**queue, "retention.bytes": -1}),
            self.by_item: Plan(kafka.item_partitions, {**queue, "retention.bytes": -1}),
            self.users: Plan(kafka.partitions, erasing),
            self.model: Plan(kafka.item_partitions, erasing),
            self.ledger: Plan(1, ledger),
        }
        self.record_bytes: dict[str, int] = {}
        """The largest batch that each topic takes, as last seen."""
        self._reported: set[tuple[str, str]] = set()
        self._prepared_on: dict[str, Cluster] = {}

    async def create(self, cluster: Cluster, names: Iterable[str]) -> None:
        """Create those that are missing. The topics of `kafka.input_topics` are never ours to create."""
        names = list(names)
        existing = await cluster.describe(names)
        missing = [name for name in names if name not in existing]
        if foreign := [name for name in missing if name not in self.plans]:
            raise ClickwiseError(f"The topic {foreign[0]} of kafka.input_topics does not exist.")
        if not missing:
            return
        replication = self._kafka.replication
        creations = (topic_settings.create(cluster, one, self.plans[one], replication) for one in missing)
        for name, refused in zip(missing, await asyncio.gather(*creations), strict=True):
            if refused:
                listed = ", ".join(f"{key}={value}" for key, value in refused.items())
                log.warning(
                    "The cluster refuses %s for the topic %s, which has the nearest allowed", listed, name
                )
        await find(cluster, names)

    async def prepare_placed(self, cluster: Cluster, placement: str) -> str:
        """The topic of a placement's lists, created and checked at its first use on this connection."""
        name = f"{self.recommendations}.{placement}"
        if name in self.all:
            raise WrongCallError(f"placements.{placement}: the topic {name} has another purpose.")
        if self._prepared_on.get(name) is not cluster:
            partitions = len(cluster.partitions(self.recommendations))
            self.plans[name] = Plan(partitions, self.plans[self.recommendations].config)
            await self.create(cluster, [name])
            await self.check(cluster, [name])
            self._prepared_on[name] = cluster
        return name

    async def check(self, cluster: Cluster, names: Sequence[str] = ()) -> dict[str, dict[str, str]]:
        """Refuse settings that would lose or misplace data. Return the settings of the topics we write."""
        configs = await topic_settings.read(cluster, [*names] or [*self.outputs, *self.internal], ())
        for name, config in configs.items():
            plan = self.plans[name]
            policy, needed = config[POLICY], plan.config[POLICY]
            if policy != needed and name in (self.rejects, *self.internal):
                raise ClickwiseError(
                    f"The topic {name} has cleanup.policy={policy}, which would lose data. "
                    f"Set it to {needed} with kafka-configs."
                )
            if name in self.internal and (count := len(cluster.partitions(name))) != plan.partitions:
                raise ClickwiseError(
                    f"The topic {name} has {count} partitions, and the settings call for {plan.partitions}. "
                    "Only `clickwise grow` changes kafka.partitions, and kafka.item_partitions can never "
                    f"change. {START_AFRESH}"
                )
            if LAG in plan.config and (lag := int(config[LAG])) > plan.config[LAG]:
                log.info("Lowering %s on %s, so that forgotten users are erased in time", LAG, name)
                await topic_settings.change(cluster, name, LAG, plan.config[LAG], lag)
            if (size := int(config[RECORD_BYTES])) < LEAST_TOPIC_BYTES:
                log.info("Raising %s on %s to %d", RECORD_BYTES, name, LEAST_TOPIC_BYTES)
                if await topic_settings.change(cluster, name, RECORD_BYTES, LEAST_TOPIC_BYTES, size) == size:
                    raise ClickwiseError(
                        f"The topic {name} has {RECORD_BYTES}={size}, and needs {LEAST_TOPIC_BYTES} or more."
                    )
            self.record_bytes[name] = max(size, LEAST_TOPIC_BYTES)
        return configs

    async def survey(self, cluster: Cluster, placements: Iterable[str]) -> set[tuple[str, str]]:
        """Each topic that is weaker than it should be, with what it lacks: "replicas" or "erasure"."""
        names = [f"{self.recommendations}.{placement}" for placement in placements]
        optional = [self.events, self.catalog, *(await cluster.describe(names) if names else ())]
        configs = await topic_settings.read(cluster, [*self.outputs, *self.internal], optional)
        self.record_bytes |= {name: int(config[RECORD_BYTES]) for name, config in configs.items()}
        wanted, weak = self._kafka.replication or min(SAFE_REPLICAS, len(cluster.nodes)), {}
        for name, config in configs.items():
            replicas, in_sync = cluster.topics[name].replicas, int(config[IN_SYNC])
            if replicas < wanted or (wanted >= SAFE_REPLICAS and in_sync < SAFE_IN_SYNC):
                weak[name, "replicas"] = (
                    f"has {replicas} replicas and {IN_SYNC}={in_sync}: one lost broker can lose its records"
                )
            plan = self.plans[self.recommendations if name in names else name].config
            if LAG in plan and int(config[LAG]) > plan[LAG]:
                weak[name, "erasure"] = (
                    f"has {LAG}={config[LAG]}: erasure takes longer than storage.erase_hours"
                )
        for key in weak.keys() - self._reported:
            log.warning("The topic %s %s", key[0], weak[key])
        self._reported = set(weak)
        return self._reported


async def find(cluster: Cluster, names: list[str]) -> None:
    """Describe topics that must exist. News of a new one takes a moment to reach every broker."""
    missing = names
    for _ in range(50):
        found = await cluster.describe(names)
        if not (missing := [name for name in names if name not in found]):
            return
        await asyncio.sleep(0.1)
    raise ClickwiseError(f"The topic {missing[0]} was deleted. {START_AFRESH}")
