"""The fixed linear rules: what the ranker starts from, and each model that can serve alone."""

from ...models.online.features import by_column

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

PRIOR = by_column(
    {feature: weight / 2 for feature, weight in _TREND.items()}
    | _TOGETHER
    | {"opened_lift": 1.5, "acted_lift": 1.0, "probability": 0.5, "heat": 0.5}
    | {"taste": 0.7, "published_taste": 1.0, "same_category": 0.5}
)
"""The blend before it has learned anything."""
LIKENESS = by_column(
    {
        "with_all": 3.0,
        "link_support": 0.5,
        "taste": 1.0,
        "published_taste": 1.0,
        "same_category": 0.7,
        "visits": -0.8,
    }
)
"""For items like given ones. The weight against visits takes out what popularity alone explains."""
ALONE = {
    "mf": by_column({"taste": 3}),
    "published": by_column({"published_taste": 3}),
    "recency-frequency": by_column(_TIE_BREAK | {"probability": 3, "recency_in_items": 0.1}),
    "covisitation": by_column(_TIE_BREAK | _TOGETHER),
    "trending": by_column(_TREND),
}
