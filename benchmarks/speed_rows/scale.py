"""Many items and many users, simulated, through the embedded engine with its RocksDB state."""

import tempfile
import time
from collections.abc import Iterator

import numpy as np
import psutil

from clickwise.schemas import CleanEvent, Settings
from clickwise.schemas.settings.engine import RetentionSettings
from clickwise.streams.embedded import Engine
from clickwise.streams.stages.effects import Effects

from .bench import MIB, Bench, Line, in_child, limit_line, ratio_line

START, DAY = 1_735_689_600_000, 86_400_000
BATCH, TIMED = 1000, 60_000
TASTES = 200


class Load:
    """Feeds an engine a thousand events a simulated second, and watches its memory."""

    def __init__(self, engine: Engine) -> None:
        self.engine, self.now, self.peak_mib = engine, START, 0.0

    def feed(self, users: np.ndarray, items: np.ndarray) -> None:
        self.engine.replay(self._batches(users, items))

    def _batches(self, users: np.ndarray, items: np.ndarray) -> Iterator[list[CleanEvent]]:
        process = psutil.Process()
        for first in range(0, len(users), BATCH):
            pairs = zip(
                users[first : first + BATCH].tolist(), items[first : first + BATCH].tolist(), strict=True
            )
            batch = [
                CleanEvent(f"u{user}", f"i{item}", "view", at, at)
                for at, (user, item) in enumerate(pairs, self.now)
            ]
            self.now += len(batch)
            yield batch
            self.peak_mib = max(self.peak_mib, process.memory_info().rss / MIB)


def tasteful(users: np.ndarray, items: int, random: np.random.Generator) -> np.ndarray:
    """Each user keeps to one part of the catalog, in which popularity follows Zipf's law."""
    ranks = ((items // TASTES + 1) ** random.random(len(users))).astype(int) - 1
    return ranks * TASTES + users % TASTES


def cost(users: int, items: int, events: int) -> dict[str, float]:
    """Load `events` that cover every user and item, and then time further ones with all their lists."""
    random, lists = np.random.default_rng(0), 0

    def count(effects: Effects) -> None:
        nonlocal lists
        lists += len(effects.lists)

    who = random.permutation(events) % users
    what = tasteful(who, items, random)
    # Each item is viewed at least once, by a user of its taste.
    once = random.choice(events, items, replace=False)
    what[once] = np.arange(items)
    who[once] += what[once] % TASTES - who[once] % TASTES
    with tempfile.TemporaryDirectory() as folder:
        with Engine(Settings(state=folder), only_requested=True) as engine:
            (load := Load(engine)).feed(who, what)
        with Engine(Settings(state=folder), on_effects=count) as load.engine:
            for size in (TIMED // 6, TIMED):
                who, lists, started = random.integers(users, size=size), 0, time.process_time()
                load.feed(who, tasteful(who, items, random))
            seconds = time.process_time() - started
    return {"events": TIMED / seconds, "microseconds": 1e6 * seconds / lists, "mib": load.peak_mib}


def many_items(bench: Bench) -> list[Line]:
    small, large = (in_child(cost, 200_000, items, 1_400_000) for items in (20_000, 1_000_000))
    costs = large["microseconds"], small["microseconds"]
    return [
        ratio_line("1M items against 20,000", *costs, 2, "CPU-µs a list", at_most=True),
        limit_line("1M items: peak memory", large["mib"], 2048, "MiB"),
    ]


def retrieval(bench: Bench) -> list[Line]:
    from retrieval import measure_catalog

    found = in_child(measure_catalog, 1_000_000)
    recalls = {
        "`mf`": found["thorough_recall"],
        "`blend`, as one source of candidates": found["quick_recall"],
    }
    return [
        Line(
            f"1M items: the exact top 10 by factors that {model} finds",
            f"{share:.2f}",
            "",
            "",
            "≥ 0.95",
            share >= 0.95,
        )
        for model, share in recalls.items()
    ]


def many_users(bench: Bench) -> list[Line]:
    small, large = (in_child(cost, users, 20_000, users) for users in (200_000, 5_000_000))
    return [
        ratio_line("5M users against 200,000", large["events"], small["events"], 0.7, "events/CPU-s"),
        limit_line("5M users: peak memory", large["mib"], 1024, "MiB"),
    ]


def growth(users: int, kept: int, samples: int = 40) -> np.ndarray:
    """[samples, 2]: MiB of memory and of disk, as one-visit users pass who expire after `kept` more."""
    random, sizes = np.random.default_rng(0), []
    retention = RetentionSettings(user_days=kept / DAY)
    with (
        tempfile.TemporaryDirectory() as folder,
        Engine(Settings(state=folder, retention=retention), only_requested=True) as engine,
    ):
        load = Load(engine)
        for who in np.array_split(np.arange(users), samples):
            load.peak_mib = 0
            load.feed(who, tasteful(who, 20_000, random))
            sizes.append((load.peak_mib, engine.disk_bytes() / MIB))
    return np.array(sizes)


def expiry(bench: Bench) -> list[Line]:
    # Compaction makes the sizes saw up and down, so each half is judged by its peak.
    first, second = in_child(growth, 5_000_000, 250_000).reshape(2, -1, 2).max(axis=1)
    path = "5M one-visit users, expiring:"
    return [
        ratio_line(
            f"{path} peak memory, second half against first", second[0], first[0], 1.15, "MiB", at_most=True
        ),
        ratio_line(
            f"{path} peak disk, second half against first", second[1], first[1], 1.15, "MiB", at_most=True
        ),
        limit_line(f"{path} peak memory", max(first[0], second[0]), 1024, "MiB"),
    ]
