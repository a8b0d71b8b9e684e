"""Gathers one list's candidates from the history, the neighbours, the factors and the top items."""

import numpy as np

from ...models.kernels.bits import float_bits
from ...models.kernels.compiled import inline_part, part
from ...models.online.factor_index import search
from ...models.online.factors import HISTORY, solve_user
from ...models.online.features import column
from ...models.online.labels import COMPLEMENTS
from ..catalog.top_items import DEPTH, MEASURES, NEWEST, PROVEN, SELLING
from ..model.arrays import effort, prefetch_row, slot_of
from ..model.category_sales import prefetch_rebuying
from ..state.user_record import User
from .candidates.borrowing import note_sources, unproven
from .candidates.by_content import LIKENESS, meet_lenders, meet_lookalikes, meet_unproven
from .candidates.neighbours import complete_links, link_merit, meet_neighbours
from .candidates.repeats import USUAL_RETURN_RATE, may_repeat, returning
from .candidates.sources import basket_heat_of, choose_sources, heat_of
from .workspace import (
    ANY_ITEMS,
    BLOCKED,
    BY_BUYERS,
    CANDIDATE,
    MAX_CANDIDATES,
    MOSTLY_NEW,
    NEWEST_FIRST,
    ONLY_BOUGHT,
    ONLY_SEEN,
    OPEN,
    SPARE,
    PlanRecord,
    RankingContext,
    Work,
    meet,
)

OPENED, WITH_ALL, TASTE, PUBLISHED_TASTE = map(
    column, ("opened_lift", "with_all", "taste", "published_taste")
)
AHEAD = 12
"""History entries, between a prefetch and its use."""
NEWEST_TRIED, BY_CONTENT = (16, 64), (2, 4)
"""On a busy site and on a quiet one."""
TOP_DEPTHS = np.array([2, 3, 2, 1, 0.5, 0.5, 0.5, 0, 0, 0, 0])
"""Multiples of the plan's quota, from each half-life and from the proven items. At least 1 when quiet."""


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
            prefetch_row(items.states, slot)
            if items.item_features[slot].epoch != items.site[0].epoch:
                prefetch_row(items.statistics, slot)
    return 1 if met.state == CANDIDATE else 0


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
        prefetch_row(context.items.item_features, work.found_slots[at])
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
        unwanted = plan.exclude_kinds or plan.own or (plan.shuns_seen and returning(site) < 0.5)
        blocked = request.excluded_count + (user.entries if unwanted else 0)
        wanted = min(
            plan.from_factors + (effort(site, (0, 8 + work.source_count // 12)) if plan.learned else blocked),
            MAX_CANDIDATES // 3,
        )
        slots = work.found_slots[:wanted]
        for at in range(search(index, states, site.settled, taste, plan.effort, slots, work.shares[:wanted])):
            admit(work, user, context, slots[at])


@inline_part
def _meet_known(work: Work, user: User, plan: PlanRecord, context: RankingContext) -> int:
    """The user's own items, and those that the query names. Returns how many are of the history."""
    items, request = context.items, context.request[0]
    for at in range(user.entries - 1, -1, -1):
        if plan.own == MOSTLY_NEW and at >= AHEAD and user.history[at - AHEAD].purchases:
            prefetch_rebuying(items, user.slots[at - AHEAD])
        met = meet(work, items.marks, user.slots[at])
        met.entry = met.entry if met.entry else at + 1
        entry = user.history[at]
        if entry.sent & plan.exclude_kinds or not may_repeat(user, plan.own, context, at):
            met.state = BLOCKED
        if plan.own == ONLY_BOUGHT and not entry.purchases and met.entry == at + 1:
            met.state = BLOCKED
    seen = work.met_count
    for at in range(request.excluded_count):
        meet(work, items.marks, request.excluded[at]).state = BLOCKED
    for at in range(request.related_count):
        meet(work, items.marks, request.related[at]).state = BLOCKED
    for at in range(work.context_count):
        meet(work, items.marks, work.sources[at]).state = BLOCKED
    for at in range(user.rejecteds):
        meet(work, items.marks, items.places[slot_of(items, user.rejected[at].key)].product).state = BLOCKED
    for at in range(user.ignoreds):
        ignored = user.ignored[at]
        meet(work, items.marks, slot_of(items, ignored.key)).ignored = min(ignored.count, 255)
    return seen


@inline_part
def _admit_own(work: Work, user: User, plan: PlanRecord, context: RankingContext, seen: int) -> None:
    for at in range(1, seen + 1):
        entry = user.history[work.met[at].entry - 1]
        work.merits[at] = heat_of(user, entry) + 0.03 * entry.moments + 2 / at
        if plan.own == ONLY_BOUGHT:
            work.merits[at] = basket_heat_of(user, entry) + 0.1 * entry.purchases
    if plan.own == ONLY_SEEN:
        for at in range(1, seen + 1):
            if work.candidate_count < plan.from_history:
                admit(work, user, context, work.met[at].slot)
        return
    # Where nobody returns, as on a news site, few of a user's own items are worth scoring.
    multiple = min(max(context.items.site[0].return_rate / USUAL_RETURN_RATE, 0.25 if plan.learned else 1), 3)
    if plan.from_history:
        _admit_best(
            work, user, context, seen, int(plan.from_history * (multiple if plan.own == ANY_ITEMS else 1))
        )
    for at in range(1, seen + 1 if plan.own == MOSTLY_NEW else 0):
        # The other sources' places go to new items.
        if work.met[at].state == OPEN:
            work.met[at].state = SPARE


@inline_part
def _admit_linked(work: Work, user: User, plan: PlanRecord, context: RankingContext) -> None:
    for at in range(1, work.met_count + 1):
        work.merits[at] = link_merit(work.met[at], plan.task)
    # A long history points many ways.
    most = plan.from_neighbours * (300 + work.source_count) // 200
    quota = effort(context.items.site[0], (plan.from_neighbours, most))
    _admit_best(work, user, context, work.met_count, quota)


@inline_part
def _admit_top_items(work: Work, user: User, plan: PlanRecord, context: RankingContext) -> None:
    top, site, short = context.top_items[0], context.items.site[0], plan.n - work.candidate_count
    for measure in range(MEASURES):
        wanted = max(int(plan.from_trends * max(TOP_DEPTHS[measure], site.quietness)), short)
        if measure > PROVEN or (measure == PROVEN and not plan.used[OPENED]):
            wanted = 0
        if (plan.order == NEWEST_FIRST and measure == NEWEST) or (
            plan.order == BY_BUYERS and measure >= SELLING
        ):
            wanted = DEPTH
        for at in range(top.counts[measure]):
            if wanted <= 0:
                break
            slot = top.slots[measure, at]
            wanted -= admit(work, user, context, slot) * (
                plan.own == ANY_ITEMS or not work.met[context.items.marks[slot]].entry
            )


@part
def _admit_by_content(work: Work, user: User, plan: PlanRecord, context: RankingContext) -> None:
    """A few new items always. Where the rules leave too few proven ones, the best of all the unproven."""
    site, proven = context.items.site[0], 0
    for row in range(work.candidate_count):
        proven += unproven(context.items, work.met[work.candidates[row]].slot) <= 0.5
    if plan.lookalikes and work.context_count:
        meet_lookalikes(work, context, plan.n + 10)
        _admit_best(work, user, context, work.met_count, plan.n + 10)
    if plan.task != COMPLEMENTS and meet_lenders(work, context):
        _admit_best(work, user, context, work.met_count, 2 * effort(site, BY_CONTENT))
    short = proven < plan.n
    meet_unproven(work, context, 0 if short else effort(site, NEWEST_TRIED))
    _admit_best(work, user, context, work.met_count, plan.n + 150 if short else effort(site, BY_CONTENT))


@part
def gather(work: Work, user: User, plan: PlanRecord, context: RankingContext) -> None:
    request, items = context.request[0], context.items
    work.candidate_count, open_ended = 0, request.given_count < 0
    choose_sources(work, user, plan, context)
    seen = _meet_known(work, user, plan, context)
    if plan.used[WITH_ALL]:
        meet_neighbours(work, items)
    for at in range(request.given_count):
        if plan.own < ONLY_SEEN or meet(work, items.marks, request.given[at]).entry:
            admit(work, user, context, request.given[at])
    if open_ended:
        _admit_own(work, user, plan, context, seen)
    if open_ended and plan.from_neighbours:
        _admit_linked(work, user, plan, context)
    if plan.used[TASTE]:
        _admit_similar(work, user, plan, context, False)
    if plan.used[PUBLISHED_TASTE] and items.site[0].has_published:
        _admit_similar(work, user, plan, context, True)
    if open_ended and plan.own < ONLY_SEEN:
        _admit_top_items(work, user, plan, context)
    note_sources(work, user, context.content)
    if (
        open_ended
        and plan.own < ONLY_SEEN
        and plan.used[LIKENESS]
        and context.content.comparisons[0].revision
    ):
        _admit_by_content(work, user, plan, context)
    if plan.used[WITH_ALL]:
        complete_links(work, items)
