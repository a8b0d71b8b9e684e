"""Gives a list's last places to items that might be better than they look.

A few challengers each draw from their Beta posteriors, and the highest draw, weighed by the user's taste,
takes the place. Now and then any item takes it instead, so every eligible item has a known chance, as
off-policy estimates need.
"""

from ...models.kernels.compiled import inline_part, part
from ...models.kernels.randomness import uniform
from ...models.kernels.simd import dot, load
from ...models.online.features import SCALES, column
from ...models.online.thompson import draw
from ..catalog.top_items import NEWEST, PROMISING
from .caps import category_has_room
from .reasons import EXPLORING
from .retrieve import on_offer
from .workspace import CANDIDATE, CHOSEN, PlanRecord, RankingContext, Work, meet

VISITS, LIKENESS, IN_CATEGORY = map(column, ("visits", "content_likeness", "same_category"))
CHALLENGERS = 10
UNIFORM_SHARE = 0.1


@inline_part
def _may_enter(work: Work, plan: PlanRecord, context: RankingContext, slot: int) -> bool:
    if not (context.items.item_features[slot].listed and on_offer(context, slot)):
        return False
    met = meet(work, context.items.marks, slot)
    if met.state > CANDIDATE or met.entry or (plan.fatigue_after and met.ignored >= plan.fatigue_after):
        return False
    return category_has_room(work, plan, context, slot)


@inline_part
def _affinity(work: Work, context: RankingContext, slot: int) -> float:
    """A trial teaches most, and costs least, with a user who likes such items."""
    affinity = 0.1 + max(dot(load(work.taste, 0), load(context.items.states, (slot, 0))), 0)
    for at in range(work.category_count):
        affinity += (
            work.category_weights[at]
            / SCALES[IN_CATEGORY]
            * (work.categories[at] == context.items.item_features[slot].category)
        )
    return affinity


@inline_part
def _any_slot(work: Work, context: RankingContext) -> int:
    return 1 + int(uniform(work.random) * (context.items.site[0].settled - 1))


@inline_part
def _challenger(work: Work, context: RankingContext, nth: int) -> int:
    if nth == 0:
        return _any_slot(work, context)
    if nth == 1:
        # The unvisited candidate that is nearest to this user's taste.
        best, nearest = 0, 0.0
        for row in range(work.candidate_count):
            x = work.x[row]
            if x[VISITS] == 0 and x[LIKENESS] + x[IN_CATEGORY] > nearest:
                best, nearest = work.met[work.candidates[row]].slot, x[LIKENESS] + x[IN_CATEGORY]
        return best
    top, measure = context.top_items[0], NEWEST if nth % 2 else PROMISING
    count = top.counts[measure]
    return top.slots[measure, int(uniform(work.random) ** 2 * count)] if count else 0


@part
def explore(work: Work, plan: PlanRecord, context: RankingContext, pinned: int) -> None:
    items, site = context.items, context.items.site[0]
    for place in range(work.choice_count - 1, pinned - 1, -1):
        chance = min(plan.exploring_places[site.has_impressions] - (work.choice_count - 1 - place), 1.0)
        if site.settled < 2 or uniform(work.random) >= chance:
            break
        winner, highest = 0, -1.0
        for nth in range(CHALLENGERS):
            slot = _challenger(work, context, nth)
            if _may_enter(work, plan, context, slot):
                faded = items.statistics[slot].faded
                drawn = draw(work.random, site.rates[0], faded[0], faded[1])
                drawn *= draw(work.random, site.rates[1], faded[2], faded[3]) ** 0.5
                drawn *= _affinity(work, context, slot)
                if drawn > highest:
                    winner, highest = slot, drawn
        slot = _any_slot(work, context) if uniform(work.random) < UNIFORM_SHARE else winner
        if _may_enter(work, plan, context, slot):
            meet(work, items.marks, slot).state = CHOSEN
            choice = work.choices[place]
            choice.slot, choice.reason, choice.because = slot, EXPLORING, 0
            choice.propensity = chance * (
                UNIFORM_SHARE / (site.settled - 1) + (1 - UNIFORM_SHARE) * (slot == winner)
            )
