"""Recall and cost of the factor search, on simulated catalogs of 20,000 and 1,000,000 items.

python benchmarks/retrieval.py

The factors are not drawn at random. The streaming model learns them from simulated visits, in which
each visitor browses one topic, and both topics and the items within them follow Zipf's law.
"""

import time

import numba
import numpy as np

from clickwise.models.online import factors as model
from clickwise.models.online.factor_index import QUICK, THOROUGH, FactorIndex, search

SIZES = (20_000, 1_000_000)
TOPIC_SIZE, VISIT_LENGTH, VISITS_A_FOLD, FOLDS = 500, 5, 200, 1500
QUERIES, TOP, ASKED = 200, 10, 16


def _visits(items: int, count: int, random: np.random.Generator) -> np.ndarray:
    def zipf(size: int, shape: tuple[int, int]) -> np.ndarray:
        return ((size + 1) ** random.random(shape)).astype(np.int32) - 1

    return zipf(items // TOPIC_SIZE, (count, 1)) * TOPIC_SIZE + zipf(TOPIC_SIZE, (count, VISIT_LENGTH))


@numba.njit
def _initial_states(items: int) -> np.ndarray:
    states = np.empty((items, model.STATE_WIDTH), np.float32)
    for slot in range(items):
        model.initial_state(np.uint64(slot), states[slot])
    return states


@numba.njit
def _learn(
    states: np.ndarray, shared: np.ndarray, changed: np.ndarray, rows: np.ndarray, weights: np.ndarray
) -> None:
    """One fold. `changed[rows]` are its visits, the latest item of each first."""
    statistics = np.zeros((len(changed), model.STATISTIC_WIDTH), np.float32)
    summed = np.zeros(model.SHARED_STATISTIC_WIDTH, np.float32)
    scratch = np.zeros(model.SCRATCH_WIDTH, np.float32)
    for visit in rows:
        slots = changed[visit]
        for k in range(VISIT_LENGTH):
            n = VISIT_LENGTH - 1 - k
            history = (states, slots[k + 1 :], weights, n)
            sums = (statistics, visit[k], visit[k + 1 :], n, summed)
            model.observe(*history, slots[k], np.float32(1), scratch, *sums)
    model.fold_shared(shared, summed)
    for row in range(len(changed)):
        model.fold_item(states[changed[row]], statistics[row], shared)


@numba.njit
def _search_all(arrays: tuple, states: np.ndarray, users: np.ndarray, effort: int) -> np.ndarray:
    found, scores = np.full((len(users), ASKED), -1, np.int32), np.empty(ASKED, np.float32)
    for k in range(len(users)):
        search(arrays, states, len(states), users[k], effort, found[k], scores)
    return found


def measure_catalog(items: int) -> dict[str, float]:
    """Each effort's share of the exact top 10 among 16 answers, and CPU microseconds a search.

    `exact_us` is NumPy's product and partition over the whole catalog, and `update_us` is the index's
    cost for each changed row.
    """
    random = np.random.default_rng(0)
    states, shared = _initial_states(items), np.empty(model.SHARED_WIDTH, np.float32)
    model.initial_shared(shared)
    weights = np.array([model.confidence(np.float32(1), k, 1) for k in range(VISIT_LENGTH)], np.float32)
    index = FactorIndex()
    index.update(states, np.arange(items, dtype=np.int32), items)
    updates, changes = [], 0
    for _ in range(FOLDS):
        changed, rows = np.unique(_visits(items, VISITS_A_FOLD, random), return_inverse=True)
        _learn(states, shared, changed, rows.astype(np.int32), weights)
        start = time.thread_time()
        index.update(states, changed, items)
        updates.append(time.thread_time() - start)
        changes += len(changed)

    users, scratch = np.empty((QUERIES, model.FACTORS), np.float32), np.empty(model.SCRATCH_WIDTH, np.float32)
    for user, visit in zip(users, _visits(items, QUERIES, random), strict=True):
        model.solve_user(
            states, visit, weights, int(random.integers(1, VISIT_LENGTH + 1)), shared, scratch, user
        )
    factors = np.ascontiguousarray(states[:, : model.FACTORS])
    start = time.process_time()
    exact = np.array([np.argpartition(factors @ -user, TOP)[:TOP].copy() for user in users])
    figures = {
        "exact_us": (time.process_time() - start) / QUERIES * 1e6,
        "update_us": sum(updates) / changes * 1e6,
        "longest_update_ms": max(updates) * 1e3,
    }
    _search_all(index.arrays, states, users[:1], QUICK)
    for name, effort in (("quick", QUICK), ("thorough", THOROUGH)):
        start = time.thread_time()
        found = _search_all(index.arrays, states, users, effort)
        figures[f"{name}_us"] = (time.thread_time() - start) / QUERIES * 1e6
        figures[f"{name}_recall"] = float((exact[:, :, None] == found[:, None]).any(axis=2).mean())
    return figures


def measure() -> dict[int, dict[str, float]]:
    """The figures of `measure_catalog`, by catalog size."""
    return {items: measure_catalog(items) for items in SIZES}


if __name__ == "__main__":
    for size, result in measure().items():
        print(f"{size:>9,} items:", ", ".join(f"{name} {value:.3f}" for name, value in result.items()))
