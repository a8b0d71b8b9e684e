"""Names the signal without which a chosen candidate's score would fall the most."""

from typing import Any

from ...models import ranker
from ...models.compiled import inline_part, part
from ...models.lanes import dot, filled, load, store
from ..replica.arrays import ITEM_FEATURES, Items
from . import signals

NEAREST_SOURCES = 8


@inline_part
def note_usual(work: Any) -> None:
    """An item's own features are set against the candidates' mean, and those of the pair against none."""
    summed = filled(0)
    for row in range(work.candidate_count):
        summed += load(work.x, (row, 0))
    store(work.usual, 0, summed * (1 / max(work.candidate_count, 1)))
    for feature in range(ITEM_FEATURES, ranker.FEATURES):
        work.usual[feature] = 0


@part
def explain(choice: Any, work: Any, plan: Any, items: Items, row: int) -> None:
    x, largest = work.x[row], 0.0
    choice.reason = signals.TRENDING if x[signals.VISITS] > 0 else signals.AVAILABLE
    for reason in range(len(signals.REASON_STARTS) - 1):
        start, end = signals.REASON_STARTS[reason], signals.REASON_STARTS[reason + 1]
        fall = evidence = 0.0
        for feature in range(start, end):
            evidence += max(x[feature] - work.usual[feature], 0)
            fall += max(plan.linear[feature], 0) * (x[feature] - work.usual[feature])
        if evidence > 1e-4:
            if plan.learned:
                fall = ranker.contribution(
                    items.site[0].weights, work.x, work.hidden, row, work.usual, start, end
                )
            if fall > largest:
                choice.reason, largest = reason, fall
    if choice.reason == signals.VIEWED_TOGETHER:
        met = work.met[work.candidates[row]]
        choice.because = work.sources[met.source]
        if met.bought:
            choice.reason = signals.BOUGHT_TOGETHER
    elif choice.reason == signals.SIMILAR_TASTE:
        choice.because = _nearest_source(work, items, choice.slot)
        if items.statistics[choice.slot].from_content:
            choice.reason = signals.SIMILAR_CONTENT


@inline_part
def _nearest_source(work: Any, items: Items, slot: int) -> int:
    nearest, highest = 0, 0.0
    for nth in range(min(work.source_count, NEAREST_SOURCES)):
        source = work.sources[nth]
        pull = work.confidences[nth] * dot(load(items.states, (source, 0)), load(items.states, (slot, 0)))
        if pull > highest and source != slot:
            nearest, highest = source, pull
    return nearest
