"""What is added by rule to the scores of similar items."""

from ...models.kernels.compiled import inline_part, part
from ...models.kernels.simd import dot
from ...models.online import ranker
from ...models.online.likeness import has_code
from ...schemas.durations import DAY
from ..catalog.top_items import published_at
from ..model.category_sales import only_orders
from .candidates.borrowing import likeness, unproven
from .candidates.by_content import LIKENESS
from .scorers import UNVIEWED
from .workspace import PlanRecord, RankingContext, Work

UNWANTED = 2.0
"""Off an item with no visits, however alike its words are. A catalog holds much old stock."""
HEARSAY = 6.0
"""Off it too if its words are unlike. One visit is enough to point its factor."""
TWIN = 0.6**8
"""The closeness from which an item is another's twin."""
TWIN_TRIAL = 7 * DAY
"""After this long on offer, a twin that nobody wants is old stock."""


@inline_part
def _raise_twin(work: Work, context: RankingContext) -> None:
    """Put the closest new twin second, unless it is first. Clicks cannot speak for what nobody has seen."""
    items, twin, closest, first, second = context.items, -1, TWIN, -1e30, -1e30
    since = max(context.request[0].today - TWIN_TRIAL, published_at(items, work.sources[0]))
    for row in range(work.candidate_count):
        slot, score = work.met[work.candidates[row]].slot, work.scores[row]
        first, second = max(first, score), max(second, min(first, score))
        new = published_at(items, slot) > since and unproven(items, slot) > 0.5
        close = likeness(context.content, slot)[0] if new and has_code(context.content.codes, slot) else 0.0
        if close >= closest:
            twin, closest = row, close
    if twin >= 0:
        work.scores[twin] = max(work.scores[twin], (first + max(second, first - 2)) / 2)


@part
def adjust_alternatives(work: Work, plan: PlanRecord, context: RankingContext) -> None:
    items = context.items
    for row in range(work.candidate_count):
        unlike = max(1 - 2 * work.x[row, LIKENESS], 0)
        work.scores[row] -= (UNWANTED + HEARSAY * unlike) * unproven(
            items, work.met[work.candidates[row]].slot
        )
        work.scores[row] += only_orders(items.site[0]) * dot(ranker.linear_terms(UNVIEWED, 0, work.x, row), 1)
    if plan.used[LIKENESS] and context.content.comparisons[0].revision:
        _raise_twin(work, context)
