"""Cuts a log where the folds fall.

The service folds after so many events, or when the oldest has waited `fold_seconds`. A replay follows
the same rule on the log's clock, but waits longer, since a sparse log would otherwise fold after every
event. So it is never fresher than the service. Requests move no cut.

A replay also tries not to fold within one timestamp. In a log of whole days, the ranker would otherwise
learn from a model that has seen part of the day to come, which no list for a new day can.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ...schemas import CleanEvent
from ...schemas.durations import HOUR
from ...schemas.event_batch import EventBatch
from ..catalog.eligible_items import CLOCK_STEP_MS
from ..items.stage import ItemStage
from ..shared import Shared

MOST_REQUESTS = 1000
"""In a run that has nothing else."""
WAIT_SHARE = 0.004
"""Of the time that the log has covered so far, up to the longest wait."""
LONGEST_WAIT = 2 * HOUR
TIED_FOLDS = 9
"""So many folds' worth of events may follow a full run, if they share its last timestamp."""


def between_folds(
    batches: Iterable[Sequence[CleanEvent]], items: ItemStage, fold_seconds: float
) -> Iterator[tuple[EventBatch, int | None]]:
    """Runs of events, each with the time of the fold that must follow it, if one does."""
    run: list[EventBatch] = []
    latest, deadline, covered, room, full = None, None, 0, 0, False
    for batch in map(EventBatch.of, batches):
        at, requests = 0, batch.kind == "request"
        while at < len(batch):
            if deadline is None and requests[at]:
                leading = requests[at : at + MOST_REQUESTS]
                run.append(batch[at : at + (len(leading) if leading.all() else int(leading.argmin()))])
                at += len(run[-1])
                if sum(map(len, run)) >= MOST_REQUESTS:
                    yield EventBatch.joined(run), None
                    run = []
                continue
            if deadline is None:
                first = int(batch.arrival[at])
                # A long silence, or a wrong first time, counts as an hour.
                covered += 0 if latest is None else min(first - latest, HOUR)
                wait = max(fold_seconds * 1000, min(covered * WAIT_SHARE, LONGEST_WAIT), 1)
                latest, deadline, room = first, first + int(wait), items.events_a_fold
            limit = min(at + room, len(batch))
            end = bisect_left(batch.arrival, deadline, at, limit)
            run.append(batch[at:end])
            room -= end - at - int(np.count_nonzero(requests[at:end]))
            at = end
            if not room and not full and batch.arrival[end - 1]:
                deadline, room, full = int(batch.arrival[end - 1]) + 1, TIED_FOLDS * items.events_a_fold, True
            elif not room or end < limit:
                yield EventBatch.joined(run), deadline if room else int(batch.arrival[end - 1])
                run, deadline, full = [], None, False
    rest = EventBatch.joined(run)
    yield rest, deadline and int(rest.arrival[-1])


def between_crossings(events: EventBatch, shared: Shared) -> Iterator[EventBatch]:
    """Parts within which no item crosses a rule's bound on time. The catalog's clock is set for each."""
    moving = {
        one for plan in shared.plans.published() for one in plan.eligibility.every_condition if one.moves
    }
    if not (moving and events):
        yield events
        return
    times, columns = np.maximum.accumulate(events.arrival), shared.model.catalog.columns
    steps = times - times % CLOCK_STEP_MS
    crossings = np.sort(np.concatenate([one.crossings(columns, steps[0], steps[-1]) for one in moving]))
    passed = crossings.searchsorted(steps, "left") + crossings.searchsorted(steps, "right")
    starts = np.flatnonzero(np.diff(passed, prepend=-1)).tolist()
    for start, end in zip(starts, [*starts[1:], len(events)], strict=True):
        shared.follow_clock(int(times[start]))
        yield events[start:end]
