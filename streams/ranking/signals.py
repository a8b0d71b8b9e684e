"""The ranker's features, the signals that they belong to, and the reasons that those give."""

import numpy as np

from ...models.online.audience import TRAITS
from ...models.online.ranker import FEATURES, OPTIONAL_END, OPTIONAL_START

# Features 0 to 5 are the visits at each half-life, and AUDIENCE is the first of the traits.
VISITS, YOUTH, RETURNS, AUDIENCE = range(6, 10)
OPENED, ACTED = range(AUDIENCE + TRAITS, OPTIONAL_START)
SEEN, MOMENT, RANK, FRESH, COUNT, MOMENTS, HEAT, IN_SESSION, WANTED, BOUGHT, BURST = range(
    OPTIONAL_START, OPTIONAL_END
)
TABLE = OPTIONAL_END  # not among them, since it counts even where the settings leave the history out
FOLLOWS, WITH_LAST, WITH_RECENT, WITH_ALL, SUPPORT, FOLLOWS_RECENT, EVIDENCE, NEAR, SECOND_HOP = range(27, 36)
FACTORS, ANGLE, LASTING, DISTINCT, MAINSTREAM, PUBLISHED, CATEGORY, IGNORED = range(36, FEATURES)
"""ANGLE to MAINSTREAM are cosines, and enter as they are. All others are squashed."""
LINK_FEATURES = FACTORS - FOLLOWS

SIGNALS = {
    "trending": slice(0, OPENED),
    "beta": slice(OPENED, SEEN),
    "history": slice(SEEN, TABLE),
    "table": slice(TABLE, FOLLOWS),
    "covisitation": slice(FOLLOWS, FACTORS),
    "factors": slice(FACTORS, PUBLISHED),
    "published": slice(PUBLISHED, CATEGORY),
    "catalog": slice(CATEGORY, IGNORED),
}

REASONS = (
    "trending",
    "often_chosen",
    "seen_before",
    "viewed_together",
    "similar_taste",
    "published_model",
    "same_category",
    "bought_together",
    "similar_content",
    "exploring",
    "pinned",
    "available",
)
REASON_STARTS = (0, OPENED, SEEN, FOLLOWS, FACTORS, PUBLISHED, CATEGORY, IGNORED)
"""The first reasons, in order, each stand for the features from one of these to the next."""
TRENDING, OFTEN_CHOSEN, SEEN_BEFORE, VIEWED_TOGETHER, SIMILAR_TASTE = range(5)
BOUGHT_TOGETHER, SIMILAR_CONTENT, EXPLORING, PINNED, AVAILABLE = range(7, 12)


def _linear(weights: dict[int, float]) -> np.ndarray:
    return np.array([weights.get(feature, 0) for feature in range(FEATURES)], np.float32)


# A feature is about log2(1 + evidence) / 4, so a weight of 2.8 makes odds proportional to the evidence.
_TREND = {0: 0.4, 1: 0.5, 2: 0.4, 3: 0.3, 4: 0.2, 5: 0.1, VISITS: 0.1}
_TOGETHER = {FOLLOWS: 0.5, WITH_LAST: 0.7, WITH_RECENT: 1.0, WITH_ALL: 0.8}
_TIE_BREAK = {feature: weight / 100 for feature, weight in _TREND.items()}

PRIOR = _linear(
    {feature: weight / 2 for feature, weight in _TREND.items()}
    | _TOGETHER
    | {OPENED: 1.5, ACTED: 1.0, TABLE: 0.5, HEAT: 0.5, FACTORS: 0.7, PUBLISHED: 1.0, CATEGORY: 0.5}
)
"""The blend before it has learned anything."""
RELATED = _linear({WITH_ALL: 3.0, SUPPORT: 0.5, FACTORS: 1.0, PUBLISHED: 1.0, CATEGORY: 0.7, VISITS: -0.8})
"""For items like given ones. The weight against visits takes out what popularity alone explains."""
ALONE = {
    "mf": _linear({FACTORS: 3}),
    "published": _linear({PUBLISHED: 3}),
    "recency-frequency": _linear(_TIE_BREAK | {TABLE: 3, RANK: 0.1}),
    "covisitation": _linear(_TIE_BREAK | _TOGETHER),
    "trending": _linear(_TREND),
}
