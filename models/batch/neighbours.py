"""User-based and item-based collaborative filtering, on the probability table's ratings.

Similarities are taken over whole rows, in which a pair without events rates 0. Only positive ones count,
and a row is its own nearest neighbour, so a user's own items keep their place in the list.
"""

from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy import sparse

from ..kernels.compiled import kernel
from .base import Count
from .probability_table import ProbabilityTable


class _Filter(ProbabilityTable):
    similarity: Literal["cosine", "pearson"] = "cosine"
    neighbours: Count = 50

    @cached_property
    def _by_item(self) -> Any:
        return self.ratings.T.tocsr()

    def _nearest(self, rows: Any, columns: Any, asked: np.ndarray) -> Any:
        """Sparse [len(asked), len(rows)]: the similarity of each asked row to its neighbours."""
        exact = rows.astype(np.float64)
        # Pearson's r is the cosine after centring: (x·y − offset_x offset_y) / (length_x length_y).
        offsets = exact.sum(axis=1) / np.sqrt(rows.shape[1]) * (self.similarity == "pearson")
        lengths = np.sqrt(np.maximum(exact.power(2).sum(axis=1) - offsets**2, 1e-30))
        by_row, by_column = ((part.indptr, part.indices, part.data) for part in (rows, columns))
        found = _strongest(by_row, by_column, offsets, lengths, asked.astype(np.int64), self.neighbours)
        return sparse.csr_array(found, shape=(len(asked), rows.shape[0]))


class UserFilter(_Filter):
    """The similarity-weighted mean of the nearest users' ratings; with Pearson, of their deviations."""

    def _scores(self, users: np.ndarray) -> np.ndarray:
        weights = self._nearest(self.ratings, self._by_item, users)
        total = np.maximum(weights.sum(axis=1), 1e-20)[:, None]
        scores = (weights @ self.ratings).toarray() / total
        if self.similarity == "pearson":
            means = self.ratings.mean(axis=1)
            scores += means[users, None] - (weights @ means)[:, None] / total
        return scores


class ItemFilter(_Filter):
    """Each of the user's items adds its rating, times the similarity, to its nearest items."""

    @cached_property
    def _similarities(self) -> Any:
        return self._nearest(self._by_item, self.ratings, np.arange(len(self.items)))

    def _scores(self, users: np.ndarray) -> np.ndarray:
        return (self.ratings[users] @ self._similarities).toarray()


@kernel
def _strongest(
    rows: Any, columns: Any, offsets: np.ndarray, lengths: np.ndarray, asked: np.ndarray, limit: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One row of the sparse product at a time, so that memory holds only the neighbours."""
    (row_starts, row_columns, row_values), (column_starts, column_rows, column_values) = rows, columns
    products, met = np.zeros(len(offsets)), np.empty(len(offsets) + 1, np.int32)
    starts, numbers, values = [0], [np.int32(0) for _ in range(0)], [np.float32(0) for _ in range(0)]
    for row in asked:
        count = 0
        for entry in range(row_starts[row], row_starts[row + 1]):
            column, value = row_columns[entry], np.float64(row_values[entry])
            for shared in range(column_starts[column], column_starts[column + 1]):
                other, product = column_rows[shared], value * column_values[shared]
                met[count] = other
                count += products[other] == 0 and product > 0
                products[other] += product
        others = met[:count]
        similarity = (products[others] - offsets[row] * offsets[others]) / (lengths[row] * lengths[others])
        products[others] = 0
        # Just above 1, so that no tie pushes the row itself out.
        similarity = np.where(others == row, 1 + 1e-9, np.minimum(similarity, 1))
        floor = np.partition(similarity, count - limit)[count - limit] if count > limit else 0.0
        ties = limit - (similarity > floor).sum()
        for place in range(count):
            ties -= similarity[place] == floor
            if similarity[place] > 0 and (
                similarity[place] > floor or (similarity[place] == floor and ties >= 0)
            ):
                numbers.append(others[place])
                values.append(np.float32(similarity[place]))
        starts.append(len(numbers))
    return np.array(values), np.array(numbers), np.array(starts)
