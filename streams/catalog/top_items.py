"""The best few eligible items by each measure, kept up to date from the rows that a fold changes."""

import math
from typing import Annotated

from ...models.kernels.compiled import inline_part, leaf
from ...models.kernels.ordered import insert
from ...models.kernels.records import I4, Doubles, Floats, Ints, Record, Table
from ...models.online.people import BUYERS
from ...models.online.sales import PURCHASES
from ...models.online.thompson import lift
from ...schemas.durations import DAY, MINUTE
from ..model.arrays import Items
from ..model.stream_time import left_after, stream_time
from ..state.item_row import HALF_LIVES, TRENDS

SELLING_HALF_LIVES = (DAY, 30 * DAY)
PROVEN, PROMISING, NEWEST, SELLING = range(TRENDS, TRENDS + 4)
MEASURES = SELLING + len(SELLING_HALF_LIVES)
DEPTH = 64


class TopItems(Record):
    keys: Annotated[Doubles, MEASURES, DEPTH]
    slots: Annotated[Ints, MEASURES, DEPTH]
    counts: Annotated[Ints, MEASURES]
    overflowed: I4  # there are eligible items beyond the NEWEST


@inline_part
def published_at(items: Items, slot: int) -> int:
    """By the catalog, or else when it was first seen."""
    published = items.item_features[slot].published
    return published if published else items.statistics[slot].first


@inline_part
def measure_of(items: Items, slot: int, measure: int, rates: Doubles) -> float:
    """Minus infinity for an item that has no place by this measure."""
    row, site = items.statistics[slot], items.site[0]
    if measure < TRENDS:
        # All items decay at one rate, so this order holds however much time passes.
        return math.log2(row.trend[measure] + 1e-30) + stream_time(site, row.time) / HALF_LIVES[measure]
    if measure == NEWEST:
        return published_at(items, slot)
    if measure >= SELLING:
        if not row.sales[PURCHASES]:
            return -math.inf
        half_life, buyers = SELLING_HALF_LIVES[measure - SELLING], 1e-30
        for span in row.people:
            if span.counts[BUYERS]:
                buyers += span.counts[BUYERS] * left_after(row.time - span.last * MINUTE, half_life)
        return math.log2(buyers) + row.time / half_life
    deviations = -1.0 if measure == PROVEN else 1.0
    opened = lift(rates[0], row.faded[0], row.faded[1], deviations)
    return opened + lift(rates[1], row.faded[2], row.faded[3], deviations)


@leaf
def update_top_items(
    tops: Table[TopItems],
    items: Items,
    shown_as: Ints,
    boosts: Floats,
    changed: Ints,
) -> bool:
    """Reconsider the distinct slots `changed`. False if so many left that all must be reconsidered."""
    top, rates = tops[0], items.site[0].rates
    for slot in changed:
        items.marks[slot] = 1
    whole = True
    for measure in range(MEASURES):
        keys, slots, count = top.keys[measure], top.slots[measure], 0
        for at in range(top.counts[measure]):
            if not items.marks[slots[at]]:
                keys[count], slots[count] = keys[at], slots[at]
                count += 1
            elif not shown_as[slots[at]] and top.overflowed:
                whole = False
        for slot in changed:
            if not shown_as[slot] or not items.item_features[slot].listed:
                continue
            key = measure_of(items, slot, measure, rates)
            if key == -math.inf:
                continue
            if len(boosts) and measure < TRENDS:
                key += boosts[slot] / math.log(2)
            if count == DEPTH:
                top.overflowed = 1
                if key <= keys[DEPTH - 1]:
                    continue
            count = insert(slot, key, count, slots, keys)
        top.counts[measure] = count
    for slot in changed:
        items.marks[slot] = 0
    return whole
