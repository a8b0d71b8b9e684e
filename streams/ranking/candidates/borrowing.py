"""What an item with few visits borrows from the visited items that are most like it, its lenders."""

import numpy as np

from ....models.kernels.compiled import inline_part, part
from ....models.kernels.simd import WIDTH, count_above, dot, filled, load, store
from ....models.online.likeness import UNRELATED, closeness, cosines, distance, has_code
from ...model.arrays import Items
from ...model.content_arrays import LENDERS, ContentArrays, Loan
from ..workspace import Work

PROVEN_VISITS = 24
"""From so many visits on, an item borrows nothing."""
LEAST_CLOSENESS = np.float32(0.2**8)


@inline_part
def unproven(items: Items, slot: int) -> float:
    """1 for an item with no visits. It falls smoothly to 0 as its own evidence takes over."""
    visits = items.statistics[slot].visits
    return max(1 - visits / PROVEN_VISITS, 0.0) / (1 + visits / 4)


@part
def note_sources(work: Work, content: ContentArrays) -> None:
    """Lay out the codes of a list's sources for `likeness`."""
    into, count = content.comparisons[0], 0
    for nth in range(work.source_count if into.revision else 0):
        slot, weights = work.sources[nth], work.source_weights[nth]
        if has_code(content.codes, slot):
            for word in range(len(into.sources)):
                into.sources[word, count] = content.codes[slot, word]
            into.source_weights[count], count = 0.25 * weights[1] + 0.75 * weights[2], count + 1
    into.source_count = count
    for at in range(count, count + -count % WIDTH):
        into.source_weights[at] = 0


@inline_part
def likeness(content: ContentArrays, slot: int) -> tuple[float, float]:
    """To the sources: the mean closeness, which near twins rule, and the mean cosine."""
    of, close, broad = content.comparisons[0], filled(0), filled(0)
    for first in range(0, of.source_count, WIDTH):
        cosine, weights = cosines(of.sources, first, content.codes, slot), load(of.source_weights, first)
        close, broad = close + closeness(cosine) * weights, broad + cosine * weights
    return float(dot(close, 1)), float(dot(broad, 1))


@part
def closest_source(work: Work, content: ContentArrays, slot: int) -> int:
    closest, least = 0, UNRELATED
    for nth in range(work.source_count):
        source = int(work.sources[nth])
        bits = distance(content.codes, slot, source)
        if source != slot and bits < least:
            closest, least = source, bits
    return closest


@inline_part
def _add_lender(loan: Loan, member: int, close: float) -> None:
    at = LENDERS - 1
    while at and loan.shares[at - 1] < close:
        loan.slots[at], loan.shares[at] = loan.slots[at - 1], loan.shares[at - 1]
        at -= 1
    loan.slots[at], loan.shares[at] = member, close


@part
def _find_lenders(content: ContentArrays, slot: int) -> None:
    """Demand is a mean over the whole panel, as a few lenders' would be noisy. No item lends to itself."""
    of, loan, bar = content.comparisons[0], content.loans[slot], LEAST_CLOSENESS
    crowding, lately, lasting = filled(0), filled(0), filled(0)
    for at in range(LENDERS):
        loan.slots[at], loan.shares[at] = 0, 0
    for first in range(0, of.panel_count, WIDTH):
        close = closeness(cosines(of.panel, first, content.codes, slot))
        store(of.closeness, 0, close)
        for lane in range(min(WIDTH, of.panel_count - first) if count_above(close, bar * 0.99) else 0):
            if of.panel_slots[first + lane] == slot:
                of.closeness[lane] = 0
            elif of.closeness[lane] > bar:
                _add_lender(loan, first + lane, float(of.closeness[lane]))
                bar = max(bar, loan.shares[LENDERS - 1])
        close = load(of.closeness, 0)
        crowding += close * load(of.panel_weights, (0, first))
        lately += close * load(of.panel_weights, (1, first))
        lasting += close * load(of.panel_weights, (2, first))
    loan.crowding, loan.revision = float(dot(crowding, 1) + LEAST_CLOSENESS), of.revision
    loan.lately, loan.lasting = float(dot(lately, 1)) / loan.crowding, float(dot(lasting, 1)) / loan.crowding
    total = LEAST_CLOSENESS
    for at in range(LENDERS):
        member = loan.slots[at]
        loan.slots[at] = of.panel_slots[member] if loan.shares[at] else 0
        loan.shares[at] *= of.panel_weights[0, member]
        total += loan.shares[at]
    for at in range(LENDERS):
        loan.shares[at] /= total


@inline_part
def loan_of(content: ContentArrays, slot: int) -> Loan:
    if content.loans[slot].revision != content.comparisons[0].revision:
        _find_lenders(content, int(slot))
    return content.loans[slot]
