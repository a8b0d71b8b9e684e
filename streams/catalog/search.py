"""Pages of the catalog, in the order of the ids."""

from bisect import bisect_right
from collections.abc import Sequence

import msgspec
import numpy as np

from ...schemas import Item
from ...schemas.errors import WrongCallError
from ..model.arena import Arena
from ..model.listings import OMITTED
from ..model.model import NO_SLOTS, Model, Slots
from .filters import Condition

MAX_PAGE = 1000


class CatalogPage(msgspec.Struct):
    items: list[Item]
    total: int
    """On all pages."""
    cursor: str | None
    """Asks for the next page. Null on the last."""


class CatalogSearch:
    def __init__(self, model: Model) -> None:
        self._model, self._order, self._ordered_at = model, NO_SLOTS, 0

    def page(self, text: str, filters: Sequence[str], cursor: str, n: int) -> CatalogPage:
        """Entries that a feed left out are shown only to a filter on `available`."""
        if not 1 <= n <= MAX_PAGE:
            raise WrongCallError(f"`n` must be from 1 to {MAX_PAGE}.")
        catalog, conditions = self._model.catalog, [Condition.parse(one) for one in filters]
        count = catalog.cover(self._model.items)
        passes = (catalog.status[:count] != OMITTED) | any(one.field == "available" for one in conditions)
        for condition in conditions:
            if condition.context:
                raise WrongCallError(
                    f"The filter {condition.source!r} needs a context, which only lists have."
                )
            condition.check(catalog)
            passes &= condition.passing(catalog.columns, count, catalog.now)
        if self._ordered_at != catalog.membership:
            names = self._model.names(slots := catalog.labels.slots())
            self._order = slots[sorted(range(len(slots)), key=names.__getitem__)]
            self._ordered_at = catalog.membership
        found = self._order[passes[self._order]]
        if text := text.strip().casefold():
            found = found[np.isin(found, _matching(catalog.labels, text), kind="table")]
        start = (
            bisect_right(found, _after(cursor), key=lambda slot: catalog.entries[slot].item) if cursor else 0
        )
        items = [catalog.entries[slot] for slot in found[start : start + n].tolist()]
        return CatalogPage(
            items, len(found), items[-1].item.encode().hex() if start + n < len(found) else None
        )


def _matching(labels: Arena, text: str) -> Slots:
    """The labels with the text as it is or, if there are none, with all of its words."""
    slots = labels.slots()
    for word in set(text.split()):
        slots = labels.holding(word, slots)
    return whole if len(whole := labels.holding(text, slots)) else slots


def _after(cursor: str) -> str:
    try:
        return bytes.fromhex(cursor).decode()
    except ValueError:
        raise WrongCallError("`cursor` must be the one that the page before gave.") from None
