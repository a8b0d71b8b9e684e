"""What the rows share: the log, the fastest peer's figures, a broker, and ways to time a process."""

import multiprocessing
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import psutil
import pyarrow.csv
from real_data import DATA

from support.broker import Broker
from support.workers import CLICKWISE

GLOBO = DATA / "logs/globo.csv.gz"
FITTED, TIMED = 900_000, 185_000
"""The peers are fitted on globo's first rows, and timed on those that follow."""
MIB = 2**20
SPAWN = multiprocessing.get_context("spawn")


class Line(NamedTuple):
    path: str
    ours: str
    yardstick: str
    result: str
    target: str
    met: bool


def ratio_line(
    path: str, ours: float, peer: float, target: float, unit: str, *, at_most: bool = False
) -> Line:
    ratio = ours / peer
    met = ratio <= target if at_most else ratio >= target
    return Line(
        path,
        f"{figure(ours)} {unit}",
        figure(peer),
        f"{ratio:.2f}×",
        f"{'≤' if at_most else '≥'} {target:g}×",
        met,
    )


def limit_line(path: str, ours: float, limit: float, unit: str) -> Line:
    return Line(path, f"{figure(ours)} {unit}", "", "", f"≤ {limit:,g} {unit}", ours <= limit)


def figure(value: float) -> str:
    """Three significant digits."""
    return f"{float(f'{value:.3g}'):,.10g}"


class Usage(NamedTuple):
    cpu_seconds: float
    wall_seconds: float
    peak_mib: float
    errors: str


def run_command(*arguments: Any, env: dict[str, str] | None = None) -> Usage:
    """Run `clickwise`, and count all of its threads and children."""
    with tempfile.TemporaryFile() as errors:
        started, peak = time.perf_counter(), 0
        command = [*CLICKWISE, *map(str, arguments)]
        process = psutil.Popen(
            command, stdout=subprocess.DEVNULL, stderr=errors, env=os.environ | (env or {})
        )
        try:
            # The kernel's own peak would include this process, from before the child's exec.
            while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
                with suppress(psutil.Error):
                    peak = max(peak, process.memory_info().rss)
                time.sleep(0.01)
        except BaseException:
            process.kill()
            raise
        wall = time.perf_counter() - started
        errors.seek(0)
        text = errors.read().decode(errors="replace")
    if ended[1]:
        raise RuntimeError(f"{' '.join(command)} failed:\n{text[-3000:]}")
    return Usage(ended[2].ru_utime + ended[2].ru_stime, wall, peak / MIB, text)


def in_child(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call it in a fresh process, so that its CPU time and memory are its own."""
    with ProcessPoolExecutor(1, SPAWN) as pool:
        return pool.submit(function, *arguments).result()


class Bench(ExitStack):
    """Makes each thing when a row first needs it, and clears them all away at the end."""

    def __init__(self, rows: list[str]) -> None:
        super().__init__()
        self.rows = rows

    @cached_property
    def folder(self) -> Path:
        return Path(self.enter_context(tempfile.TemporaryDirectory(prefix="clickwise-speed-")))

    @cached_property
    def broker(self) -> Broker:
        return self.enter_context(Broker(self.folder / "broker"))

    @cached_property
    def globo(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Users and items, numbered from 0, and times."""
        table = pyarrow.csv.read_csv(GLOBO)
        users, items = (table[name].combine_chunks().dictionary_encode().indices for name in ("user", "item"))
        return users.to_numpy(), items.to_numpy(), table["time"].to_numpy()

    @cached_property
    def later_events(self) -> list[bytes]:
        """The events after the peers' fit, as JSON."""
        pairs = zip(*(column[FITTED : FITTED + TIMED].tolist() for column in self.globo[:2]), strict=True)
        return [
            msgspec.json.encode({"user": str(user), "item": str(item), "kind": "view"})
            for user, item in pairs
        ]

    @cached_property
    def bare_loop(self) -> dict[str, float]:
        from peers.implicit_loop import bare_loop

        return in_child(bare_loop, *self.globo[:2], FITTED, TIMED)

    def warm_up(self) -> None:
        """Fill the cache of compiled code, so that no row pays for it."""
        log = self.folder / "warm.csv"
        log.write_text(
            "user,item,time\n" + "".join(f"{n % 97},{n % 61},{1_700_000_000 + n}\n" for n in range(5000))
        )
        run_command("replay", log)
