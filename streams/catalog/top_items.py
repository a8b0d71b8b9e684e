"""The best few eligible items by each measure, kept up to date from the rows that a fold changes."""

import math
from typing import Annotated

from ...models.kernels.compiled import inline_part, leaf
from ...models.kernels.records import I4, Doubles, Floats, Ints, Record, Table, dtype_of
from ...models.online.thompson import lift
from ..model.arrays import Items
from ..state.item_record import HALF_LIVES, TRENDS, Statistics

PROVEN, PROMISING, NEWEST = TRENDS, TRENDS + 1, TRENDS + 2
MEASURES = TRENDS + 3
DEPTH = 64


class TopItems(Record):
    keys: Annotated[Doubles, MEASURES, DEPTH]
    slots: Annotated[Ints, MEASURES, DEPTH]
    counts: Annotated[Ints, MEASURES]
    overflowed: I4  # there are eligible items beyond the NEWEST


TOP_ITEMS = dtype_of(TopItems)


@inline_part
def _measure(row: Statistics, measure: int, rates: Doubles) -> float:
    if measure < TRENDS:
        # All items decay at one rate, so this order holds however much time passes.
        return math.log2(row.trend[measure] + 1e-30) + row.time / HALF_LIVES[measure]
    if measure == NEWEST:
        return row.first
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
            key = _measure(items.statistics[slot], measure, rates)
            if len(boosts) and measure < TRENDS:
                key += boosts[slot] / math.log(2)
            if count == DEPTH:
                top.overflowed = 1
                if key <= keys[DEPTH - 1]:
                    continue
            count = min(count + 1, DEPTH)
            at = count - 1
            while at and keys[at - 1] < key:
                keys[at], slots[at] = keys[at - 1], slots[at - 1]
                at -= 1
            keys[at], slots[at] = key, slot
        top.counts[measure] = count
    for slot in changed:
        items.marks[slot] = 0
    return whole
