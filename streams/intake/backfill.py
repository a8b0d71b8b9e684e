"""Cuts a backlog into steps, so that the model is folded at the pace of the log and not of the wall clock.

A month of a quiet site fits in one batch. Taken whole, it would train the ranker against a model that is a
month old. A busy site fills a batch within the hour, and so loses no speed.
"""

import numpy as np

from ...schemas.durations import HOUR

LEAST_STEP = 250
STEPS_IN_HISTORY = 150
"""A step may always be this small a part of all that was learned, which bounds the steps of a long log."""
TIMESTAMPS_A_STEP = 8
"""In a log of whole days, a fold within a day shows the ranker part of what it is to predict."""


def is_backfill(times: list[int], now: int) -> bool:
    """Whether these events are so old that their fold should not wait for more to come."""
    return max(times, default=now) < now - HOUR


class BackfillPace:
    def __init__(self) -> None:
        self._step = LEAST_STEP

    def step(self, learned: int, most: int) -> int:
        """The events to take before the next fold, when the model has `learned` so many."""
        return min(max(LEAST_STEP, learned // STEPS_IN_HISTORY, self._step), most)

    def took(self, times: np.ndarray) -> None:
        """Aim for an hour of the log. The middle half of the times decides, so wrong clocks do not count."""
        if len(times) >= LEAST_STEP // 2:
            times = np.sort(times)
            middle = times[len(times) // 4 : -len(times) // 4]
            an_hour = len(middle) * HOUR // max(int(middle[-1] - middle[0]), 1)
            tied = TIMESTAMPS_A_STEP * len(times) // (1 + np.count_nonzero(np.diff(times)))
            self._step = min(max(an_hour, int(tied)), 2 * len(times))
