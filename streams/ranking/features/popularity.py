"""The features of an item that are the same for every user. They are worked out once a fold, if needed."""

import numpy as np

from ....models.kernels.bits import move_bytes, unsigned
from ....models.kernels.compiled import inline_part, part
from ....models.kernels.records import Floats
from ....models.kernels.simd import NARROW, dot, load, load_narrow, store
from ....models.online.audience import TRAITS, mean_trait
from ....models.online.factors import is_untaught, mainstream, unit
from ....models.online.features import column, columns_of
from ....models.online.people import VISITORS, people_since
from ....models.online.sales import PURCHASES
from ....models.online.thompson import lift
from ....schemas.durations import DAY, HOUR
from ...model.arrays import ITEM_FEATURES, ItemFeatures, Items
from ...model.category_sales import conversion_of, rebuying
from ...model.stream_time import age, left_after, time_before
from ...state.item_row import HALF_LIVES, TRENDS
from ...state.user_record import User
from ..workspace import Met, PlanRecord, RankingContext, Work, put

TREND, VISITS, YOUTH, RETURN_RATE = map(column, ("trend_4m", "visits", "youth", "return_rate"))
AUDIENCE, OPENED, ACTED = map(column, ("opens_session", "opened_lift", "acted_lift"))
REBUY_RATE, CONVERSION, PEOPLE = map(column, ("rebuy_rate", "conversion_lift", "people_week"))
MINUTES_TRENDS, HOURS_TRENDS = column("trend_4h"), column("trend_1d")
"""How many trends have a half-life under an hour, and under a day."""
assert columns_of("popularity").start == TREND == 0, "an item's row is copied to the start of a candidate's"


@part
def _describe_item(items: Items, slot: int) -> None:
    item, row, site = items.item_features[slot], items.statistics[slot], items.site[0]
    x, idle = item.features, age(site, row.time, site.clock)
    for at in range(TRENDS):
        put(x, TREND + at, row.trend[at] * left_after(idle, HALF_LIVES[at]))
    put(x, VISITS, row.visits)
    put(x, YOUTH, DAY / (age(site, row.first, site.clock) + HOUR) if row.visits else 0)
    put(x, RETURN_RATE, (row.returns + 0.5) / (row.visits + 5))
    put(x, OPENED, lift(site.rates[0], row.faded[0], row.faded[1], 0.0))
    put(x, ACTED, lift(site.rates[1], row.faded[2], row.faded[3], 0.0))
    if site.sales[PURCHASES] > 0:
        put(x, REBUY_RATE, rebuying(items, slot)[0])
        put(x, CONVERSION, conversion_of(items, slot) / site.conversion)
    put(x, PEOPLE, people_since(row.people, VISITORS, time_before(site, row.time, 7 * DAY - idle)))
    for at in range(TRAITS):
        put(x, AUDIENCE + at, mean_trait(row.audience, at))
    factor = load(items.states, (slot, 0))
    item.per_length = 0 if is_untaught(items.states[slot]) else 1 / np.sqrt(dot(factor, factor) + 1e-18)
    item.mainstream = dot(unit(mainstream(site.factors)), factor) * item.per_length
    item.epoch = site.epoch


@inline_part
def described(items: Items, slot: int) -> ItemFeatures:
    if items.item_features[unsigned(slot)].epoch != items.site[0].epoch:
        _describe_item(items, int(slot))
    return items.item_features[unsigned(slot)]


@inline_part
def prepare(work: Work, user: User, plan: PlanRecord, context: RankingContext) -> None:
    # The ranker sees trends as they stand now. Without it they must keep their order through a lull.
    site = context.items.site[0]
    lull = plan.learned * age(site, site.clock, context.request[0].now)
    for at in range(NARROW):
        work.trend_kept[at] = left_after(lull, HALF_LIVES[at]) if at < TRENDS else 1
    # On a quiet site the short trends are the last visitor, who must not rule a page or a first visit.
    short = HOURS_TRENDS if work.context_count else 0 if work.source_count else MINUTES_TRENDS
    for at in range(short * plan.learned):
        work.trend_kept[at] *= (1 - site.quietness) ** 2


@inline_part
def describe(x: Floats, met: Met, work: Work, user: User, context: RankingContext) -> None:
    item = described(context.items, met.slot)
    move_bytes(x, 0, item.features, 0, 4 * ITEM_FEATURES)
    store(x, 0, load_narrow(item.features, 0) * load_narrow(work.trend_kept, 0))
