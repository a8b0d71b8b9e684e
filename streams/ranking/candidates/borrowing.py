"""What an item with few visits borrows from the visited items that are most like it, its lenders."""

import numpy as np

from ....models.kernels.compiled import inline_part, part
from ....models.kernels.ordered import insert
from ....models.kernels.simd import WIDTH, count_above, dot, filled, load, store
from ....models.online.likeness import UNRELATED, closeness, cosines, distance, has_code
from ...model.arrays import Items
from ...model.content_arrays import LENDERS, LOANS, MAX_SOURCES, ContentArrays, Loan
from ...state.user_record import User
from ..workspace import Work, own_sources

PROVEN_VISITS = 24
"""From so many visits on, an item borrows nothing."""
LATEST_SOURCES = WIDTH
LEAST_CLOSENESS = np.float32(0.2**8)


@inline_part
def unproven(items: Items, slot: int) -> float:
    """1 for an item with no visits. It falls smoothly to 0 as its own evidence takes over."""
    visits = items.statistics[slot].visits
    return max(1 - visits / PROVEN_VISITS, 0.0) / (1 + visits / 4)


@inline_part
def _note_source(content: ContentArrays, slot: int, weight: float) -> float:
    into = content.comparisons[0]
    if not has_code(content.codes, slot):
        return 0.0
    for word in range(len(into.sources)):
        into.sources[word, into.source_count] = content.codes[slot, word]
    into.source_weights[into.source_count] = weight
    into.source_count += 1
    return weight


@part
def note_sources(work: Work, user: User, content: ContentArrays) -> None:
    """Lay out codes for `likeness`: the context's, or the user's latest items and their older favourites."""
    into, total = content.comparisons[0], 1e-9
    into.source_count = 0
    if not into.revision:
        return
    for nth in range(work.context_count):
        total += _note_source(content, work.sources[nth], 1.0)
    for at in range(-1 if work.context_count else user.entries - 1, -1, -1):
        entry = user.history[at]
        if into.source_count == 3 * LATEST_SOURCES:
            break
        if into.source_count < LATEST_SOURCES or entry.moments > into.source_count // LATEST_SOURCES:
            ago = user.moment - entry.moment
            weight = min(entry.moments, 16) / (1 + 0.03 * ago) + 2 / (1 + 0.4 * ago) ** 2
            total += _note_source(content, user.slots[at], weight)
    for at in range(into.source_count + -into.source_count % WIDTH):
        into.source_weights[at] = into.source_weights[at] / total if at < into.source_count else 0


@inline_part
def likeness(content: ContentArrays, slot: int) -> tuple[float, float]:
    """To the sources: the mean closeness, which near twins rule, and the mean squared cosine."""
    of, close, broad = content.comparisons[0], filled(0), filled(0)
    for first in range(0, of.source_count, WIDTH):
        cosine, weights = cosines(of.sources, first, content.codes, slot), load(of.source_weights, first)
        close, broad = close + closeness(cosine) * weights, broad + cosine * cosine * weights
    return float(dot(close, 1)), float(dot(broad, 1))


@part
def closest_source(work: Work, content: ContentArrays, slot: int) -> int:
    closest, least = 0, UNRELATED
    for nth in range(own_sources(work)):
        source = int(work.sources[nth])
        bits = distance(content.codes, slot, source)
        if source != slot and bits < least:
            closest, least = source, bits
    return closest


@part
def _find_lenders(content: ContentArrays, slot: int) -> None:
    """Demand is a mean over the whole panel, as a few lenders' would be noisy. No item lends to itself."""
    of, loan, bar = content.comparisons[0], content.loans[slot % LOANS], LEAST_CLOSENESS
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
                insert(first + lane, float(of.closeness[lane]), LENDERS, loan.slots, loan.shares)
                bar = max(bar, loan.shares[LENDERS - 1])
        close = load(of.closeness, 0)
        crowding += close * load(of.panel_weights, (0, first))
        lately += close * load(of.panel_weights, (1, first))
        lasting += close * load(of.panel_weights, (2, first))
    loan.slot, loan.revision, loan.crowding = slot, of.revision, float(dot(crowding, 1) + LEAST_CLOSENESS)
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
    """It holds until the next call."""
    loan = content.loans[slot % LOANS]
    if loan.slot != slot or loan.revision != content.comparisons[0].revision:
        _find_lenders(content, int(slot))
    return loan


@part
def add_lenders(work: Work, items: Items, content: ContentArrays) -> None:
    """As sources, for a context's unproven items. So a new phone's page has the cases of phones like it."""
    for nth in range(work.context_count if content.comparisons[0].revision else 0):
        slot, first, total = int(work.sources[nth]), work.source_count, 1e-9
        need = unproven(items, slot)
        if not need or not has_code(content.codes, slot) or first + LENDERS > MAX_SOURCES:
            continue
        loan = loan_of(content, slot)
        for at in range(LENDERS):
            source, lender = work.source_count, loan.slots[at]
            # A lender with few visits has only chance neighbours to lend.
            work.confidences[source] = share = loan.shares[at] * items.statistics[lender].visits
            work.sources[source], work.borrowers[source] = lender, slot
            work.source_count, total = source + (share > 0), total + share
        for source in range(first, work.source_count):
            share, weights = need * work.confidences[source] / total, work.source_weights[source]
            work.confidences[source] = share * work.confidences[nth]
            weights[0], weights[1], weights[2] = 0, 0, share / work.context_count
