"""Lists over HTTP while events flow, and start-up."""

import asyncio
import itertools
import re
import socket
import time
from collections.abc import Iterator

import psutil
import pyarrow
import pyarrow.csv

from support.waiting import free_port, wait_for
from support.workers import Worker

from .bench import FITTED, SPAWN, Bench, Line, limit_line, ratio_line, run_command

TURNS, TURN_SECONDS, CONNECTIONS = 6, 2, 16
EVENTS_A_SECOND, EVENTS_A_POST = 1000, 100


def http(bench: Bench) -> list[Line]:
    from peers.implicit_http import serve

    users, items, times = bench.globo
    # The log is moved up to the present, so that the service sees its users as live ones.
    recent = times[:FITTED] + (time.time_ns() // 1_000_000 - times[FITTED])
    log = bench.folder / "recent.csv"
    pyarrow.csv.write_csv(
        pyarrow.table({"user": users[:FITTED], "item": items[:FITTED], "time": recent}), log
    )
    worker = Worker(bench.folder / "http")
    run_command("replay", log, "--only-requested", "--state", worker.state)
    peer = SPAWN.Process(target=serve, args=(port := free_port(), users, items, FITTED), daemon=True)
    peer.start()
    try:
        with worker:
            wait_for(lambda: _listens(port), "implicit to listen")
            servers = {worker.port: psutil.Process(worker.process.pid), port: psutil.Process(peer.pid)}
            # A start walks all users once, as happens hourly after that. It would fill these few seconds.
            wait_for(lambda: servers[worker.port].cpu_percent(2) <= 2, "the service to be idle")
            ours, theirs = _in_turns(bench, servers)
    finally:
        peer.terminate()
        peer.join()
    path = f"A list over HTTP at {EVENTS_A_SECOND:,} events/s against implicit behind aiohttp"
    return [ratio_line(path, ours, theirs, 2, "requests/CPU-s")]


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _in_turns(bench: Bench, servers: dict[int, psutil.Process]) -> list[float]:
    """Each server's lists a second of its CPU time, which includes what it spends on the events.

    They take short turns, so that a change in the machine's speed meets both.
    """
    loads = [_turns(bench, port, server) for port, server in servers.items()]
    for load in loads:
        next(load)
    before = [_cpu_seconds(server) for server in servers.values()]
    counts = map(sum, zip(*itertools.islice(zip(*loads, strict=True), TURNS), strict=True))
    return [
        count / (_cpu_seconds(server) - start)
        for count, server, start in zip(counts, servers.values(), before, strict=True)
    ]


def _cpu_seconds(server: psutil.Process) -> float:
    return sum(server.cpu_times()[:4])


def _turns(bench: Bench, port: int, server: psutil.Process) -> Iterator[int]:
    """Each step loads the server for a turn, and gives the number of lists."""
    users, events = itertools.cycle(bench.globo[0][FITTED - 50_000 : FITTED].tolist()), bench.later_events
    head = f" HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n".encode()
    gets = (b"GET /v1/users/%d/recommendations%s\r\n" % (user, head) for user in users)
    bodies = (b"\n".join(events[at : at + EVENTS_A_POST]) for at in range(0, len(events), EVENTS_A_POST))
    posts = (b"POST /v1/events%sContent-Length: %d\r\n\r\n%s" % (head, len(body), body) for body in bodies)

    async def turn() -> int:
        end = time.monotonic() + TURN_SECONDS
        _, *counts = await asyncio.gather(
            _call(port, posts, end, server), *(_call(port, gets, end) for _ in range(CONNECTIONS))
        )
        return sum(counts)

    while True:
        yield asyncio.run(turn())


async def _call(
    port: int, requests: Iterator[bytes], end: float, paced_by: psutil.Process | None = None
) -> int:
    """A bare client, because aiohttp's costs more than either server."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    started, count = _cpu_seconds(paced_by) if paced_by else 0, 0
    while time.monotonic() < end:
        writer.write(next(requests))
        head = await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), 60)
        body = await reader.readexactly(int(re.search(rb"Content-Length: (\d+)", head)[1]))
        if not head.startswith(b"HTTP/1.1 2") or (not paced_by and body.count(b'"item"') != 10):
            raise RuntimeError(f"A wrong answer: {head + body!r}")
        count += 1
        # Events keep pace with the server's CPU time, so that a busy machine does not change the mix.
        due = started + count * EVENTS_A_POST / EVENTS_A_SECOND
        while paced_by and _cpu_seconds(paced_by) < due and time.monotonic() < end:
            await asyncio.sleep(0.02)
    writer.close()
    return count


def start_up(bench: Bench) -> list[Line]:
    helped = min(run_command("--help").wall_seconds for _ in range(5))
    warm = min(_until_ready(Worker(bench.folder / "warm")) for _ in range(2))
    cold = run_command(
        "replay", bench.folder / "warm.csv", env={"NUMBA_CACHE_DIR": str(bench.folder / "cold")}
    )
    first = limit_line("A first start, which compiles and says so", cold.wall_seconds, 45, "s")
    return [
        limit_line("`--help`", helped, 0.3, "s"),
        limit_line("A warm start, until ready", warm, 3, "s"),
        first._replace(met=first.met and "compil" in cold.errors.lower()),
    ]


def _until_ready(worker: Worker) -> float:
    started = time.perf_counter()
    with worker:
        return time.perf_counter() - started
