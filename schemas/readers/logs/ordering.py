"""A stable sort by time, in bounded memory."""

from collections.abc import Iterable, Iterator
from itertools import batched
from tempfile import SpooledTemporaryFile

import msgspec
import numpy as np

from ...event_batch import EventBatch

Batches = Iterator[EventBatch]
Run = list[tuple[int, int]]
"""Events in time order: the offset and size of each of their blocks in the spill file."""


def sorted_by_time(batches: Batches, most_held: int = 72, block: int = 1024, fan_in: int = 64) -> Batches:
    """All their events, ties in the order given.

    It holds at most `most_held` batches; the readers bound a batch by its bytes. The rest wait in a
    temporary file as sorted runs, and input that is in order already makes a single run.
    """
    with SpooledTemporaryFile(1) as file:  # which is not made unless it is written to

        def write(events: Iterable[EventBatch]) -> Run:
            return [(file.seek(0, 2), file.write(one.pack())) for one in in_batches_of(block, events)]

        def read(run: Run) -> Batches:
            for offset, size in run:
                file.seek(offset)
                yield EventBatch.unpack(file.read(size))

        held, runs, last_time = list[EventBatch](), list[Run](), np.inf
        for batch in filter(None, batches):
            if len(held) == most_held:
                held = [_in_order(held)]
                if held[0].time[0] < last_time:
                    runs.append([])
                runs[-1] += write(held)
                last_time, held = held[0].time[-1], []
            held.append(batch)
        held = [_in_order(held)]
        while len(runs) > fan_in:
            runs = [write(_merge(map(read, group))) for group in batched(runs, fan_in, strict=False)]
        yield from _merge([*map(read, runs), iter(held)])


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
