"""A stable sort by time, in bounded memory."""

import tempfile
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import IO

import msgspec

from ..event import CleanEvent

Batches = Iterator[list[CleanEvent]]

_time = attrgetter("time")
_decode = msgspec.msgpack.Decoder(list[CleanEvent]).decode


class _Run(msgspec.Struct):
    """Events in time order, in the spill file."""

    blocks: list[tuple[int, int]] = []
    last_time: int = 0


class TimeSorter:
    """Takes batches with `add`, then gives all their events back from `sorted`, ties in the order given.

    It holds at most `batches_held` batches; the readers bound a batch by its bytes. The rest wait in a
    temporary file as sorted runs, and input that is in order already makes a single run.
    """

    def __init__(self, batches_held: int = 24, block_events: int = 1024, fan_in: int = 64) -> None:
        self._batches_held, self._block_events, self._fan_in = batches_held, block_events, fan_in
        self._held: list[CleanEvent] = []
        self._batches = 0
        self._runs: list[_Run] = []
        self._file: IO[bytes] | None = None
        self.count = 0

    def add(self, events: list[CleanEvent]) -> None:
        if self._batches == self._batches_held:
            self._spill()
        self._held += events
        self._batches += 1
        self.count += len(events)

    def sorted(self) -> Batches:
        self._held.sort(key=_time)
        while len(self._runs) > self._fan_in:
            groups = [self._runs[at : at + self._fan_in] for at in range(0, len(self._runs), self._fan_in)]
            self._runs = [self._write(_merge(map(self._read, group)), _Run()) for group in groups]
        return _merge([*map(self._read, self._runs), iter([self._held] if self._held else [])])

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _spill(self) -> None:
        events, self._held, self._batches = self._held, [], 0
        events.sort(key=_time)
        if events:
            if not self._runs or events[0].time < self._runs[-1].last_time:
                self._runs.append(_Run())
            self._write([events], self._runs[-1])

    def _write(self, batches: Iterable[list[CleanEvent]], run: _Run) -> _Run:
        self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
        for block in in_batches_of(self._block_events, batches):
            run.blocks.append((self._file.seek(0, 2), self._file.write(msgspec.msgpack.encode(block))))
            run.last_time = block[-1].time
        return run

    def _read(self, run: _Run) -> Batches:
        assert self._file
        for offset, size in run.blocks:
            self._file.seek(offset)
            yield _decode(self._file.read(size))


class _Head(msgspec.Struct):
    rest: Batches
    block: list[CleanEvent]
    at: int = 0


def _merge(runs: Iterable[Batches]) -> Batches:
    """Merge a block at a time: nothing still unread can come before the earliest end of a block."""
    heads = [_Head(run, block) for run in runs if (block := next(run, None))]
    while heads:
        ends = [head.block[-1].time for head in heads]
        horizon = min(ends)
        first = ends.index(horizon)
        merged: list[CleanEvent] = []
        for number, head in enumerate(heads):
            # Later runs keep their ties back, since the next block of `first` may have more.
            cut = (bisect_right if number <= first else bisect_left)(head.block, horizon, head.at, key=_time)
            merged += head.block[head.at : cut]
            head.at = cut
        merged.sort(key=_time)
        yield merged
        if block := next(heads[first].rest, None):
            heads[first].block, heads[first].at = block, 0
        else:
            del heads[first]


def in_batches_of(size: int, batches: Iterable[list[CleanEvent]]) -> Batches:
    waiting: list[CleanEvent] = []
    for batch in batches:
        waiting += batch
        whole = len(waiting) - len(waiting) % size
        for at in range(0, whole, size):
            yield waiting[at : at + size]
        del waiting[:whole]
    if waiting:
        yield waiting
