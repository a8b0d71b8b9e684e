"""Applies an event of interest to a user's recency/frequency table, and notes what it teaches."""

from typing import Any

import numpy as np

from ....models.kernels.bits import move_bytes, squash
from ....models.kernels.compiled import inline_part, part
from ....models.kernels.records import Floats, Key
from ....models.online.attribution import CART, LIKE, PURCHASE
from ....models.online.audience import add_touch
from ....models.online.covisitation import CONTEXT, bought_weight, link_weights
from ....models.online.factors import TEACHING_HISTORY, observe
from ....models.online.history_levels import cell_of
from ....models.online.people import VISITORS, minute_of
from ....models.online.sales import SOONEST_REBUY
from ....models.online.standing import LEAST_TRUST
from ....schemas.durations import DAY, MINUTE
from ...contracts.facts import Touch
from ...model.arrays import Items, effort
from ...model.stream_time import left_after
from ...ranking.candidates.sources import heat_of, read_sources
from ...ranking.workspace import Config, Work
from ...state.user_record import ENTRY_BYTES, IN_CART, MAX_HISTORY, MUTED, NO_CELL, HistoryEntry, User
from .event_row import EventRow
from .fact_buffer import FactBuffer, Totals, fact_index
from .objections import withdraw_objection
from .purchases import note_purchase

BUYING = 1 << CART | 1 << PURCHASE
LONGEST_PAUSE = 100 * DAY
_NO_ENTRY = np.zeros(ENTRY_BYTES, np.uint8)
LINKS, LINKS_BEYOND_SESSION = (8, CONTEXT), (3, CONTEXT)
"""Of one event, on a busy site and on a quiet one. Each link rewrites the earlier item's row."""


@inline_part
def find_entry(user: User, slot: int, key: Key) -> int:
    at = user.entries - 1
    while at >= 0 and user.slots[at] != slot and user.history[at].key != key:
        at -= 1
    return at


@inline_part
def starts_moment(user: User, event: EventRow) -> bool:
    return not user.entries or event.time > user.time


@part
def _start_moment(config: Config, user: User, totals: Totals, event: EventRow, influence: float) -> None:
    for at in range(user.entries):
        totals.table[0, cell_of(user.moment - user.history[at].moment, user.history[at].count)] += influence
    user.moment += 1
    gap = event.time - user.time
    if not user.entries or (event.session != user.session if event.session else gap > config.session):
        user.session_moment = user.moment
    if user.entries:
        pause: Any = squash(min(gap, LONGEST_PAUSE) / 10_000)
        user.pace += max(1 / (user.moment - 1), 0.1) * (pause - user.pace)
    user.time, user.session, user.moment_size = event.time, event.session, 0


@inline_part
def _shift(user: User, target: int, source: int, count: int) -> None:
    move_bytes(user.history, target * ENTRY_BYTES, user.history, source * ENTRY_BYTES, count * ENTRY_BYTES)
    move_bytes(user.slots, target * 4, user.slots, source * 4, count * 4)


@part
def _place_entry(user: User, found: int, end: int, slot: int, key: Key) -> int:
    """Move the entry at `found`, or a new one if that is -1, to just before `end`. Returns its index."""
    if found >= end:
        return found
    if found < 0 and user.entries == MAX_HISTORY:
        _shift(user, 0, 1, user.entries - 1)
        user.entries, end = user.entries - 1, max(end - 1, 0)
    if found < 0:
        _shift(user, end + 1, end, user.entries - end)
        user.entries += 1
        move_bytes(user.history, end * ENTRY_BYTES, _NO_ENTRY, 0, ENTRY_BYTES)
        entry = user.history[end]
        entry.key, entry.cell, user.slots[end] = key, NO_CELL, slot
        return end
    move_bytes(user.scratch, 0, user.history, found * ENTRY_BYTES, ENTRY_BYTES)
    _shift(user, found, found + 1, end - 1 - found)
    move_bytes(user.history, (end - 1) * ENTRY_BYTES, user.scratch, 0, ENTRY_BYTES)
    user.slots[end - 1] = slot
    return end - 1


@inline_part
def _trust_in(entry: HistoryEntry) -> float:
    """So that a touch which counted little for its own item cannot plant that item through the next."""
    return entry.presence / 255 if entry.presence else min(entry.credit + LEAST_TRUST, 1.0)


@part
def _teach_items(
    work: Work,
    config: Config,
    user: User,
    items: Items,
    buffer: FactBuffer,
    event: EventRow,
    slot: int,
    end: int,
    weight: float,
    basket_weight: float,
    new: bool,
) -> None:
    """Link the event's item to those before `end`, and add to the factors' statistics.

    The links within a basket have `basket_weight`, and all else has `weight`.
    """
    totals, site = buffer.totals[0], items.site[0]
    reach, reach_beyond_session = effort(site, LINKS), effort(site, LINKS_BEYOND_SESSION)
    read_sources(work, user, items, end, max(TEACHING_HISTORY, reach))
    target, context = fact_index(buffer, slot), min(work.source_count, reach)
    while context > reach_beyond_session and user.history[end - context].moment < user.session_moment:
        context -= 1
    tied = end > 0 and user.history[end - 1].last == event.time
    lines = user.moment_size * tied + 1 + event.later_lines
    for nth in range(context):
        entry = user.history[end - 1 - nth]
        gap = event.time - entry.last
        if gap > config.item_life and not items.item_features[work.sources[nth]].listed:
            work.sources[nth] = 0  # it has expired, and a link would bring it back
        work.source_rows[nth] = fact_index(buffer, work.sources[nth])
        bought = (1 << event.kind) & BUYING and entry.moment_kinds & BUYING and gap <= config.session
        if work.sources[nth] and work.sources[nth] != slot and (new or bought):
            follows, together = link_weights(nth, user.history[end - 1].moment + 1 - entry.moment - tied, gap)
            link = buffer.links[totals.links]
            totals.links += 1
            link.earlier, link.item = work.source_rows[nth], target
            trust, ordered = _trust_in(entry), entry.moment_kinds & 1 << PURCHASE > 0
            link.follows, link.together = weight * trust * follows * new, weight * trust * together * new
            in_basket = bought_weight(max(lines, nth + 2), gap, ordered) if bought else 0
            link.bought = basket_weight * trust * in_basket
    if new:
        observe(
            items.states,
            work.sources,
            work.confidences,
            work.source_count,
            slot,
            np.float32(weight * _trust_in(user.history[end - 1]) if end else weight),
            work.scratch,
            buffer.statistics,
            target,
            work.source_rows,
            context,
            totals.factors,
        )


@inline_part
def _note_audience(audience: Floats, user: User, event: EventRow, influence: float) -> None:
    earlier = user.history[max(user.entries - 1 - user.moment_size, 0)]
    pause, opens = min(max(event.time - earlier.last, 0), LONGEST_PAUSE), user.moment == user.session_moment
    add_touch(audience, influence, opens, user.moment - 1, pause, user.moment_size)


@inline_part
def _novelty(entry: HistoryEntry, event: EventRow) -> tuple[float, float]:
    """What a repeat still teaches, and what it adds to the links within a basket.

    Each sums to a bound, and to a low one for quick repeats. What is paid for together week after week
    belongs together, so that fades last.
    """
    quick = event.time - entry.last < SOONEST_REBUY
    novelty = 1 / ((entry.moments + 1) ** 0.5 * (1 + (entry.moments / (4 if quick else 40)) ** 2))
    paid = event.kind == PURCHASE and (minute_of(event.time) - entry.bought) * MINUTE >= SOONEST_REBUY
    return novelty, 1 / (1 + (entry.moments / 40) ** 2) if paid else novelty


@inline_part
def _note_visit(user: User, entry: HistoryEntry, event: EventRow, touch: Touch, influence: float) -> None:
    """For the item's trends and people, in which this touch takes the place of the user's one before."""
    pause = max(event.time - entry.last, 0) * (entry.moment < user.session_moment)
    touch.visit, touch.credited, touch.pause = influence * event.weight, entry.credit, pause
    entry.credit = max(touch.visit, entry.credit * left_after(pause, DAY))
    if event.time >= entry.last:
        move = touch.moves[VISITORS]
        move.former_weight, move.former_minute = entry.presence / 255, minute_of(entry.last)
        entry.presence = max(int(255 * influence + 0.5), entry.presence)
        move.weight = entry.presence / 255


@part
def apply_interest(
    work: Work,
    config: Config,
    user: User,
    items: Items,
    buffer: FactBuffer,
    event: EventRow,
    slot: int,
    found: int,
    touch: Touch,
    influence: float,
) -> None:
    totals, kind = buffer.totals[0], 1 << event.kind
    if starts_moment(user, event):
        _start_moment(config, user, totals, event, influence)
    end = user.entries
    while end and user.history[end - 1].last > event.time:
        end -= 1
    late = event.time < user.time
    moment = user.moment if not late else user.history[end - 1].moment if end else 0
    before = user.history[max(found, 0)]
    first_in_moment = found < 0 or before.last != event.time
    novelty, in_basket = _novelty(before, event) if found >= 0 else (1.0, 1.0)
    weight = influence * event.weight * novelty
    if first_in_moment or kind & BUYING & ~before.moment_kinds:
        basket_weight = influence * event.weight * in_basket
        _teach_items(
            work, config, user, items, buffer, event, slot, end, weight, basket_weight, first_in_moment
        )
    if first_in_moment:
        _note_audience(buffer.sums[touch.item].audience, user, event, influence)
        touch.linked = weight
        touch.returned = weight / event.weight * (before.moments + 1) ** 0.5 * (found >= 0)
    at = _place_entry(user, found, end, slot, items.places[slot].key)
    entry = user.history[at]
    _note_visit(user, entry, event, touch, influence)
    if event.kind == PURCHASE:
        note_purchase(config, user, entry, items, slot, event, buffer.sums[touch.item], touch, influence)
    if first_in_moment and event.time >= entry.last:
        entry.cell = (
            cell_of(user.moment - 1 - entry.moment, entry.count) if found >= 0 and not late else NO_CELL
        )
        entry.heat = heat_of(user, entry) + 1
        entry.last, entry.moment, entry.moment_count, entry.moment_kinds = event.time, moment, 0, 0
        user.moment_size += not late
        user.returns += max(1 / (user.entries + 2), 0.02) * ((found >= 0) - user.returns)
    if event.time == entry.last:
        if entry.cell != NO_CELL:
            totals.table[1, entry.cell] += influence * first_in_moment
            totals.table[2, entry.cell] += influence * (kind & ~entry.moment_kinds == 1 << PURCHASE)
        entry.moment_count, entry.moment_kinds = min(entry.moment_count + 1, 255), entry.moment_kinds | kind
    entry.moments = min(entry.moments + first_in_moment, 65_535)
    entry.count += 1
    entry.kinds, entry.sent = entry.kinds | kind, entry.sent | event.sent
    if kind & BUYING and not late:
        entry.kinds = entry.kinds | IN_CART if event.kind == CART else entry.kinds & ~IN_CART
    if event.kind >= LIKE and user.rejecteds:
        withdraw_objection(user, entry)
    user.slots[at] = 0 if entry.kinds & MUTED else slot
    user.events += 1
