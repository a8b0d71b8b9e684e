"""Takes a batch through its users' records, one user at a time, and writes their lists."""

from typing import Any, NamedTuple

import numpy as np

from ....models.kernels.compiled import inline_part, leaf, part
from ....models.kernels.randomness import mix
from ....models.kernels.records import I8, Bytes, Longs, Record, Table
from ....models.online.attribution import IMPRESSION, REQUEST
from ....models.online.labels import NEXT
from ....schemas.durations import DAY, HOUR
from ...model.arrays import Items, prefetch_slot, slot_of
from ...ranking.retrieve import on_offer
from ...ranking.select import choose, rank
from ...ranking.workspace import Config, PlanRecord, RankingContext, Work
from ...ranking.writing import write_list
from ...state.user_record import MUTED, User, clear_record, open_header, open_record, save_record
from .event_row import MERGED, RECHECK, REFRESH, EventRow
from .events import apply_event, trust_visitor
from .examples import may_teach, take_examples
from .fact_buffer import FactBuffer, Totals
from .history import find_entry, starts_moment
from .short_memory import is_retry


class WrittenList(Record):
    start: I8
    end: I8
    event: I8


OWED = RECHECK + 1
"""A kind of event: publish the list that an earlier batch left owed."""
DORMANT = 60 * DAY
"""After so long a silence, windows and due dates go by the stream's last day."""
VERSIONS_A_MILLISECOND = 1000
"""Versions follow the clock, so that they rise even after a user has expired or been forgotten."""


class Batch(NamedTuple):
    events: Table[EventRow]
    records: Bytes
    record_sizes: Longs
    """By user. 0 for one who has no record."""
    lines: Bytes
    """A JSON line for each user's id, then one for each event's, or none of those if all are null."""
    postponing: bool
    """Leave owed what is still owed at a user's last event."""


class Output(NamedTuple):
    records: Bytes
    record_ends: Longs
    """By user. An unchanged record takes no bytes."""
    owed: Longs
    """By user: the event whose list is left owed, or -1."""
    text: Bytes
    lists: Table[WrittenList]
    offered: Bytes
    """By slot: whether a list has held it."""
    scratch: Longs
    """Three for each event, and one more."""


class Cause(NamedTuple):
    """Of a list: the event's row, its user's id as JSON and hashed, and its own id as JSON, if it has one."""

    row: int
    user: Bytes
    identity: np.uint64
    trigger: Bytes


@inline_part
def _seed(work: Work, user: User, identity: np.uint64, purpose: int) -> None:
    work.random[0] = mix(mix(identity, np.uint64(user.events + user.impressions)), np.uint64(purpose))


@inline_part
def _still_valid(user: User, context: RankingContext) -> bool:
    for at in range(user.publisheds):
        slot = slot_of(context.items, user.published[at].key)
        product = context.items.places[slot].product
        if slot and not (context.shown_as[product] == slot and on_offer(context, product)):
            return False
    return True


@inline_part
def _note_choices(work: Work, user: User, context: RankingContext) -> bool:
    """Keep `work.choices` in the record. False if they are the published ones."""
    same = work.choice_count == user.publisheds
    for at in range(work.choice_count):
        key = context.items.places[context.shown_as[work.choices[at].slot]].key
        same = same and user.published[at].key == key
        user.published[at].key, user.published[at].reason = key, work.choices[at].reason
    user.publisheds = work.choice_count
    return not same


@inline_part
def _serial(user: User, identity: np.uint64) -> Any:
    """The number in a list's id. Lists of one moment share a version, and their items tell them apart."""
    serial = mix(identity, np.uint64(user.version))
    for at in range(user.publisheds):
        serial = mix(serial, user.published[at].key)
    return np.int64(serial >> np.uint64(12))


@inline_part
def _count_hit(user: User, context: RankingContext, totals: Totals, event: EventRow) -> None:
    totals.chances += user.publisheds > 0
    for at in range(user.publisheds):
        if user.published[at].key == context.items.places[event.slot].key:
            totals.hits[user.published[at].reason] += 1


@inline_part
def _raise_version(user: User, event: EventRow) -> None:
    """A refresh stays under its millisecond's versions, so that skipping it changes no later one."""
    user.version = max(user.version + 1, event.arrival * VERSIONS_A_MILLISECOND - (event.kind >= REFRESH))


@inline_part
def _expire_if_idle(config: Config, users: Table[User], event: EventRow) -> None:
    """Without waiting for the sweep. A log's rows with no time have arrival 0, which is no age."""
    user = users[0]
    if user.arrival and event.arrival - max(user.arrival, config.kept_since) > config.user_life:
        version = user.version
        clear_record(users)
        user.version = version


@part
def _take_in(
    work: Work,
    users: Table[User],
    context: RankingContext,
    buffer: FactBuffer,
    events: Table[EventRow],
    at: int,
    identity: np.uint64,
) -> bool:
    """Apply an event that names an item, unless it is a retry."""
    user, event, config = users[0], events[at], context.config[0]
    if events[at - 1].applied == 0 if event.continues else is_retry(config, user, event):
        return False
    if event.kind != IMPRESSION:
        _raise_version(user, event)
    items, trusted = context.items, 1.0
    product = items.places[event.slot].product
    found = find_entry(user, product, items.places[product].key)
    if event.kind < IMPRESSION:
        _count_hit(user, context, buffer.totals[0], event)
        trusted = trust_visitor(work, config, user, items, buffer, event, found)
        if (
            context.lessons[NEXT].learned
            and starts_moment(user, event)
            and may_teach(user, items, event, found, trusted)
        ):
            _seed(work, user, identity, 1)
            take_examples(work, users, context, buffer, events, at)
    _seed(work, user, identity, 2)
    apply_event(work, config, user, items, buffer, event, found, trusted)
    user.arrival = max(user.arrival, event.arrival)
    return True


@part
def _publish(
    work: Work,
    user: User,
    plan: PlanRecord,
    context: RankingContext,
    totals: Totals,
    out: Output,
    event: EventRow,
    cause: Cause,
) -> bool:
    """Write the list that an event is owed or asks for. False if there is nothing new to publish."""
    request = context.request[0]
    asked = REQUEST <= event.kind < OWED
    request.arrival, request.now, clock = event.arrival, user.time, context.items.site[0].clock
    request.today = context.items.site[0].latest if 0 < clock < event.arrival - DORMANT else event.arrival
    if event.kind == RECHECK and _still_valid(user, context):
        return False
    if asked:
        # After a backfill the wall clock is far ahead of the stream, so count only time that has passed.
        passed = user.time + event.arrival - user.arrival if user.events else 0
        request.now = max(min(event.time, request.today, max(clock, passed)), user.time)
        # A request within the backfill keeps its own time. A stranger's would only fade the latest trends.
        if user.events and event.time < event.arrival - HOUR:
            request.now = max(event.time, user.time)
    _seed(work, user, cause.identity, 0)
    request.idle_known = asked
    rank(work, user, plan, context)
    choose(work, user, plan, context)
    if not _note_choices(work, user, context) and REFRESH <= event.kind <= RECHECK:
        return False
    if asked:
        _raise_version(user, event)
    if not user.events and not user.impressions:
        user.arrival = max(user.arrival, event.arrival)
    serial = _serial(user, cause.identity)
    entry = out.lists[totals.lists]
    entry.start, entry.event = out.lists[totals.lists - 1].end if totals.lists else 0, cause.row
    entry.end = write_list(
        out.text, entry.start, work, plan, context, user.version, serial, cause.user, cause.trigger
    )
    totals.lists += 1
    for nth in range(work.choice_count):
        totals.entries[work.choices[nth].reason] += 1
        out.offered[context.shown_as[work.choices[nth].slot]] = 1
    return True


@inline_part
def _chain_events(events: Table[EventRow], firsts: Longs) -> None:
    for at in range(len(events) - 1, -1, -1):
        event, following = events[at], events[firsts[events[at].user]]
        event.next, firsts[event.user] = firsts[event.user], at
        same_order = event.next > 0 and following.time == event.time and following.kind == event.kind
        event.later_lines = following.later_lines + 1 if same_order else 0


@inline_part
def _find_lines(lines: Bytes, starts: Longs) -> None:
    count = 0
    for at in range(len(lines)):
        if lines[at] == 10:
            count += 1
            starts[count] = at + 1


@inline_part
def open_user(users: Table[User], items: Items, records: Bytes, start: int, size: int) -> bool:
    if not size:
        clear_record(users)
    elif not open_record(users, records, start, start + size):
        return False
    user = users[0]
    for at in range(user.entries):
        prefetch_slot(items, user.history[at].key)
    for at in range(user.entries):
        entry = user.history[at]
        user.slots[at] = 0 if entry.kinds & MUTED else items.places[slot_of(items, entry.key)].product
    return True


@leaf
def run_users(
    works: Table[Work],
    users: Table[User],
    plans: Table[PlanRecord],
    context: RankingContext,
    buffer: FactBuffer,
    batch: Batch,
    out: Output,
) -> int:
    """Returns -1, or before anything is changed, the number of a user whose record cannot be read."""
    read = 0
    for number, size in enumerate(batch.record_sizes):
        if size and not open_header(users, batch.records, read, read + size):
            return number
        read += size
    config = context.config[0]
    work, user, plan, totals = works[0], users[0], plans[0], buffer.totals[0]
    events, lines, user_count = batch.events, batch.lines, len(batch.record_sizes)
    firsts, starts = out.scratch[:user_count], out.scratch[user_count:]
    out.scratch[: 2 * user_count + len(events) + 1] = 0
    _chain_events(events, firsts)
    _find_lines(lines, starts)
    read = saved = 0
    for number in range(user_count):
        open_user(users, context.items, batch.records, read, batch.record_sizes[number])
        read += batch.record_sizes[number]
        name, identity = lines[starts[number] : starts[number + 1] - 1], config.seed
        for byte in name:
            identity = mix(identity, np.uint64(byte))
        at, owed, changed = int(firsts[number]), -1, False
        while at >= 0 or (owed >= 0 and not batch.postponing):
            # A list is owed for the latest interest. It is paid before a request, and at the end.
            if owed >= 0 and (at < 0 or events[at].kind >= REQUEST):
                row, owed = owed, -1
            else:
                row, event, at = at, events[at], events[at].next if events[at].next else -1
                if event.kind <= REQUEST:
                    _expire_if_idle(config, users, event)
                if event.kind < REQUEST:
                    event.applied = _take_in(work, users, context, buffer, events, row, identity)
                    changed |= event.applied > 0
                    if event.applied and event.kind != IMPRESSION and not config.only_requested:
                        owed = row
                    continue
                if event.kind == MERGED and config.only_requested:
                    _raise_version(user, event)
                    changed = True
                    continue
                if event.kind == OWED:
                    event.arrival = user.arrival
            trigger = lines[starts[user_count + row] : max(starts[user_count + row + 1] - 1, 0)]
            cause = Cause(row, name, identity, trigger)
            changed |= _publish(work, user, plan, context, totals, out, events[row], cause)
        out.owed[number] = owed
        out.record_ends[number] = saved = save_record(users, out.records, saved) if changed else saved
    for at in range(totals.facts):
        buffer.index_of[buffer.slots[at]] = 0
    return -1
