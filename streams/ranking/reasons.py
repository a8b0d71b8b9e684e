"""Why an item is in a list. Users' records hold these numbers, so add new reasons at the end."""

from itertools import groupby

from ...models.online.features import TABLE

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
    "best_selling",
    "new_arrival",
    "bought_before",
)
TRENDING, OFTEN_CHOSEN, SEEN_BEFORE, VIEWED_TOGETHER, SIMILAR_TASTE, PUBLISHED_MODEL = range(6)
SAME_CATEGORY, BOUGHT_TOGETHER, SIMILAR_CONTENT, EXPLORING, PINNED, AVAILABLE = range(6, 12)
BEST_SELLING, NEW_ARRIVAL, BOUGHT_BEFORE = range(12, 15)

_OF_SIGNAL = {
    "trending": TRENDING,
    "beta": OFTEN_CHOSEN,
    "history": SEEN_BEFORE,
    "table": SEEN_BEFORE,
    "covisitation": VIEWED_TOGETHER,
    "factors": SIMILAR_TASTE,
    "published": PUBLISHED_MODEL,
    "catalog": SAME_CATEGORY,
    "content": SIMILAR_CONTENT,
}
_RUNS = groupby(range(len(TABLE)), lambda at: _OF_SIGNAL.get(TABLE[at].signal))
REASON_SPANS = tuple(
    (reason, run[0], run[-1] + 1) for reason, ats in _RUNS if (run := [*ats]) and reason is not None
)
"""A reason, and the start and end of some features that speak for it."""
