"""Applies a dislike or a return."""

from ....models.kernels.compiled import inline_part, part
from ....models.kernels.records import Key
from ....models.online.attribution import DISLIKE, PURCHASE, RETURN
from ....models.online.people import BUYERS
from ....schemas.durations import MINUTE
from ...contracts.facts import Touch
from ...state.user_record import IN_CART, MAX_REJECTED, MUTED, REJECTED_BYTES, HistoryEntry, User, remove_rows
from .event_row import EventRow

ROUNDING = 1e-4
"""Units may be weights, whose parts do not add up exactly."""


@inline_part
def _forget_rejection(user: User, key: Key) -> bool:
    """Returns whether the item was disliked."""
    for at in range(user.rejecteds):
        if user.rejected[at].key == key:
            disliked = user.rejected[at].disliked > 0
            user.rejecteds = remove_rows(user.rejected, REJECTED_BYTES, user.rejecteds, at, 1)
            return disliked
    return False


@inline_part
def withdraw_objection(user: User, entry: HistoryEntry) -> None:
    _forget_rejection(user, entry.key)
    entry.kinds &= ~MUTED


@inline_part
def _take_back(entry: HistoryEntry, event: EventRow, touch: Touch) -> None:
    """The latest purchase, from the user's history and from the item's trends and buyers."""
    entry.purchases, entry.basket_heat, entry.units = entry.purchases - 1, max(entry.basket_heat - 1, 0), 0
    entry.count, entry.heat = max(entry.count - 1, 1), max(entry.heat - 1, 0)
    touch.time, touch.visit = (entry.bought - 1) * MINUTE, -event.weight * entry.presence / 255
    entry.credit = max(entry.credit + touch.visit, 0)
    if not entry.purchases:
        entry.kinds &= ~(1 << PURCHASE)
        entry.moment_kinds &= ~(1 << PURCHASE)
        touch.moves[BUYERS].former_weight, touch.moves[BUYERS].former_minute = 1, entry.bought


@part
def apply_objection(user: User, event: EventRow, found: int, key: Key, touch: Touch) -> None:
    """`found` is the item's history entry, or -1. A return that leaves units or purchases rejects nothing."""
    if found >= 0:
        entry = user.history[found]
        if event.kind == RETURN and 0 < event.units < entry.units * (1 - ROUNDING):
            entry.units -= event.units
            return
        if event.kind == RETURN and entry.purchases:
            _take_back(entry, event, touch)
            if entry.purchases:
                return
        entry.kinds, user.slots[found] = entry.kinds & ~IN_CART | MUTED, 0
    disliked = _forget_rejection(user, key) or event.kind == DISLIKE
    full = user.rejecteds // MAX_REJECTED
    user.rejecteds = remove_rows(user.rejected, REJECTED_BYTES, user.rejecteds, 0, full)
    user.rejected[user.rejecteds].key, user.rejected[user.rejecteds].disliked = key, disliked
    user.rejecteds += 1
