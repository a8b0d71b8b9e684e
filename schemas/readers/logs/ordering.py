"""A stable sort by time, in bounded memory."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import IO

import msgspec
import numpy as np

from ...event import CleanEvent
from ...event_batch import EventBatch

Batches = Iterator[EventBatch]


class _Run(msgspec.Struct):
    """Events in time order, in the spill file."""

    blocks: list[tuple[int, int]] = []
    last_time: int = 0


class TimeSorter:
    """Takes batches with `add`, then gives all their events back from `sorted`, ties in the order given.

    It holds at most `batches_held` batches; the readers bound a batch by its bytes. The rest wait in a
    temporary file as sorted runs, and input that is in order already makes a single run.
    """

    def __init__(self, batches_held: int = 72, block_events: int = 1024, fan_in: int = 64) -> None:
        self._batches_held, self._block_events, self._fan_in = batches_held, block_events, fan_in
        self._held: list[EventBatch] = []
        self._runs: list[_Run] = []
        self._file: IO[bytes] | None = None
        self.count = 0

    def add(self, events: Sequence[CleanEvent]) -> None:
        if len(self._held) == self._batches_held:
            self._spill()
        self._held.append(EventBatch.of(events))
        self.count += len(events)

    def sorted(self) -> Batches:
        held, self._held = _in_order(self._held), []
        while len(self._runs) > self._fan_in:
            groups = [self._runs[at : at + self._fan_in] for at in range(0, len(self._runs), self._fan_in)]
            self._runs = [self._write(_merge(map(self._read, group)), _Run()) for group in groups]
        return _merge([*map(self._read, self._runs), iter([held])])

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _spill(self) -> None:
        events, self._held = _in_order(self._held), []
        if events:
            if not self._runs or events.time[0] < self._runs[-1].last_time:
                self._runs.append(_Run())
            self._write([events], self._runs[-1])

    def _write(self, batches: Iterable[EventBatch], run: _Run) -> _Run:
        self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
        for block in in_batches_of(self._block_events, batches):
            run.blocks.append((self._file.seek(0, 2), self._file.write(block.pack())))
            run.last_time = int(block.time[-1])
        return run

    def _read(self, run: _Run) -> Batches:
        assert self._file
        for offset, size in run.blocks:
            self._file.seek(offset)
            yield EventBatch.unpack(self._file.read(size))


class _Head(msgspec.Struct):
    rest: Batches
    block: EventBatch
    at: int = 0


def _in_order(batches: list[EventBatch]) -> EventBatch:
    events = EventBatch.joined(batches)
    return events if (np.diff(events.time) >= 0).all() else events[events.time.argsort(kind="stable")]


def _merge(runs: Iterable[Batches]) -> Batches:
    """Merge a block at a time: nothing still unread can come before the earliest end of a block."""
    heads = [_Head(run, block) for run in runs if (block := next(run, None))]
    while heads:
        ends = [head.block.time[-1] for head in heads]
        horizon = min(ends)
        first = ends.index(horizon)
        parts = []
        for number, head in enumerate(heads):
            # Later runs keep their ties back, since the next block of `first` may have more.
            cut = int(head.block.time.searchsorted(horizon, "right" if number <= first else "left"))
            if cut > head.at:
                parts.append(head.block[head.at : cut])
                head.at = cut
        yield _in_order(parts)
        if block := next(heads[first].rest, None):
            heads[first].block, heads[first].at = block, 0
        else:
            del heads[first]


def in_batches_of(size: int, batches: Iterable[EventBatch]) -> Batches:
    waiting: list[EventBatch] = []
    room = size
    for batch in batches:
        while len(batch) >= room:
            yield EventBatch.joined([*waiting, batch[:room]])
            waiting, batch, room = [], batch[room:], size
        waiting.append(batch)
        room -= len(batch)
    if room < size:
        yield EventBatch.joined(waiting)
