"""Turns candidates into features, and features into scores."""

from typing import Any

import numpy as np

from ...models.kernels.bits import move_bytes, squash, squash_vector
from ...models.kernels.compiled import inline_part, part
from ...models.kernels.simd import NARROW, WIDTH, dot, filled, load, load_narrow, store
from ...models.online import ranker
from ...models.online.attribution import CART, LIKE, PURCHASE
from ...models.online.factors import lasting_taste
from ...models.online.history_levels import cell_of
from ...schemas.durations import DAY, MINUTE
from ..model.arrays import ITEM_FEATURES, Items
from ..state.item_record import HALF_LIVES, TRENDS
from . import signals
from .features.popularity import described
from .retrieve import heat_of
from .workspace import RankingContext

CATEGORY_SOURCES = 16
TAIL = ranker.FEATURES - WIDTH
COSINES = np.isin(range(ranker.FEATURES), range(signals.ANGLE, signals.PUBLISHED)).astype(np.float32)


@inline_part
def _describe_entry(x: Any, work: Any, user: Any, site: Any, at: int) -> None:
    entry = user.history[at]
    ago = user.moment - entry.moment
    x[signals.SEEN] = 15
    x[signals.MOMENT] = 64 / (1 + ago)
    x[signals.RANK] = 64 / (user.entries - at)
    x[signals.FRESH] = 60 * DAY / (max(work.now - entry.last, 0) + MINUTE) / 16
    x[signals.COUNT] = entry.count - 1
    x[signals.MOMENTS] = 3 * (entry.moments - 1)
    x[signals.HEAT] = 8 * heat_of(user, entry)
    x[signals.IN_SESSION] = 7 * (entry.moment >= user.session_moment)
    x[signals.WANTED] = 7 * (entry.kinds & (1 << LIKE | 1 << CART) > 0)
    x[signals.BOUGHT] = 15 if entry.moment_kinds & 1 << PURCHASE else 3 * (entry.kinds >> PURCHASE & 1)
    x[signals.BURST] = entry.moment_count - 1
    x[signals.TABLE] = 200 * site.ratings[cell_of(ago, entry.count)]


@part
def _describe_user(work: Any, user: Any, items: Items, idle_known: bool) -> None:
    situation, entries = work.situation, user.entries
    idle = min(max(work.now - user.time, 0), 90 * DAY) if entries else 0
    last_gap = min(user.time - user.history[entries - 2].last, DAY) if entries > 1 else 0
    situation[0] = 1
    situation[1] = idle_known
    situation[2] = squash(idle / 10_000) / 2
    situation[3] = idle > work.session
    situation[4] = squash(entries)
    situation[5] = 2 * user.returns
    situation[6] = squash(user.moment - user.session_moment)
    situation[7] = squash(user.moment_size)
    situation[8] = user.pace / 2
    situation[9] = entries > 0 and user.history[entries - 1].moments > 1
    situation[10] = squash(user.moment)
    situation[11] = squash(last_gap / 10_000) / 2
    situation[12] = squash(min(max(work.now - items.site[0].clock, 0), DAY) / MINUTE) / 2
    # How popular, how new and how far past their peak the latest items are.
    situation[13] = situation[14] = situation[15] = 0
    for nth in range(work.source_count):
        share = work.source_weights[nth, 0]
        if share > 0:
            features = described(items, work.sources[nth]).features
            situation[13] += share * squash(features[signals.VISITS]) / 2
            situation[14] += share * squash(16 * features[signals.YOUTH]) / 2
            situation[15] += share * (squash(features[TRENDS - 1]) - squash(features[TRENDS // 2]))


@part
def _note_categories(work: Any, items: Items) -> None:
    count = 0
    for nth in range(min(work.source_count, CATEGORY_SOURCES)):
        category = items.item_features[work.sources[nth]].category
        if category:
            work.categories[count] = category
            work.category_weights[count] = 15 * (work.source_weights[nth, 1] + work.source_weights[nth, 2])
            count += 1
    work.category_count = count


@inline_part
def _squash_features(work: Any, plan: Any) -> None:
    """Two vectors cover a row, and overlap. The cosines, which stay as they are, lie in the second."""
    head_used, tail_used = load(plan.used, 0), load(plan.used, TAIL)
    kept = tail_used * load(COSINES, TAIL)
    for row in range(work.candidate_count):
        head, tail = load(work.x, (row, 0)), load(work.x, (row, TAIL))
        store(work.x, (row, 0), squash_vector(head) * head_used)
        store(work.x, (row, TAIL), squash_vector(tail) * (tail_used - kept) + tail * kept)


@inline_part
def _score_by_networks(work: Any, site: Any) -> None:
    """The first goes last, since reasons are read from its hidden layer."""
    count, share = work.candidate_count, np.float32(1 / site.networks)
    for row in range(count):
        work.scores[row] = 0
    for network in range(site.networks - 1, -1, -1):
        ranker.score(site.weights[network], work.x, work.situation, count, work.hidden, work.opinions)
        for row in range(count):
            work.scores[row] += share * work.opinions[row]


@part
def score_candidates(work: Any, user: Any, plan: Any, context: RankingContext, idle_known: bool) -> None:
    """Fill `work.x` and `work.scores`, which are log odds."""
    items, count = context.items, work.candidate_count
    _note_categories(work, items)
    site, categories = items.site[0], work.category_count
    taste, published_taste = load(work.taste, 0), load(work.published_taste, 0)
    lasting, distinct = lasting_taste(items.states, user.slots, user.entries, site.factors, work.scratch)
    lasting, distinct = lasting * 2, distinct * 3
    # The ranker sees trends as they stand now. Without it they must keep their order through a lull.
    lull = plan.learned * max(work.now - site.clock, 0)
    for at in range(NARROW):
        work.trend_kept[at] = 2.0 ** -min(lull / HALF_LIVES[at], 60.0) if lull and at < TRENDS else 1
    trend_kept = load_narrow(work.trend_kept, 0)
    for row in range(count):
        met, x = work.met[np.uint32(work.candidates[row])], work.x[row]
        slot = np.uint32(met.slot)
        item, factor = described(items, slot), load(items.states, (slot, 0))
        store(x, TAIL, filled(0))
        move_bytes(x, 0, item.features, 0, 4 * ITEM_FEATURES)
        store(x, 0, load_narrow(item.features, 0) * trend_kept)
        if met.entry:
            _describe_entry(x, work, user, site, met.entry - 1)
        move_bytes(x, 4 * signals.FOLLOWS, met.links, 0, 4 * signals.LINK_FEATURES)
        affinity = dot(taste, factor)
        x[signals.FACTORS] = np.float32(12) * affinity
        x[signals.ANGLE] = affinity * item.per_length
        x[signals.LASTING] = dot(lasting, factor) * item.per_length
        x[signals.DISTINCT] = dot(distinct, factor) * item.per_length
        x[signals.MAINSTREAM] = item.mainstream
        if site.has_published:
            x[signals.PUBLISHED] = np.float32(12) * dot(published_taste, load(items.published, (slot, 0)))
        for at in range(categories):
            if work.categories[at] == item.category and not met.entry:
                x[signals.CATEGORY] += work.category_weights[at]
        x[signals.IGNORED] = met.ignored
    _squash_features(work, plan)
    if plan.learned:
        _describe_user(work, user, items, idle_known)
        _score_by_networks(work, site)
    else:
        for row in range(count):
            work.scores[row] = dot(ranker.linear_terms(plan.linear, 0, work.x, row), 1)
