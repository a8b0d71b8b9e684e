"""The items that a list starts from: the user's latest, or a context."""

import numpy as np

from ....models.kernels.compiled import inline_part, part
from ....models.online.factors import confidence
from ....models.online.history_levels import cell_of
from ....models.online.labels import SIMILAR
from ...model.arrays import Items, effort, prefetch_row
from ...state.user_record import HistoryEntry, User
from ..workspace import GIVEN_CONTEXT, MAX_CONTEXT, OR_CART, PlanRecord, RankingContext, Work
from .borrowing import add_lenders
from .by_content import LIKENESS
from .repeats import in_cart

SOURCES = (16, 112)
"""The history items that a list starts from, on a busy site and on a quiet one."""
LAST_BUT_ONE = 0.03
"""How far the moment before the last counts as the last too, where its kind is the heavier."""
HEAT_KEPT = np.float32(0.93) ** np.arange(128, dtype=np.float32)
"""The share of an entry's heat that is left after so many moments."""


@inline_part
def heat_of(user: User, entry: HistoryEntry) -> float:
    return entry.heat * HEAT_KEPT[min(user.moment - entry.moment, len(HEAT_KEPT) - 1)]


@inline_part
def basket_heat_of(user: User, entry: HistoryEntry) -> float:
    return entry.basket_heat * HEAT_KEPT[min(user.baskets - entry.basket, len(HEAT_KEPT) - 1)]


@inline_part
def weight_of(entry: HistoryEntry) -> float:
    """That of the heaviest kind with which the user has lately touched the item."""
    return entry.credit * 255 / entry.presence if entry.credit and entry.presence else 1.0


@part
def read_sources(work: Work, user: User, items: Items, end: int, most: int) -> None:
    """Take up to `most` history entries before `end` as the sources, most recent first."""
    count = 0
    for at in range(end - 1, max(end - most, 0) - 1, -1):
        entry = user.history[at]
        ago = max(user.history[end - 1].moment - entry.moment, 0)
        rating = items.site[0].ratings[cell_of(ago, entry.count)]
        work.sources[count] = user.slots[at]
        prefetch_row(items.states, user.slots[at])
        prefetch_row(items.places, user.slots[at])
        work.confidences[count] = confidence(rating, ago, entry.count) * weight_of(entry)
        count += 1
    work.source_count = count


@part
def _weigh_sources(work: Work, user: User) -> None:
    """Each source's share of the last moment, of the last few and of all."""
    last = recent = every = 1e-9
    latest = weight_of(user.history[max(user.entries - 1, 0)])
    for nth in range(work.source_count):
        weights = work.source_weights[nth]
        weights[0] = weights[1] = weights[2] = 1
        if not work.context_count:
            entry = user.history[user.entries - 1 - nth]
            ago = user.moment - entry.moment
            same_session = entry.moment >= user.session_moment
            weight = weight_of(entry)
            excess = max(weight**2 - latest**2, 0)
            weights[0] = weight**2 if ago == 0 else LAST_BUT_ONE * excess * (ago == 1 and same_session)
            weights[1] = weight * (1.0 if same_session else 0.3) / (1 + 0.4 * ago) ** 2
            weights[2] = weight * min(entry.moments, 4) ** 0.5 / (1 + 0.03 * ago)
        last, recent, every = last + weights[0], recent + weights[1], every + weights[2]
    for nth in range(work.source_count):
        weights = work.source_weights[nth]
        weights[0], weights[1], weights[2] = weights[0] / last, weights[1] / recent, weights[2] / every


@inline_part
def _add_context(work: Work, slot: int) -> None:
    at = work.context_count
    if at < MAX_CONTEXT:
        work.sources[at], work.confidences[at] = slot, confidence(np.float32(1), 0, 1)
        work.source_count = work.context_count = at + 1


@inline_part
def _imply_context(work: Work, user: User, plan: PlanRecord, context: RankingContext) -> None:
    """The cart, or else the latest basket, or else the last item."""
    for at in range(user.entries - 1 if plan.context == OR_CART else -1, -1, -1):
        if in_cart(user.history[at], context) and user.slots[at]:
            _add_context(work, user.slots[at])
    for at in range(user.entries - 1 if plan.context == OR_CART and not work.context_count else -1, -1, -1):
        if user.history[at].purchases and user.history[at].basket == user.baskets and user.slots[at]:
            _add_context(work, user.slots[at])
    for at in range(user.entries - 1 if not work.context_count else -1, -1, -1):
        if user.slots[at]:
            return _add_context(work, user.slots[at])


@part
def choose_sources(work: Work, user: User, plan: PlanRecord, context: RankingContext) -> None:
    request, site = context.request[0], context.items.site[0]
    work.context_count = 0
    for at in range(request.related_count if plan.context else 0):
        _add_context(work, request.related[at])
    if plan.context > GIVEN_CONTEXT and not work.context_count:
        _imply_context(work, user, plan, context)
    if not work.context_count:
        read_sources(work, user, context.items, user.entries, effort(site, SOURCES))
    _weigh_sources(work, user)
    # Similar items weigh likeness already, and would count it twice.
    if plan.used[LIKENESS] and plan.task != SIMILAR:
        add_lenders(work, context.items, context.content)
