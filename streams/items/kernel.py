"""Folds facts into items' rows. It writes new rows, and leaves the model as it is until they commit."""

from typing import Any, NamedTuple

import numpy as np

from ...models.kernels.bits import move_bytes
from ...models.kernels.compiled import inline_part, kernel, part
from ...models.kernels.records import Bytes, Floats, Ints, Longs, Table
from ...models.online.audience import fold_audience
from ...models.online.covisitation import (
    BACKWARD_SHARE,
    FOLLOWS_HALF_LIVES,
    NEIGHBOUR,
    NEIGHBOURS,
    TOGETHER_HALF_LIFE,
    Neighbour,
    keep_strongest,
)
from ...models.online.factors import STATE_WIDTH, STATISTIC_WIDTH, fold_item
from ...models.online.people import BUYERS, VISITORS, minute_of, move_person
from ...models.online.sales import SALES
from ...models.online.standing import STANDINGS
from ...schemas.durations import DAY
from ..contracts.facts import Link, Sum, Touch
from ..model.arrays import Items, ServedSite, effort, neighbour_room
from ..model.rows import SpareRow, write_row
from ..model.stream_time import age, left_after
from ..state.item_row import (
    HALF_LIVES,
    NEIGHBOUR_BYTES,
    STATE_BYTES,
    STATISTICS,
    STATISTICS_BYTES,
    TRENDS,
    Statistics,
)


class Fold(NamedTuple):
    slots: Ints
    """The distinct slots to rewrite. The facts' items are slots too, some of them other partitions'."""
    sums: Table[Sum]
    touches: Table[Touch]
    links: Table[Link]
    replaced: Ints
    replacements: Floats
    """New factor states for the `replaced` slots."""
    time: int
    arrival: int
    beta_half_life: float


@inline_part
def _fade(row: Statistics, site: ServedSite, fold: Fold) -> None:
    idle = age(site, row.time, fold.time)
    for at in range(TRENDS):
        row.trend[at] *= left_after(idle, HALF_LIVES[at])
    kept = left_after(idle, DAY)
    for at in range(STANDINGS):
        row.standings[at] *= kept
    kept = left_after(fold.time - row.time, fold.beta_half_life)
    for at in range(4):
        row.faded[at] *= kept
    row.time = max(row.time, fold.time)
    row.first, row.arrival = row.first or row.time, row.arrival or fold.arrival


@inline_part
def _news(touch: Touch, half_life: int) -> float:
    """What a touch adds to a trend. It renews what its person gave before, and does not pile up on that."""
    if not touch.credited:
        return touch.visit
    return max(touch.visit - touch.credited * left_after(touch.pause, min(half_life, DAY)), 0)


@inline_part
def _add_touch(row: Statistics, touch: Touch, site: ServedSite, fold: Fold) -> None:
    if touch.visit:
        since = age(site, touch.time, row.time)
        for at in range(TRENDS):
            added = _news(touch, HALF_LIVES[at]) * left_after(since, HALF_LIVES[at])
            row.trend[at] = max(row.trend[at] + added, 0)
        if not row.visits:
            row.first = max(min(touch.time, row.time), row.time - HALF_LIVES[1])
        row.visits = max(row.visits + _news(touch, DAY), 0)
    kept = left_after(row.time - touch.time, fold.beta_half_life)
    for at in range(4):
        row.faded[at] += touch.faded[at] * kept
    row.returns += touch.returned
    for who in (VISITORS, BUYERS):
        move_person(row.people, who, touch.moves[who], minute_of(touch.time), minute_of(row.time))


@inline_part
def _add_sum(row: Statistics, summed: Sum) -> None:
    for kind in range(6):
        row.counts[kind] += summed.counts[kind]
    for kind in range(2):
        row.objections[kind] += summed.objections[kind]
    for step in range(4):
        row.exact[step] += summed.exact[step]
    for at in range(SALES):
        row.sales[at] += summed.sales[at]
    for at in range(STANDINGS):
        row.standings[at] += summed.standings[at]
    fold_audience(row.audience, summed.audience)
    row.arrival, row.paid = max(row.arrival, summed.arrival), summed.paid if summed.paid else row.paid


@part
def _merge_neighbours(
    items: Items,
    slot: int,
    kept: float,
    lately: float,
    arrivals: Table[Neighbour],
    start: int,
    end: int,
    row: Any,
) -> int:
    place, marks = items.places[slot], items.marks
    count = place.neighbours
    for at in range(count):
        old, entry = items.neighbours[place.first_neighbour + at], row[at]
        entry.slot, marks[old.slot] = old.slot, at + 1
        entry.follows, entry.together, entry.bought = (
            old.follows * lately,
            old.together * kept,
            old.bought * kept,
        )
    for at in range(start, end):
        arrival = arrivals[at]
        if marks[arrival.slot]:
            entry = row[marks[arrival.slot] - 1]
            entry.follows += arrival.follows
            entry.together += arrival.together
            entry.bought += arrival.bought
        else:
            row[count] = arrival
            count = marks[arrival.slot] = count + 1
    for at in range(count):
        marks[row[at].slot] = 0
    return keep_strongest(row, place.neighbours, count, neighbour_room(items.site[0]))


@kernel
def fold_rows(items: Items, fold: Fold, spare: SpareRow) -> tuple[Bytes, Longs]:
    """The LEARNED rows of `fold.slots`, joined, and their ends."""
    count, marks = len(fold.slots), items.marks
    # Row 0 takes what belongs to other partitions.
    rows: Any = np.zeros(count + 1, STATISTICS)
    linked = np.zeros(count + 1, np.float32)
    states = np.zeros((count + 1, STATE_WIDTH), np.float32)
    learned = np.zeros((count + 1, STATISTIC_WIDTH), np.float32)
    starts, size = np.zeros(count + 3, np.int64), 0
    for at in range(1, count + 1):
        slot = fold.slots[at - 1]
        marks[slot], rows[at] = at, items.statistics[slot]
        move_bytes(states, at * STATE_BYTES, items.states, slot * STATE_BYTES, STATE_BYTES)
        _fade(rows[at], items.site[0], fold)
        size += (
            STATISTICS_BYTES
            + STATE_BYTES
            + items.places[slot].neighbours * NEIGHBOUR_BYTES
            + items.places[slot].name_bytes
        )
    for nth in range(len(fold.replaced)):
        at = marks[fold.replaced[nth]]
        move_bytes(states, at * STATE_BYTES, fold.replacements, nth * STATE_BYTES, STATE_BYTES)
    for summed in fold.sums:
        at = marks[summed.item]
        _add_sum(rows[at], summed)
        for nth in range(STATISTIC_WIDTH):
            learned[at, nth] += summed.factor[nth]
    for touch in fold.touches:
        _add_touch(rows[marks[touch.item]], touch, items.site[0], fold)
        linked[marks[touch.item]] += touch.linked
    # A counting sort puts each link under both of its items.
    for link in fold.links:
        starts[marks[link.earlier] + 2] += 1
        starts[marks[link.item] + 2] += 1
    for at in range(2, len(starts)):
        starts[at] += starts[at - 1]
    arrivals: Any = np.empty(starts[-1], NEIGHBOUR)
    backward = np.float32(BACKWARD_SHARE * items.site[0].quietness)
    for link in fold.links:
        for owner, other, follows in (
            (link.earlier, link.item, link.follows),
            (link.item, link.earlier, link.follows * backward),
        ):
            entry = arrivals[starts[marks[owner] + 1]]
            starts[marks[owner] + 1] += 1
            entry.slot, entry.follows, entry.together, entry.bought = (
                other,
                follows,
                link.together,
                link.bought,
            )
    for slot in fold.slots:
        marks[slot] = 0
    out, ends, end = np.empty(size + len(arrivals) * NEIGHBOUR_BYTES, np.uint8), np.empty(count, np.int64), 0
    neighbours: Any = np.empty(NEIGHBOURS + len(arrivals), NEIGHBOUR)
    for at in range(1, count + 1):
        slot, row, kept = fold.slots[at - 1], rows[at], left_after(linked[at], TOGETHER_HALF_LIFE)
        lately = left_after(linked[at], effort(items.site[0], FOLLOWS_HALF_LIVES))
        row.followed = row.followed * lately + linked[at]
        row.linked = row.linked * kept + linked[at]
        row.neighbours = _merge_neighbours(
            items, slot, kept, lately, arrivals, starts[at], starts[at + 1], neighbours
        )
        fold_item(states[at], learned[at], items.site[0].factors)
        spare[0][0] = row
        ends[at - 1] = end = write_row(items, slot, states[at], neighbours, spare, out, end)
    return out[:end], ends
