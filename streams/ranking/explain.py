"""Names the signal without which a chosen candidate's score would fall the most."""

import numpy as np

from ...models.kernels.bits import float_bits
from ...models.kernels.compiled import inline_part
from ...models.kernels.simd import WIDTH, dot, filled, load, store
from ...models.online import ranker
from ...models.online.features import FEATURES, column
from ...models.online.labels import BUY, COMPLEMENTS, NEXT
from ..model.arrays import Items
from ..model.category_sales import only_orders
from ..model.content_arrays import MAX_SOURCES
from .candidates.borrowing import closest_source
from .reasons import (
    AVAILABLE,
    BOUGHT_TOGETHER,
    REASON_SPANS,
    SAME_CATEGORY,
    SEEN_BEFORE,
    SIMILAR_CONTENT,
    SIMILAR_TASTE,
    TRENDING,
    VIEWED_TOGETHER,
)
from .workspace import Choice, PlanRecord, RankingContext, Work, own_sources

VISITS, SEEN, WITH_ALL, TASTE = map(column, ("visits", "seen", "with_all", "taste"))
WITH_BOUGHT, LIKENESS = column("with_bought"), column("content_likeness")
NEAREST_SOURCES = 8
REASON_CODES = 16


@inline_part
def note_usual(work: Work) -> None:
    """The candidates' mean features: an item is there for what sets it above its rivals."""
    for block in range(0, FEATURES, WIDTH):
        at, summed = min(block, FEATURES - WIDTH), filled(0)
        for row in range(work.candidate_count):
            summed += load(work.x, (row, at))
        store(work.usual, at, summed * (1 / (work.candidate_count + 1e-9)))


@inline_part
def _fall(work: Work, plan: PlanRecord, items: Items, row: int, start: int, end: int) -> np.float32:
    """Without the features from `start` to `end`. Nothing falls unless one of them is above the usual."""
    x, fall, evidence = work.x[row], np.float32(0), np.float32(0)
    for feature in range(start, end):
        evidence += max(x[feature] - work.usual[feature], np.float32(0))
    if evidence <= 0.01:
        return fall
    if plan.learned:
        weights = items.site[0].weights[work.ranker]
        fall += ranker.contribution(weights, work.x, work.hidden, row, work.usual, start, end)
    if plan.learned and plan.task == BUY:
        # Only the last ranker's hidden layer is kept, so the one below it speaks by its straight part.
        for feature in range(start, end):
            fall += items.site[0].weights[NEXT, ranker.LINEAR + feature] * (x[feature] - work.usual[feature])
    for feature in range(start, end if plan.adjusted else 0):
        fall += max(plan.linear[feature], np.float32(0)) * (x[feature] - work.usual[feature])
    return fall


@inline_part
def explain(choice: Choice, work: Work, plan: PlanRecord, context: RankingContext, row: int) -> None:
    if plan.reason >= 0 and not (plan.order and work.padding[row]):
        choice.reason = plan.reason
        return
    x, items = work.x[row], context.items
    # For an item that nothing sets apart.
    choice.reason = TRENDING if x[VISITS] > 0 else AVAILABLE
    if x[SEEN] > 0:
        choice.reason = SEEN_BEFORE
    elif x[WITH_ALL] > 0:
        choice.reason = VIEWED_TOGETHER
    elif x[VISITS] == 0 and x[LIKENESS] > 0.1:
        choice.reason = SIMILAR_CONTENT
    elif x[VISITS] == 0 and x[TASTE] > 0:
        choice.reason = SIMILAR_TASTE
    # A fall's bits with the reason in the lowest: an integer maximum needs no branch.
    largest = 0
    for reason, start, end in REASON_SPANS:
        largest = max(largest, float_bits(_fall(work, plan, items, row, start, end)) & -REASON_CODES | reason)
    choice.reason = largest % REASON_CODES if largest >= REASON_CODES else choice.reason
    if choice.reason == SAME_CATEGORY and x[VISITS] == 0 and x[LIKENESS] > 0.1:
        choice.reason = SIMILAR_CONTENT  # the nearer of two true reasons
    if choice.reason == VIEWED_TOGETHER:
        met = work.met[work.candidates[row]]
        nth = met.strongest % MAX_SOURCES
        choice.because = int(work.sources[nth] if nth < own_sources(work) else work.borrowers[nth])
        bought = (plan.task == COMPLEMENTS and met.bought) or 2 * x[WITH_BOUGHT] > x[WITH_ALL] > 0
        if bought or only_orders(items.site[0]) > 0.5:
            choice.reason = BOUGHT_TOGETHER
    elif choice.reason == SIMILAR_TASTE and not work.source_count:
        choice.reason = TRENDING  # the factor of a user with no history is the crowd's
    elif choice.reason == SIMILAR_TASTE:
        choice.because = _nearest_source(work, items, choice.slot)
    elif choice.reason == SIMILAR_CONTENT:
        choice.because = closest_source(work, context.content, choice.slot)


@inline_part
def _nearest_source(work: Work, items: Items, slot: int) -> int:
    nearest, highest = 0, 0.0
    for nth in range(min(own_sources(work), NEAREST_SOURCES)):
        source = work.sources[nth]
        pull = work.confidences[nth] * dot(load(items.states, (source, 0)), load(items.states, (slot, 0)))
        if pull > highest and source != slot:
            nearest, highest = source, pull
    return nearest
