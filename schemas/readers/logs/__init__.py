"""Reads logs into batches of events."""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from ...durations import DAY
from ...event_batch import EventBatch
from ...settings import Settings
from ..files.sources import Source, size_of
from ..records.mapper import UNTIMED
from ..report import Findings, log_reject
from .log_file import LogFile
from .ordering import in_batches_of, sorted_by_time

BATCH_EVENTS = 8192

# A time further ahead than this is no matter of a fast clock or a time zone: it says nothing.
_SKEW_MS = DAY
_READING_SHARE = 0.2

OnProgress = Callable[[float, float | None], None]


def read_events(
    paths: Sequence[str | Path],
    settings: Settings,
    *,
    in_time_order: bool = True,
    live: bool = False,
    on_progress: OnProgress | None = None,
    findings: Findings | None = None,
) -> Iterator[EventBatch]:
    """The events of all `paths` ("-" is standard input), in time order with ties in file order.

    An event arrives at its own time, and never after the wall clock. One with no time, or a far-future
    one, takes the latest time before it in the input, so that every reading gives the same events.
    With `live`, for events that join live traffic, it takes the wall clock instead.
    """
    report = on_progress or (lambda done, total: None)
    share = _READING_SHARE if in_time_order else 1.0
    findings = findings or Findings(log_reject)
    clock, count = _Clock(live, findings), 0

    def in_file_order() -> Iterator[EventBatch]:
        nonlocal count
        sizes, read = [size_of(path) for path in paths], 0
        total = 0 if None in sizes else sum(filter(None, sizes))
        for path in paths:
            with Source(path, settings.input.encoding) as source:
                for events in filter(None, LogFile(source, settings, findings).batches()):
                    clock.settle(events)
                    count += len(events)
                    report(*(share * (read + source.position()) / total, 1.0) if total else (0, None))
                    yield events
            read += source.size or 0

    if not in_time_order:
        yield from in_file_order()
        return
    done = 0
    for events in in_batches_of(BATCH_EVENTS, sorted_by_time(in_file_order())):
        done += len(events)
        yield events
        report(1 - (1 - share) * (1 - done / count), 1.0)


class _Clock:
    """Gives a time to each event that has no usable one."""

    def __init__(self, live: bool, findings: Findings) -> None:
        self._live, self._findings = live, findings
        self._latest: int | None = None
        self._leading = 0

    def settle(self, events: EventBatch) -> None:
        now, times = time.time_ns() // 1_000_000, events.time
        if times.min() != UNTIMED and (latest := int(times.max())) <= now:
            self._latest = max(self._latest or 0, latest)
            return
        self._findings.untimed += int(np.count_nonzero(times == UNTIMED))
        self._findings.future += int(np.count_nonzero(times > now))
        events.time = events.arrival = np.array([self._usable(one, now) for one in times.tolist()], np.int64)

    def _usable(self, time: int, now: int) -> int:
        if 0 <= time <= now + _SKEW_MS:
            self._latest = max(self._latest or 0, min(time, now))
            return min(time, now)
        if self._live:
            return now
        if self._latest is not None:
            return self._latest
        # Nothing has had a time yet: a millisecond a row keeps their order.
        self._leading += 1
        return self._leading - 1
