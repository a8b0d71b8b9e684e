"""Gathers one list's candidates from the history, the neighbours, the factors and the top items."""

import numpy as np

from ...models.kernels.bits import float_bits
from ...models.kernels.compiled import inline_part, part
from ...models.online.factor_index import search
from ...models.online.factors import HISTORY, confidence, solve_user
from ...models.online.features import column
from ...models.online.history_levels import cell_of
from ..catalog.top_items import PROVEN
from ..model.arrays import Items, ServedSite, effort, slot_of
from ..state.user_record import HistoryEntry, User
from .neighbours import link_merit, meet_neighbours
from .workspace import (
    BLOCKED,
    CANDIDATE,
    MAX_CANDIDATES,
    OPEN,
    PlanRecord,
    RankingContext,
    Request,
    Work,
    meet,
)

OPENED, WITH_ALL, TASTE, PUBLISHED_TASTE = map(
    column, ("opened_lift", "with_all", "taste", "published_taste")
)
HEAT_KEPT = np.float32(0.93) ** np.arange(128, dtype=np.float32)
"""The share of an entry's heat that is left after so many moments."""
SOURCES = (16, 112)
"""The history items that a list starts from, on a busy site and on a quiet one."""
USUAL_RETURN_RATE = 0.025
TOP_DEPTHS = np.array([2, 3, 2, 1, 0.5, 0.5, 0.5])
"""Multiples of the plan's quota, from each half-life and from the proven items. At least 1 when quiet."""


@inline_part
def heat_of(user: User, entry: HistoryEntry) -> float:
    return entry.heat * HEAT_KEPT[min(user.moment - entry.moment, len(HEAT_KEPT) - 1)]


@inline_part
def on_offer(context: RankingContext, slot: int) -> bool:
    shown = context.shown_as[slot]
    return shown > 0 and context.items.item_features[shown].expires > context.request[0].arrival


@inline_part
def admit(work: Work, user: User, context: RankingContext, slot: int) -> int:
    """Make the slot a candidate if it may be one. Returns 1 if it is one now, else 0."""
    items = context.items
    met = meet(work, items.marks, slot)
    if met.state == OPEN and work.candidate_count < MAX_CANDIDATES - 4 and on_offer(context, slot):
        # What this user touched a moment ago has not been folded yet.
        fresh = (
            met.entry > 0
            and context.request[0].now - user.history[met.entry - 1].last < context.config[0].item_life
        )
        if items.item_features[slot].listed or (fresh and items.places[slot].name_bytes):
            met.state, met.row = CANDIDATE, work.candidate_count
            work.candidates[work.candidate_count] = items.marks[slot]
            work.candidate_count += 1
    return 1 if met.state == CANDIDATE else 0


@part
def read_sources(work: Work, user: User, site: ServedSite, end: int, most: int) -> None:
    """Take up to `most` history entries before `end` as the sources, most recent first."""
    count = 0
    for at in range(end - 1, max(end - most, 0) - 1, -1):
        entry = user.history[at]
        ago = max(user.history[end - 1].moment - entry.moment, 0)
        rating = site.ratings[cell_of(ago, entry.count)]
        work.sources[count] = user.slots[at]
        work.confidences[count] = confidence(rating, ago, entry.count)
        count += 1
    work.source_count = count


@part
def _weigh_sources(work: Work, request: Request, user: User) -> None:
    """Each source's share of the last moment, of the last few and of all."""
    last = recent = every = 1e-9
    for nth in range(work.source_count):
        weights = work.source_weights[nth]
        weights[0] = weights[1] = weights[2] = 1
        if not request.related_count:
            entry = user.history[user.entries - 1 - nth]
            ago = user.moment - entry.moment
            same_session = entry.moment >= user.session_moment
            weights[0] = ago == 0
            weights[1] = (1.0 if same_session else 0.3) / (1 + 0.4 * ago) ** 2
            weights[2] = min(entry.moments, 4) ** 0.5 / (1 + 0.03 * ago)
        last, recent, every = last + weights[0], recent + weights[1], every + weights[2]
    for nth in range(work.source_count):
        weights = work.source_weights[nth]
        weights[0], weights[1], weights[2] = weights[0] / last, weights[1] / recent, weights[2] / every


@part
def _admit_best(work: Work, user: User, context: RankingContext, count: int, quota: int) -> None:
    """Admit about `quota` of the first `count` met items by `work.merits`: a histogram, not a sort."""
    bins, levels, lowest, left = work.bins, work.levels, 0, 0
    for at in range(len(bins)):
        bins[at] = 0
    for at in range(1, count + 1):
        met = work.met[at]
        level = min(max((float_bits(work.merits[at]) >> 20) - 800, 0), len(bins) - 1)
        levels[at] = level = level * (met.state == OPEN) * (context.shown_as[met.slot] > 0)
        bins[level] += 1
        lowest, left = max(lowest, level), left + (level > 0)
    if left <= quota:
        lowest = 1
    while lowest > 1 and bins[lowest] < quota:
        quota -= bins[lowest]
        lowest -= 1
    found = 0
    for at in range(1, count + 1):
        work.found_slots[found] = work.met[at].slot
        tied = (levels[at] == lowest) & (quota > 0)
        found, quota = found + ((levels[at] > lowest) | tied), quota - tied
    for at in range(found):
        admit(work, user, context, work.found_slots[at])


@part
def _admit_similar(
    work: Work, user: User, plan: PlanRecord, context: RankingContext, published: bool
) -> None:
    request = context.request[0]
    items, site = context.items, context.items.site[0]
    states, index = (
        (items.published, context.published_index) if published else (items.states, context.factor_index)
    )
    taste = work.published_taste if published else work.taste
    shared = site.published_factors if published else site.factors
    solve_user(
        states, work.sources, work.confidences, min(work.source_count, HISTORY), shared, work.scratch, taste
    )
    if work.source_count and request.given_count < 0 and plan.from_factors:
        blocked = request.excluded_count + (user.entries if plan.exclude_kinds else 0)
        wanted = min(
            plan.from_factors + (effort(site, (0, 16)) if plan.learned else blocked), MAX_CANDIDATES // 3
        )
        slots = work.found_slots[:wanted]
        for at in range(search(index, states, site.settled, taste, plan.effort, slots, work.shares[:wanted])):
            admit(work, user, context, slots[at])


@inline_part
def _meet_known(work: Work, request: Request, user: User, plan: PlanRecord, items: Items) -> int:
    """The user's own items, and those that the query names. Returns how many are of the history."""
    for at in range(user.entries - 1, -1, -1):
        met = meet(work, items.marks, user.slots[at])
        met.entry = met.entry if met.entry else at + 1
        if user.history[at].kinds & plan.exclude_kinds:
            met.state = BLOCKED
    seen = work.met_count
    for at in range(request.excluded_count):
        meet(work, items.marks, request.excluded[at]).state = BLOCKED
    for at in range(request.related_count):
        meet(work, items.marks, request.related[at]).state = BLOCKED
    for at in range(user.ignoreds):
        ignored = user.ignored[at]
        meet(work, items.marks, slot_of(items, ignored.key)).ignored = min(ignored.count, 255)
    return seen


@inline_part
def _admit_met(work: Work, user: User, plan: PlanRecord, context: RankingContext, seen: int) -> None:
    site = context.items.site[0]
    if plan.from_history:
        for at in range(1, seen + 1):
            entry = user.history[work.met[at].entry - 1]
            work.merits[at] = heat_of(user, entry) + 0.03 * entry.moments + 2 / at
        # Where nobody returns, as on a news site, few of a user's own items are worth scoring.
        multiple = min(max(site.return_rate / USUAL_RETURN_RATE, 0.25 if plan.learned else 1), 3)
        _admit_best(work, user, context, seen, int(plan.from_history * multiple))
    if plan.from_neighbours:
        for at in range(1, work.met_count + 1):
            work.merits[at] = link_merit(work.met[at])
        quota = effort(site, (plan.from_neighbours, 2 * plan.from_neighbours))
        _admit_best(work, user, context, work.met_count, quota)


@inline_part
def _admit_top_items(work: Work, user: User, plan: PlanRecord, context: RankingContext) -> None:
    top, short = context.top_items[0], plan.n - work.candidate_count
    for measure in range(PROVEN + (plan.used[OPENED] > 0)):
        wanted = max(int(plan.from_trends * max(TOP_DEPTHS[measure], context.items.site[0].quietness)), short)
        for at in range(top.counts[measure]):
            if wanted <= 0:
                break
            wanted -= admit(work, user, context, top.slots[measure, at])


@part
def gather(work: Work, user: User, plan: PlanRecord, context: RankingContext) -> None:
    request = context.request[0]
    items, site = context.items, context.items.site[0]
    work.candidate_count = 0
    seen = _meet_known(work, request, user, plan, items)
    read_sources(work, user, site, user.entries, effort(site, SOURCES))
    for at in range(request.related_count):
        work.sources[at], work.confidences[at] = request.related[at], confidence(np.float32(1), 0, 1)
        work.source_count = at + 1
    _weigh_sources(work, request, user)
    if plan.used[WITH_ALL]:
        meet_neighbours(work, plan, items)
    for at in range(request.given_count):
        admit(work, user, context, request.given[at])
    if request.given_count < 0:
        _admit_met(work, user, plan, context, seen)
    if plan.used[TASTE]:
        _admit_similar(work, user, plan, context, False)
    if plan.used[PUBLISHED_TASTE] and site.has_published:
        _admit_similar(work, user, plan, context, True)
    if request.given_count < 0:
        _admit_top_items(work, user, plan, context)
