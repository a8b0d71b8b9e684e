"""Users' own ids, and the row numbers that stand for them."""

from collections.abc import Iterable
from itertools import repeat
from typing import Any

import numpy as np

from ...schemas.errors import WrongCallError

Id = str | int


def as_texts(ids: Iterable[Any]) -> list[str]:
    """Ids as text: an integer means the same as its digits."""
    column: Any = ids
    # tolist() turns NumPy's and pandas' scalars into Python's in one pass.
    values = column.tolist() if hasattr(column, "tolist") else column
    return [one if type(one) is str else _text(one, place) for place, one in enumerate(values)]


def _text(one: Any, place: int) -> str:
    if isinstance(one, str | int | np.integer):
        return str(one)
    if isinstance(one, float) and one.is_integer() and abs(one) < 2**53:
        return str(int(one))
    raise WrongCallError(f"An id must be text or an integer, and the one at position {place} is {one!r}.")


class Ids(list[str]):
    """Distinct ids in order of first appearance. Treat it as read-only: models share it."""

    def __init__(self, ids: Iterable[str] = ()) -> None:
        super().__init__(dict.fromkeys(ids))
        self.numbers = dict(zip(self, range(len(self)), strict=True))

    def __contains__(self, one: object) -> bool:
        return str(one) in self.numbers

    def find(self, ids: Iterable[Id]) -> np.ndarray:
        """The number of each id, or -1."""
        return np.fromiter(map(self.numbers.get, as_texts(ids), repeat(-1)), np.int32)

    def in_row(self, matrix: Any, row: int) -> set[str]:
        """Those that have an entry in this row of a CSR matrix."""
        return {self[at] for at in matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]].tolist()}


def numbered(column: Iterable[Id]) -> tuple[Ids, np.ndarray]:
    """The distinct ids of a column, and the column as numbers."""
    texts = as_texts(column)
    ids = Ids(texts)
    return ids, np.fromiter(map(ids.numbers.__getitem__, texts), np.int32, len(texts))
