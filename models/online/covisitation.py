"""Streaming co-visitation: each item keeps its strongest neighbours, and forgets slowly.

An event links its item to the user's few items before it. A row forgets by its own traffic rather than
by the clock, so a news story's neighbours follow the hour and a rare product's last for months.
"""

from ..kernels.compiled import inline, leaf
from ..kernels.records import F4, I4, Record, Table, dtype_of

CONTEXT = 16
"""The most earlier items that an event links to."""
NEIGHBOURS = 640
"""The most that a row can hold."""
NEWCOMERS = 8
FOLLOWS_HALF_LIVES, TOGETHER_HALF_LIFE = (60, 300), 600.0
"""In events on the row's item. What comes next changes sooner than what goes together, most of all on
a busy site, which has the first of the two."""
BACKWARD_SHARE = 0.5
"""Of `follows`, for coming right before. Only a quiet site needs that evidence."""


class Neighbour(Record):
    """`follows` is for coming right after the row's item, `together` and `bought` for either order."""

    slot: I4
    follows: F4
    together: F4
    bought: F4


NEIGHBOUR = dtype_of(Neighbour)


@inline
def link_weights(steps_back: int, moments_back: int, gap_ms: int) -> tuple[float, float]:
    """`follows` and `together` between an event's item and an earlier one.

    `follows` goes mostly by moments, since the order within one may be an accident.
    """
    nearness, distance = 1 / (1 + gap_ms / 1_800_000), max(moments_back, 1) + 0.3 * steps_back
    follows = (0.35 + 0.65 * nearness) / (distance * distance**0.5) if gap_ms else 0.0
    return follows, (0.5 + 0.5 * nearness) / (1 + 0.12 * steps_back)


@inline
def strength(neighbour: Neighbour) -> float:
    return neighbour.follows + neighbour.together + neighbour.bought


@leaf
def keep_strongest(row: Table[Neighbour], old: int, count: int, room: int) -> int:
    """Order `row[:count]`, of which the first `old` were there before, and return how many stay.

    A full row always admits a few newcomers, or its weakest members could never be displaced.
    """
    _insertion_sort(row, 0, old, old)
    if count > room:
        admitted = min(count - old, room)
        _insertion_sort(row, old, count, admitted)
        sure = min(NEWCOMERS, admitted)
        weakest_old = min(old, room - sure)
        for at in range(admitted):
            row[weakest_old + at] = row[old + at]
        _insertion_sort(row, 0, weakest_old + admitted, room)
        return room
    _insertion_sort(row, 0, count, count)
    return count


@leaf
def _insertion_sort(row: Table[Neighbour], start: int, end: int, kept: int) -> None:
    """Put the `kept` strongest of `row[start:end]` first, in order. Rows are nearly sorted already."""
    last = start + kept - 1
    for at in range(start + 1, end):
        entry, place = row[at], min(at, last)
        moving = strength(entry)
        if moving <= strength(row[min(at - 1, last)]):
            continue
        slot, follows, together, bought = entry.slot, entry.follows, entry.together, entry.bought
        while place > start and strength(row[place - 1]) < moving:
            row[place] = row[place - 1]
            place -= 1
        entry = row[place]
        entry.slot, entry.follows, entry.together, entry.bought = slot, follows, together, bought
