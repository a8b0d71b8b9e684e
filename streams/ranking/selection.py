"""Chooses a list from the scored candidates, under the rules."""

import math
from typing import Any

import numpy as np

from ...models import ranker
from ...models.bits import float_bits
from ...models.compiled import inline_part, part
from ..replica.arrays import slot_of
from . import signals
from .candidates import gather, on_offer
from .exploration import explore
from .leaders import MEASURES
from .reasons import explain, note_usual
from .scoring import score_candidates
from .workspace import CANDIDATE, CHOSEN, MAX_CANDIDATES, OPEN, World, forget_met, meet

ROWS = 1 << MAX_CANDIDATES.bit_length()
CAPPED_SEARCH = 1000
"""Items beyond the leaders that are tried before a cap gives way. It may be one that none can meet."""
FATIGUE = math.log(2)
"""Each further ignored impression halves an item's odds."""


@inline_part
def _choose(work: Any, met: Any, score: float, reason: int) -> Any:
    choice = work.choices[work.choice_count]
    work.choice_count += 1
    met.state = CHOSEN
    choice.slot, choice.reason, choice.because, choice.propensity = met.slot, reason, 0, 0
    choice.score = min(score, work.choices[work.choice_count - 2].score) if work.choice_count > 1 else score
    return choice


@inline_part
def _within_caps(work: Any, plan: Any, world: World, slot: int) -> bool:
    if plan.max_seen >= plan.n and plan.max_per_category >= plan.n:
        return True
    cards, marks = world.items.cards, world.items.marks
    fellows = seen = 0
    for at in range(work.choice_count):
        other = work.choices[at].slot
        fellows += cards[other].category == cards[slot].category
        seen += work.met[marks[other]].entry > 0
    if cards[slot].category and fellows >= plan.max_per_category:
        return False
    return seen < plan.max_seen or not marks[slot] or not work.met[marks[slot]].entry


@part
def _choose_scored(work: Any, plan: Any, world: World, capped: bool) -> None:
    # A share's bits with the row in the lowest: the best is then an integer maximum, which vectorises.
    ranks, count = work.ranks, work.candidate_count
    for row in range(count):
        left = work.met[work.candidates[row]].state == CANDIDATE
        ranks[row] = float_bits(work.shares[row]) // ROWS * ROWS + ROWS - 1 - row if left else -1
    while work.choice_count < plan.n:
        highest = np.int32(-1)
        for row in range(count):
            highest = max(highest, ranks[row])
        if highest < 0:
            return
        best = ROWS - 1 - int(highest) % ROWS
        ranks[best] = -1
        met = work.met[work.candidates[best]]
        if not capped or _within_caps(work, plan, world, met.slot):
            explain(_choose(work, met, work.shares[best], 0), work, plan, world.items, best)


@part
def _fill(work: Any, plan: Any, world: World, capped: bool) -> None:
    """Add eligible items that were no candidates: the leaders, and then any."""
    items, board = world.items, world.leaders[0]
    others = min(items.site[0].settled, CAPPED_SEARCH) if capped else items.site[0].settled
    for measure in range(MEASURES + (board.overflowed > 0)):
        for at in range(board.counts[measure] if measure < MEASURES else others):
            if work.choice_count == plan.n:
                return
            slot = board.slots[measure, at] if measure < MEASURES else at
            if (items.marks[slot] and work.met[items.marks[slot]].state != OPEN) or not items.cards[
                slot
            ].listed:
                continue
            if on_offer(work, world, slot) and (not capped or _within_caps(work, plan, world, slot)):
                _choose(work, meet(work, items.marks, slot), 0.0, signals.AVAILABLE)


@part
def rank(work: Any, user: Any, plan: Any, world: World, idle_known: bool) -> None:
    """Gather and score. `forget_met` must follow."""
    gather(work, user, plan, world)
    score_candidates(work, user, plan, world, idle_known)


@part
def choose(work: Any, plan: Any, world: World, personal: bool) -> None:
    """Fill `work.choices` after `rank`. The caps give way only if the list would otherwise be short."""
    items = world.items
    for row in range(work.candidate_count):
        met = work.met[work.candidates[row]]
        if len(world.boosts):
            work.scores[row] += world.boosts[met.slot]
        if plan.fatigue_after and met.ignored >= plan.fatigue_after:
            work.scores[row] -= FATIGUE * (met.ignored - plan.fatigue_after + 1)
    ranker.softmax(work.scores, work.candidate_count, work.shares)
    note_usual(work)
    work.choice_count, open_ended = 0, work.given_count < 0
    for at in range(plan.pin_count):
        met = meet(work, items.marks, items.places[slot_of(items, plan.pins[at])].product)
        allowed = met.state == CANDIDATE or (met.state == OPEN and open_ended)
        if allowed and work.choice_count < plan.n and on_offer(work, world, met.slot):
            _choose(work, met, 1.0, signals.PINNED)
    pinned = work.choice_count
    for capped in (True, False):
        if work.choice_count < plan.n:
            _choose_scored(work, plan, world, capped)
        if work.choice_count < plan.n and open_ended:
            _fill(work, plan, world, capped)
    if personal and open_ended:
        explore(work, plan, world, pinned)
    forget_met(work, items.marks)
