"""Bytes by slot, end to end in one array. A dictionary would take 120 bytes more for each."""

from collections.abc import Sequence

import numpy as np

from ...models.kernels.bits import move_bytes
from ...models.kernels.compiled import leaf
from ...models.kernels.records import Bytes, Ints, Longs
from .arrays import grown


class Arena:
    """A slot that has nothing reads as empty."""

    def __init__(self) -> None:
        self._data, self._spans = np.zeros(0, np.uint8), np.zeros((0, 2), np.int64)
        self._end = self._live = self.count = 0

    def __getitem__(self, slot: int) -> bytes:
        start, size = self._spans[slot].tolist() if slot < len(self._spans) else (0, 0)
        return self._data[start : start + size].tobytes()

    def __contains__(self, slot: int) -> bool:
        return slot < len(self._spans) and self._spans.item(slot, 1) > 0

    def slots(self) -> Ints:
        return np.flatnonzero(self._spans[:, 1]).astype(np.int32)

    def put(self, slots: Ints, values: Sequence[bytes]) -> None:
        """`slots` are distinct."""
        sizes, joined = np.fromiter(map(len, values), np.int64, len(values)), b"".join(values)
        self._spans = grown(self._spans, len(self._spans), int(slots.max(initial=0)) + 1)
        self._data = grown(self._data, self._end, self._end + len(joined))
        self._data[self._end :][: len(joined)] = np.frombuffer(joined, np.uint8)
        self.count += int(np.count_nonzero(sizes) - np.count_nonzero(self._spans[slots, 1]))
        self._live += len(joined) - int(self._spans[slots, 1].sum())
        self._spans[slots, 0], self._spans[slots, 1] = self._end + sizes.cumsum() - sizes, sizes
        self._end += len(joined)
        if self._end - self._live > 100_000 + self._live // 4:
            self.close_gaps()

    def close_gaps(self) -> None:
        _close_gaps(self._data, self._spans, self._spans[:, 0].argsort(kind="stable"))
        self._end = self._live

    def renumber(self, old: Ints) -> None:
        """`old` has the former number of each slot, and takes in all that have something."""
        self._spans = grown(self._spans, len(self._spans), int(old.max()) + 1)[old]

    def holding(self, text: str, slots: Ints) -> Ints:
        """Those of `slots` whose bytes hold this text."""
        marks, part = np.zeros(len(slots), np.bool_), text.encode(errors="surrogatepass")
        _mark_holding(self._data, self._spans, np.frombuffer(part, np.uint8), slots, marks)
        return slots[marks]


@leaf
def _close_gaps(data: Bytes, spans: Longs, order: Longs) -> None:
    end = 0
    for slot in order:
        if spans[slot, 1]:
            move_bytes(data, end, data, spans[slot, 0], spans[slot, 1])
            spans[slot, 0], end = end, end + spans[slot, 1]


@leaf
def _mark_holding(data: Bytes, spans: Longs, part: Bytes, slots: Ints, marks: np.ndarray) -> None:
    for at in range(len(slots)):
        start, size = spans[slots[at], 0], spans[slots[at], 1]
        for first in range(start, start + size - len(part) + 1):
            same = 0
            while same < len(part) and data[first + same] == part[same]:
                same += 1
            marks[at] |= same == len(part)
