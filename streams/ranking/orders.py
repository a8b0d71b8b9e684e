"""The orders that go by counts and dates, and not by a ranker."""

import math

from ...models.kernels.compiled import inline_part, part
from ...models.online.people import BUYERS, VISITORS, people_since
from ...schemas.durations import DAY
from ..catalog.top_items import NEWEST, published_at
from .rising import note_rises
from .workspace import BY_BUYERS, BY_RISE, NEWEST_FIRST, PlanRecord, RankingContext, Work

BEST_SELLING_WINDOW = NEW_WINDOW = 30 * DAY
TIE_BREAK = 1e-3
OLD = 12.0


@inline_part
def _novelty(plan: PlanRecord, context: RankingContext, slot: int) -> float:
    """New items tie, so that taste orders them. With no window, no more are new than the top items hold."""
    top, today = context.top_items[0], context.request[0].today
    since = today - (plan.window if plan.window else NEW_WINDOW)
    if not plan.window and top.counts[NEWEST]:
        since = max(since, int(top.keys[NEWEST, top.counts[NEWEST] - 1]))
    published = published_at(context.items, slot)
    return 0.0 if published > since else -OLD - 2 * math.log1p((since - published) / DAY)


@part
def add_order(work: Work, plan: PlanRecord, context: RankingContext) -> None:
    """As log odds. An item with no claim to its place is marked as padding."""
    counts, since = work.opinions, context.request[0].today - (plan.window or BEST_SELLING_WINDOW)
    if plan.order == BY_RISE:
        note_rises(work, context, plan.window, counts)
    for row in range(work.candidate_count):
        slot = work.met[work.candidates[row]].slot
        if plan.order == NEWEST_FIRST:
            novelty = _novelty(plan, context, slot)
            work.scores[row], work.padding[row] = work.scores[row] + novelty, novelty < 0
            continue
        spans = context.items.statistics[slot].people
        # Past buyers break a tie, and visitors do where nobody has bought.
        tie = TIE_BREAK * math.log(2 + people_since(spans, VISITORS, since))
        if plan.order == BY_BUYERS:
            counts[row] = people_since(spans, BUYERS, since)
            tie += math.log1p(people_since(spans, BUYERS, 0))
        work.scores[row] += math.log(counts[row] + TIE_BREAK * tie)
        work.padding[row] = counts[row] < TIE_BREAK
