"""Streaming co-visitation: each item keeps its strongest neighbours, and forgets slowly.

An event links its item to the user's few items before it. A row forgets by its own traffic rather than
by the clock, so a news story's neighbours follow the hour and a rare product's last for months.
"""

import numpy as np

from ..kernels.bits import move_bytes, unsigned
from ..kernels.compiled import inline, inline_part, leaf
from ..kernels.records import F4, I4, Ints, Record, Table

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
CHECKOUT_MS = 60_000
"""About the longest that the lines of one order take to arrive."""


class Neighbour(Record):
    """`follows` is for coming right after the row's item, `together` and `bought` for either order."""

    slot: I4
    follows: F4
    together: F4
    bought: F4


@inline
def link_weights(steps_back: int, moments_back: int, gap_ms: int) -> tuple[float, float]:
    """`follows` and `together` between an event's item and an earlier one.

    `follows` goes mostly by moments, since the order within one may be an accident.
    """
    nearness, distance = 1 / (1 + gap_ms / 1_800_000), max(moments_back, 1) + 0.3 * steps_back
    follows = (0.35 + 0.65 * nearness) / (distance * distance**0.5) if gap_ms else 0.0
    return follows, (0.5 + 0.5 * nearness) / (1 + 0.12 * steps_back)


@inline
def bought_weight(basket_size: int, gap_ms: int, ordered: bool) -> float:
    """Between a cart or purchase and an earlier one of the visit, which may have been `ordered` already.

    A large basket says less of each pair in it, and a second order says little of the first.
    """
    return (2 / basket_size) ** 0.5 / (1 + ordered * (gap_ms / CHECKOUT_MS) ** 2)


@inline
def strength(neighbour: Neighbour) -> float:
    return neighbour.follows + neighbour.together + neighbour.bought


@leaf
def merge_links(
    row: Table[Neighbour],
    links: Table[Neighbour],
    count: int,
    fading: tuple[float, float],
    room: int,
    marks: Ints,
) -> int:
    """Fade `row[:count]`, add `links` to it, and return how many stay. The strongest come first.

    `fading` is what is left of `together` and of `follows`. `links` name each slot once, and are used up.
    A full row always admits a few newcomers, or its weakest members could never be displaced.
    """
    if fading[0] < 1:
        _fade(row, count, fading[0], fading[1])
    for at in range(len(links)):
        marks[links[at].slot] = at + 1
    for at in range(count):
        entry = row[unsigned(at)]
        if marks[unsigned(entry.slot)]:
            link = links[marks[entry.slot] - 1]
            marks[entry.slot] = 0
            entry.follows += link.follows
            entry.together += link.together
            entry.bought += link.bought
            _move_up(row, at, _count_stronger(row, at, strength(entry)))
    new = 0
    for at in range(len(links)):
        if marks[links[at].slot]:
            marks[links[at].slot], links[new] = 0, links[at]
            _raise(links, new)
            new += 1
    old, new = min(count, room - min(NEWCOMERS, new, room)), min(new, room)
    count = min(old + new, room)
    # From the weak end, so that nothing is overwritten before it has moved.
    for nth in range(new - 1, -1, -1):
        ahead = _count_stronger(row, old, strength(links[nth]))
        if ahead + nth < room:
            _shift(row, ahead, min(old, room - nth - 1), nth + 1)
            row[ahead + nth] = links[nth]
        old = ahead
    return count


@inline_part
def _fade(row: Table[Neighbour], count: int, kept: float, lately: float) -> None:
    weakest = np.float32(np.inf)
    for at in range(count):
        entry = row[unsigned(at)]
        entry.follows *= lately
        entry.together *= kept
        entry.bought *= kept
        if strength(entry) > weakest:
            _raise(row, at)
        else:
            weakest = strength(entry)


@inline_part
def _raise(row: Table[Neighbour], at: int) -> None:
    """Move one entry ahead of the weaker ones before it, when those are few."""
    place, moving = at, strength(row[at])
    while place and strength(row[unsigned(place - 1)]) < moving:
        place -= 1
    _move_up(row, at, place)


@inline_part
def _count_stronger(row: Table[Neighbour], count: int, rival: float) -> int:
    """How many of `row[:count]` are at least as strong as `rival`."""
    low = 0
    while low < count:
        middle = (low + count) >> 1
        low, count = (middle + 1, count) if strength(row[unsigned(middle)]) >= rival else (low, middle)
    return low


@inline_part
def _move_up(row: Table[Neighbour], at: int, place: int) -> None:
    entry = row[at]
    slot, follows, together, bought = entry.slot, entry.follows, entry.together, entry.bought
    _shift(row, place, at, 1)
    entry = row[place]
    entry.slot, entry.follows, entry.together, entry.bought = slot, follows, together, bought


@inline_part
def _shift(row: Table[Neighbour], start: int, end: int, by: int) -> None:
    move_bytes(row, (start + by) * row.itemsize, row, start * row.itemsize, (end - start) * row.itemsize)
