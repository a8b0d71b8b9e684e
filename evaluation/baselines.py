"""The simple rules that a shop could write for itself, and that any model must beat."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..models.batch.base import Model
from ..models.batch.ids import Ids
from ..models.batch.interactions import PURCHASE, Interactions
from ..models.batch.making import make_model
from ..models.batch.pair_levels import visit_numbers
from ..schemas import Item


class Baseline(NamedTuple):
    about: str
    model: str
    purchases_only: bool = False
    by_visit: bool = False
    """Whether it goes by what shares a visit with the context."""

    def fit(self, past: Interactions, catalog: Sequence[Item], visit_gap: float) -> Model:
        if self.purchases_only:
            # With no purchase yet it knows nothing, but a model needs an event.
            bought = past.kind == PURCHASE
            past = past.select(bought if bought.any() else slice(1))
        if self.by_visit:
            visits = visit_numbers(past, visit_gap).astype(np.int32)
            past = replace(past, users=Ids(map(str, range(visits.max() + 1))), user=visits, links={})
        return make_model(self.model).fit(past, catalog)


BASELINES = {
    "trending": Baseline("The items with most interest lately, the same for everyone.", "trending"),
    "popular": Baseline(
        "The items with most interest ever, the same for everyone.", "trending:half_life_days=1e6"
    ),
    "best-sellers": Baseline(
        "The items bought most lately, the same for everyone.", "trending:half_life_days=7", True
    ),
    "history": Baseline("The user's own items, the recent and frequent first.", "history"),
    "last-bought": Baseline("The user's purchases, the latest first.", "history:half_life_days=3", True),
    "most-bought": Baseline(
        "The user's purchases, the most frequent first.", "history:half_life_days=1e6", True
    ),
    "viewed-together": Baseline(
        "The items that most often share a visit with the page's.", "history", by_visit=True
    ),
    "bought-together": Baseline(
        "The items most often bought with the cart's.", "history", True, by_visit=True
    ),
}
