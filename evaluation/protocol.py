"""Where a log is cut, and whose lists are judged there.

The end of the log is divided into periods. At the start of each, every model knows all earlier events
and no later one. It ranks the whole catalog for people who are active in the period, and is judged by
what they do in it.
"""

import functools
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from operator import attrgetter

import numpy as np

from ..models.batch.ids import Ids
from ..models.batch.interactions import Interactions
from ..schemas import CleanEvent, Item, Settings
from ..schemas.durations import MINUTE
from ..schemas.errors import ClickwiseError
from ..schemas.event import INTEREST_KINDS
from ..schemas.recommendations import PurposeName
from .outcomes import OUTCOMES, Split


@dataclass(frozen=True)
class Protocol:
    n: int = 10
    test_share: float = 0.2
    periods: int = 4
    lists: int = 4000
    """The most that are judged, over all periods."""
    target: str = "view"
    """The weakest kind of event that counts as a hit."""
    purpose: PurposeName = "next"

    @property
    def hit(self) -> str:
        """Ends "A hit is an item that"."""
        touched = "touched" if self.target == "view" else f"gave a {self.target} or stronger event"
        return OUTCOMES[self.purpose].hit.format(touched=touched)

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
    among: np.ndarray | None = None
    """The only ones that may, if the purpose limits them."""
    context: tuple[str, ...] = ()

    def open(self, count: int) -> np.ndarray:
        """For each of `count` items, whether it may be listed."""
        may = np.full(count, self.among is None)
        if self.among is not None:
            may[self.among] = True
        may[self.barred] = False
        return may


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
    entries, target = {entry.item: entry for entry in catalog}, INTEREST_KINDS.index(protocol.target)
    for start, end in pairwise([*starts, len(events)]):
        future = Interactions.from_events(batches(events, start, end), settings)
        items = _rankable(past, entries, events[start].time)
        split = Split(past, future, items, entries, target, visit_gap(settings), random)
        cases = _cases(split, protocol.purpose, settings.exclude_seen) if len(past) and len(future) else ()
        if chosen := list(islice(cases, max(1, protocol.lists // len(starts)))):
            periods.append(Period(start, events[start].time, past, catalog, items, chosen))
        past += future
    if not periods:
        new = ", and seen items are excluded" if settings.exclude_seen else ""
        raise ClickwiseError(
            f"There is nothing to judge “{protocol.purpose}” lists by in the last {protocol.test_share:.0%} "
            f"of the log. A hit is an item that {protocol.hit}{new}."
        )
    return periods


def visit_gap(settings: Settings) -> float:
    return settings.learning.session_minutes * MINUTE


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


def _rankable(past: Interactions, entries: dict[str, Item], now: int) -> Ids:
    popular = np.argsort(-np.bincount(past.item, minlength=len(past.items)), kind="stable")
    gone = {
        item for item, entry in entries.items() if not entry.available or (entry.expires or now + 1) <= now
    }
    return Ids(item for item in (*(past.items[number] for number in popular), *entries) if item not in gone)


def _cases(split: Split, purpose: str, exclude_seen: bool) -> Iterator[Case]:
    @functools.lru_cache(2)  # the new arrivals are the same for everyone
    def places(ids: frozenset[str]) -> np.ndarray:
        found = split.items.find(ids)
        return np.sort(found[found >= 0])

    for user, wanted, context, barred, among in OUTCOMES[purpose].asks(split):
        barred |= split.had(user) if exclude_seen else frozenset()
        if wanted := frozenset((wanted if among is None else wanted & among) - barred):
            allowed = None if among is None else places(among)
            found = split.items.find(sorted(wanted))
            yield Case(user, np.sort(found[found >= 0]), len(wanted), places(barred), allowed, context)
