"""Applies one event to an open user record."""

from ...models.kernels.compiled import inline_part, part
from ...models.kernels.randomness import uniform
from ...models.kernels.records import Table
from ...models.online import ranker
from ...models.online.attribution import IMPRESSION
from ...models.online.features import SITUATIONS
from ...models.online.labels import NEXT, label
from ...schemas.durations import HOUR
from ..model.arrays import Items
from ..ranking.select import rank
from ..ranking.workspace import CANDIDATE, Config, PlanRecord, RankingContext, Work, forget_met
from ..state.user_record import User
from .event_row import EventRow
from .fact_buffer import KEPT_EXAMPLES, FactBuffer, fact_index
from .history import apply_interest
from .short_memory import attribute, note_ignored

HUMAN_EVENTS_AN_HOUR = 300
BLIND_SHARE = 0.05
"""Of examples that hide the idle time. A list on the topic is made before anyone knows when it is read."""


@inline_part
def _influence(user: User, event: EventRow) -> float:
    """1 for a person. It falls so fast with a crawler's rate that the faster it goes, the less it sways."""
    if event.time > user.active:
        user.activity *= 2.0 ** -min((event.time - user.active) / HOUR, 60.0)
        user.active = event.time
    if event.kind != IMPRESSION or not event.continues:
        user.activity += 1
    return min(HUMAN_EVENTS_AN_HOUR / max(user.activity, 1), 1.0) ** 2


@part
def apply_event(
    work: Work, config: Config, user: User, items: Items, buffer: FactBuffer, event: EventRow
) -> None:
    totals, slot = buffer.totals[0], items.places[event.slot].product
    key, influence = items.places[slot].key, _influence(user, event)
    counted = buffer.sums[fact_index(buffer, event.slot)]
    counted.counts[event.kind] += 1 - event.own_kind
    touch = buffer.touches[totals.touches]
    totals.touches += 1
    touch.item, touch.time = fact_index(buffer, slot), event.time
    touch.visit = touch.returned = touch.linked = 0
    summed = buffer.sums[touch.item]
    counted.arrival = summed.arrival = max(summed.arrival, event.arrival)
    for step, change in enumerate(attribute(work, config, user, event, slot, key)):
        summed.exact[step] += change
        touch.faded[step] = change * influence
        totals.faded[step] += change * influence
    note_ignored(user, event, key)
    if event.kind == IMPRESSION:
        user.impressions += 1
    else:
        apply_interest(work, config, user, items, buffer, event, slot, touch, influence)


@part
def take_example(
    work: Work,
    user: User,
    plan: PlanRecord,
    context: RankingContext,
    buffer: FactBuffer,
    events: Table[EventRow],
    at: int,
) -> None:
    """Rank as if asked just before `events[at]`, and keep that with what the user touched at its time."""
    request = context.request[0]
    event, items = events[at], context.items
    request.idle_known = idle_known = uniform(work.random) >= BLIND_SHARE
    request.arrival, request.now = event.arrival, event.time if idle_known else user.time
    rank(work, user, plan, context)
    for row in range(work.candidate_count):
        work.targets[row] = 0
    touched = hits = 0
    while events[at].kind >= IMPRESSION or events[at].time == event.time:
        if events[at].kind < IMPRESSION:
            met = work.met[items.marks[items.places[events[at].slot].product]]
            touched += met.state != CANDIDATE or not work.targets[met.row]
            if met.state == CANDIDATE:
                work.targets[met.row] = label(events[at].kind)
                hits += 1
        at = events[at].next
        if not at:
            break
    forget_met(work, items.marks)
    if hits:
        for row in range(work.candidate_count):
            work.targets[row] /= touched**0.5
        example = buffer.examples[NEXT * KEPT_EXAMPLES + buffer.example_counts[NEXT] % KEPT_EXAMPLES]
        buffer.example_counts[NEXT] += 1
        ranker.softmax(work.scores, work.candidate_count, work.shares)
        ranker.sample_example(example, work.x, work.shares, work.targets, work.candidate_count, work.random)
        for feature in range(SITUATIONS):
            example.situation[feature] = work.situation[feature]
