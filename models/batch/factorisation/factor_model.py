"""Models whose score is the inner product of a user's vector and an item's."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ..base import Dimensions, Model, Seed, unit_rows


class FactorModel(Model):
    """`user_vectors` and `item_vectors` are float32, with a row for each of `users` and `items`."""

    stored: ClassVar[tuple[str, ...]] = ("user_vectors", "item_vectors")

    factors: Dimensions = 32
    seed: Seed = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.user_vectors = self.item_vectors = np.zeros((0, self.factors), np.float32)

    def placed_items(self) -> tuple[list[str], np.ndarray]:
        """The items that the model has learned something about, and their vectors."""
        placed = np.flatnonzero(self.item_vectors.any(axis=1))
        return [self.items[item] for item in placed], self.item_vectors[placed]

    def _scores(self, users: np.ndarray) -> np.ndarray:
        return self.user_vectors[users] @ self.item_vectors.T

    def _pair_scores(self, users: list[str], items: np.ndarray) -> np.ndarray:
        numbers = self._user_numbers(users)
        known = numbers >= 0
        scores = np.einsum("ij,ij->i", self.user_vectors[numbers], self.item_vectors[items])
        if not known.all():
            scores[~known] = super()._pair_scores(
                [users[row] for row in np.flatnonzero(~known)], items[~known]
            )
        return scores

    @cached_property
    def _directions(self) -> Any:
        return unit_rows(self.item_vectors)

    def _generator(self) -> np.random.Generator:
        return np.random.default_rng([self.seed, len(self.data)])

    def _keep(self, user_vectors: np.ndarray, item_vectors: np.ndarray) -> None:
        """Take trained rows as the vectors. Users and items without events get zeros."""
        active, known = np.diff(self.seen.indptr) > 0, self._popularity > 0
        self.user_vectors = np.multiply(user_vectors[:, : self.factors], active[:, None], dtype=np.float32)
        self.item_vectors = np.multiply(item_vectors[:, : self.factors], known[:, None], dtype=np.float32)


def resumed(fresh: np.ndarray, learned: np.ndarray, resume: bool) -> np.ndarray:
    """Starting rows: `fresh`, except where an earlier training left a row."""
    if resume:
        rows = np.flatnonzero(learned.any(axis=1))
        fresh[rows] = learned[rows]
    return fresh
