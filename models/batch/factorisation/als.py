"""Weighted matrix factorisation by alternating least squares.

Minimises  Σ c_ui (p_ui − x_u·y_i)² + λ (Σ|x_u|² + Σ|y_i|²)  over all pairs, where p is 1 for a pair
with events and 0 otherwise, and the confidence c is 1 + α log(1 + the pair's weight). Hu, Koren and
Volinsky, "Collaborative filtering for implicit feedback datasets" (2008). Each row takes a few conjugate
gradient steps from where it was: Takács, Pilászy and Tikk (2011).
"""

from typing import Any

import numpy as np

from ...kernels.compiled import inline, leaf
from ...kernels.rows import add_rows, inner, inners, mix, padded
from ...kernels.simd import WIDTH, load, store
from ..base import Count, Dimensions, NonNegative, Positive
from .factor_model import FactorModel, resumed

_RESIDUAL, _DIRECTION, _PRODUCT = range(3)
# So many rows stay in the first-level cache between their inner products and their sum.
_BLOCK = 64
_ROTATED_AT_ONCE = 1024


class ALS(FactorModel):
    """The factor model to try first."""

    factors: Dimensions = 64
    regularization: Positive | None = None
    alpha: NonNegative = 15.0
    epochs: Count = 15
    steps: Count = 3

    @property
    def penalty(self) -> float:
        """λ: `regularization`, or else 50. A small log gets less, or all its factors would shrink to 0."""
        return self.regularization or min(50.0, self.seen.nnz**0.5 / 4)

    def _train(self, resume: bool) -> None:
        generator = self._generator()
        by_user = self.seen.copy()
        by_user.data = np.float32(self.alpha) * np.log1p(by_user.data)
        by_item = by_user.T.tocsr()
        users, items = (
            padded(resumed(0.01 * generator.random((len(ids), self.factors), np.float32), old, resume))
            for ids, old in ((self.users, self.user_vectors), (self.items, self.item_vectors))
        )
        items[self._popularity == 0] = 0
        for _ in range(self.epochs):
            improve_rows(users, items, self.factors, by_user, self.penalty, self.steps)
            improve_rows(items, users, self.factors, by_item, self.penalty, self.steps)
        self._keep(users, items)


def improve_rows(
    rows: np.ndarray, others: np.ndarray, factors: int, extra: Any, regularization: float, steps: int
) -> None:
    """Move each row towards its best value, given `others` and the CSR confidences above 1.

    Both matrices are first rotated, which changes no score, so that YᵀY is diagonal and costs nothing.
    """
    strengths, axes = np.linalg.eigh((others.T @ others)[:factors, :factors])
    for matrix in (rows, others):
        for start in range(0, len(matrix), _ROTATED_AT_ONCE):
            part = matrix[start : start + _ROTATED_AT_ONCE, :factors]
            part[:] = part @ axes
    width = rows.shape[1]
    diagonal = np.pad(np.maximum(strengths, 0), (0, width - factors)) + np.float32(regularization)
    work, amounts = padded(np.zeros((3, width))), np.zeros(_BLOCK, np.float32)
    pairs = extra.indptr.astype(np.int64), extra.indices.astype(np.int32, copy=False), extra.data
    _improve(rows, others, diagonal, *pairs, steps, work, amounts)


@inline
def _add_pairs(
    work: np.ndarray,
    into: int,
    others: np.ndarray,
    numbers: np.ndarray,
    extra: np.ndarray,
    target: float,
    amounts: np.ndarray,
) -> None:
    """work[into] += Σ ((c − 1) y·direction − target c) y, over one row's pairs."""
    for start in range(0, len(numbers), _BLOCK):
        block, confidence = numbers[start : start + _BLOCK], extra[start : start + _BLOCK]
        inners(work, _DIRECTION, others, block, amounts)
        for k in range(len(block)):
            amounts[k] = confidence[k] * (amounts[k] - np.float32(target)) - np.float32(target)
        add_rows(work, into, others, block, amounts)


@leaf
def _improve(
    rows: np.ndarray,
    others: np.ndarray,
    diagonal: np.ndarray,
    starts: np.ndarray,
    numbers: np.ndarray,
    extra: np.ndarray,
    steps: int,
    work: np.ndarray,
    amounts: np.ndarray,
) -> None:
    """Conjugate gradients on (YᵀY + λI + Yᵀ(C − I)Y) x = YᵀCp. Step 0 finds the residual."""
    for row in range(len(rows)):
        start, end = starts[row], starts[row + 1]
        if start == end:
            rows[row] = 0
            continue
        mix(work, _DIRECTION, 0, rows, row, 1)
        error = np.float32(0)
        for step in range(steps + 1):
            for at in range(0, len(diagonal), WIDTH):
                store(work, (_PRODUCT, at), load(work, (_DIRECTION, at)) * load(diagonal, at))
            _add_pairs(work, _PRODUCT, others, numbers[start:end], extra[start:end], step == 0, amounts)
            if step == 0:
                mix(work, _RESIDUAL, 0, work, _PRODUCT, -1)
            else:
                length = error / inner(work, _DIRECTION, work, _PRODUCT)
                mix(rows, row, 1, work, _DIRECTION, length)
                mix(work, _RESIDUAL, 1, work, _PRODUCT, -length)
            previous, error = error, inner(work, _RESIDUAL, work, _RESIDUAL)
            if error < 1e-20:
                break
            mix(work, _DIRECTION, error / previous if step else np.float32(0), work, _RESIDUAL, 1)
