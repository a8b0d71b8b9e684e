"""Cuts a log where the folds fall.

The service folds after so many events, or when the oldest has waited `fold_seconds`. A replay follows
the same rule on the log's clock, but waits longer, since a sparse log would otherwise fold after every
event. So it is never fresher than the service. Requests move no cut.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from operator import attrgetter

from ...schemas import CleanEvent
from ..stages.items import ItemStage
from ..state.item_record import HOUR

_ARRIVAL = attrgetter("arrival")
WAIT_SHARE = 0.01
"""Of the time that the log has covered so far, up to an hour."""


def between_folds(
    batches: Iterable[list[CleanEvent]], items: ItemStage, fold_seconds: float
) -> Iterator[tuple[list[CleanEvent], int | None]]:
    """Runs of events, each with the time of the fold that must follow it, if one does."""
    run: list[CleanEvent] = []
    latest, deadline, covered, room = None, None, 0, 0
    for batch in batches:
        at = 0
        while at < len(batch):
            if deadline is None:
                first = batch[at]
                if first.kind == "request":
                    run.append(first)
                    at += 1
                    if len(run) >= 1000:
                        yield run, None
                        run = []
                    continue
                # A long silence, or a wrong first time, counts as an hour.
                covered += 0 if latest is None else min(first.arrival - latest, HOUR)
                latest = first.arrival
                wait = max(fold_seconds * 1000, min(covered * WAIT_SHARE, HOUR), 1)
                deadline, room = first.arrival + int(wait), items.events_a_fold
            taken = batch[at : bisect_left(batch, deadline, at, min(at + room, len(batch)), key=_ARRIVAL)]
            run += taken
            at += len(taken)
            room -= len(taken) - [event.kind for event in taken].count("request")
            if not room or not taken:
                yield run, run[-1].arrival if taken else deadline
                run, deadline = [], None
    yield run, deadline and run[-1].arrival
