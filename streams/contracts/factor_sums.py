"""Saves up what events teach the factors' shared state, which is 4 kB however few they are."""

import numpy as np

from ...models.online.factors import SHARED_STATISTIC_WIDTH

MOST_UNSENT = 64
"""Events, of the 5,000 or so that the state averages. A crash drops them, as it does unsent examples."""


class FactorSums:
    def __init__(self) -> None:
        self._sum, self._events = np.zeros(SHARED_STATISTIC_WIDTH, np.float32), 0

    def add(self, statistic: np.ndarray, events: int, events_so_far: int) -> bytes:
        """The sum, if it is due. A young model gets it sooner."""
        self._sum += statistic
        self._events += events
        if self._events < min(events_so_far // 128, MOST_UNSENT):
            return b""
        due, self._sum[:], self._events = self._sum.tobytes(), 0, 0
        return due
