"""The service's streaming factorisation, as a model for notebooks.

Every step of the method is in `online.factors`, and the stream takes the same ones. This file reads a user's
history from a log's columns, where the stream reads it from their record, and calls the steps in one loop,
where the stream shares them between its user and item stages.
"""

from dataclasses import field
from typing import ClassVar

import numpy as np
from xxhash import xxh3_64_intdigest

from ...kernels.compiled import kernel
from ...online import factors as kernels
from ...online.factors import FACTORS, HISTORY
from ..base import Count
from .factor_model import FactorModel

_LOOK_BACK = 4 * HISTORY

Events = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""The columns user, item, time and weight."""


class Incremental(FactorModel):
    """Learns in one pass, in time order. `learn` goes on from where it stopped.

    When new events fall before old ones, or erase or merge users, it starts again.
    """

    stored: ClassVar[tuple[str, ...]] = (*FactorModel.stored, "_states", "_shared", "_progress")

    factors: int = field(default=FACTORS, init=False)
    fold_events: Count = 1000

    def _digest(self, count: int) -> int:
        return xxh3_64_intdigest(self.data.user[:count].tobytes() + self.data.item[:count].tobytes()) >> 1

    def _train(self, resume: bool) -> None:
        data = self.data
        keys = [xxh3_64_intdigest(item.encode(), self.seed) for item in self.items]
        states, shared = _initial(np.array(keys, np.uint64))
        done = 0
        if resume and self._digest(self._progress[0]) == self._progress[1]:
            done = max(int(self._progress[0]), 0)
            states[: len(self._states)], shared[:] = self._states, self._shared
        events = data.user, data.item, data.time, data.weight
        users = _run(events, done, len(self.users), states, shared, self.fold_events)
        self._states, self._shared = states, shared
        self._progress = np.array([len(data), self._digest(len(data))])
        self._keep(users, states)


@kernel
def _initial(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    states = np.zeros((len(keys), kernels.STATE_WIDTH), np.float32)
    shared = np.zeros(kernels.SHARED_WIDTH, np.float32)
    for item in range(len(keys)):
        kernels.initial_state(keys[item], states[item])
    kernels.initial_shared(shared)
    return states, shared


@kernel
def _history(
    events: Events,
    earlier: np.ndarray,
    last: int,
    counts: np.ndarray,
    slots: np.ndarray,
    confidences: np.ndarray,
) -> int:
    """Write the distinct items up to the event `last` of one user, latest first, and return how many."""
    _, items, times, _ = events
    found, moments, at, latest = 0, 0, last, last
    for _ in range(_LOOK_BACK):
        if at < 0 or found == HISTORY:
            break
        # A log without times has only its order.
        moments += times[at] != times[latest] or (at != latest and times[0] == times[-1])
        if not counts[items[at]]:
            slots[found], confidences[found] = items[at], moments
            found += 1
        counts[items[at]] += 1
        at, latest = earlier[at], at
    for place in range(found):
        count = int(counts[slots[place]])
        confidences[place] = kernels.confidence(np.float32(1), int(confidences[place]), count)
        counts[slots[place]] = 0
    return found


@kernel
def _run(
    events: Events, done: int, user_count: int, states: np.ndarray, shared: np.ndarray, fold_events: int
) -> np.ndarray:
    """Learn from the events after the first `done`, and return every user's factor."""
    users, items, _, weights = events
    earlier, latest = np.empty(len(users), np.int64), np.full(user_count, -1)
    for at in range(len(users)):
        earlier[at], latest[users[at]] = latest[users[at]], at
    counts, slots = np.zeros(len(states), np.int32), np.zeros(HISTORY, np.int32)
    confidences, scratch = np.zeros(HISTORY, np.float32), np.zeros(kernels.SCRATCH_WIDTH, np.float32)
    statistics = np.zeros((len(states), kernels.STATISTIC_WIDTH), np.float32)
    overall = np.zeros(kernels.SHARED_STATISTIC_WIDTH, np.float32)
    while done < len(users):
        end, touched = min(done + kernels.fold_size(done, fold_events), len(users)), [items[done]]
        for at in range(done, end):
            n = _history(events, earlier, earlier[at], counts, slots, confidences)
            item = items[at]
            kernels.observe(
                states, slots, confidences, n, item, weights[at], scratch, statistics, item, slots, n, overall
            )
            touched.append(item)
            touched.extend(slots[: min(n, kernels.TAUGHT_HISTORY)])
        for item in touched:
            kernels.fold_item(states[item], statistics[item], shared)
            statistics[item] = 0
        kernels.fold_shared(shared, overall)
        overall[:], done = 0, end
    factors = np.zeros((user_count, FACTORS), np.float32)
    for user in range(user_count):
        n = _history(events, earlier, latest[user], counts, slots, confidences)
        if n:
            kernels.solve_user(states, slots, confidences, n, shared, scratch, factors[user])
    return factors
