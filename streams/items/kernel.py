"""Folds facts into items' rows. It writes new rows, and leaves the model as it is until they commit."""

from typing import Any, NamedTuple

import numpy as np

from ...models.kernels.bits import move_bytes
from ...models.kernels.compiled import inline_part, kernel, part
from ...models.kernels.records import Bytes, Floats, Ints, Longs, Table
from ...models.online.audience import fold_audience
from ...models.online.covisitation import BACKWARD_SHARE, FOLLOWS_HALF_LIVES, TOGETHER_HALF_LIFE, Neighbour
from ...models.online.factors import STATE_WIDTH, STATISTIC_WIDTH, fold_item
from ...models.online.people import BUYERS, VISITORS, minute_of, move_person
from ...models.online.sales import SALES
from ...models.online.standing import STANDINGS
from ...schemas.durations import DAY
from ..contracts.facts import Link, Sum, Touch
from ..model.arrays import Items, ServedSite, effort
from ..model.rows import SpareRow
from ..model.stream_time import age, left_after
from ..state.item_row import HALF_LIVES, PATCH_BYTES, STATE_BYTES, TRENDS, Statistics
from .writing import Folded, snapshot_bytes, write_patch, write_snapshot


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
    if row.time == fold.time and row.arrival:
        return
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
def _sum_links(links: Table[Neighbour], marks: Ints) -> int:
    """Leave one for each slot at the start of `links`, and return how many that is."""
    count = 0
    for link in links:
        if marks[link.slot]:
            entry = links[marks[link.slot] - 1]
            entry.follows += link.follows
            entry.together += link.together
            entry.bought += link.bought
        else:
            links[count] = link
            count = marks[link.slot] = count + 1
    for at in range(count):
        marks[links[at].slot] = 0
    return count


@kernel
def fold_rows(items: Items, fold: Fold, spare: SpareRow) -> tuple[Bytes, Longs, Bytes]:
    """A LEARNED row for each of `fold.slots`: joined, their ends, and their numbers as patches."""
    count, marks, site = len(fold.slots), items.marks, items.site[0]
    # Row 0 takes what belongs to other partitions.
    rows: Any = np.zeros(count + 1, items.statistics.dtype)
    linked, replaced = np.zeros(count + 1, np.float32), np.zeros(count + 1, np.bool_)
    states = np.zeros((count + 1, STATE_WIDTH), np.float32)
    learned = np.zeros((count + 1, STATISTIC_WIDTH), np.float32)
    for at in range(1, count + 1):
        slot = fold.slots[at - 1]
        marks[slot], rows[at] = at, items.statistics[slot]
        move_bytes(states, at * STATE_BYTES, items.states, slot * STATE_BYTES, STATE_BYTES)
        if not rows[at].format:
            _fade(rows[at], site, fold)
    for nth in range(len(fold.replaced)):
        at = marks[fold.replaced[nth]]
        replaced[at] = True
        move_bytes(states, at * STATE_BYTES, fold.replacements, nth * STATE_BYTES, STATE_BYTES)
    # An item that is only linked to need not fade yet, which keeps its patch small.
    for touch in fold.touches:
        at = marks[touch.item]
        _fade(rows[at], site, fold)
        _add_touch(rows[at], touch, site, fold)
        linked[at] += touch.linked
    for summed in fold.sums:
        at = marks[summed.item]
        for standing in summed.standings:
            if standing:
                _fade(rows[at], site, fold)
        _add_sum(rows[at], summed)
        for nth in range(STATISTIC_WIDTH):
            learned[at, nth] += summed.factor[nth]
    arrivals, starts = _links_by_item(items, fold)
    size = 0
    for at in range(1, count + 1):
        marks[fold.slots[at - 1]] = 0
        size += snapshot_bytes(items, fold.slots[at - 1], starts[at + 1] - starts[at])
    out, end = np.empty(size + PATCH_BYTES, np.uint8), 0
    ends, numbers, folded = np.empty(count, np.int64), np.zeros(count, np.uint8), Folded(rows, states)
    for at in range(1, count + 1):
        slot, row, links = fold.slots[at - 1], rows[at], arrivals[starts[at] : starts[at + 1]]
        kept: Any = np.float32(left_after(linked[at], TOGETHER_HALF_LIFE))
        lately: Any = np.float32(left_after(linked[at], effort(site, FOLLOWS_HALF_LIVES)))
        row.followed = row.followed * lately + linked[at]
        row.linked = row.linked * kept + linked[at]
        fold_item(states[at], learned[at], site.factors)
        links, fading, rest = links[: _sum_links(links, marks)], (kept, lately), out[end:]
        size = 0 if replaced[at] else write_patch(items, slot, folded, at, links, fading, spare, rest)
        numbers[at - 1] = row.patches + 1 if size else 0
        end += size or write_snapshot(items, slot, folded, at, links, fading, spare, rest)
        ends[at - 1] = end
    return out[:end], ends, numbers


@kernel
def _links_by_item(items: Items, fold: Fold) -> tuple[Any, Longs]:
    """Each link under both of its items, by a counting sort, and where each marked item's start."""
    marks, starts = items.marks, np.zeros(len(fold.slots) + 3, np.int64)
    for link in fold.links:
        starts[marks[link.earlier] + 2] += 1
        starts[marks[link.item] + 2] += 1
    for at in range(2, len(starts)):
        starts[at] += starts[at - 1]
    arrivals: Any = np.empty(starts[-1], items.neighbours.dtype)
    backward = np.float32(BACKWARD_SHARE * items.site[0].quietness)
    for link in fold.links:
        for owner, other, follows in (
            (link.earlier, link.item, link.follows),
            (link.item, link.earlier, link.follows * backward),
        ):
            entry = arrivals[starts[marks[owner] + 1]]
            starts[marks[owner] + 1] += 1
            entry.slot, entry.follows = other, follows
            entry.together, entry.bought = link.together, link.bought
    return arrivals, starts
