"""Keeps a user's baskets, and notes what each purchase teaches about buying again."""

import math

from ....models.kernels.compiled import inline_part, part
from ....models.online.people import BUYERS, minute_of
from ....models.online.sales import (
    FOLLOW_ONS,
    LATENESS,
    LOG_INTERVALS,
    PURCHASES,
    REBUYS,
    SOONEST_REBUY,
    TIMED,
)
from ....schemas.durations import DAY, MINUTE
from ...contracts.facts import Sum, Touch
from ...model.arrays import Items
from ...ranking.candidates.sources import basket_heat_of
from ...ranking.workspace import Config
from ...state.user_record import HistoryEntry, User
from .event_row import EventRow

KIN_SEARCH = 256
"""The latest history entries in which an earlier purchase of the same category is looked for."""


@inline_part
def _owns_category(user: User, items: Items, category: int) -> bool:
    for at in range(user.entries - 1, max(user.entries - KIN_SEARCH, 0) - 1, -1):
        if user.history[at].purchases and items.item_features[user.slots[at]].category == category:
            return True
    return False


@part
def note_purchase(
    config: Config,
    user: User,
    entry: HistoryEntry,
    items: Items,
    slot: int,
    event: EventRow,
    summed: Sum,
    touch: Touch,
    influence: float,
) -> None:
    if not user.baskets or event.time - user.bought > config.session:
        user.baskets = min(user.baskets + 1, 32_767)
    user.bought, minute = max(user.bought, event.time), minute_of(event.time)
    summed.paid = event.paid if event.paid else summed.paid
    units = event.units if event.units else 1.0
    if entry.purchases and (entry.basket == user.baskets or minute <= entry.bought):
        entry.units += units
        return
    weight, category = influence / (1 + (entry.purchases / 20) ** 2), items.item_features[slot].category
    summed.sales[PURCHASES] += weight
    if category and _owns_category(user, items, category):
        summed.sales[FOLLOW_ONS] += weight
    if entry.purchases and (minute - entry.bought) * MINUTE >= SOONEST_REBUY:
        days = (minute - entry.bought) * MINUTE / DAY
        summed.sales[REBUYS] += weight
        summed.sales[LOG_INTERVALS] += weight * math.log(days)
        if entry.interval:
            summed.sales[TIMED] += weight
            summed.sales[LATENESS] += weight * abs(math.log(days / entry.interval))
        entry.interval += max(1 / entry.purchases, 0.25) * (days - entry.interval) if entry.interval else days
    move = touch.moves[BUYERS]
    move.weight, move.former_weight, move.former_minute = 1, entry.purchases > 0, entry.bought
    entry.basket_heat, entry.units = basket_heat_of(user, entry) + 1, units
    entry.purchases, entry.basket, entry.bought = min(entry.purchases + 1, 32_767), user.baskets, minute
