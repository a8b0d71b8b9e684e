"""Many items and many users, simulated, through the embedded engine with its RocksDB state."""

import functools
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import psutil

from clickwise.schemas import CleanEvent, Settings
from clickwise.schemas.settings.engine import LearningSettings, RetentionSettings
from clickwise.streams.contracts.effects import Effects
from clickwise.streams.embedded import Engine

from .bench import MIB, SPAWN, Bench, Line, in_child, limit_line, ratio_line

START, DAY = 1_735_689_600_000, 86_400_000
BATCH, TIMED = 1000, 50_000
TASTES = 200
# For the parts that are not timed. Rarer folds leave the same users and items, sooner.
FILLING = LearningSettings(fold_events=20_000, fold_seconds=20)


class Site(NamedTuple):
    users: int
    items: int
    events: int
    """Enough to cover every user and item."""


SITES = {
    "items": (Site(200_000, 1_000_000, 1_200_000), Site(200_000, 20_000, 1_200_000)),
    "users": (Site(5_000_000, 20_000, 5_000_000), Site(200_000, 20_000, 200_000)),
}
PASSING, KEPT = 5_000_000, 250_000


class Traffic:
    """A thousand events a simulated second. It watches the process's memory between batches."""

    def __init__(self, now: int = START) -> None:
        self.now, self.peak_mib, self._process = now, 0.0, psutil.Process()

    def batches(self, users: np.ndarray, items: np.ndarray) -> Iterator[list[CleanEvent]]:
        for first in range(0, len(users), BATCH):
            part = slice(first, first + BATCH)
            pairs = enumerate(zip(users[part].tolist(), items[part].tolist(), strict=True), self.now)
            batch = [CleanEvent(f"u{user}", f"i{item}", "view", at, at) for at, (user, item) in pairs]
            self.now += len(batch)
            yield batch
            self.peak_mib = max(self.peak_mib, self._process.memory_info().rss / MIB)


def tasteful(users: np.ndarray, items: int, random: np.random.Generator) -> np.ndarray:
    """Each user keeps to one part of the catalog, in which popularity follows Zipf's law."""
    ranks = ((items // TASTES + 1) ** random.random(len(users))).astype(int) - 1
    return (ranks * TASTES + users % TASTES).astype(np.int32)


def fill(folder: str, site: Site) -> float:
    """Make the site's state. Returns the peak memory."""
    random, traffic = np.random.default_rng(0), Traffic()
    who = random.permutation(np.arange(site.events, dtype=np.int32)) % site.users
    what = tasteful(who, site.items, random)
    # Each item is viewed at least once, by a user of its taste.
    for taste, events in enumerate(
        np.split(np.argsort((who % TASTES).astype(np.uint8), kind="stable"), TASTES)
    ):
        items = np.arange(taste, site.items, TASTES)
        what[random.choice(events, len(items), replace=False)] = items
    with Engine(Settings(state=folder, learning=FILLING), only_requested=True) as engine:
        engine.replay(traffic.batches(who, what))
        assert (engine.user_count, engine.core.model.item_count) == (site.users, site.items)
    return traffic.peak_mib


def cost(folder: str, site: Site) -> dict[str, float]:
    """Restart on the site's state with default settings, and time random users' events with their lists."""
    random, traffic, lists = np.random.default_rng(1), Traffic(START + site.events), 0

    def count(effects: Effects) -> None:
        nonlocal lists
        lists += len(effects.lists)

    with Engine(Settings(state=folder), on_effects=count) as engine:
        for size in (TIMED // 5, TIMED):
            who, lists, started = random.integers(site.users, size=size), 0, time.process_time()
            engine.replay(traffic.batches(who, tasteful(who, site.items, random)))
        seconds = time.process_time() - started
    return {"events": TIMED / seconds, "microseconds": 1e6 * seconds / lists, "mib": traffic.peak_mib}


def growth(folder: str, users: int, kept: int) -> np.ndarray:
    """[40, 2]: MiB of memory and of disk, as one-visit users pass who expire after `kept` more."""
    random, traffic, sizes = np.random.default_rng(0), Traffic(), []
    settings = Settings(state=folder, learning=FILLING, retention=RetentionSettings(user_days=kept / DAY))
    with Engine(settings, only_requested=True) as engine:
        for who in np.array_split(np.arange(users, dtype=np.int32), 40):
            traffic.peak_mib = 0
            for batch in traffic.batches(who, tasteful(who, 20_000, random)):
                engine.feed(batch)
                engine.tick(traffic.now)
            sizes.append((traffic.peak_mib, engine.disk_bytes() / MIB))
    return np.array(sizes)


def _folder(bench: Bench, site: Site) -> str:
    return str(bench.folder / "-".join(map(str, site)))


@functools.cache
def _untimed(bench: Bench) -> dict[Any, Any]:
    """The long work of all chosen rows, as futures. It is done on two cores, before any of them is timed."""
    with ProcessPoolExecutor(2, SPAWN, max_tasks_per_child=1) as pool:
        jobs = {}
        if "expiry" in bench.rows:
            jobs["expiry"] = pool.submit(growth, str(bench.folder / "expiry"), PASSING, KEPT)
        sites = sorted(
            (site for row in bench.rows for site in SITES.get(row, ())), key=lambda one: -one.events
        )
        return jobs | {site: pool.submit(fill, _folder(bench, site), site) for site in sites}


def _measured(bench: Bench, site: Site) -> dict[str, float]:
    filling_mib = _untimed(bench)[site].result()
    figures = in_child(cost, _folder(bench, site), site)
    return figures | {"mib": max(figures["mib"], filling_mib)}


def many_items(bench: Bench) -> list[Line]:
    large, small = (_measured(bench, site) for site in SITES["items"])
    costs = large["microseconds"], small["microseconds"]
    return [
        ratio_line("1M items against 20,000", *costs, 2, "CPU-µs a list", at_most=True),
        limit_line("1M items: peak memory", large["mib"], 2048, "MiB"),
    ]


def retrieval(bench: Bench) -> list[Line]:
    from retrieval import measure_catalog

    found = in_child(measure_catalog, 1_000_000)
    recalls = {"`mf`": found["thorough_recall"], "`blend`": found["quick_recall"]}
    path = "1M items: the share of the factors' exact top 10 that {} retrieves".format
    return [
        Line(path(model), f"{share:.2f}", "", "", "≥ 0.95", share >= 0.95) for model, share in recalls.items()
    ]


def many_users(bench: Bench) -> list[Line]:
    large, small = (_measured(bench, site) for site in SITES["users"])
    return [
        ratio_line("5M users against 200,000", large["events"], small["events"], 0.7, "events/CPU-s"),
        limit_line("5M users: peak memory", large["mib"], 1024, "MiB"),
    ]


def expiry(bench: Bench) -> list[Line]:
    # Compaction makes the sizes saw up and down, so each half is judged by its peak.
    first, second = _untimed(bench)["expiry"].result().reshape(2, -1, 2).max(axis=1).tolist()
    path = "5M one-visit users who expire: peak {}, second half against first".format
    return [
        ratio_line(path("memory"), second[0], first[0], 1.15, "MiB", at_most=True),
        ratio_line(path("disk"), second[1], first[1], 1.15, "MiB", at_most=True),
        limit_line("5M one-visit users who expire: peak memory", max(first[0], second[0]), 1024, "MiB"),
    ]
