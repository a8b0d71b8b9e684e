"""The ranker's inputs. Every width and offset derives from these two tables.

Stored weights carry these names. So rows may be added, moved or dropped, but a name must keep its meaning.
"""

from typing import NamedTuple

import numpy as np


class Feature(NamedTuple):
    name: str
    signal: str
    """The group that `learning.without` leaves out, and that a list's reason names."""
    kernel: str
    """The file in `streams/ranking/features` whose `describe` gives the value."""
    scale: float = 1
    """Squashing is straight below 1, so scale the least value that matters to about there."""
    squashed: bool = True
    """To about log2(1 + value) / 4."""


TABLE = (
    Feature("trend_4m", "trending", "popularity", 4),
    Feature("trend_30m", "trending", "popularity", 4),
    Feature("trend_4h", "trending", "popularity", 4),
    Feature("trend_1d", "trending", "popularity", 4),
    Feature("trend_6d", "trending", "popularity", 4),
    Feature("trend_36d", "trending", "popularity", 4),
    Feature("visits", "trending", "popularity"),
    Feature("youth", "trending", "popularity", 30),
    Feature("return_rate", "trending", "popularity", 40),
    Feature("opens_session", "trending", "popularity", 15),
    Feature("audience_seniority", "trending", "popularity", 15),
    Feature("audience_pause", "trending", "popularity", 15),
    Feature("audience_company", "trending", "popularity", 15),
    Feature("rebuy_rate", "trending", "popularity", 15),
    Feature("conversion_lift", "trending", "popularity", 8),
    Feature("people_week", "trending", "popularity"),
    Feature("opened_lift", "beta", "popularity", 8),
    Feature("acted_lift", "beta", "popularity", 8),
    Feature("seen", "history", "history", 15),
    Feature("recency_in_moments", "history", "history", 64),
    Feature("recency_in_items", "history", "history", 64),
    Feature("recency_in_days", "history", "history", 3.75),
    Feature("repeat_touches", "history", "history"),
    Feature("repeat_moments", "history", "history", 3),
    Feature("heat", "history", "history", 8),
    Feature("in_session", "history", "history", 7),
    Feature("wanted", "history", "history", 7),
    Feature("bought", "history", "history", 3),
    Feature("burst", "history", "history"),
    Feature("baskets", "history", "purchases", 3),
    Feature("basket_heat", "history", "purchases", 8),
    Feature("basket_share", "history", "purchases", 30),
    Feature("recency_in_baskets", "history", "purchases", 64),
    Feature("basket_probability", "history", "purchases", 200),
    Feature("days_since_bought", "history", "purchases", 0.25),
    Feature("own_interval", "history", "purchases", 0.25),
    Feature("due", "history", "purchases", 15),
    Feature("probability", "table", "probability", 200),
    Feature("follows_last", "covisitation", "links", 300),
    Feature("with_last", "covisitation", "links", 200),
    Feature("with_recent", "covisitation", "links", 300),
    Feature("with_all", "covisitation", "links", 300),
    Feature("link_support", "covisitation", "links", 16),
    Feature("follows_recent", "covisitation", "links", 300),
    Feature("link_evidence", "covisitation", "links", 4),
    Feature("link_nearness", "covisitation", "links", 100),
    Feature("second_hop", "covisitation", "links", 600),
    Feature("with_bought", "covisitation", "bought_together", 300),
    Feature("taste", "factors", "taste", 12),
    Feature("taste_angle", "factors", "taste", squashed=False),
    Feature("lasting_taste", "factors", "taste", 2, squashed=False),
    Feature("distinct_taste", "factors", "taste", 3, squashed=False),
    Feature("mainstream", "factors", "taste", 0.5, squashed=False),
    Feature("published_taste", "published", "taste", 12),
    Feature("same_category", "catalog", "category", 15),
    Feature("content_likeness", "content", "content", 1000),
    Feature("content_breadth", "content", "content", 150),
    Feature("unproven_likeness", "content", "content", 1000),
    Feature("borrowed_trend", "content", "content", 64),
    Feature("borrowed_demand", "content", "content", 16),
    Feature("crowding", "content", "content", 20),
    Feature("borrowed_taste", "content", "content", 1.5, squashed=False),
    Feature("borrowed_links", "content", "content"),
    Feature("ignored", "fatigue", "ignored"),
)
"""What is known of each candidate. The rows of one kernel stand together."""

SITUATION = (
    "bias",
    "idle_known",
    "idle",
    "new_session",
    "history_length",
    "return_share",
    "session_length",
    "moment_size",
    "pace",
    "last_was_repeat",
    "moments",
    "last_gap",
    "lull",
    "source_visits",
    "source_youth",
    "source_decline",
    "context_size",
    "days_since_basket",
)
"""What is known of the user and the moment, and is the same for every candidate."""

NAMES, SITUATION_NAMES = [feature.name for feature in TABLE], [*SITUATION]
FEATURES, SITUATIONS = len(NAMES), len(SITUATION_NAMES)
SCALES = np.array([feature.scale for feature in TABLE], np.float64)

if len({*NAMES, *SITUATION}) != FEATURES + SITUATIONS:
    raise ValueError("Two of the ranker's inputs have one name.")


def column(name: str) -> int:
    return NAMES.index(name)


def columns_of(kernel: str) -> range:
    found = [at for at, feature in enumerate(TABLE) if feature.kernel == kernel]
    if found[-1] - found[0] >= len(found):
        raise ValueError(f"The rows of the kernel {kernel!r} must stand together in the table of features.")
    return range(found[0], found[-1] + 1)


def by_column(values: dict[str, float]) -> np.ndarray:
    """A row of features that is zero but for the named ones."""
    row = np.zeros(FEATURES, np.float32)
    row[list(map(column, values))] = list(values.values())
    return row
