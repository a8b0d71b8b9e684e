"""What is added by rule to the scores of similar items."""

from ...models.kernels.compiled import inline_part, part
from ...models.kernels.records import Floats
from ...models.kernels.simd import dot
from ...models.online import ranker
from ...models.online.attribution import CART, CLICK, PURCHASE, VIEW
from ...models.online.features import column
from ...models.online.likeness import has_code
from ...schemas.durations import DAY
from ..catalog.top_items import published_at
from ..model.arrays import Items
from ..model.category_sales import going_price, only_orders
from .candidates.borrowing import likeness, unproven
from .candidates.by_content import LIKENESS
from .scorers import UNVIEWED
from .workspace import PlanRecord, RankingContext, Work

UNWANTED = 2.0
"""Off an item with no visits, however alike its words are. A catalog holds much old stock."""
HEARSAY = 6.0
"""Off it too if its words are unlike. One visit is enough to point its factor."""
ONE_RANGE = 3.0
"""Items with like words that share their companions are of one range, though people order several at once."""
UNLIKE, ALIKE = 0.8, 1.1
"""As features, cosines of about 0.23 and 0.37 between their words."""
PRICE_RANGE = 3
"""The most times that one item of a range may cost what another does."""
SITE_EVENTS = 4
"""The events for which the site speaks, beside an item's own."""
SECOND_HOP, BREADTH = column("second_hop"), column("content_breadth")
TWIN = 0.6**8
"""The closeness from which an item is another's twin."""
TWIN_TRIAL = 7 * DAY
"""After this long on offer, a twin that nobody wants is old stock."""


@inline_part
def _only_ordered(items: Items, slot: int) -> float:
    """Near 1 for an item that people buy without looking at it."""
    counts = items.statistics[slot].counts
    buying, browsing = counts[CART] + counts[PURCHASE], counts[VIEW] + counts[CLICK]
    return ((buying + SITE_EVENTS * only_orders(items.site[0])) / (buying + browsing + SITE_EVENTS)) ** 4


@inline_part
def _kinship(items: Items, slot: int, source: int, x: Floats) -> float:
    """From 0 to 1. A phone's case shares its words and its companions too, but not its category or price."""
    price, its_price = going_price(items, slot), going_price(items, source)
    if items.item_features[slot].category != items.item_features[source].category:
        return 0.0
    if max(price, its_price) > PRICE_RANGE * min(price, its_price) > 0:
        return 0.0
    return min(max((x[BREADTH] - UNLIKE) / (ALIKE - UNLIKE), 0.0), 1.0)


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
    items, source = context.items, int(work.sources[0])
    unviewed = _only_ordered(items, source) if plan.learned and work.context_count else 0.0
    for row in range(work.candidate_count):
        x, slot = work.x[row], work.met[work.candidates[row]].slot
        work.scores[row] -= (UNWANTED + HEARSAY * max(1 - 2 * x[LIKENESS], 0)) * unproven(items, slot)
        if unviewed:
            # The ranker has learned from views, so a fixed rule takes its place.
            rule = dot(ranker.linear_terms(UNVIEWED, 0, work.x, row), 1)
            rule += ONE_RANGE * x[SECOND_HOP] * _kinship(items, slot, source, x)
            work.scores[row] += unviewed * (rule - work.opinions[row])
    if plan.used[LIKENESS] and context.content.comparisons[0].revision:
        _raise_twin(work, context)
