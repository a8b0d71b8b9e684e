"""The features of an item that are the same for every user. They are worked out once a fold, if needed."""

from typing import Any

import numpy as np

from ....models.kernels.compiled import inline_part, part
from ....models.kernels.simd import dot, load
from ....models.online.audience import TRAITS, mean_trait
from ....models.online.factors import mainstream, unit
from ....models.online.thompson import lift
from ....schemas.durations import DAY, HOUR
from ...model.arrays import Items
from ...state.item_record import HALF_LIVES, TRENDS
from .. import signals


@part
def _describe_item(items: Items, slot: Any) -> None:
    item, row, site = items.item_features[slot], items.statistics[slot], items.site[0]
    features, idle = item.features, max(site.clock - row.time, 0)
    for at in range(TRENDS):
        features[at] = 4 * row.trend[at] * 2.0 ** -min(idle / HALF_LIVES[at], 60.0)
    features[signals.VISITS] = row.visits
    features[signals.YOUTH] = 30 * DAY / (max(site.clock - row.first, 0) + HOUR) if row.visits else 0
    features[signals.RETURNS] = 40 * (row.returns + 0.5) / (row.visits + 5)
    features[signals.OPENED] = 8 * lift(site.rates[0], row.faded[0], row.faded[1], 0.0)
    features[signals.ACTED] = 8 * lift(site.rates[1], row.faded[2], row.faded[3], 0.0)
    for at in range(TRAITS):
        features[signals.AUDIENCE + at] = 15 * mean_trait(row.audience, at)
    factor = load(items.states, (slot, 0))
    item.per_length = 1 / np.sqrt(dot(factor, factor) + 1e-18)
    item.mainstream = 0.5 * dot(unit(mainstream(site.factors)), factor) * item.per_length
    item.epoch = site.epoch


@inline_part
def described(items: Items, slot: Any) -> Any:
    if items.item_features[slot].epoch != items.site[0].epoch:
        _describe_item(items, np.int64(slot))
    return items.item_features[slot]
