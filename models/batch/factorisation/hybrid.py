"""Factors of features: a user's or item's vector and bias are the sums of those of its features.

The score is the two vectors' inner product plus both biases. With ids as the only features it is plain
matrix factorisation. Kula, "Metadata embeddings for user and item cold-start recommendations" (2015).
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
from xxhash import xxh3_64_intdigest

from ...kernels.rows import padded, random_state
from ..base import Count, NonNegative, Positive
from ..ids import Id, as_texts
from .content import item_tokens, token_columns, token_matrix
from .factor_model import FactorModel
from .hybrid_kernels import BIAS, LOSSES, run_epoch


class Hybrid(FactorModel):
    """An item's features are its id and its catalog words; a user's, their id and their `user_features`.

    `embeddings` and `biases` have a row for each of `features`.
    """

    stored: ClassVar[tuple[str, ...]] = (*FactorModel.stored, "embeddings", "_scalars", "_hashes")

    loss: Literal["warp", "bpr", "k-os", "logistic"] = "warp"
    epochs: Count = 10
    learning_rate: Positive = 0.05
    regularization: NonNegative = 0.0
    item_ids: bool = True
    user_ids: bool = True
    max_sampled: Count = 10
    k: Count = 5
    k_of: Count = 10

    @property
    def features(self) -> list[str]:
        """Names such as `user=42`, `item=sku-7`, `user:student`, `item:mug` and `item:#kitchen`."""
        return list(self._sides[0])

    @property
    def biases(self) -> np.ndarray:
        return self._scalars[:, BIAS]

    @cached_property
    def user_biases(self) -> np.ndarray:
        return self._sides[1] @ self.biases

    @cached_property
    def item_biases(self) -> np.ndarray:
        return self._sides[2] @ self.biases

    def scores(self, users: Sequence[Id]) -> np.ndarray:
        """As for any model, except that a user without events is scored by their features."""
        names, scores = as_texts(users), super().scores(users)
        new = np.flatnonzero(self._user_numbers(names) < 0)
        features = token_matrix([self._user_tokens(names[row]) for row in new], self._sides[0])
        described = np.diff(features.indptr) > 0
        features = features[described]
        scores[new[described]] = self._all_items(features @ self.embeddings, features @ self.biases)
        return scores

    def _scores(self, users: np.ndarray) -> np.ndarray:
        return self._all_items(self.user_vectors[users], self.user_biases[users])

    def _all_items(self, vectors: np.ndarray, biases: np.ndarray) -> np.ndarray:
        return vectors @ self.item_vectors.T + biases[:, None] + self.item_biases

    def _pair_scores(self, users: list[str], items: np.ndarray) -> np.ndarray:
        numbers = self._user_numbers(users)
        biases = (self.user_biases[numbers] + self.item_biases[items]) * (numbers >= 0)
        return super()._pair_scores(users, items) + biases

    def _user_tokens(self, user: str) -> list[str]:
        return [f"user:{token}" for token in dict.fromkeys(self.user_features.get(user, ()))]

    @cached_property
    def _sides(self) -> tuple[dict[str, int], Any, Any]:
        """The features that some event trains, and sparse ones [users, features] and [items, features]."""
        users = [[f"user={user}"] * self.user_ids for user in self.users]
        for user in self.user_features.keys() & self.users.numbers.keys():
            users[self.users.numbers[user]] += self._user_tokens(user)
        items = [[f"item={item}"] * self.item_ids for item in self.items]
        for item, entry in self.catalog.items():
            items[self.items.numbers[item]] += [f"item:{token}" for token in item_tokens(entry)]
        active = np.concatenate([np.diff(self.seen.indptr), self._popularity]) > 0
        columns = token_columns([row for row, kept in zip(users + items, active, strict=True) if kept])
        return columns, token_matrix(users, columns), token_matrix(items, columns)

    def _starting_table(self, generator: np.random.Generator, resume: bool) -> tuple[np.ndarray, np.ndarray]:
        hashes = np.array([xxh3_64_intdigest(name.encode()) for name in self._sides[0]], np.uint64)
        embeddings = (generator.random((len(hashes), self.factors), np.float32) - 0.5) / self.factors
        scalars = np.tile(np.array([0, 1, 1, 0], np.float32), (len(hashes), 1))
        if resume:
            _, now, before = np.intersect1d(hashes, self._hashes, return_indices=True)
            embeddings[now], scalars[now] = self.embeddings[before], self._scalars[before]
        self._hashes = hashes
        return padded(embeddings), scalars

    def _train(self, resume: bool) -> None:
        generator, (_, users, items) = self._generator(), self._sides
        table, pairs = self._starting_table(generator, resume), self.seen.tocoo()
        rows = pairs.row.astype(np.uint32)
        columns = pairs.col.astype(np.uint32)
        weights = np.log2(1 + pairs.data)
        lists = [
            (one.indptr.astype(np.uint32), one.indices.astype(np.uint32)) for one in (users, items, self.seen)
        ]
        # An item with no events is never a negative: nobody has had the chance to pass it over.
        candidates = np.flatnonzero(self._popularity).astype(np.uint32)
        step = np.float32(self.learning_rate), np.float32(self.regularization), np.float32(self.factors)
        options = candidates, LOSSES.index(self.loss), self.max_sampled, self.k, step
        scratch = random_state(generator), padded(np.zeros((3, self.factors))), np.zeros((self.k_of, 2))
        for _ in range(self.epochs):
            order = generator.permutation(pairs.nnz)
            shuffled = rows[order], columns[order], weights[order]
            run_epoch(table, lists[0], lists[1], lists[2], shuffled, *options, *scratch)
        self.embeddings, self._scalars = np.ascontiguousarray(table[0][:, : self.factors]), table[1]
        self.user_vectors, self.item_vectors = users @ self.embeddings, items @ self.embeddings
