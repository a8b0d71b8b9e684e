"""What is added to the candidates' scores by rule, and not by learning."""

import math

from ...models.kernels.compiled import inline_part, part
from ...models.kernels.records import Floats
from ...models.kernels.simd import dot, load
from ...models.online import ranker
from ...models.online.factors import unit
from ...models.online.features import column
from ...models.online.labels import COMPLEMENTS, REVENUE, worth
from ...models.online.sales import appetite, punctuality
from ..model.arrays import Items, slot_of
from ..model.category_sales import cell_of_category, going_price
from ..model.content_arrays import MAX_SOURCES
from ..state.user_record import User
from .alternatives import adjust_alternatives
from .candidates.borrowing import unproven
from .candidates.repeats import NEARLY_DUE, days_since_bought, returning, run_out
from .orders import add_order
from .scorers import AMONG_NEW, FIRST_VISIT
from .workspace import (
    BY_SCORE,
    NEWEST_FIRST,
    NOT_OWNED,
    ONLY_BOUGHT,
    ONLY_SEEN,
    PlanRecord,
    RankingContext,
    Work,
)

FATIGUE = math.log(2)
"""Each further ignored impression halves an item's odds."""
DISLIKES, DISLIKED_LIKENESS, DISLIKED_CATEGORY = 8, 1.5, 0.2
"""The latest dislikes that count against their like, and how much each takes off at most."""
STILL_STOCKED = 8.0
"""Off an item that was only just bought, however sure it is to come round, where buyers are punctual."""
FIRST_VISIT_RANKER, FIRST_VISIT_RANGE = 0.3, 3.0
"""The ranker's share in a first visit's scores, and how far below its best it may put an item."""
BREADTH, WITH_ALL = column("content_breadth"), column("with_all")
AMONG_NEW_RANKER, NEW_ITEM_GAP = 0.25, 0.1
SATED_ENTRIES, SATED_DAYS = 200, 365
LEAST_WORTH = 1e-3
"""Of an item that earns nothing, against the others' mean."""


@inline_part
def _note_sated(work: Work, count: int, items: Items, slot: int) -> int:
    category = items.item_features[slot].category
    left = appetite(items.site[0].category_sales[cell_of_category(category)]) if category else 1.0
    if left == 1 or count == MAX_SOURCES:
        return count
    work.sated[count], work.sated_by[count] = category, -3 * math.log(left)
    return count + 1


@part
def _lower_sated(work: Work, user: User, plan: PlanRecord, context: RankingContext) -> None:
    """Whoever has a sofa needs no other, if that is how the site's sofas sell."""
    items, count = context.items, 0
    for at in range(work.context_count if plan.task == COMPLEMENTS else 0):
        count = _note_sated(work, count, items, work.sources[at])
    for at in range(max(user.entries - SATED_ENTRIES, 0), user.entries if user.baskets else 0):
        entry = user.history[at]
        if entry.purchases and days_since_bought(entry, context) < SATED_DAYS:
            count = _note_sated(work, count, items, user.slots[at])
    for row in range(work.candidate_count if count else 0):
        category, by = items.item_features[work.met[work.candidates[row]].slot].category, 0.0
        for at in range(count):
            by = max(by, work.sated_by[at] * (work.sated[at] == category))
        work.scores[row] -= by


@part
def _lower_disliked(work: Work, user: User, items: Items) -> None:
    """By the root of the summed squares. Most dislikes fall within the user's own taste."""
    squares = work.opinions
    for row in range(work.candidate_count):
        squares[row] = 0
    for at in range(max(user.rejecteds - DISLIKES, 0), user.rejecteds):
        disliked = items.places[slot_of(items, user.rejected[at].key)].product
        if not (disliked and user.rejected[at].disliked):
            continue
        factor, category = unit(load(items.states, (disliked, 0))), items.item_features[disliked].category
        for row in range(work.candidate_count):
            slot = work.met[work.candidates[row]].slot
            likeness = max(dot(factor, unit(load(items.states, (slot, 0)))), 0) ** 2
            fellow = category > 0 and items.item_features[slot].category == category
            squares[row] += (DISLIKED_LIKENESS * likeness + DISLIKED_CATEGORY * fellow) ** 2
    for row in range(work.candidate_count):
        work.scores[row] -= math.sqrt(squares[row])


@part
def _weigh_by_money(work: Work, plan: PlanRecord, items: Items) -> None:
    """An item of unknown worth counts as the others' mean."""
    worths, known, total = work.opinions, 0, 0.0
    for row in range(work.candidate_count):
        slot = work.met[work.candidates[row]].slot
        worths[row] = worth(plan.objective, going_price(items, slot), items.item_features[slot].margin)
        known, total = known + (worths[row] > 0), total + max(worths[row], 0)
    for row in range(work.candidate_count if known else 0):
        work.scores[row] += math.log(max(worths[row] * known / total, LEAST_WORTH)) if worths[row] else 0


@inline_part
def _keep_new_items_second(work: Work, items: Items, newness: Floats) -> None:
    """Words alone do not beat the best item that people like this user have visited."""
    best_new = best_proven = -math.inf
    for row in range(work.candidate_count):
        if newness[row] == 1:
            best_new = max(best_new, work.scores[row])
        elif work.x[row, WITH_ALL] and not unproven(items, work.met[work.candidates[row]].slot):
            best_proven = max(best_proven, work.scores[row])
    excess = best_new - best_proven + NEW_ITEM_GAP
    for row in range(work.candidate_count if best_proven > -math.inf and excess > 0 else 0):
        work.scores[row] -= newness[row] * excess


@part
def _order_new_items(work: Work, items: Items) -> None:
    """The ranker says how high new items stand as a group. Too few are chosen to teach it their order."""
    changes, newness, changed, total = work.opinions, work.shares, 0.0, 1e-9
    for row in range(work.candidate_count):
        newness[row] = changes[row] = 0
        if work.x[row, BREADTH]:
            newness[row] = unproven(items, work.met[work.candidates[row]].slot) ** 4
            changes[row] = dot(ranker.linear_terms(AMONG_NEW, 0, work.x, row), 1)
            changes[row] -= (1 - AMONG_NEW_RANKER) * work.scores[row]
        changed, total = changed + newness[row] * changes[row], total + newness[row]
    for row in range(work.candidate_count):
        work.scores[row] += newness[row] * (changes[row] - changed / total)
    _keep_new_items_second(work, items, newness)


@part
def adjust_scores(work: Work, user: User, plan: PlanRecord, context: RankingContext) -> None:
    if plan.learned and not work.context_count and context.content.comparisons[0].source_count:
        _order_new_items(work, context.items)
    if plan.lookalikes:
        adjust_alternatives(work, plan, context)
    best = -math.inf
    for row in range(0 if work.source_count else work.candidate_count):
        best = max(best, work.scores[row])
    for row in range(work.candidate_count):
        met = work.met[work.candidates[row]]
        if plan.learned and not work.source_count:
            # Few examples are of first visits, too few to trust the ranker with an unusual item.
            trend = dot(ranker.linear_terms(FIRST_VISIT, 0, work.x, row), 1)
            work.scores[row] = trend + FIRST_VISIT_RANKER * max(work.scores[row], best - FIRST_VISIT_RANGE)
        if plan.shuns_seen and met.entry:
            work.scores[row] += math.log(returning(context.items.site[0]))
        if plan.own in (NOT_OWNED, ONLY_BOUGHT) and met.entry and user.history[met.entry - 1].purchases:
            rate, run = run_out(user.history[met.entry - 1], context, met.slot)
            kin = context.items.site[0].category_sales[context.items.item_features[met.slot].counted_in]
            work.scores[row] -= STILL_STOCKED * punctuality(kin) * rate * max(1 - run / NEARLY_DUE, 0)
        if len(context.boosts):
            work.scores[row] += context.boosts[met.slot]
        if plan.fatigue_after and met.ignored >= plan.fatigue_after:
            work.scores[row] -= FATIGUE * (met.ignored - plan.fatigue_after + 1)
    if plan.order:
        add_order(work, plan, context)
    if plan.sates:
        _lower_sated(work, user, plan, context)
    if user.rejecteds and plan.own < ONLY_SEEN and plan.order in (BY_SCORE, NEWEST_FIRST):
        _lower_disliked(work, user, context.items)
    if plan.objective >= REVENUE:
        _weigh_by_money(work, plan, context.items)
