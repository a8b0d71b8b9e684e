"""A map from an item's words to its factors, so that an item with no events has a place.

It is ridge regression on TF-IDF rows: the linear form of Barkan, Koenigstein, Yogev and Katz,
"CB2CF" (2019).
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any, Self, cast

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from ....schemas import Item
from ....schemas.categories import with_ancestors
from ..base import unit_rows

Tokens = Sequence[Sequence[str]]

# Chinese and Japanese have no spaces, so their words are taken as overlapping pairs of characters.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[^\W_{_UNSPACED}]{{2,}}")
_PAIR = re.compile(rf"(?=([{_UNSPACED}]{{2}}))")
_STEPS = 15


def item_tokens(item: Item) -> list[str]:
    """The item's categories, tags and title words, each once."""
    title = item.title.casefold()
    labels = ("#" + label.casefold() for label in (*with_ancestors(item.categories), *item.tags))
    return list(dict.fromkeys(chain(labels, _WORD.findall(title), _PAIR.findall(title))))


def token_matrix(tokens: Tokens, columns: dict[str, int]) -> Any:
    """Sparse ones, [len(tokens), len(columns)]. Unknown tokens are left out."""
    found = np.fromiter(map(columns.get, chain.from_iterable(tokens), repeat(-1)), np.int32)
    rows = np.repeat(np.arange(len(tokens), dtype=np.int32), [len(row) for row in tokens])
    known = found >= 0
    ones = np.ones(known.sum(), np.float32)
    return sparse.csr_array((ones, (rows[known], found[known])), shape=(len(tokens), len(columns)))


def token_columns(tokens: Tokens) -> dict[str, int]:
    return {token: column for column, token in enumerate(dict.fromkeys(chain.from_iterable(tokens)))}


@dataclass(frozen=True)
class ContentMap:
    columns: dict[str, int]
    rarity: np.ndarray
    weights: np.ndarray
    mean: np.ndarray

    @classmethod
    def fit(cls, tokens: Tokens, factors: np.ndarray, regularization: float = 1.0) -> Self:
        """Learn from one list of tokens for each row of `factors`."""
        columns = token_columns(tokens)
        ones = token_matrix(tokens, columns)
        rarity = np.log1p(len(tokens) / np.maximum(ones.sum(axis=0), 1)).astype(np.float32)
        factors = np.asarray(factors, np.float32)
        mean = factors.sum(axis=0) / np.float32(max(len(factors), 1))
        return cls(columns, rarity, _ridge(unit_rows(ones * rarity), factors - mean, regularization), mean)

    def predict(self, tokens: Tokens) -> np.ndarray:
        """Factors, float32 [len(tokens), d]. A row with no known token is zero."""
        rows = unit_rows(token_matrix(tokens, self.columns) * self.rarity)
        return (rows @ self.weights + self.mean) * (np.diff(rows.indptr) > 0)[:, None]


def _ridge(rows: Any, targets: np.ndarray, regularization: float) -> np.ndarray:
    """Preconditioned conjugate gradients on (X'X + rI) W = X'Y, for all columns at once."""
    transposed, shape = rows.T.tocsr(), (rows.shape[1], targets.shape[1])
    diagonal = (transposed.power(2).sum(axis=1) + np.float32(regularization))[:, None]

    def operator(apply: Callable[[np.ndarray], np.ndarray]) -> Any:
        size, kind = shape[0] * shape[1], cast(Any, LinearOperator)
        return kind((size, size), lambda flat: apply(flat.reshape(shape)).ravel(), dtype=np.float32)

    gram = operator(lambda weights: transposed @ (rows @ weights) + np.float32(regularization) * weights)
    scaling = operator(lambda weights: weights / diagonal)
    return cg(gram, (transposed @ targets).ravel(), rtol=3e-4, maxiter=_STEPS, M=scaling)[0].reshape(shape)
