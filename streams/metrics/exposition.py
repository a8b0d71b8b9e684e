"""A Monitor's counts as Prometheus metrics."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from ...schemas.event import KINDS
from ..experiments.results import experiment
from .monitor import Monitor
from .timings import Timings

# The first word of a key in Effects.tally: the metric, its help and its labels.
COUNTERS = {
    "events": ("events", "Events accepted.", ["kind"]),
    "rejects": ("rejects", "Records rejected.", ["cause"]),
    "ignored": ("ignored_events", "Unmapped event names, and events of forgotten users.", []),
    "duplicates": ("duplicates", "Events dropped as retries.", []),
    "lists": ("lists", "Lists published.", ["cause"]),
    "entries": ("list_entries", "Entries in published lists.", ["variant", "reason"]),
    "hits": ("list_hits", "Interest in an item of the user's last list.", ["variant", "reason"]),
    "chances": ("list_chances", "Interest from a user who had a list.", ["variant"]),
    "shown": ("shown", "Lists reported as shown.", ["placement"]),
    "clicks": ("clicks", "Clicks that name a list.", ["placement"]),
    "purchases": ("purchases", "Purchases that followed such a click.", ["placement"]),
    "revenue": ("revenue", "The money of those purchases.", ["placement"]),
    "refunds": ("refunds", "The money of their returns.", ["placement"]),
    "catalog": ("catalog_updates", "Writes to the catalog, over HTTP or its topic.", []),
}
# These start at zero, or rate() would miss their first rise.
KNOWN_KEYS = [("ignored",), ("duplicates",), *(("events", kind) for kind in KINDS), ("catalog",)]
KNOWN_KEYS += [(word, "default") for word in ("shown", "clicks", "purchases", "revenue", "refunds")]


class Exposition(Collector):
    def __init__(self, monitor: Monitor, ready: Callable[[], bool]) -> None:
        self._monitor, self._ready = monitor, ready

    def collect(self) -> Iterator[Metric]:
        monitor, counts = self._monitor, defaultdict[str, dict[Any, float]](dict)
        for (word, *values), count in (dict.fromkeys(KNOWN_KEYS, 0) | monitor.tally).items():
            counts[word][tuple(values)] = count
        for word, (name, text, labels) in COUNTERS.items():
            yield _counter(name, text, counts[word], *labels)
        yield _counter("rebalances", "Changes of assignment.", monitor.rebalances)
        yield _counter("http_requests", "Answers given.", monitor.requests, "route", "code")
        yield _gauge("ready", "1 when restored and working.", self._ready() and not monitor.stall())
        yield _gauge("stalled", "1 when input waits and is not got through.", bool(monitor.stall()))
        yield _gauge("users", "Users that this process holds.", monitor.users)
        yield _gauge("state_bytes", "Size of the state folder.", monitor.disk_bytes())
        yield _gauge("restore_remaining_records", "Changelog left to restore.", monitor.restore_remaining)
        yield _gauge("lag_records", "Records waiting for a stage.", monitor.lag, "stage")
        text = "1 for a topic with too few replicas, or too slow an erasure."
        yield _gauge("weak_topic", text, dict.fromkeys(sorted(monitor.weak_topics), 1), "topic", "lacks")
        text = "From the oldest event of a batch to its lists."
        yield _histogram("event_to_list_seconds", text, monitor.event_to_list)
        text = "Work on a batch. An item batch is a fold."
        yield _histogram("batch_duration_seconds", text, monitor.batch_seconds, "stage")
        yield _histogram("http_request_duration_seconds", "Time to answer.", monitor.request_seconds, "route")
        if monitor.core is not None and self._ready():
            yield from self._model()

    def _model(self) -> Iterator[Metric]:
        core, model, queries = self._monitor.core, self._monitor.core.model, self._monitor.queries
        age = time.time() - (model.folded_at / 1000 if model.folded_at else self._monitor.started)
        failing = Counter(name for name, _ in core.chores.failing)
        yield _gauge("failing_chores", "Partitions in which timed work has lately raised.", failing, "chore")
        yield _gauge("items", "Items in the model.", model.item_count)
        yield _gauge("model_age_seconds", "Time since the last fold that this process holds.", max(age, 0))
        yield _gauge("coverage_ratio", "Share of items that this process has listed.", queries.coverage())
        rates = {one.variant: one.rate for one in experiment(model, core.plans.rules.test).variants}
        yield _gauge("clicking_users_ratio", "Share of users who clicked in a list.", rates, "variant")


def registry_of(monitor: Monitor, ready: Callable[[], bool]) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(Exposition(monitor, ready))
    ProcessCollector(registry=registry)
    return registry


def _metric(kind: Any, name: str, text: str, samples: Any, *labels: str) -> Metric:
    """`samples` is one value, or a value for each label's value or tuple of them."""
    family = kind(f"clickwise_{name}", text, labels=labels)
    for key, value in samples.items() if isinstance(samples, Mapping) else [((), samples)]:
        numbers = (value.buckets(), value.total) if isinstance(value, Timings) else (float(value),)
        family.add_metric(list(map(str, key if isinstance(key, tuple) else [key])), *numbers)
    return family


_counter, _gauge = partial(_metric, CounterMetricFamily), partial(_metric, GaugeMetricFamily)
_histogram = partial(_metric, HistogramMetricFamily)
