"""implicit's ALS kept up to date in memory, with no Kafka, parsing or storage.

Everything is in its favour: ids are integers already, the factor tables are sized in advance, and the
histories are appended to in place, so that only the touched rows are ever gathered.
"""

import time
from array import array

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix

FACTORS, BATCH, LIST_LENGTH = 32, 1000, 10


class Histories:
    """The rows of a sparse matrix that grows."""

    def __init__(self, matrix: csr_matrix) -> None:
        self._width = matrix.shape[1]
        self._rows = [array("i", row.tobytes()) for row in np.split(matrix.indices, matrix.indptr[1:-1])]

    def add(self, rows: np.ndarray, columns: np.ndarray) -> None:
        for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
            self._rows[row].append(column)

    def gather(self, rows: np.ndarray) -> csr_matrix:
        chosen = [self._rows[row] for row in rows.tolist()]
        starts = np.cumsum([0, *map(len, chosen)], dtype=np.int32)
        columns = np.frombuffer(bytearray().join(chosen), np.int32)
        return csr_matrix((np.ones(len(columns), np.float32), columns, starts), (len(chosen), self._width))


class ImplicitLoop:
    def __init__(self, users: np.ndarray, items: np.ndarray, fitted: int) -> None:
        """Fit on the first `fitted` events."""
        shape = users.max() + 1, items.max() + 1
        matrix = csr_matrix((np.ones(fitted, np.float32), (users[:fitted], items[:fitted])), shape)
        self.model = AlternatingLeastSquares(FACTORS, iterations=3, num_threads=1, random_state=0)
        self.model.fit(matrix, show_progress=False)
        self.by_user, self._by_item = Histories(matrix), Histories(matrix.T.tocsr())

    def step(self, users: np.ndarray, items: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Learn from a batch. Returns the touched users, their top items and the scores."""
        self.by_user.add(users, items)
        self._by_item.add(items, users)
        users, items = np.unique(users), np.unique(items)
        histories = self.by_user.gather(users)
        self.model.partial_fit_users(users, histories)
        self.model.partial_fit_items(items, self._by_item.gather(items))
        return users, *self.model.recommend(users, histories, LIST_LENGTH, filter_already_liked_items=False)


def bare_loop(users: np.ndarray, items: np.ndarray, fitted: int, events: int) -> dict[str, float]:
    """Events and lists a CPU-second, over the `events` that follow the fit."""
    loop, lists = ImplicitLoop(users, items, fitted), 0
    started = time.process_time()
    for start in range(fitted, fitted + events, BATCH):
        lists += len(loop.step(users[start : start + BATCH], items[start : start + BATCH])[0])
    seconds = time.process_time() - started
    return {"events": events / seconds, "lists": lists / seconds}
