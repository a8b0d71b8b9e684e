"""How much each of some users is likely to want one item."""

import math

from ....models.kernels.compiled import inline_part, leaf
from ....models.kernels.records import Bytes, Doubles, Longs, Table
from ....models.kernels.simd import dot, load
from ....models.online.factors import unit
from ....models.online.sales import PURCHASES, appetite
from ....schemas.durations import DAY
from ...model.arrays import Items, slot_of
from ...model.category_sales import cell_of_category, conversion_of
from ...model.stream_time import age, left_after
from ...ranking.candidates.neighbours import SHRINK
from ...ranking.candidates.repeats import COMES_ROUND, NEARLY_DUE, returning, run_out
from ...ranking.candidates.sources import heat_of
from ...ranking.workspace import RankingContext
from ...state.user_record import User
from .batch import open_user

DEPTH = 48
"""The history items that are read."""
LINKED, ALIKE, SAME_CATEGORY, SEEN = 4.0, 0.1, 0.05, 1.0
ABSENCE_HALF_LIFE = 60 * DAY
DUE, LAPSED = 10.0, 2.0
"""What being due multiplies a buyer's odds by, and after how many of their intervals that fades."""
LEAST_AGAIN = 0.05


@inline_part
def _after_a_visit(items: Items, slot: int) -> float:
    """The share of the wish that is left. Whoever has opened an article has it, but not so a sofa."""
    site = items.site[0]
    if items.item_features[slot].price or items.statistics[slot].sales[PURCHASES]:
        return 1.0
    may_sell = min(conversion_of(items, slot) / site.conversion, 1.0) if site.conversion else 1.0
    return max(returning(site) * may_sell**2, LEAST_AGAIN)


@inline_part
def _interest(user: User, context: RankingContext, slot: int) -> float:
    """`items.marks` holds 1 + each neighbour's place in the item's row."""
    items, summed, weights = context.items, 0.0, 1.0
    factor, category = unit(load(items.states, (slot, 0))), items.item_features[slot].category
    for at in range(user.rejecteds):
        if items.places[slot_of(items, user.rejected[at].key)].product == slot:
            return 0.0
    wanted = sated = 1.0
    for at in range(user.entries):
        entry, own = user.history[at], user.slots[at]
        fellow = category > 0 and items.item_features[own].category == category
        if entry.purchases and own == slot:
            rate, run = run_out(entry, context, slot)
            due = rate >= COMES_ROUND and run >= NEARLY_DUE
            wanted = 1 + DUE * rate * min(LAPSED / run, 1.0) ** 2 if due else 0.0
        elif own == slot:
            wanted = _after_a_visit(items, slot)
        elif entry.purchases and fellow:
            sated = appetite(items.site[0].category_sales[cell_of_category(category)]) ** 3
        if at < user.entries - DEPTH and own != slot:
            continue
        pull = SEEN * (own == slot) + SAME_CATEGORY * fellow
        pull += ALIKE * max(dot(factor, unit(load(items.states, (own, 0)))), 0) ** 2
        if items.marks[own]:
            together = items.neighbours[items.places[slot].first_neighbour + items.marks[own] - 1].together
            pull += LINKED * together / (items.places[own].linked + SHRINK)
        weight = heat_of(user, entry)
        summed, weights = summed + weight * pull, weights + weight
    absence = age(items.site[0], user.time, context.request[0].now)
    odds = wanted * sated * summed / math.sqrt(weights) * left_after(absence, ABSENCE_HALF_LIFE)
    return odds / (1 + odds)


@leaf
def score_users(
    users: Table[User], context: RankingContext, slot: int, records: Bytes, sizes: Longs, scores: Doubles
) -> None:
    """Below 1, and 0 for one who has it, does not want it, or has shown no sign."""
    items, read = context.items, 0
    place = items.places[slot]
    for at in range(place.neighbours):
        items.marks[items.neighbours[place.first_neighbour + at].slot] = at + 1
    for number in range(len(sizes)):
        opened = open_user(users, items, records, read, sizes[number])
        scores[number] = _interest(users[0], context, slot) if opened else 0.0
        read += sizes[number]
    for at in range(place.neighbours):
        items.marks[items.neighbours[place.first_neighbour + at].slot] = 0
