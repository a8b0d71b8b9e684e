"""Each (user, item) pair's recency and frequency at any moment of a log.

Both are counted in views (any event of interest), sessions or UTC days. Each event has a tick on the
unit's clock. Frequency is the pair's distinct ticks so far; recency is the ticks since its last event.
"""

from typing import Literal

import numpy as np

from ...schemas.durations import DAY, MINUTE
from .interactions import Interactions

Unit = Literal["view", "session", "day"]


class PairLevels:
    def __init__(self, data: Interactions, recency: Unit, frequency: Unit, session_minutes: float) -> None:
        self._data, self._by_day = data, recency == "day"
        keys = data.user.astype(np.int64) * len(data.items) + data.item
        order = np.argsort(keys, kind="stable")
        opens = np.diff(keys[order], prepend=-1) != 0
        self.pair = _unsorted(np.cumsum(opens) - 1, order)
        """The number of each event's pair."""
        self._following = _unsorted(np.where(np.roll(opens, -1), len(data), np.roll(order, -1)), order)
        self._ticks = _ticks(data, recency, session_minutes)
        ticks = self._ticks if frequency == recency else _ticks(data, frequency, session_minutes)
        counted = np.cumsum((_first_of_each(self.pair, ticks) == np.arange(len(data)))[order])
        self._repeats = _unsorted(counted - np.maximum.accumulate(counted * opens), order)

    def before(self, moment: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each pair with events before `moment`: its last event, recency and frequency, from 0."""
        data = self._data
        count = int(np.searchsorted(data.time, moment))
        last = np.flatnonzero(self._following[:count] >= count)
        if self._by_day:
            return last, (moment - 1) // DAY - self._ticks[last], self._repeats[last]
        clock = np.zeros(len(data.users), np.int64)
        np.maximum.at(clock, data.user[:count], self._ticks[:count])
        return last, clock[data.user[last]] - self._ticks[last], self._repeats[last]


def _ticks(data: Interactions, unit: Unit, session_minutes: float) -> np.ndarray:
    """For views and sessions, the numbers of one user's are consecutive, in order of their start."""
    if unit == "day":
        return data.time // DAY
    if unit == "view":
        return _unsorted(np.arange(len(data)), np.argsort(data.user, kind="stable"))
    return visit_numbers(data, session_minutes * MINUTE)


def visit_numbers(data: Interactions, gap: float) -> np.ndarray:
    """Each event's visit, from 0. A visit is a named session or, without one, ends with a pause of `gap`."""
    order = np.argsort(data.user, kind="stable")
    user, time, named = data.user[order], data.time[order], data.session[order]
    idle = np.diff(time, prepend=time[:1]) >= gap
    first = _first_of_each(user, np.where(named != 0, named, -np.cumsum(idle, dtype=np.int64)))
    return _unsorted(np.cumsum(first == np.arange(len(data)))[first] - 1, order)


def _first_of_each(major: np.ndarray, minor: np.ndarray) -> np.ndarray:
    """For each position, the first position that has the same two values."""
    order = np.lexsort((minor, major))
    opens = np.ones(len(order), bool)
    opens[1:] = (np.diff(major[order]) != 0) | (np.diff(minor[order]) != 0)
    return _unsorted(order[opens][np.cumsum(opens) - 1], order)


def _unsorted(values: np.ndarray, order: np.ndarray) -> np.ndarray:
    result = np.empty_like(values)
    result[order] = values
    return result
