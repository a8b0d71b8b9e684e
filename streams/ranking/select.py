"""Chooses a list from the scored candidates, under the rules."""

from typing import Any

import numpy as np

from ...models.kernels.bits import float_bits, move_bytes
from ...models.kernels.compiled import inline_part, part
from ...models.online import ranker
from ..catalog.top_items import MEASURES
from ..model.arrays import slot_of
from ..state.user_record import User
from .adjust import adjust_scores
from .caps import category_has_room
from .explain import explain, note_usual
from .explore import explore
from .reasons import AVAILABLE, PINNED
from .retrieve import gather, on_offer
from .score import score_candidates
from .workspace import (
    CANDIDATE,
    CHOICE_BYTES,
    CHOSEN,
    MAX_CANDIDATES,
    MOSTLY_NEW,
    ONLY_SEEN,
    OPEN,
    SPARE,
    Met,
    PlanRecord,
    RankingContext,
    Work,
    forget_met,
    meet,
)

ROWS = 1 << MAX_CANDIDATES.bit_length()
CAPPED_SEARCH = 1000
"""Items beyond the top items that are tried before a cap gives way. It may be one that none can meet."""
REPEATS_IN_TEN = 3


@inline_part
def _choose(work: Work, met: Met, score: float, reason: int) -> Any:
    choice = work.choices[work.choice_count]
    work.choice_count += 1
    met.state = CHOSEN
    choice.slot, choice.reason, choice.because, choice.propensity = met.slot, reason, 0, 0
    choice.score = min(score, work.choices[work.choice_count - 2].score) if work.choice_count > 1 else score
    return choice


@inline_part
def _within_caps(work: Work, plan: PlanRecord, context: RankingContext, slot: int) -> bool:
    if not category_has_room(work, plan, context, slot):
        return False
    if plan.max_seen >= plan.n:
        return True
    marks, seen = context.items.marks, 0
    for at in range(work.choice_count):
        seen += work.met[marks[work.choices[at].slot]].entry > 0
    return seen < plan.max_seen or not marks[slot] or not work.met[marks[slot]].entry


@part
def _choose_scored(work: Work, plan: PlanRecord, context: RankingContext, capped: bool) -> None:
    # A share's bits with the row in the lowest: the best is then an integer maximum, which vectorises.
    ranks, count, repeats = work.ranks, work.candidate_count, 0
    for row in range(count):
        met = work.met[work.candidates[row]]
        ranks[0, row] = ranks[1, row] = -1
        if met.state == CANDIDATE:
            waits = capped and plan.own == MOSTLY_NEW and met.entry > 0
            ranks[int(waits), row] = float_bits(work.shares[row]) // ROWS * ROWS + ROWS - 1 - row
    while work.choice_count < plan.n:
        # However much of the list a page shows, the repeats in that part keep to their share.
        their_turn = 10 * (repeats + 1) <= REPEATS_IN_TEN * (work.choice_count - work.pinned + 1)
        highest = np.int32(-1)
        for group in range(2 if their_turn and plan.own == MOSTLY_NEW else 1):
            for row in range(count):
                highest = max(highest, ranks[group, row])
        if highest < 0:
            return
        best = ROWS - 1 - int(highest) % ROWS
        ranks[0, best] = ranks[1, best] = -1
        met = work.met[work.candidates[best]]
        if not capped or _within_caps(work, plan, context, met.slot):
            repeats += met.entry > 0
            explain(_choose(work, met, work.shares[best], 0), work, plan, context, best)


@part
def _fill(work: Work, plan: PlanRecord, context: RankingContext, capped: bool) -> None:
    """Add eligible items that were no candidates: the top items, and then any."""
    items, top = context.items, context.top_items[0]
    others = min(items.site[0].settled, CAPPED_SEARCH) if capped else items.site[0].settled
    for measure in range(MEASURES + (top.overflowed > 0)):
        for at in range(top.counts[measure] if measure < MEASURES else others):
            if work.choice_count == plan.n:
                return
            slot = top.slots[measure, at] if measure < MEASURES else at
            state = work.met[items.marks[slot]].state
            if not (state == OPEN or (state == SPARE and not capped)) or not items.item_features[slot].listed:
                continue
            if on_offer(context, slot) and (not capped or _within_caps(work, plan, context, slot)):
                _choose(work, meet(work, items.marks, slot), 0.0, AVAILABLE)


@inline_part
def _choose_pins(work: Work, plan: PlanRecord, context: RankingContext, open_ended: bool) -> int:
    items = context.items
    for at in range(plan.pin_count):
        met = meet(work, items.marks, items.places[slot_of(items, plan.pins[at])].product)
        allowed = met.state == CANDIDATE or (met.state <= SPARE and open_ended)
        if allowed and max(work.choice_count, plan.pin_places[at]) < plan.n and on_offer(context, met.slot):
            work.pin_places[work.choice_count] = plan.pin_places[at]
            _choose(work, met, 1.0, PINNED)
    return work.choice_count


@inline_part
def _place_pins(work: Work, pinned: int) -> None:
    """Move them down from the top. Each takes the score of the item above it, so scores still fall."""
    places, choices, end = work.pin_places, work.choices, work.choice_count
    for nth in range(1, pinned):
        places[nth] = max(places[nth], places[nth - 1] + 1)
    for nth in range(pinned - 1, -1, -1):
        end, slot = min(places[nth], end - 1), choices[nth].slot
        move_bytes(choices, nth * CHOICE_BYTES, choices, (nth + 1) * CHOICE_BYTES, (end - nth) * CHOICE_BYTES)
        pin, score = choices[end], choices[end - 1].score if end > nth else 1.0
        pin.slot, pin.score, pin.reason, pin.because, pin.propensity = slot, score, PINNED, 0, 0


@part
def rank(work: Work, user: User, plan: PlanRecord, context: RankingContext) -> None:
    """Gather and score. `forget_met` must follow."""
    gather(work, user, plan, context)
    score_candidates(work, user, plan, context)


@part
def choose(work: Work, user: User, plan: PlanRecord, context: RankingContext) -> None:
    """Fill `work.choices` after `rank`. The caps give way only if the list would otherwise be short."""
    adjust_scores(work, user, plan, context)
    ranker.softmax(work.scores, work.candidate_count, work.shares)
    note_usual(work)
    work.choice_count, open_ended = 0, context.request[0].given_count < 0
    work.pinned = _choose_pins(work, plan, context, open_ended)
    for capped in (True, False):
        if work.choice_count < plan.n:
            _choose_scored(work, plan, context, capped)
        if work.choice_count < plan.n and open_ended and plan.own < ONLY_SEEN:
            _fill(work, plan, context, capped)
    if user.events and open_ended:
        explore(work, plan, context, work.pinned)
    _place_pins(work, work.pinned)
    forget_met(work, context.items.marks)
