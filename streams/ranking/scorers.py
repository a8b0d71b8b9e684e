"""The fixed linear rules: what the ranker starts from, and each model that can serve alone."""

from ...models.online.features import by_column
from ...models.online.labels import AGAIN, BUY, COMPLEMENTS, NEXT, PAGE, SIMILAR, TASK_OF

# A feature is about log2(1 + evidence) / 4, so a weight of 2.8 makes odds proportional to the evidence.
_TREND = {
    "trend_4m": 0.4,
    "trend_30m": 0.5,
    "trend_4h": 0.4,
    "trend_1d": 0.3,
    "trend_6d": 0.2,
    "trend_36d": 0.1,
    "visits": 0.1,
}
_TOGETHER = {"follows_last": 0.5, "with_last": 0.7, "with_recent": 1.0, "with_all": 0.8}
_TIE_BREAK = {feature: weight / 100 for feature, weight in _TREND.items()}

_USUAL = (
    {feature: weight / 2 for feature, weight in _TREND.items()}
    | _TOGETHER
    | {"opened_lift": 1.5, "acted_lift": 1.0}
)
_TASTE = {"taste": 0.7, "published_taste": 1.0, "same_category": 0.5}
_BORROWED = {"unproven_likeness": 0.5, "borrowed_trend": 0.3, "borrowed_demand": 0.3, "borrowed_taste": 0.3}
_PRIORS = {
    NEXT: _USUAL | _TASTE | _BORROWED | {"probability": 0.5, "heat": 0.5},
    BUY: {"conversion_lift": 2.8},
    PAGE: _USUAL | _TASTE | _BORROWED | {"follows_last": 1.5, "lasting_taste": 0.7},
    SIMILAR: _TASTE | {"with_all": 3.0, "link_support": 0.5, "taste": 1.0, "lasting_taste": 0.7},
    COMPLEMENTS: {"with_bought": 3.5, "with_all": 0.2, "trend_6d": 0.3, "taste": 0.2, "lasting_taste": 0.7},
    AGAIN: {"basket_heat": 1.0, "baskets": 0.5, "rebuy_rate": 1.5, "due": 3.5},
}
PRIORS = [by_column(_PRIORS[task]) for task in TASK_OF]
"""Each ranker before it has learned anything."""
ALTERNATIVE = by_column(
    {"visits": -1.2, "borrowed_demand": -0.9, "mainstream": -4, "with_bought": -2.5}
    | {"taste_angle": 1.0, "same_category": 0.7, "content_likeness": 2.0, "trend_36d": 1.0}
)
"""Added for similar items. It takes out what popularity alone explains, and what is bought with the item.
Among items that are equally alike, those still in demand come first."""
UNVIEWED = PRIORS[SIMILAR] + by_column(
    {"with_all": -2.0, "same_category": 1.5, "content_likeness": 2.0, "content_breadth": 3.0}
)
"""Ranks the alternatives to an item that is only ordered. Its links say that people buy both, not either."""
AMONG_NEW = by_column(
    {"content_breadth": 2.5, "borrowed_trend": 2.0, "borrowed_taste": -0.3, "same_category": -0.5}
)
"""Likeness to the user's items, times the demand for items like it. The first counts the last two twice."""
FIRST_VISIT = by_column(_TREND | {"opened_lift": 1.0, "acted_lift": 0.7})
CONVERTING = PRIORS[BUY]
LATEST_FIRST = by_column({"recency_in_items": 3})
NOTHING = by_column({})
ALONE = {
    "mf": by_column({"taste": 3, "borrowed_taste": 1.2}),
    "published": by_column({"published_taste": 3}),
    "recency-frequency": by_column(_TIE_BREAK | {"probability": 3, "recency_in_items": 0.1}),
    "covisitation": by_column(_TIE_BREAK | _TOGETHER),
    "trending": by_column(_TREND),
}
