"""Makes the rankers' examples: a ranking from just before a moment, with what the user then did."""

import math

from ....models.kernels.compiled import inline_part, part
from ....models.kernels.randomness import uniform
from ....models.kernels.records import Table
from ....models.online import ranker
from ....models.online.attribution import CART, IMPRESSION, PURCHASE
from ....models.online.covisitation import CHECKOUT_MS, CONTEXT
from ....models.online.features import SITUATIONS
from ....models.online.labels import AGAIN, BUY, COMPLEMENTS, NEXT, PAGE, RANKERS, SIMILAR, TASK_OF, label
from ....models.online.sales import PURCHASES
from ....models.online.standing import FLOOD_TRUST
from ....schemas.durations import HOUR
from ...model.arrays import Items
from ...model.category_sales import conversion_of
from ...ranking.select import rank
from ...ranking.workspace import CANDIDATE, MAX_CONTEXT, RankingContext, Work, forget_met
from ...state.user_record import User
from .cold_examples import take_cold_example
from .event_row import EventRow
from .events import HUMAN_EVENTS_AN_HOUR
from .fact_buffer import FactBuffer, next_example
from .history import BUYING

BLIND_SHARE = 0.15
"""Of examples that hide the idle time. A list on the topic is made before anyone knows when it is read."""
NEW_ITEM_WEIGHT = 2.5
"""Where most touches are repeats, the few that are not must teach most of a `for-you` list."""
NEWCOMER_SHARE = 0.1
"""Of the examples that a user's first moment would give."""
EARLY_SHARE = 0.5
"""Of a page's examples that keep its item out of the history. A page often asks before its view is sent."""
NEXT_VISIT_SHARE = 0.25
"""Of the examples in which a page ended its visit. They say more of the trends than of that page."""
CART_CONTEXT = 3
CIRCLING_MOMENTS = 12
OBSCURE_VISITS = 10


@inline_part
def may_teach(user: User, items: Items, event: EventRow, found: int, trusted: float) -> bool:
    """Not a crawler, someone going round and round, or a suspect crowd on an item that few others know.

    Leaving out more would bias the rankers against whatever newcomers like.
    """
    entry, visits = user.history[max(found, 0)], items.statistics[items.places[event.slot].product].visits
    circling = found >= 0 and entry.moments > CIRCLING_MOMENTS and event.time - entry.last < HOUR
    planting = trusted < FLOOD_TRUST and visits < OBSCURE_VISITS
    return user.activity < HUMAN_EVENTS_AN_HOUR and not circling and not planting


@inline_part
def _next_in_moment(events: Table[EventRow], at: int, time: int) -> int:
    """The user's next event of interest at this time, or -1."""
    at = events[at].next
    while at and events[at].kind >= IMPRESSION:
        at = events[at].next
    return at if at and events[at].time == time else -1


@part
def _take(
    work: Work,
    user: User,
    which: int,
    context: RankingContext,
    buffer: FactBuffer,
    events: Table[EventRow],
    at: int,
) -> None:
    items, time, task = context.items, events[at].time, TASK_OF[which]
    rank(work, user, context.lessons[task], context)
    if task == NEXT:
        example = next_example(buffer, which)
        target = items.places[events[at].slot].product
        if take_cold_example(example, target, work, user, context.lessons[task], context):
            example.target[0] = NEW_ITEM_WEIGHT
            buffer.example_counts[which] += 1
    for row in range(work.candidate_count):
        work.targets[row] = 0
    touched = hits = 0
    while at >= 0:
        event, slot = events[at], items.places[events[at].slot].product
        met, value = (
            work.met[items.marks[slot]],
            label(task, event.kind, event.weight, conversion_of(items, slot)),
        )
        if value and met.state == CANDIDATE:
            touched, hits = touched + (not work.targets[met.row]), hits + 1
            work.targets[met.row] = max(work.targets[met.row], value)
        elif value:
            touched += 1
        at = _next_in_moment(events, at, time)
    forget_met(work, items.marks)
    if hits:
        for row in range(work.candidate_count):
            work.targets[row] /= touched**0.5
            if task == NEXT and not work.met[work.candidates[row]].entry:
                # The offset takes the weight out of what is learned, so the odds stay calibrated.
                work.targets[row] *= NEW_ITEM_WEIGHT
                work.bases[row] += math.log(NEW_ITEM_WEIGHT)
        example = next_example(buffer, which)
        buffer.example_counts[which] += 1
        ranker.softmax(work.scores, work.candidate_count, work.shares)
        x, count = work.x, work.candidate_count
        ranker.sample_example(example, x, work.bases, work.shares, work.targets, count, work.random)
        for feature in range(SITUATIONS):
            example.situation[feature] = work.situation[feature]


@inline_part
def _gather_basket(
    work: Work, user: User, context: RankingContext, events: Table[EventRow], at: int
) -> tuple[int, int]:
    """Fill `work.basket` with this visit's cart and this order. Returns how many came earlier, and of all."""
    time, earlier = events[at].time, 0
    for nth in range(user.entries - 1, max(user.entries - MAX_CONTEXT // 2, 0) - 1, -1):
        entry = user.history[nth]
        open_for = CHECKOUT_MS if entry.moment_kinds & 1 << PURCHASE else context.config[0].session
        if entry.moment_kinds & BUYING and time - entry.last <= open_for:
            work.basket[earlier] = user.slots[nth]
            earlier += 1
    count = earlier
    while at >= 0 and count < MAX_CONTEXT:
        if events[at].kind >= CART:
            work.basket[count] = context.items.places[events[at].slot].product
            count += 1
        at = _next_in_moment(events, at, time)
    return earlier, count


@inline_part
def _pick_page(work: Work, context: RankingContext, events: Table[EventRow], at: int, kinds: int) -> bool:
    """Any item of a moment may have been the page that led to the others. False if there are no others."""
    request, time, count = context.request[0], events[at].time, 0
    while at >= 0:
        count += events[at].kind < kinds
        if events[at].kind < kinds and uniform(work.random) * count < 1:
            request.related[0] = context.items.places[events[at].slot].product
        at = _next_in_moment(events, at, time)
    return count > 1


@inline_part
def _set_context(
    work: Work, user: User, task: int, context: RankingContext, events: Table[EventRow], at: int
) -> bool:
    """False if the moment teaches this task nothing."""
    request, event, last = context.request[0], events[at], user.history[max(user.entries - 1, 0)]
    if task == NEXT:
        return user.entries > 0 or uniform(work.random) < NEWCOMER_SHARE
    if task == BUY:
        return user.entries > 0 and context.items.site[0].sales[PURCHASES] > 0
    if task in (PAGE, SIMILAR):
        request.related[0], request.related_count = user.slots[max(user.entries - 1, 0)], 1
        visiting = event.time - user.time <= context.config[0].session
        alone = user.entries > 0 and user.moment_size == 1
        if alone and task == PAGE and (visiting or uniform(work.random) < NEXT_VISIT_SHARE):
            return True
        if alone and task == SIMILAR and visiting and not last.moment_kinds & BUYING and event.kind < CART:
            return True
        return _pick_page(work, context, events, at, IMPRESSION if task == PAGE else CART)
    earlier, count = _gather_basket(work, user, context, events, at)
    if task == AGAIN:
        return count > earlier and user.baskets > 0 and event.time - user.bought > context.config[0].session
    pool = earlier if earlier else count
    request.related_count = min(
        1 + int(uniform(work.random) * (CART_CONTEXT + 1)), CART_CONTEXT, pool, count - 1
    )
    for nth in range(request.related_count):
        pick = nth + int(uniform(work.random) * (pool - nth))
        request.related[nth], work.basket[pick] = work.basket[pick], work.basket[nth]
    return count > max(earlier, 1)


@part
def take_examples(
    work: Work,
    users: Table[User],
    context: RankingContext,
    buffer: FactBuffer,
    events: Table[EventRow],
    at: int,
) -> None:
    """For the moment that `events[at]` starts. `users` are its user and a stranger."""
    user, event, request = users[0], events[at], context.request[0]
    request.arrival, request.today = event.arrival, event.time
    for which in range(len(RANKERS)):
        task = TASK_OF[which]
        if uniform(work.random) < context.config[0].example_shares[which] and _set_context(
            work, user, task, context, events, at
        ):
            request.idle_known = uniform(work.random) >= BLIND_SHARE
            request.now = event.time if request.idle_known else user.time
            if task == AGAIN and request.idle_known:
                # The list may be asked for on any day before the next basket.
                request.now -= int((event.time - user.time) * max(2 * uniform(work.random) - 1, 0))
            hidden = which != task
            # Their own visit has just raised these items' trends and links, as no stranger's could.
            request.excluded_count = min(user.entries, CONTEXT) * (hidden and task != COMPLEMENTS)
            for nth in range(request.excluded_count):
                request.excluded[nth] = user.slots[user.entries - 1 - nth]
            on_last = (
                which in (PAGE, SIMILAR)
                and user.entries > 1
                and request.related[0] == user.slots[user.entries - 1]
            )
            early = on_last and uniform(work.random) < EARLY_SHARE
            user.entries -= early
            _take(work, users[int(hidden)], which, context, buffer, events, at)
            user.entries += early
        request.related_count = request.excluded_count = 0
