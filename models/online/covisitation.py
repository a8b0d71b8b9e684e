"""Streaming co-visitation: each item keeps its strongest neighbours, and forgets slowly.

An event links its item to the user's few items before it. A row forgets by its own traffic rather than
by the clock, so a news story's neighbours follow the hour and a rare product's last for months.
"""

import numpy as np

from ..kernels.bits import unsigned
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
            _raise(row, at)
    new = 0
    for at in range(len(links)):
        if marks[links[at].slot]:
            marks[links[at].slot], links[new] = 0, links[at]
            _raise(links, new)
            new += 1
    old, new = min(count, room - min(NEWCOMERS, new, room)), min(new, room)
    count = min(old + new, room)
    # From the weak end, so that nothing is overwritten before it has moved.
    while new:
        place = old + new - 1
        if old and strength(row[old - 1]) < strength(links[new - 1]):
            old -= 1
            if place < room:
                row[place] = row[old]
        else:
            new -= 1
            if place < room:
                row[place] = links[new]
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
def _raise(row: Table[Neighbour], place: int) -> None:
    """Move one entry ahead of the weaker ones before it."""
    entry, moving = row[place], strength(row[place])
    slot, follows, together, bought = entry.slot, entry.follows, entry.together, entry.bought
    while place and strength(row[unsigned(place - 1)]) < moving:
        row[unsigned(place)] = row[unsigned(place - 1)]
        place -= 1
    entry = row[place]
    entry.slot, entry.follows, entry.together, entry.bought = slot, follows, together, bought
