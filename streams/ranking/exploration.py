"""Gives a list's last places to items that might be better than they look.

A few challengers each draw from their Beta posteriors, and the highest draw, weighed by the user's taste,
takes the place. Now and then any item takes it instead, so every eligible item has a known chance, as
off-policy estimates need.
"""

from typing import Any

from ...models.compiled import inline_part, part
from ...models.lanes import dot, load
from ...models.randomness import uniform
from ...models.thompson import draw
from . import signals
from .candidates import on_offer
from .leaders import NEWEST, PROMISING
from .workspace import CANDIDATE, CHOSEN, World, meet

CHALLENGERS = 10
UNIFORM_SHARE = 0.1


@inline_part
def _may_enter(work: Any, plan: Any, world: World, slot: int) -> bool:
    if not (world.items.cards[slot].listed and on_offer(work, world, slot)):
        return False
    met = meet(work, world.items.marks, slot)
    if met.state > CANDIDATE or met.entry or (plan.fatigue_after and met.ignored >= plan.fatigue_after):
        return False
    category, fellows = world.items.cards[slot].category, 0
    for at in range(work.choice_count):
        fellows += world.items.cards[work.choices[at].slot].category == category
    return not category or fellows < plan.max_per_category


@inline_part
def _affinity(work: Any, world: World, slot: int) -> float:
    """A trial teaches most, and costs least, with a user who likes such items."""
    affinity = 0.1 + max(dot(load(work.taste, 0), load(world.items.states, (slot, 0))), 0)
    for at in range(work.category_count):
        affinity += work.category_weights[at] / 15 * (work.categories[at] == world.items.cards[slot].category)
    return affinity


@inline_part
def _any_slot(work: Any, world: World) -> int:
    return 1 + int(uniform(work.random) * (world.items.site[0].settled - 1))


@inline_part
def _challenger(work: Any, world: World, nth: int) -> int:
    if nth == 0:
        return _any_slot(work, world)
    if nth == 1:
        # The unvisited candidate that is nearest to this user's taste.
        best, nearest = 0, 0.0
        for row in range(work.candidate_count):
            x = work.x[row]
            if x[signals.VISITS] == 0 and x[signals.FACTORS] + x[signals.CATEGORY] > nearest:
                best, nearest = work.met[work.candidates[row]].slot, x[signals.FACTORS] + x[signals.CATEGORY]
        return best
    board, measure = world.leaders[0], NEWEST if nth % 2 else PROMISING
    count = board.counts[measure]
    return board.slots[measure, int(uniform(work.random) ** 2 * count)] if count else 0


@part
def explore(work: Any, plan: Any, world: World, pinned: int) -> None:
    items, site = world.items, world.items.site[0]
    for place in range(work.choice_count - 1, pinned - 1, -1):
        chance = min(plan.exploring_places[site.has_impressions] - (work.choice_count - 1 - place), 1.0)
        if site.settled < 2 or uniform(work.random) >= chance:
            break
        winner, highest = 0, -1.0
        for nth in range(CHALLENGERS):
            slot = _challenger(work, world, nth)
            if _may_enter(work, plan, world, slot):
                faded = items.statistics[slot].faded
                drawn = draw(work.random, site.rates[0], faded[0], faded[1])
                drawn *= draw(work.random, site.rates[1], faded[2], faded[3]) ** 0.5
                drawn *= _affinity(work, world, slot)
                if drawn > highest:
                    winner, highest = slot, drawn
        slot = _any_slot(work, world) if uniform(work.random) < UNIFORM_SHARE else winner
        if _may_enter(work, plan, world, slot):
            meet(work, items.marks, slot).state = CHOSEN
            choice = work.choices[place]
            choice.slot, choice.reason, choice.because = slot, signals.EXPLORING, 0
            choice.propensity = chance * (
                UNIFORM_SHARE / (site.settled - 1) + (1 - UNIFORM_SHARE) * (slot == winner)
            )
