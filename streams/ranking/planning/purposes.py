"""What each purpose is made of. A new one is a row here."""

from typing import NamedTuple

import numpy as np

from ....models.online.labels import AGAIN, BUY, COMPLEMENTS, NEXT, PAGE, SIMILAR
from .. import reasons, scorers
from ..workspace import (
    ANY_ITEMS,
    BY_BUYERS,
    BY_RISE,
    BY_SCORE,
    GIVEN_CONTEXT,
    MOSTLY_NEW,
    NEWEST_FIRST,
    NO_CONTEXT,
    NOT_OWNED,
    ONLY_BOUGHT,
    ONLY_SEEN,
    OR_CART,
    OR_LAST_ITEM,
)


class Purpose(NamedTuple):
    task: int | None
    """The ranker that scores it, if one does."""
    linear: np.ndarray = scorers.NOTHING
    """A fixed rule, added to that score."""
    order: int = BY_SCORE
    own: int = ANY_ITEMS
    """Which of the user's own items it may hold."""
    context: int = NO_CONTEXT
    blind_to: tuple[str, ...] = ()
    """The kernels whose features it does not read."""
    from_history: int = 20
    from_neighbours: int = 40
    from_trends: int = 8
    lookalikes: bool = False
    """The whole catalog is searched for items like the context."""
    sates: bool = False
    explores: bool = False
    tires: bool = False
    """Items that the user keeps passing by give way."""
    reason: int = -1


_LATEST_VIEWS = ("history", "probability")
"""People view an item just before they buy it. These would give it away, and the list is read before that."""
_BROWSING = (*_LATEST_VIEWS, "links", "bought_together", "taste", "category", "content")
"""So would all of these, in a list with no context."""
_FOR_YOU = Purpose(NEXT, own=MOSTLY_NEW, from_history=10, sates=True, explores=True, tires=True)
_NEXT = Purpose(NEXT, explores=True, tires=True)
PURPOSES = {
    "for-you": _FOR_YOU,
    "next": _NEXT,
    "similar": Purpose(
        SIMILAR, scorers.ALTERNATIVE, context=OR_LAST_ITEM, from_history=0, from_trends=2, lookalikes=True
    ),
    "complements": Purpose(
        COMPLEMENTS,
        own=NOT_OWNED,
        context=OR_CART,
        blind_to=_LATEST_VIEWS,
        from_history=10,
        sates=True,
        tires=True,
    ),
    "buy-again": Purpose(
        AGAIN,
        own=ONLY_BOUGHT,
        blind_to=_BROWSING,
        from_history=200,
        reason=reasons.BOUGHT_BEFORE,
    ),
    "recently-viewed": Purpose(None, scorers.LATEST_FIRST, own=ONLY_SEEN, reason=reasons.SEEN_BEFORE),
    "trending": Purpose(None, order=BY_RISE, from_trends=128, reason=reasons.TRENDING),
    "best-sellers": Purpose(None, order=BY_BUYERS, from_trends=32, reason=reasons.BEST_SELLING),
    "new-arrivals": _FOR_YOU._replace(order=NEWEST_FIRST, explores=False, reason=reasons.NEW_ARRIVAL),
}
ON_A_PAGE = {
    name: PURPOSES[name]._replace(task=PAGE, context=GIVEN_CONTEXT, explores=False)
    for name in ("for-you", "next")
}
"""What these become when the query has a context."""
LESSONS = {
    NEXT: _NEXT,
    BUY: _NEXT._replace(task=BUY),
    PAGE: ON_A_PAGE["next"],
    SIMILAR: PURPOSES["similar"]._replace(linear=scorers.NOTHING, lookalikes=False),
    COMPLEMENTS: PURPOSES["complements"]._replace(own=ANY_ITEMS),
    AGAIN: PURPOSES["buy-again"],
}
"""How each task's examples are ranked. No rule hides what the user went on to do."""
