"""Pages of the catalog, in the order of the ids."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence

import msgspec
import numpy as np

from ...schemas import Item
from ...schemas.errors import WrongCallError
from ..model.listings import OMITTED
from ..model.model import NO_SLOTS, Model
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
        count, labels = catalog.cover(self._model.items), catalog.labels
        passes = (catalog.status[:count] != OMITTED) | any(one.field == "available" for one in conditions)
        for condition in conditions:
            if condition.context:
                raise WrongCallError(
                    f"The filter {condition.source!r} needs a context, which only lists have."
                )
            condition.check(catalog)
            passes &= condition.passing(catalog.columns, count, catalog.now)
        if text := text.strip().casefold():
            named = np.zeros(count, np.bool_)
            named[_matching(labels, text)] = True
            passes &= named
        if self._ordered_at != catalog.membership:
            self._order = np.array(sorted(labels, key=labels.__getitem__), np.int32)
            self._ordered_at = catalog.membership
        found = self._order[passes[self._order]]
        start = bisect_right(found, _after(cursor), key=labels.__getitem__) if cursor else 0
        items = [catalog.entries[slot] for slot in found[start : start + n].tolist()]
        return CatalogPage(
            items, len(found), items[-1].item.encode().hex() if start + n < len(found) else None
        )


def _matching(labels: Mapping[int, str], text: str) -> list[int]:
    """The labels with the text as it is or, if there are none, with all of its words."""
    for word in set(text.split()):
        labels = {slot: label for slot, label in labels.items() if word in label.casefold()}
    return [slot for slot, label in labels.items() if text in label.casefold()] or list(labels)


def _after(cursor: str) -> str:
    """Sorts after the label of the cursor's item, and before the next."""
    try:
        return bytes.fromhex(cursor).decode() + "\0\U0010ffff"
    except ValueError:
        raise WrongCallError("`cursor` must be the one that the page before gave.") from None
