"""A Monitor's counts as Prometheus metrics."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping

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
        monitor = self._monitor
        yield from self._counters()
        yield from self._gauges()
        yield _histogram(
            "event_to_list", "From the oldest event of a batch to its lists.", {"": monitor.event_to_list}
        )
        yield _histogram(
            "batch_duration", "Work on a batch. An item batch is a fold.", monitor.batch_seconds, "stage"
        )
        yield _histogram("http_request_duration", "Time to answer.", monitor.request_seconds, "route")
        if monitor.core is not None and self._ready():
            yield from self._model()

    def _counters(self) -> Iterator[Metric]:
        monitor = self._monitor
        families = {
            word: CounterMetricFamily(f"clickwise_{name}", text, labels=labels)
            for word, (name, text, labels) in COUNTERS.items()
        }
        for (word, *labels), count in (dict.fromkeys(KNOWN_KEYS, 0) | monitor.tally).items():
            if word in families:
                families[word].add_metric(labels, count)
        yield from families.values()
        yield CounterMetricFamily("clickwise_rebalances", "Changes of assignment.", monitor.rebalances)
        requests = CounterMetricFamily("clickwise_http_requests", "Answers given.", labels=["route", "code"])
        for (route, status), count in monitor.requests.items():
            requests.add_metric([route, str(status)], count)
        yield requests

    def _gauges(self) -> Iterator[Metric]:
        monitor = self._monitor
        yield _gauge("ready", "1 when restored and working.", self._ready() and not monitor.stall())
        yield _gauge("stalled", "1 when input waits and is not got through.", bool(monitor.stall()))
        yield _gauge("users", "Users that this process holds.", monitor.users)
        yield _gauge("state_bytes", "Size of the state folder.", monitor.disk_bytes())
        yield _gauge("restore_remaining_records", "Changelog left to restore.", monitor.restore_remaining)
        yield _gauges("lag_records", "Records waiting for a stage.", "stage", monitor.lag)
        text = "1 for a topic with too few replicas, or too slow an erasure."
        weak = GaugeMetricFamily("clickwise_weak_topic", text, labels=["topic", "lacks"])
        for labels in sorted(monitor.weak_topics):
            weak.add_metric(labels, 1)
        yield weak

    def _model(self) -> Iterator[Metric]:
        model, queries = self._monitor.core.model, self._monitor.queries
        age = time.time() - (model.folded_at / 1000 if model.folded_at else self._monitor.started)
        failing = Counter(name for name, _ in self._monitor.core.chores.failing)
        yield _gauges("failing_chores", "Partitions in which timed work has lately raised.", "chore", failing)
        yield _gauge("items", "Items in the model.", model.item_count)
        yield _gauge("model_age_seconds", "Time since the last fold that this process holds.", max(age, 0))
        yield _gauge("coverage_ratio", "Share of items that this process has listed.", queries.coverage())
        rates = {
            one.variant: one.rate for one in experiment(model, self._monitor.core.plans.rules.test).variants
        }
        yield _gauges("clicking_users_ratio", "Share of users who clicked in a list.", "variant", rates)


def registry_of(monitor: Monitor, ready: Callable[[], bool]) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(Exposition(monitor, ready))
    ProcessCollector(registry=registry)
    return registry


def _gauge(name: str, text: str, value: float) -> Metric:
    return GaugeMetricFamily(f"clickwise_{name}", text, float(value))


def _gauges(name: str, text: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"clickwise_{name}", text, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


def _histogram(name: str, text: str, timings: Mapping[str, Timings], label: str | None = None) -> Metric:
    family = HistogramMetricFamily(f"clickwise_{name}_seconds", text, labels=[label] if label else [])
    for key, one in timings.items():
        family.add_metric([key] if label else [], one.buckets(), one.total)
    return family
