"""How much the candidate is like the user's items, and what it borrows while it has few visits of its own."""

import numpy as np

from ....models.kernels.compiled import inline_part, part
from ....models.kernels.records import Floats
from ....models.kernels.simd import dot, filled, load
from ....models.online.factors import unit
from ....models.online.features import column, columns_of
from ....models.online.likeness import has_code
from ...model.content_arrays import LENDERS
from ...state.user_record import User
from ..candidates.borrowing import likeness, loan_of, unproven
from ..workspace import Met, RankingContext, Work, among_sources, put

CLOSE, BROAD, UNPROVEN_CLOSE = map(column, ("content_likeness", "content_breadth", "unproven_likeness"))
LATELY, LASTING, CROWDING = map(column, ("borrowed_trend", "borrowed_demand", "crowding"))
TASTE, LINKS = column("borrowed_taste"), column("borrowed_links")
WITH_RECENT, WITH_ALL = (column(name) - columns_of("links").start for name in ("with_recent", "with_all"))


@inline_part
def describe(x: Floats, met: Met, work: Work, user: User, context: RankingContext) -> None:
    if context.content.comparisons[0].revision and not among_sources(work, met):
        describe_content(x, met.slot, unproven(context.items, met.slot), work, context)


@part
def describe_content(x: Floats, slot: int, need: float, work: Work, context: RankingContext) -> None:
    """`need` is the share of what the item borrows that counts."""
    items, content = context.items, context.content
    if not has_code(content.codes, slot):
        return
    close, broad = likeness(content, slot)
    put(x, CLOSE, close)
    put(x, BROAD, broad)
    if not need:
        return
    loan, factor, links = loan_of(content, slot), filled(0), np.float32(0)
    for at in range(LENDERS):
        lender, share = loan.slots[at], loan.shares[at]
        factor += load(items.states, (lender, 0)) * share
        # A lender that this list has not met has the first `Met`, which is empty.
        met = work.met[items.marks[lender]]
        links += share * (met.links[WITH_RECENT] + met.links[WITH_ALL])
    put(x, UNPROVEN_CLOSE, need * close)
    put(x, LATELY, need * loan.lately)
    put(x, LASTING, need * loan.lasting)
    put(x, CROWDING, need * loan.crowding)
    put(x, TASTE, need * float(dot(load(work.lasting_taste, (0, 0)), unit(factor))))
    put(x, LINKS, need * float(links))
