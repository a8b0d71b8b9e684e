"""Truncated SVD of the matrix that has 1 for each pair with events and 0 elsewhere.

>>> from clickwise.models import Interactions
>>> data = Interactions.from_columns("aabbccc", "xzyzxyz")
>>> SVD(factors=2).fit(data).predict("a", ["x", "y", "z"]).astype(float).round(2).tolist()
[1.1, 0.1, 0.85]
"""

from typing import Any

import numpy as np
from scipy.sparse.linalg import svds

from .factor_model import FactorModel


class SVD(FactorModel):
    """The best least-squares fit of its rank. Each side takes the root of the singular values."""

    def _train(self, resume: bool) -> None:
        contact = self.seen.sign().astype(np.float64)
        side = min(contact.shape)
        if side <= self.factors + 1:
            parts: Any = np.linalg.svd(contact.toarray(), full_matrices=False)
        else:
            parts = svds(contact, self.factors, tol=1e-4, v0=self._generator().normal(size=side))  # type: ignore[arg-type]
        left, values, right = parts
        order = np.argsort(-values)[: self.factors]
        room = ((0, 0), (0, self.factors - len(order)))
        self._keep(*(np.pad(half[:, order] * np.sqrt(values[order]), room) for half in (left, right.T)))
