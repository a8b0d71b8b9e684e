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
from ..contracts.facts import Link, Sum, Touch
from ..model.arrays import Items, effort, neighbour_room
from ..model.rows import SpareRow, write_row
from ..state.item_record import (
    HALF_LIVES,
    NEIGHBOUR_BYTES,
    STATE_BYTES,
    STATISTICS,
    STATISTICS_BYTES,
    TRENDS,
    Statistics,
)

VISITS_TO_OUTGROW_CONTENT = 3


class Fold(NamedTuple):
    slots: Ints
    """The distinct slots to rewrite. The facts' items are slots too, some of them other partitions'."""
    sums: Table[Sum]
    touches: Table[Touch]
    links: Table[Link]
    replaced: Ints
    replacements: Floats
    """New factor states for the `replaced` slots. The first `from_content` come from tags and titles."""
    from_content: int
    time: int
    arrival: int
    beta_half_life: float


@inline_part
def _kept(age: int, half_life: float) -> float:
    halvings = age / half_life
    return 1.0 if age <= 0 else 2.0**-halvings if halvings < 80 else 0.0


@inline_part
def _fade(row: Statistics, fold: Fold) -> None:
    for at in range(TRENDS):
        row.trend[at] *= _kept(fold.time - row.time, HALF_LIVES[at])
    kept = _kept(fold.time - row.time, fold.beta_half_life)
    for at in range(4):
        row.faded[at] *= kept
    row.time = max(row.time, fold.time)
    row.first, row.arrival = row.first or row.time, row.arrival or fold.arrival


@inline_part
def _add_touch(row: Statistics, touch: Touch, fold: Fold) -> None:
    age = row.time - touch.time
    if touch.visit:
        for at in range(TRENDS):
            row.trend[at] += touch.visit * _kept(age, HALF_LIVES[at])
        if not row.visits:
            row.first = max(min(touch.time, row.time), row.time - HALF_LIVES[1])
    kept = _kept(age, fold.beta_half_life)
    for at in range(4):
        row.faded[at] += touch.faded[at] * kept
    row.visits += touch.visit
    row.returns += touch.returned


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
        _fade(rows[at], fold)
        size += (
            STATISTICS_BYTES
            + STATE_BYTES
            + items.places[slot].neighbours * NEIGHBOUR_BYTES
            + items.places[slot].name_bytes
        )
    for nth in range(len(fold.replaced)):
        at = marks[fold.replaced[nth]]
        move_bytes(states, at * STATE_BYTES, fold.replacements, nth * STATE_BYTES, STATE_BYTES)
        rows[at].from_content = nth < fold.from_content
    for summed in fold.sums:
        at = marks[summed.item]
        for kind in range(6):
            rows[at].counts[kind] += summed.counts[kind]
        for step in range(4):
            rows[at].exact[step] += summed.exact[step]
        for nth in range(STATISTIC_WIDTH):
            learned[at, nth] += summed.factor[nth]
        fold_audience(rows[at].audience, summed.audience)
        rows[at].arrival = max(rows[at].arrival, summed.arrival)
    for touch in fold.touches:
        _add_touch(rows[marks[touch.item]], touch, fold)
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
        slot, row, kept = fold.slots[at - 1], rows[at], _kept(linked[at], TOGETHER_HALF_LIFE)
        lately = _kept(linked[at], effort(items.site[0], FOLLOWS_HALF_LIVES))
        row.followed = row.followed * lately + linked[at]
        row.linked = row.linked * kept + linked[at]
        row.neighbours = _merge_neighbours(
            items, slot, kept, lately, arrivals, starts[at], starts[at + 1], neighbours
        )
        row.from_content &= row.visits < VISITS_TO_OUTGROW_CONTENT
        fold_item(states[at], learned[at], items.site[0].factors)
        spare[0][0] = row
        ends[at - 1] = end = write_row(items, slot, states[at], neighbours, spare, out, end)
    return out[:end], ends
