"""Lists over HTTP while events flow: `clickwise run`, with state on disk, against implicit behind aiohttp.

python benchmarks/http_lists.py [LOG]

Both learn from the log's first 900,000 events. The rest then arrive in POSTs of 25, and each POST is
followed by 100 GETs for users who were active lately, over 16 connections. The two servers take turns.
"""

import asyncio
import json
import multiprocessing
import os
import re
import socket
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import numpy as np
import psutil
from peers.implicit_server import serve

from clickwise.schemas import CleanEvent, Settings
from clickwise.schemas.readers.logs import read_events
from clickwise.streams.embedded import Engine
from clickwise.streams.embedded.service import run_embedded

DATA = Path(os.environ.get("CLICKWISE_DATA", Path(__file__).parents[2] / "shared/data"))
FITTED, POSTED, ASKED, CONNECTIONS = 900_000, 25, 100, 16
ROUNDS, POSTS_A_ROUND = 7, 40


def serve_ours(users: np.ndarray, items: np.ndarray, times: np.ndarray, state: str, port: int) -> None:
    settings = Settings(state=state, port=port)
    times = times + int(time.time() * 1000) - times[-1]  # the log ends now, so that nobody expires
    rows = zip(users.tolist(), items.tolist(), times.tolist(), strict=False)
    with Engine(settings, only_requested=True) as engine:
        engine.replay([[CleanEvent(str(user), str(item), "view", at, at) for user, item, at in rows]])
    run_embedded(settings)


def request(line: str, body: str = "") -> bytes:
    length = f"Content-Length: {len(body)}\r\n" if body else ""
    return f"{line} HTTP/1.1\r\nHost: localhost\r\n{length}\r\n{body}".encode()


def requests_of(users: np.ndarray, items: np.ndarray, start: int) -> Iterator[bytes]:
    for end in range(start + POSTED, start + POSTED * (POSTS_A_ROUND + 1), POSTED):
        rows = range(end - POSTED, end)
        body = json.dumps([{"user": int(users[row]), "item": int(items[row])} for row in rows])
        yield request("POST /v1/events", body)
        for user in users[end - POSTED - 10 * ASKED : end - POSTED : 10]:
            yield request(f"GET /v1/users/{user}/recommendations")


async def send(port: int, requests: Iterator[bytes]) -> None:
    async def connection() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for text in requests:
            writer.write(text)
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(re.findall(rb"Content-Length: (\d+)", head)[0]))
            assert head.startswith(b"HTTP/1.1 200") and (
                b"accepted" in body or body.count(b'"score"') == 10
            ), body
        writer.close()

    await asyncio.gather(*(connection() for _ in range(CONNECTIONS)))


def wait_until_serving(server: multiprocessing.Process, port: int) -> None:
    while server.is_alive():
        try:
            return asyncio.run(send(port, iter([request("GET /v1/users/0/recommendations")])))
        except (OSError, AssertionError):
            time.sleep(0.5)
    sys.exit("A server did not start.")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def measure(log: Path = DATA / "logs/globo.csv.gz") -> dict[str, dict[str, float]]:
    """Each server's lists a second and a CPU-second: the median of the rounds after the first."""
    rows = [(one.user, one.item, one.time) for batch in read_events([log], Settings()) for one in batch]
    users, items = (np.unique([row[field] for row in rows], return_inverse=True)[1] for field in (0, 1))
    fitted = min(FITTED, len(rows) - POSTED * POSTS_A_ROUND * (ROUNDS + 1))
    times, ports = np.array([row[2] for row in rows[:fitted]]), (free_port(), free_port())
    with tempfile.TemporaryDirectory() as state:
        process = multiprocessing.get_context("spawn").Process
        servers = {
            "clickwise": process(target=serve_ours, args=(users, items, times, state, ports[0])),
            "implicit": process(target=serve, args=(users, items, fitted, ports[1])),
        }
        seconds = {name: [] for name in servers}
        try:
            for server, port in zip(servers.values(), ports, strict=True):
                server.start()
                wait_until_serving(server, port)
            for turn in range(ROUNDS + 1):
                requests = list(requests_of(users, items, fitted + turn * POSTED * POSTS_A_ROUND))
                for (name, server), port in zip(servers.items(), ports, strict=True):
                    cpu = psutil.Process(server.pid).cpu_times
                    before = np.array([time.perf_counter(), sum(cpu()[:2])])
                    asyncio.run(send(port, iter(requests)))
                    seconds[name].append([time.perf_counter(), sum(cpu()[:2])] - before)
        finally:
            for server in multiprocessing.active_children():
                server.kill()
                server.join()
    return {
        name: {
            clock: ASKED * POSTS_A_ROUND / median(turn[column] for turn in turns[1:])
            for column, clock in enumerate(("second", "CPU-second"))
        }
        for name, turns in seconds.items()
    }


if __name__ == "__main__":
    for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(variable, None)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    results = measure(*map(Path, sys.argv[1:]))
    for clock, ours in results["clickwise"].items():
        theirs = results["implicit"][clock]
        print(f"Lists a {clock}: Clickwise {ours:,.0f}, implicit {theirs:,.0f}, ratio {ours / theirs:.2f}")
