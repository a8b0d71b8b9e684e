"""Non-negative factorisation of the probability table's ratings.

Minimises |R − W Hᵀ|², in the Frobenius norm, one factor at a time: the HALS method of Cichocki and
Phan (2009).
"""

from typing import ClassVar

import numpy as np

from ...kernels.compiled import leaf
from ...kernels.rows import mix, padded
from ..base import Count
from ..probability_table import ProbabilityTable
from .factor_model import FactorModel, resumed


class NMF(FactorModel, ProbabilityTable):
    """Every entry of its vectors is at least 0."""

    stored: ClassVar[tuple[str, ...]] = FactorModel.stored + ProbabilityTable.stored

    epochs: Count = 50

    def _train(self, resume: bool) -> None:
        ProbabilityTable._train(self, resume)
        generator, ratings = self._generator(), self.ratings
        scale = np.float32(2 * np.sqrt(ratings.mean() / self.factors))
        users, items = (
            resumed(scale * generator.random((len(ids), self.factors), np.float32), old, resume)
            for ids, old in ((self.users, self.user_vectors), (self.items, self.item_vectors))
        )
        for _ in range(self.epochs):
            for rows, others, matrix in ((users, items, ratings), (items, users, ratings.T)):
                gram = others.T @ others
                _descend(rows, padded(matrix @ others - rows @ gram), padded(gram))
        self._keep(users, items)


@leaf
def _descend(rows: np.ndarray, slopes: np.ndarray, gram: np.ndarray) -> None:
    """Give each entry in turn its best value of at least 0, and keep its row's downhill slope current."""
    for row in range(len(rows)):
        for factor in range(rows.shape[1]):
            if gram[factor, factor] > 0:
                step = max(slopes[row, factor] / gram[factor, factor], -rows[row, factor])
                if step:
                    # Values that fade towards zero would become subnormal, which is slow.
                    value = rows[row, factor] + step
                    rows[row, factor] = value if value > 1e-12 else 0
                    mix(slopes, row, 1, gram, factor, -step)
