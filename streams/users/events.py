"""Applies one event to an open user record."""

from typing import Any

import numpy as np

from ...models.kernels.compiled import inline_part, part
from ...models.kernels.randomness import uniform
from ...models.online import ranker
from ...models.online.attribution import IMPRESSION, REQUEST
from ...schemas.durations import HOUR
from ..model.arrays import Items
from ..ranking.select import rank
from ..ranking.workspace import CANDIDATE, RankingContext, forget_met
from .fact_buffer import FactBuffer, fact_index
from .history import apply_interest
from .short_memory import attribute, note_ignored

MERGED, REFRESH, RECHECK = range(REQUEST + 1, REQUEST + 4)
"""Publish after a merge; if the list would differ; and if the published one breaks a rule."""

EVENT = np.dtype(
    [
        ("time", "i8"),
        ("arrival", "i8"),
        ("id", "u8"),
        ("session", "u8"),
        ("user", "i4"),
        ("slot", "i4"),
        ("next", "i4"),  # this user's next row, or 0
        ("weight", "f4"),
        ("kind", "u1"),
        ("continues", "u1"),  # a further item of the event in the row before
        ("attributed", "u1"),  # it names a list of this user's variant
        ("own_kind", "u1"),  # counted under a kind that the settings add
        ("applied", "u1"),  # the result: not a retry
    ],
    align=True,
)

HUMAN_EVENTS_AN_HOUR = 300
BLIND_SHARE = 0.05
"""Of examples that hide the idle time. A list on the topic is made before anyone knows when it is read."""


@inline_part
def _influence(user: Any, event: Any) -> float:
    """1 for a person. It falls so fast with a crawler's rate that the faster it goes, the less it sways."""
    if event.time > user.active:
        user.activity *= 2.0 ** -min((event.time - user.active) / HOUR, 60.0)
        user.active = event.time
    if event.kind != IMPRESSION or not event.continues:
        user.activity += 1
    return min(HUMAN_EVENTS_AN_HOUR / max(user.activity, 1), 1.0) ** 2


@inline_part
def _count_for_experiment(work: Any, user: Any, totals: Any, event: Any) -> None:
    if user.experiment >> 1 != work.experiment:
        user.experiment = work.experiment << 1
        totals.experiment[0] += 1
    if event.attributed and not event.continues:
        if event.kind == IMPRESSION:
            totals.experiment[2] += 1
        else:
            totals.experiment[1] += 1 - (user.experiment & 1)
            totals.experiment[3] += 1
            user.experiment |= 1


@part
def apply_event(work: Any, user: Any, items: Items, buffer: FactBuffer, event: Any) -> None:
    totals, slot = buffer.totals[0], items.places[event.slot].product
    key, influence = items.places[slot].key, _influence(user, event)
    _count_for_experiment(work, user, totals, event)
    counted = buffer.sums[fact_index(buffer, event.slot)]
    counted.counts[event.kind] += 1 - event.own_kind
    touch = buffer.touches[totals.touches]
    totals.touches += 1
    touch.item, touch.time = fact_index(buffer, slot), event.time
    touch.visit = touch.returned = touch.linked = 0
    summed = buffer.sums[touch.item]
    counted.arrival = summed.arrival = max(summed.arrival, event.arrival)
    for step, change in enumerate(attribute(work, user, event, slot, key)):
        summed.exact[step] += change
        touch.faded[step] = change * influence
        totals.faded[step] += change * influence
    note_ignored(user, event, key)
    if event.kind == IMPRESSION:
        user.impressions += 1
    else:
        apply_interest(work, user, items, buffer, event, slot, touch, influence)


@part
def take_example(
    work: Any, user: Any, plan: Any, context: RankingContext, buffer: FactBuffer, events: Any, at: int
) -> None:
    """Rank as if asked just before `events[at]`, and keep that with what the user touched at its time."""
    event, items, totals = events[at], context.items, buffer.totals[0]
    idle_known = uniform(work.random) >= BLIND_SHARE
    work.arrival, work.now = event.arrival, event.time if idle_known else user.time
    rank(work, user, plan, context, idle_known)
    for row in range(work.candidate_count):
        work.targets[row] = 0
    touched = hits = 0
    while events[at].kind >= IMPRESSION or events[at].time == event.time:
        if events[at].kind < IMPRESSION:
            met = work.met[items.marks[items.places[events[at].slot].product]]
            touched += met.state != CANDIDATE or not work.targets[met.row]
            if met.state == CANDIDATE:
                work.targets[met.row] = 1
                hits += 1
        at = events[at].next
        if not at:
            break
    forget_met(work, items.marks)
    if hits:
        for row in range(work.candidate_count):
            work.targets[row] /= touched**0.5
        example = buffer.examples[(work.example_count + totals.examples) % len(buffer.examples)]
        totals.examples += 1
        ranker.softmax(work.scores, work.candidate_count, work.shares)
        ranker.sample_example(example, work.x, work.shares, work.targets, work.candidate_count, work.random)
        for feature in range(ranker.CONTEXTS):
            example.context[feature] = work.situation[feature]
