"""Keeps each category's sales as the sum of its items'."""

import numpy as np

from ...models.kernels.bits import prefetch
from ...models.kernels.compiled import inline_part, leaf
from ...models.kernels.records import Ints, offset_of
from ...models.online.sales import PURCHASES, SALES, rebuy_days, rebuy_rate
from ..state.item_row import Statistics
from .arrays import CATEGORY_CELLS, ItemFeatures, Items, ServedSite

UNCATEGORISED_KINSHIP = 0.3
ORDERS_CONVERSION = 0.25
"""Well under 1, since a purchase weighs as several visits."""
_CELL_AT, _SALES_AT = offset_of(ItemFeatures.dtype, "counted_in"), offset_of(Statistics.dtype, "sales")


@leaf
def recount_sales(items: Items, slots: Ints) -> None:
    """After these items' rows or categories have changed."""
    site = items.site[0]
    for slot in slots:
        item, sales = items.item_features[slot], items.statistics[slot].sales
        cell = cell_of_category(item.category)
        for at in range(SALES):
            site.category_sales[item.counted_in, at] -= item.counted[at]
            site.category_sales[cell, at] += sales[at]
            site.sales[at] += sales[at] - np.float64(item.counted[at])
            item.counted[at] = sales[at]
        site.visits += items.statistics[slot].visits - np.float64(item.counted_visits)
        item.counted_in, item.counted_visits = cell, items.statistics[slot].visits
    site.conversion = (site.sales[PURCHASES] + 0.1) / (site.visits + 10)


@inline_part
def cell_of_category(category: int) -> int:
    return 1 + category % (CATEGORY_CELLS - 1) if category else 0


@inline_part
def prefetch_rebuying(items: Items, slot: int) -> None:
    prefetch(items.item_features, slot * items.item_features.itemsize + _CELL_AT, 4)
    prefetch(items.statistics, slot * items.statistics.itemsize + _SALES_AT, 4 * SALES)


@inline_part
def rebuying(items: Items, slot: int) -> tuple[float, float]:
    """The share of the item's purchases that are repeats, and the usual days between two."""
    cell, own = items.item_features[slot].counted_in, items.statistics[slot].sales
    kin = items.site[0].category_sales[cell]
    return rebuy_rate(own, kin, 1.0 if cell else UNCATEGORISED_KINSHIP), rebuy_days(own, kin)


@inline_part
def conversion_of(items: Items, slot: int) -> float:
    """Purchases for each visit. The site's rate counts as the evidence of one purchase."""
    row = items.statistics[slot]
    return (row.sales[PURCHASES] + 1) / (row.visits + 1 / items.site[0].conversion)


@inline_part
def only_orders(site: ServedSite) -> float:
    """Near 1 where the events are purchases alone, and near 0 where most are views or clicks."""
    return (site.rates[1] * min(site.conversion / ORDERS_CONVERSION, 1.0)) ** 2


@inline_part
def going_price(items: Items, slot: int) -> float:
    """By the catalog, or else as last paid. 0 if neither says."""
    return items.item_features[slot].price or items.statistics[slot].paid
