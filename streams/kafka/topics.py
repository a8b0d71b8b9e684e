"""The topics of one deployment: their names, their creation, and checks of those that exist."""

import asyncio
import logging
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from aiokafka import errors
from aiokafka.protocol.admin import CreateTopicsRequest, DescribeConfigsRequest

from ...schemas.errors import ClickwiseError, WrongCallError
from ...schemas.settings import Settings
from .transport.cluster import REQUEST_MS, Cluster
from .transport.wire import IncrementalAlterConfigs, check

log = logging.getLogger(__name__)

START_AFRESH = "To start afresh, choose another --name and --state."
_TOPIC_RESOURCE, _SET = 2, 0
_LAG = "max.compaction.lag.ms"


@dataclass(frozen=True)
class Plan:
    """How to create a topic."""

    partitions: int
    config: dict[str, Any]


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
        erasing = {**table, _LAG: erase_ms // 4, "delete.retention.ms": erase_ms // 2}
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

    async def create(self, cluster: Cluster, names: Iterable[str]) -> None:
        """Create those that are missing. The topics of `kafka.input_topics` are never ours to create."""
        names = list(names)
        existing = await cluster.describe(names)
        missing = [name for name in names if name not in existing]
        if foreign := [name for name in missing if name not in self.plans]:
            raise ClickwiseError(f"The topic {foreign[0]} of kafka.input_topics does not exist.")
        if not missing:
            return
        wanted = []
        for name in missing:
            config = [(key, str(value)) for key, value in self.plans[name].config.items()]
            wanted.append((name, self.plans[name].partitions, self._kafka.replication or -1, [], config))
        response = await cluster.send(cluster.controller, CreateTopicsRequest(wanted, REQUEST_MS, False))
        for name, code, message in response.topic_errors:
            if code != errors.TopicAlreadyExistsError.errno:
                check(code, f"creating the topic {name}", message)
        await find(cluster, names)

    async def check(self, cluster: Cluster) -> dict[str, dict[str, str]]:
        """Refuse settings that would lose or misplace data. Return the settings of the topics we write."""
        names = [*self.outputs, *self.internal]
        keys = ["cleanup.policy", "delete.retention.ms", _LAG]
        request = DescribeConfigsRequest([(_TOPIC_RESOURCE, name, keys) for name in names])
        configs = {}
        for code, message, _, name, entries in (await cluster.send(cluster.seed, request)).resources:
            check(code, f"reading the settings of the topic {name}", message)
            config = configs[name] = {key: value for key, value, *_ in entries}
            plan = self.plans[name]
            policy, needed = config["cleanup.policy"], plan.config["cleanup.policy"]
            if policy != needed and name not in (self.recommendations, self.fallback):
                raise ClickwiseError(
                    f"The topic {name} has cleanup.policy={policy}, which would lose data. "
                    f"Set it to {needed} with kafka-configs."
                )
            if name in self.internal and (count := len(cluster.partitions(name))) != plan.partitions:
                raise ClickwiseError(
                    f"The topic {name} has {count} partitions, and the settings call for {plan.partitions}. "
                    f"kafka.partitions and kafka.item_partitions can never change. {START_AFRESH}"
                )
            if _LAG in plan.config and int(config.get(_LAG, 0)) > plan.config[_LAG]:
                await _shorten_compaction_lag(cluster, name, plan.config[_LAG])
        return configs


async def find(cluster: Cluster, names: list[str]) -> None:
    """Describe topics that must exist. News of a new one takes a moment to reach every broker."""
    missing = names
    for _ in range(50):
        found = await cluster.describe(names)
        if not (missing := [name for name in names if name not in found]):
            return
        await asyncio.sleep(0.1)
    raise ClickwiseError(f"The topic {missing[0]} was deleted. {START_AFRESH}")


async def _shorten_compaction_lag(cluster: Cluster, name: str, milliseconds: int) -> None:
    log.info("Setting %s=%d on %s, so that forgotten users are erased in time", _LAG, milliseconds, name)
    request = IncrementalAlterConfigs([(_TOPIC_RESOURCE, name, [(_LAG, _SET, str(milliseconds))])], False)
    for code, message, *_ in (await cluster.send(cluster.controller, request)).resources:
        check(code, f"setting {_LAG}={milliseconds} on the topic {name}, for storage.erase_hours", message)
