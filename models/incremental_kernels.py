"""Matrix factorisation that learns in one pass over a stream.

A user's factor is solved afresh from their history, and never stored:

    u = argmin  Σ c_k (1 − u·v_k)² + uᵀ (G + λI) u

where c_k is the confidence in history item k and G is the second moment of the item factors. An item's
factor is the shrunken sum of the factors of the users who touched it.
"""

import numpy as np

from .compiled import inline, kernel, leaf
from .lanes import WIDTH, Lanes, dot, filled, load, store

FACTORS = WIDTH
HISTORY = 32
STATE_WIDTH = FACTORS + 1
STATISTIC_WIDTH = FACTORS + 1
SHARED_WIDTH = 2 * FACTORS * FACTORS
SHARED_STATISTIC_WIDTH = FACTORS * FACTORS + 1
SCRATCH_WIDTH = 2 * FACTORS

_GRAM = FACTORS * FACTORS
_TINY = np.float32(1e-12)


@leaf
def initial_state(key: np.uint64, state: np.ndarray) -> None:
    """The state of an item that nothing is known about, from its 64-bit hash."""
    bits = (np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)
    for k in range(FACTORS):
        state[k] = (1.0 if (bits >> np.uint64(k)) & np.uint64(1) else -1.0) / FACTORS**0.5
    state[FACTORS] = 1.0


@leaf
def confidence(rating: float, moments_ago: int, age_ms: int, count: int) -> np.float32:
    """How much one history item counts in the user's solve."""
    return np.float32(rating / (1.0 + moments_ago))


@kernel
def initial_shared(shared: np.ndarray) -> None:
    """The shared state before any event."""
    shared[:] = 0
    for k in range(FACTORS):
        shared[k * FACTORS + k] = 0.5
        shared[_GRAM + k * FACTORS + k] = 1.0


@inline
def _times(shared: np.ndarray, vector: Lanes, scratch: np.ndarray) -> Lanes:
    store(scratch, 0, vector)
    result = filled(0)
    for k in range(FACTORS):
        result += load(shared, k * FACTORS) * scratch[k]
    return result


@leaf
def solve_user(
    states: np.ndarray,
    slots: np.ndarray,
    confidences: np.ndarray,
    n: int,
    shared: np.ndarray,
    scratch: np.ndarray,
    user: np.ndarray,
) -> None:
    """Write the factor of a user whose history is `slots[:n]`, most recent first."""
    n = min(n, HISTORY)
    residual = filled(0)
    for k in range(n):
        residual += load(states, (slots[k], 0)) * confidences[k]
    direction = _times(shared, residual, scratch)
    size = dot(direction, residual)
    curvature = size + _TINY
    for k in range(n):
        curvature += confidences[k] * dot(direction, load(states, (slots[k], 0))) ** 2
    store(user, 0, direction * (size / curvature))


@leaf
def observe(
    states: np.ndarray,
    slots: np.ndarray,
    confidences: np.ndarray,
    n: int,
    target_slot: int,
    weight: float,
    shared: np.ndarray,
    scratch: np.ndarray,
    seed: np.uint64,
    item_count: int,
    statistics: np.ndarray,
    target_row: int,
    context_rows: np.ndarray,
    context_count: int,
    shared_statistic: np.ndarray,
) -> None:
    """Add what one event teaches to the statistics of its item and of the user's latest items."""
    solve_user(states, slots, confidences, n, shared, scratch, scratch[FACTORS:])
    user = load(scratch, FACTORS)
    user *= weight / np.sqrt(dot(user, user) + _TINY)
    store(statistics, (target_row, 0), load(statistics, (target_row, 0)) + user)
    statistics[target_row, FACTORS] += weight
    target = load(states, (target_slot, 0))
    for k in range(FACTORS):
        row = load(shared_statistic, k * FACTORS)
        store(shared_statistic, k * FACTORS, row + target * states[target_slot, k])
    shared_statistic[_GRAM] += 1


@leaf
def fold_item(state: np.ndarray, statistic: np.ndarray, shared: np.ndarray) -> None:
    """Move one item's state by the sum of its statistics."""
    total = load(state, 0) * state[FACTORS] + load(statistic, 0)
    length = np.sqrt(dot(total, total) + _TINY)
    store(state, 0, total * (1 / length))
    state[FACTORS] = min(length, 100.0)


@kernel
def fold_shared(shared: np.ndarray, shared_statistic: np.ndarray) -> None:
    """Move the shared state by the sum of the shared statistics."""
    count = shared_statistic[_GRAM]
    for k in range(_GRAM):
        shared[_GRAM + k] = (5000 * shared[_GRAM + k] + FACTORS * shared_statistic[k]) / (5000 + count)
        shared[k] = shared[_GRAM + k] + (k % (FACTORS + 1) == 0)
    # Gauss-Jordan inversion in place; the matrix is positive definite, so it needs no pivoting.
    for k in range(FACTORS):
        inverse = 1 / shared[k * FACTORS + k]
        shared[k * FACTORS + k] = 1
        pivot = load(shared, k * FACTORS) * inverse
        for row in range(FACTORS):
            share = shared[row * FACTORS + k]
            shared[row * FACTORS + k] = 0
            store(shared, row * FACTORS, load(shared, row * FACTORS) - pivot * share)
        store(shared, k * FACTORS, pivot)


def adopt(vectors: np.ndarray) -> np.ndarray:
    """Another model's item vectors [n, d], of any width and scale, as states [n, STATE_WIDTH]."""
    vectors = np.asarray(vectors, np.float64)
    if vectors.shape[1] > FACTORS:
        vectors = vectors @ np.linalg.eigh(vectors.T @ vectors)[1][:, -FACTORS:]
    states = np.zeros((len(vectors), STATE_WIDTH), np.float32)
    if vectors.any():
        states[:, : vectors.shape[1]] = vectors / np.sqrt((vectors**2).sum(1).mean())
        states[:, FACTORS] = 10
    return states
