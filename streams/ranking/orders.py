"""The orders that go by counts and dates, and not by a ranker. Each gives log odds, to add to a score."""

import math

from ...models.kernels.compiled import inline_part
from ...models.kernels.records import Table
from ...models.online.people import BUYERS, VISITORS, Span, people_since
from ...schemas.durations import DAY, HOUR, MINUTE
from ..catalog.top_items import NEWEST, published_at
from .workspace import BY_RISE, NEWEST_FIRST, PlanRecord, RankingContext

RISE_WINDOWS = (15 * MINUTE, 2 * HOUR, DAY, 7 * DAY)
BEST_SELLING_WINDOW = NEW_WINDOW = 30 * DAY
EARLIER_WINDOWS = 7
"""A rise is against this many windows before."""
TIE_BREAK = 1e-3
OLD = 12.0


@inline_part
def _rise(spans: Table[Span], today: int, window: int) -> float:
    """The people in the window, less as far as that is usual for the item."""
    lately = people_since(spans, VISITORS, today - window)
    usual = (people_since(spans, VISITORS, today - (EARLIER_WINDOWS + 1) * window) - lately) / EARLIER_WINDOWS
    return lately * lately / (lately + usual + 1e-9)


@inline_part
def _rising(spans: Table[Span], today: int, window: int) -> float:
    """With no window, the one in which the item does best. A few people in a short one prove nothing."""
    if window:
        return _rise(spans, today, window)
    best = 0.0
    for one in RISE_WINDOWS:
        rise = _rise(spans, today, one)
        best = max(best, (rise - 2 * math.sqrt(rise)) * RISE_WINDOWS[-1] / one)
    return best + 0.1 * _rise(spans, today, RISE_WINDOWS[-1])


@inline_part
def _novelty(plan: PlanRecord, context: RankingContext, slot: int) -> float:
    """New items tie, so that taste orders them. With no window, no more are new than the top items hold."""
    top, today = context.top_items[0], context.request[0].today
    since = today - (plan.window if plan.window else NEW_WINDOW)
    if not plan.window and top.counts[NEWEST]:
        since = max(since, int(top.keys[NEWEST, top.counts[NEWEST] - 1]))
    published = published_at(context.items, slot)
    return 0.0 if published > since else -OLD - 2 * math.log1p((since - published) / DAY)


@inline_part
def by_order(plan: PlanRecord, context: RankingContext, slot: int) -> float:
    if plan.order == NEWEST_FIRST:
        return _novelty(plan, context, slot)
    spans, today = context.items.statistics[slot].people, context.request[0].today
    if plan.order == BY_RISE:
        lately, ever = _rising(spans, today, plan.window), people_since(spans, VISITORS, 0)
    else:
        lately = people_since(spans, BUYERS, today - (plan.window if plan.window else BEST_SELLING_WINDOW))
        ever = people_since(spans, BUYERS, 0)
    return math.log(lately + TIE_BREAK * (math.log1p(ever) + 0.01))
