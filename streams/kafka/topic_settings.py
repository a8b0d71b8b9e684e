"""Creates topics and changes their settings, as far as the cluster allows. A managed one refuses much."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from aiokafka import errors
from aiokafka.protocol.admin import CreateTopicsRequest, DescribeConfigsRequest

from .transport.cluster import Cluster
from .transport.connections import REQUEST_MS
from .transport.error_codes import check
from .transport.wire import IncrementalAlterConfigs

POLICY, LAG, TOMBSTONES = "cleanup.policy", "max.compaction.lag.ms", "delete.retention.ms"
IN_SYNC, RECORD_BYTES = "min.insync.replicas", "max.message.bytes"
SAFE_REPLICAS, SAFE_IN_SYNC = 3, 2

_BROKERS_DEFAULT = -1
_TOPIC_RESOURCE, _SET = 2, 0
_REFUSALS = (errors.PolicyViolationError.errno, errors.InvalidConfigurationError.errno)
_HOURS = [hours * 3_600_000 for hours in (1, 6, 24, 168)]
_NEXT_BEST = {"segment.bytes": [64 << 20], "segment.ms": _HOURS, LAG: _HOURS}
_IF_UNTOLD = {TOMBSTONES: "86400000", LAG: str(2**63 - 1), IN_SYNC: "2", RECORD_BYTES: "1048588"}


@dataclass(frozen=True)
class Plan:
    """How to create a topic."""

    partitions: int
    config: dict[str, Any]


async def create(cluster: Cluster, name: str, plan: Plan, replication: int | None) -> dict[str, Any]:
    """Return the settings that the cluster refused."""

    async def attempt(replicas: int, config: dict[str, Any], *, trial: bool = False) -> tuple[int, str]:
        entries = [(key, str(value)) for key, value in config.items()]
        topic: Any = name, plan.partitions, replicas, [], entries
        response = await cluster.send(cluster.controller, CreateTopicsRequest([topic], REQUEST_MS, trial))
        ((_, code, message),) = response.topic_errors
        return 0 if code == errors.TopicAlreadyExistsError.errno else code, message

    code, message = 0, ""
    # Asked, not counted: a broker that is away just now can hold a replica too.
    for replicas in [replication] if replication else [SAFE_REPLICAS, 2, _BROKERS_DEFAULT]:
        config = wanted = ({IN_SYNC: SAFE_IN_SYNC} if replicas >= SAFE_REPLICAS else {}) | plan.config
        code, message = await attempt(replicas, wanted)
        if code in _REFUSALS:
            config = {POLICY: wanted[POLICY]}
            for key, best in wanted.items():
                for value in _choices(key, best):
                    if (await attempt(replicas, config | {key: value}, trial=True))[0] not in _REFUSALS:
                        config[key] = value
                        break
            code, message = await attempt(replicas, config)
        if not code:
            return {key: value for key, value in wanted.items() if config.get(key) != value}
        if code not in (*_REFUSALS, errors.InvalidReplicationFactorError.errno):
            break
    check(code, f"creating the topic {name}", message)
    raise AssertionError(code)


async def read(cluster: Cluster, names: Iterable[str], optional: Iterable[str]) -> dict[str, dict[str, str]]:
    """An `optional` topic is left out if we may not see its settings."""
    optional, keys = set(optional), [POLICY, *_IF_UNTOLD]
    request = DescribeConfigsRequest([(_TOPIC_RESOURCE, name, keys) for name in [*names, *optional]])
    configs = {}
    for code, message, _, name, entries in (await cluster.ask_any(request)).resources:
        if not (code and name in optional):
            check(code, f"reading the settings of the topic {name}", message)
            configs[name] = _IF_UNTOLD | {key: value for key, value, *_ in entries if value is not None}
    return configs


async def change(cluster: Cluster, name: str, key: str, best: int, present: int) -> int:
    """Bring a setting as near to `best` as the cluster allows, and return its value."""
    for value in _choices(key, best):
        if value == best or value < present:
            request = IncrementalAlterConfigs([(_TOPIC_RESOURCE, name, [(key, _SET, str(value))])], False)
            ((code, message, *_),) = (await cluster.send(cluster.controller, request)).resources
            if code not in _REFUSALS:
                check(code, f"setting {key}={value} on the topic {name}", message)
                return value
    return present


def _choices(key: str, best: Any) -> list[Any]:
    return [best, *(value for value in _NEXT_BEST.get(key, ()) if value > best)]
