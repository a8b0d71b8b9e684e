"""Where a log is cut, and whose lists are judged there.

The end of the log is divided into periods. At the start of each, every model knows all earlier events
and no later one. It ranks the whole catalog for users who have a history and are active in the period,
and is judged by what they touch in it.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from operator import attrgetter

import numpy as np

from ..models.batch.ids import Ids
from ..models.batch.interactions import Interactions
from ..schemas import CleanEvent, Item, Settings
from ..schemas.errors import ClickwiseError
from ..schemas.event import INTEREST_KINDS


@dataclass(frozen=True)
class Protocol:
    n: int = 10
    test_share: float = 0.2
    periods: int = 4
    lists: int = 4000
    """The most that are judged, over all periods."""
    target: str = "view"
    """The weakest kind of event that counts as a hit."""

    @property
    def depth(self) -> int:
        """How far down each ranking is read."""
        return max(self.n, 100)


@dataclass(frozen=True)
class Case:
    """One list to judge. Items are positions in `Period.items`."""

    user: str
    targets: np.ndarray
    wanted: int
    """The number of targets, with those that are new in this period and that no model can know."""
    barred: np.ndarray
    """The items that may not be listed."""


@dataclass(frozen=True)
class Period:
    start: int
    """The position of its first event in the log."""
    time: int
    past: Interactions
    catalog: Sequence[Item]
    items: Ids
    """All that may be ranked, in the order that breaks ties: by popularity so far."""
    cases: list[Case]


def periods_of(
    events: list[CleanEvent], catalog: Sequence[Item], settings: Settings, protocol: Protocol
) -> list[Period]:
    starts = _starts(events, protocol)
    past = Interactions.from_events(batches(events, 0, starts[0]), settings)
    random, periods = np.random.default_rng(settings.seed), []
    for start, end in pairwise([*starts, len(events)]):
        future = Interactions.from_events(batches(events, start, end), settings)
        items = _rankable(past, catalog, events[start].time)
        users = _returning(past, future, protocol)
        cases = _cases(past, future, items, random.permutation(users), settings, protocol)
        if chosen := list(islice(cases, max(1, protocol.lists // len(starts)))):
            periods.append(Period(start, events[start].time, past, catalog, items, chosen))
        past += future
    if not periods:
        new = " of an item new to them" if settings.exclude_seen else ""
        raise ClickwiseError(
            f"There is nothing to judge lists by: no user with earlier events has a {protocol.target} or "
            f"stronger event{new} in the last {protocol.test_share:.0%} of the log."
        )
    return periods


def _starts(events: list[CleanEvent], protocol: Protocol) -> list[int]:
    """Events of one time stay together, because their order is an accident of the file."""
    if not events or events[0].time == events[-1].time:
        raise ClickwiseError(
            "The log cannot be split in time: it needs events of two different times or more."
        )
    shares = 1 - protocol.test_share * np.arange(1, protocol.periods + 1) / protocol.periods
    times = {
        max(events[min(int(share * len(events)), len(events) - 1)].time, events[0].time + 1)
        for share in shares
    }
    return sorted({bisect_left(events, time, key=attrgetter("time")) for time in times})


def batches(events: list[CleanEvent], start: int, end: int) -> Iterator[list[CleanEvent]]:
    return (events[first : min(first + 50_000, end)] for first in range(start, end, 50_000))


def _rankable(past: Interactions, catalog: Sequence[Item], now: int) -> Ids:
    popular = np.argsort(-np.bincount(past.item, minlength=len(past.items)), kind="stable")
    entries = {entry.item: entry for entry in catalog}
    gone = {
        item for item, entry in entries.items() if not entry.available or (entry.expires or now + 1) <= now
    }
    return Ids(item for item in (*(past.items[number] for number in popular), *entries) if item not in gone)


def _returning(past: Interactions, future: Interactions, protocol: Protocol) -> np.ndarray:
    active = np.unique(future.user[future.kind >= INTEREST_KINDS.index(protocol.target)])
    return active[np.isin(past.users.find(future.users)[active], past.user)]


def _cases(
    past: Interactions,
    future: Interactions,
    items: Ids,
    users: np.ndarray,
    settings: Settings,
    protocol: Protocol,
) -> Iterator[Case]:
    seen, touched = (
        past.matrix(),
        future.select(future.kind >= INTEREST_KINDS.index(protocol.target)).matrix(),
    )
    past_places, future_places = items.find(past.items), items.find(future.items)
    as_past = past.items.find(future.items)
    for number in users:
        user = future.users[number]
        row = past.users.numbers[user]
        barred = seen.indices[seen.indptr[row] : seen.indptr[row + 1] if settings.exclude_seen else 0]
        wanted = touched.indices[touched.indptr[number] : touched.indptr[number + 1]]
        if len(wanted := wanted[~np.isin(as_past[wanted], barred)]):
            targets, barred = future_places[wanted], past_places[barred]
            yield Case(user, targets[targets >= 0], len(wanted), barred[barred >= 0])
