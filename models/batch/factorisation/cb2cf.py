"""ALS, with vectors for items that have no events, predicted from their words."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from ....schemas import Item
from ....schemas.errors import WrongCallError
from ..base import Positive
from .als import ALS
from .content import ContentMap, item_tokens


class CB2CF(ALS):
    """Content-based to collaborative filtering. It needs a catalog."""

    content_regularization: Positive = 1.0

    def vectors_for(self, items: Iterable[Item]) -> np.ndarray:
        """The vectors that the items' categories, tags and titles predict."""
        return self._content.predict([item_tokens(item) for item in items])

    @cached_property
    def _content(self) -> ContentMap:
        numbers = np.flatnonzero(self._popularity)
        tokens = [item_tokens(self.catalog.get(self.items[number], Item(""))) for number in numbers]
        described = numbers[np.array([bool(row) for row in tokens])]
        if not len(described):
            raise WrongCallError("cb2cf needs a catalog with titles, categories or tags for the log's items.")
        return ContentMap.fit(
            [row for row in tokens if row], self.item_vectors[described], self.content_regularization
        )

    def _train(self, resume: bool) -> None:
        super()._train(resume)
        new = np.flatnonzero(self._popularity == 0)
        self.item_vectors[new] = self.vectors_for(self.catalog.get(self.items[one], Item("")) for one in new)
