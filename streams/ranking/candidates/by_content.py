"""Meets the candidates that only their content speaks for, and gives each a merit."""

from ....models.kernels.compiled import inline_part, part
from ....models.online.features import column
from ....models.online.likeness import has_code, nearest
from ...catalog.top_items import NEWEST
from ...model.content_arrays import LENDERS
from ..workspace import RankingContext, Work, meet
from .borrowing import likeness, loan_of, unproven

LIKENESS = column("content_likeness")
MOST_SEARCHES, MOST_FOUND = 3, 256
MOST_SCANNED = 8192


@inline_part
def _clear_merits(work: Work) -> None:
    for at in range(1, work.met_count + 1):
        work.merits[at] = 0


@inline_part
def _meet_with(work: Work, context: RankingContext, slot: int, merit: float) -> None:
    meet(work, context.items.marks, slot)
    work.merits[context.items.marks[slot]] = merit


@part
def meet_lookalikes(work: Work, context: RankingContext, wanted: int) -> None:
    """The eligible items, of the whole catalog, that are nearest to the first sources."""
    content, wanted = context.content, min(wanted, MOST_FOUND)
    slots, distances = work.found_slots[:wanted], work.levels[:wanted]
    allowed = context.shown_as[: context.items.site[0].settled]
    _clear_merits(work)
    for nth in range(min(work.context_count, MOST_SEARCHES)):
        source = int(work.sources[nth])
        if has_code(content.codes, source):
            for at in range(nearest(content.codes, content.heads, allowed, source, slots, distances)):
                _meet_with(work, context, slots[at], likeness(content, slots[at])[0])


@part
def meet_lenders(work: Work, context: RankingContext) -> bool:
    """Those of the latest source, if it is too new to have neighbours of its own."""
    source = int(work.sources[0]) if work.source_count else 0
    if not (has_code(context.content.codes, source) and unproven(context.items, source) > 0.5):
        return False
    loan = loan_of(context.content, source)
    _clear_merits(work)
    for at in range(LENDERS):
        _meet_with(work, context, loan.slots[at], loan.shares[at])
    return True


@part
def _meet_if_unproven(work: Work, context: RankingContext, slot: int) -> int:
    content = context.content
    if not (has_code(content.codes, slot) and unproven(context.items, slot) > 0.5):
        return 0
    loan = loan_of(content, slot)
    merit = (likeness(content, slot)[1] + 0.01) * (loan.lately + loan.lasting / 4 + 0.1) ** 0.7
    _meet_with(work, context, slot, merit / 4096)
    return 1


@part
def meet_unproven(work: Work, context: RankingContext, newest: int) -> None:
    """So many of the `newest` items, or with 0 a large share of all that are eligible."""
    _clear_merits(work)
    top, met = context.top_items[0], 0
    for at in range(min(top.counts[NEWEST], newest)):
        _meet_if_unproven(work, context, top.slots[NEWEST, at])
    for slot in range(0 if newest else context.items.site[0].settled - 1, 0, -1):
        if context.shown_as[slot]:
            met += _meet_if_unproven(work, context, slot)
            if met == MOST_SCANNED:
                break
