"""A large simulated catalog, with events flowing: loads over HTTP, then filters and sweeps in the engine.

python benchmarks/catalog.py [--items N] [--kafka]
"""

import argparse
import http.client
import json
import random
import statistics
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import msgspec
from kafka_common import cpu_seconds, deployed, peak_mb, show

from clickwise.schemas import CleanEvent, Query, Settings
from clickwise.schemas.durations import DAY
from clickwise.streams.clock import wall_clock_ms
from clickwise.streams.embedded import Engine
from clickwise.streams.items.fallback import Fallbacks
from support.workers import Worker

CATEGORIES, USERS, EVENTS_A_SECOND, ASKS_A_SECOND = 3000, 20_000, 200, 20
PLACEMENTS = {
    "cheap": {"filters": ["price<=20"]},
    "fresh": {"filters": ["published>=now-30d"]},
    "upgrade": {"filters": ["brand=context.brand", "price>context.price"]},
}


def write_feed(path: Path, items: int) -> None:
    """Tab-separated, as for Google Merchant. A fifth of the rows are variants, four to a product."""
    rng, now = random.Random(0), time.time()
    words = [f"word{n}" for n in range(5000)]
    with path.open("w") as file:
        file.write(
            "id\ttitle\tprice\tproduct_type\tbrand\titem_group_id\tlink\timage_link\tavailability\tpublished\n"
        )
        for n in range(items):
            leaf = rng.randrange(CATEGORIES)
            cells = (
                f"sku-{n}",
                " ".join(rng.choices(words, k=4)),
                f"{rng.lognormvariate(3, 1):.2f} GBP",
                f"Department {leaf % 20} > Aisle {leaf % 200} > Shelf {leaf}",
                f"Brand {rng.randrange(500)}",
                f"product-{n // 4}" if n % 20 < 4 else "",
                f"https://shop.example/p/{n}",
                f"https://shop.example/i/{n}.jpg",
                "in stock" if rng.random() < 0.95 else "out of stock",
                str(int(now - rng.random() * 365 * 86_400)),
            )
            file.write("\t".join(cells) + "\n")


def visits(rng: random.Random, items: int, count: int) -> list[tuple[str, str]]:
    return [(f"u{rng.randrange(USERS)}", f"sku-{int(items * rng.random() ** 4)}") for _ in range(count)]


def call(worker: Worker, method: str, path: str, body: Any = None) -> Any:
    connection = http.client.HTTPConnection("127.0.0.1", worker.port, timeout=1800, blocksize=1 << 16)
    connection.request(method, path, body)
    with connection.getresponse() as answer:
        text = answer.read()
    assert answer.status == 200, text
    return json.loads(text)


@contextmanager
def traffic(worker: Worker, items: int) -> Iterator[tuple[list[float], list[float]]]:
    """Events and requests for lists, at fixed times.

    Yields each list's milliseconds since it fell due, and the CPU time of the worker's event loop while it
    was awaited. Other programs on the machine move only the first.
    """
    rng, done, waits, busy = random.Random(1), threading.Event(), list[float](), list[float]()
    schedule = Path(f"/proc/{worker.process.pid}/schedstat")

    def every(seconds: float, step: Callable[[], Any], late: list[float]) -> None:
        due = time.monotonic()
        while not done.wait(max(due - time.monotonic(), 0)):
            step()
            while due <= (now := time.monotonic()):  # those that fell due meanwhile waited too
                late.append((now - due) * 1000)
                due += seconds

    def post() -> None:
        events = [{"user": user, "item": item} for user, item in visits(rng, items, EVENTS_A_SECOND // 10)]
        call(worker, "POST", "/v1/events", json.dumps(events))

    def ask() -> None:
        before = int(schedule.read_text().split()[0])
        call(worker, "GET", f"/v1/users/u{rng.randrange(USERS)}/recommendations")
        busy.append((int(schedule.read_text().split()[0]) - before) / 1e6)

    jobs = (0.1, post, []), (1 / ASKS_A_SECOND, ask, waits)
    threads = [threading.Thread(target=every, args=job) for job in jobs]
    for thread in threads:
        thread.start()
    try:
        yield waits, busy
    finally:
        done.set()
        for thread in threads:
            thread.join()


def loads(workers: list[Worker], feed: Path, items: int) -> None:
    pids = [worker.process.pid for worker in workers]

    def measure(name: str, work: Callable[[], dict[str, Any]]) -> None:
        def spent() -> tuple[float, float]:
            return time.monotonic(), cpu_seconds(pids)

        before = spent()
        with traffic(workers[0], items) as (waits, busy):
            changed = work().get("changed", 0)
        seconds, cpu = (after - start for start, after in zip(before, spent(), strict=True))
        latency = {"median ms": statistics.median(waits or [0]), "longest ms": max(waits, default=0)}
        latency |= {"median CPU-ms": statistics.median(busy or [0]), "longest CPU-ms": max(busy, default=0)}
        show({f"{name}: s": seconds, "CPU-s": cpu, "changed": changed, **latency})

    def put() -> dict[str, Any]:
        return call(workers[0], "PUT", "/v1/catalog", feed.read_bytes())

    measure("no load", lambda: time.sleep(5) or {})
    measure("first load", put)
    measure("the same bytes", put)
    with feed.open("a") as file:
        file.write("\n")
    measure("the same items in other bytes", put)
    show({"peak MiB": max(map(peak_mb, pids))})


def in_the_engine(state: str, items: int) -> None:
    """CPU time of this thread. Between lists come events, a stock patch and a worker's fallback lists."""
    started, rng, now = time.process_time(), random.Random(2), wall_clock_ms()
    with Engine(msgspec.convert({"state": state, "placements": PLACEMENTS}, Settings)) as engine:
        show({"restart: CPU-s": time.process_time() - started})
        fallbacks, catalog = Fallbacks(engine.core, engine.core.runner.answer), engine.core.model.catalog

        def some_item() -> str:
            return f"sku-{rng.randrange(items)}"

        queries = {
            "unfiltered": Query,
            "a placement's filter": lambda: Query(placement="cheap"),
            "a placement's moving time": lambda: Query(placement="fresh"),
            "a new bound": lambda: Query(filters=(f"price<={rng.uniform(1, 200)}",)),
            "a new category": lambda: Query(
                categories=(f"Department {rng.randrange(20)}", str(rng.random()))
            ),
            "against the context": lambda: Query(placement="upgrade", context=(some_item(),)),
            "four fields": lambda: Query(fields=("title", "price", "image", "url")),
        }
        times: dict[str, list[float]] = {name: [] for name in queries}
        for second in range(33):
            now += 1000
            engine.feed([CleanEvent(*one, "view", now, now) for one in visits(rng, items, EVENTS_A_SECOND)])
            engine.patch_items([{"item": some_item(), "available": rng.random() < 0.5}], now)
            fallbacks.changes(now)
            for name, make in rng.sample(list(queries.items()), len(queries)):
                for _ in range(ASKS_A_SECOND):
                    user, query, started = f"u{rng.randrange(USERS)}", make(), time.thread_time()
                    engine.queries.recommend(user, query, now)
                    times[name] += [(time.thread_time() - started) * 1000] * (second > 2)
        for name, spent in times.items():
            ratio = statistics.mean(spent) / statistics.mean(times["unfiltered"])
            show(
                {
                    f"{name}: mean CPU-ms": statistics.mean(spent),
                    "longest": max(spent),
                    "against unfiltered": ratio,
                }
            )

        def records_swept(change: Callable[[], Any]) -> int:
            nonlocal now
            scan, read = engine.store.scan, [0]
            engine.store.scan = lambda *given: read.append(len(rows := scan(*given))) or rows
            change()
            for _ in range(20):
                engine.tick(now := now + 250)
            del engine.store.scan
            return sum(read)

        records_swept(lambda: None)
        best = engine.recommend("", now_ms=now).items[0].item
        show(
            {
                f"user records swept after {name}": records_swept(
                    lambda patch=patch: engine.patch_items([{"item": best, **patch}], now)
                )
                for name, patch in (("a price change", {"price": 1}), ("a withdrawal", {"available": False}))
            }
        )
        gone = [f"sku-{n}" for n in range(items // 10)]
        engine.patch_items(({"item": item, "available": False} for item in gone), now)
        held, now = len(catalog.entries), now + int(engine.settings.retention.item_days + 1) * DAY
        for _ in range(items // 10_000 + 2):
            engine.feed([CleanEvent("u0", item, "view", now, now) for item in gone[:100]])
            engine.fold(now)
        listed = len(engine.recommend("u0", Query(candidates=tuple(gone[:100])), now).items)
        show({"entries before retention": held, "after": len(catalog.entries), "freed items listed": listed})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=500_000)
    parser.add_argument("--kafka", action="store_true", help="Only the loads, on two workers.")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        write_feed(feed := Path(folder, "feed.tsv"), given.items)
        with ExitStack() as stack:
            if given.kafka:
                workers = stack.enter_context(deployed(None)).start(2)
            else:
                workers = [stack.enter_context(Worker(Path(folder), settings={"placements": PLACEMENTS}))]
            loads(workers, feed, given.items)
        if not given.kafka:
            in_the_engine(str(workers[0].state), given.items)


if __name__ == "__main__":
    main()
