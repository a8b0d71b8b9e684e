"""Applies one event to an open user record."""

import numpy as np

from ....models.kernels.bits import move_bytes
from ....models.kernels.compiled import inline_part, part
from ....models.online.attribution import DISLIKE, IMPRESSION
from ....models.online.standing import LEAST_TRUST, REGULAR, STANDINGS, standing_of, trust
from ....schemas.durations import DAY, HOUR
from ...contracts.facts import Touch
from ...model.arrays import Items
from ...model.stream_time import age, left_after
from ...ranking.workspace import Config, Work
from ...state.user_record import User
from .event_row import EventRow
from .fact_buffer import FactBuffer, fact_index
from .history import apply_interest
from .objections import apply_objection
from .short_memory import attribute, note_ignored

HUMAN_EVENTS_AN_HOUR = 300
USUAL_TOUCHES = 16
"""Of one item by one user. Those beyond sway its Beta counts less and less."""
TOUCH_BYTES, _NO_TOUCH = Touch.itemsize, np.zeros(Touch.itemsize, np.uint8)


@inline_part
def _influence(user: User, event: EventRow) -> float:
    """1 for a person. It falls so fast with a crawler's rate that the faster it goes, the less it sways."""
    if event.time > user.active:
        user.activity *= 2.0 ** -min((event.time - user.active) / HOUR, 60.0)
        user.active = event.time
    if event.kind != IMPRESSION or not event.continues:
        user.activity += 1
    return min(HUMAN_EVENTS_AN_HOUR / max(user.activity, 1), 1.0) ** 2


@inline_part
def trust_visitor(
    work: Work,
    config: Config,
    user: User,
    items: Items,
    buffer: FactBuffer,
    event: EventRow,
    found: int,
) -> float:
    """How far the user's standing lets them count for this item. It also counts them as its visitor."""
    slot = items.places[event.slot].product
    user.first = user.first if user.first else event.time
    standing = standing_of(user.entries, event.time - user.first > config.session)
    item, row, site = items.item_features[slot], items.statistics[slot], items.site[0]
    if found >= 0 and standing < REGULAR:
        return max(user.history[found].presence / 255, LEAST_TRUST)
    kept = left_after(age(site, row.time, event.time), DAY) if standing < REGULAR else 0
    for at in range(STANDINGS):
        work.scratch[at] = row.standings[at] * kept + item.unfolded[at]
    if found < 0:
        item.unfolded[standing] += 1
        buffer.sums[fact_index(buffer, slot)].standings[standing] += 1
        buffer.totals[0].standings[standing] += 1
    return trust(standing, work.scratch, site.standings)


@part
def apply_event(
    work: Work,
    config: Config,
    user: User,
    items: Items,
    buffer: FactBuffer,
    event: EventRow,
    found: int,
    trusted: float,
) -> None:
    """`found` is the item's history entry, or -1."""
    totals, slot = buffer.totals[0], items.places[event.slot].product
    key, influence = items.places[slot].key, _influence(user, event) * trusted
    counted = buffer.sums[fact_index(buffer, event.slot)]
    touch = buffer.touches[totals.touches]
    totals.touches += 1
    move_bytes(buffer.touches, (totals.touches - 1) * TOUCH_BYTES, _NO_TOUCH, 0, TOUCH_BYTES)
    touch.item, touch.time = fact_index(buffer, slot), event.time
    summed = buffer.sums[touch.item]
    counted.arrival = summed.arrival = max(summed.arrival, event.arrival)
    if event.kind > IMPRESSION:
        counted.objections[event.kind - DISLIKE] += 1
        apply_objection(user, event, found, key, touch)
        return
    counted.counts[event.kind] += 1 - event.own_kind
    touches = user.history[found].count if found >= 0 else 0
    sway = influence * min(USUAL_TOUCHES / max(touches, 1), 1.0) ** 2
    for step, change in enumerate(attribute(work, config, user, event, found, key)):
        summed.exact[step] += change
        touch.faded[step] = change * sway
        totals.faded[step] += change * sway
    note_ignored(user, event, key)
    if event.kind == IMPRESSION:
        user.impressions += 1
    else:
        apply_interest(work, config, user, items, buffer, event, slot, found, touch, influence)
