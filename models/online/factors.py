"""Matrix factorisation of implicit feedback that learns in one pass over a stream.

It alternates like weighted least squares (Hu, Koren and Volinsky 2008). As there, a Gram matrix stands
for all the pairs that were not observed: M is the second moment of recently touched items, plus a ridge.

A user's factor is solved afresh from their history, and never stored. With confidences c in items v,

    u = argmin  Σ c (1 − u·v)² + κ (u − u₀)ᵀ M (u − u₀)

The prior u₀ leans toward the average visitor, and toward where such histories lead next. A last
small step moves u away from the history's own items, which any such fit favours.

An item's factor points along M⁻¹ s. The sum s holds the direction of each history that led to the item
and of each item that followed it, so it can be added up anywhere and in any order. Old evidence fades,
and the factor's length grows slowly with what is left, which shrinks rare items as a ridge would.
"""

import numpy as np

from ..kernels.compiled import inline, inline_part, leaf
from ..kernels.randomness import mix
from ..kernels.simd import WIDTH, Vector, dot, filled, load, store

FACTORS = WIDTH
HISTORY = 48  # the items that `solve_user` reads
TEACHING_HISTORY = 16  # the items that `observe` reads
TAUGHT_HISTORY = 8  # the items that should learn from the one that follows them
SCRATCH_WIDTH = 2 * FACTORS

# An item's state: its factor, the length of s, its faded count of events, and the clock at its last fold.
_EVIDENCE, _COUNT, _FOLDED, STATE_WIDTH = range(FACTORS, FACTORS + 4)
# An item's statistic: what to add to s, the weight of that, and what to add to the count.
_ADDED_WEIGHT, _ADDED_COUNT, STATISTIC_WIDTH = range(FACTORS, FACTORS + 3)

# The shared state and its statistic start alike: a matrix, the mean direction, and a count of events.
# The matrix's symmetric part is the Gram matrix. The rest is the flow from histories to next items.
_MEAN = FACTORS * FACTORS
_CLOCK = _MEAN + FACTORS
_TOTAL_WEIGHT = _CLOCK + 1
SHARED_STATISTIC_WIDTH = _TOTAL_WEIGHT + 1
_INVERSE = _MEAN + 2 * FACTORS
_FLOW = _INVERSE + FACTORS * FACTORS
SHARED_WIDTH = _FLOW + FACTORS * FACTORS

_CLOCK_PERIOD = 2**24  # float32 counts exactly up to here
_NEVER = -1
_ONE = np.float32(1)
_TINY = np.float32(1e-18)
_HUGE = np.float32(1e9)

_STEPS = 2  # of conjugate gradients
_FIT = np.float32(2.5)  # Σ c ‖v‖² / κ
_RIDGE = np.float32(0.8)
_MEAN_PULL = np.float32(0.2)
_FLOW_PULL = np.float32(0.7)
_ECHO = np.float32(0.4)
_LASTING_WEIGHTS = np.arange(1, HISTORY + 1, dtype=np.float32) ** -0.4
_LASTING_SHRINK = np.float32(2)

_AGREEMENT = np.float32(0.25)  # how far a history that fits an item confirms where the item already is
_REPEAT_COUNT = np.float32(0.4)  # a return to an item says less about it than a new visitor does
_ENTRY_COUNT = np.float32(0.3)  # and so does a user's first event, which no taste explains

_FIRST_EVIDENCE = np.float32(0.5)
_ADOPTED_EVIDENCE = 10.0
_ITEM_MEMORY = np.float32(35)  # in the item's own events
_MEMORY_GROWTH = np.float32(0.5)
_COUNT_MEMORY = np.float32(17000)  # in events of the whole stream
_SHARED_MEMORY = np.float32(5000)
_COUNT_SCALE = np.float32(6)
_LENGTH_POWER = np.float32(0.4)


@inline_part
def unit(vector: Vector) -> Vector:
    return vector * (_ONE / np.sqrt(dot(vector, vector) + _TINY))


@inline_part
def _add(array: np.ndarray, index: int | tuple[int, int], vector: Vector) -> None:
    store(array, index, load(array, index) + vector)


@inline_part
def _combine(shared: np.ndarray, matrix: int, weights: np.ndarray) -> Vector:
    """The rows of the matrix that starts at `shared[matrix]`, weighted and summed."""
    even, odd = filled(0), filled(0)
    for k in range(0, FACTORS, 2):
        even += load(shared, matrix + k * FACTORS) * weights[k]
        odd += load(shared, matrix + (k + 1) * FACTORS) * weights[k + 1]
    return even + odd


@inline_part
def _times(shared: np.ndarray, matrix: int, vector: Vector, scratch: np.ndarray) -> Vector:
    store(scratch, 0, vector)
    return _combine(shared, matrix, scratch)


@leaf
def initial_state(key: np.uint64, state: np.ndarray) -> None:
    """The state of an item that nothing is known about: a direction drawn from its 64-bit hash."""
    for k in range(FACTORS):
        state[k] = np.int32(mix(np.uint64(key), np.uint64(k)) >> np.uint64(40)) - 2**23
    store(state, 0, unit(load(state, 0)))
    state[_EVIDENCE], state[_COUNT], state[_FOLDED] = _FIRST_EVIDENCE, 0, _NEVER


@inline_part
def is_untaught(state: np.ndarray) -> bool:
    """Whether the factor is still the one that was drawn at random."""
    return state[_FOLDED] == _NEVER and state[_EVIDENCE] == _FIRST_EVIDENCE


@inline
def confidence(rating: np.float32, moments_ago: int, count: int) -> np.float32:
    """How much one history item counts in its user's solve.

    The rating says how likely a return to the item is. Recency and frequency count again beside it,
    since they tell of taste even on a site where nobody returns. Recency goes by the user's own
    moments: the clock added nothing to them on any log measured.
    """
    recency = _ONE / np.float32(1 + moments_ago)
    return np.float32(rating) * recency * np.sqrt(recency * np.float32(min(count, 16)))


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
    """Write the factor of a user whose history is `slots[:n]`, most recent first, at unit length."""
    n = min(n, HISTORY)
    history, squares, total = filled(0), filled(0), _TINY
    for k in range(n):
        factor, weight = load(states, (slots[k], 0)), min(confidences[k], _HUGE)
        history += factor * weight
        squares += factor * factor * weight
        total += weight
    energy = dot(squares, 1) + _TINY
    history *= _ONE / (np.sqrt(energy) * np.sqrt(total))
    flow = _times(shared, _FLOW, _times(shared, _INVERSE, history, scratch), scratch)
    residual = history + flow * (_FLOW_PULL * np.float32(FACTORS / 2)) + mainstream(shared) * _MEAN_PULL

    # Conjugate gradients, preconditioned by M⁻¹. M times the step is carried along, so M is never read.
    solution, step, gram_step, last_size = filled(0), filled(0), filled(0), _ONE
    for _ in range(_STEPS):
        descent = _times(shared, _INVERSE, residual, scratch)
        size = dot(residual, descent)
        step = descent + step * (size / last_size)
        gram_step = residual + gram_step * (size / last_size)
        curved = filled(0)
        for k in range(n):
            factor = load(states, (slots[k], 0))
            curved += factor * (min(confidences[k], _HUGE) * dot(factor, step))
        curved = gram_step + curved * (_FIT / energy)
        length = size / (dot(step, curved) + _TINY)
        solution += step * length
        residual -= curved * length
        last_size = size + _TINY
    solution = unit(solution)

    # Step back from the history's items, most of all from those that score highest.
    echo, total = filled(0), _TINY
    for k in range(n):
        factor = load(states, (slots[k], 0))
        weight = max(dot(factor, solution), np.float32(0)) ** 2
        echo += factor * weight
        total += weight * np.sqrt(dot(factor, factor))
    store(user, 0, unit(solution - _times(shared, _INVERSE, echo, scratch) * (_ECHO / total)))


@inline_part
def mainstream(shared: np.ndarray) -> Vector:
    """The mean direction of lately touched items."""
    return load(shared, _MEAN)


@inline_part
def lasting_taste(
    states: np.ndarray, slots: np.ndarray, n: int, shared: np.ndarray, scratch: np.ndarray
) -> tuple[Vector, Vector]:
    """The mean direction of `slots[:n]`, oldest first, and how that differs from the mainstream, whitened.

    A user's factor follows the latest items. These forget slowly, and are short for a short history.
    """
    summed, total = filled(0), np.float32(0)
    for k in range(min(n, HISTORY)):
        summed += unit(load(states, (slots[n - 1 - k], 0))) * _LASTING_WEIGHTS[k]
        total += _LASTING_WEIGHTS[k]
    scale = _ONE / (total + _LASTING_SHRINK)
    return summed * scale, _times(shared, _INVERSE, summed - mainstream(shared) * total, scratch) * scale


@leaf
def observe(
    states: np.ndarray,
    slots: np.ndarray,
    confidences: np.ndarray,
    n: int,
    target_slot: int,
    weight: np.float32,
    scratch: np.ndarray,
    statistics: np.ndarray,
    target_row: int,
    context_rows: np.ndarray,
    context_count: int,
    shared_statistic: np.ndarray,
) -> None:
    """Add what one event teaches to the statistics of its item and of the user's latest items.

    `slots[:n]` is the history before the event, and `context_rows[k]` the statistics row of `slots[k]`.
    The history counts by the roots of its confidences, so that lasting taste shapes the factors too.
    """
    # A purchase counts for more than a view, but no event counts for more than two.
    weight = np.float32(2) / (_ONE + _ONE / np.float32(weight))
    target = unit(load(states, (target_slot, 0)))
    history, recent_total, context_count = filled(0), _TINY, min(context_count, TAUGHT_HISTORY)
    count = _ONE if n else _ENTRY_COUNT
    for k in range(min(n, TEACHING_HISTORY)):
        if slots[k] == target_slot:
            count = _REPEAT_COUNT
            continue
        share = np.sqrt(min(confidences[k], _HUGE))
        history += unit(load(states, (slots[k], 0))) * share
        if k < context_count:
            recent_total += share
    history = unit(history)

    statistics[target_row, _ADDED_COUNT] += weight * count
    if dot(history, history) > 0:
        _add(statistics, (target_row, 0), (history + target * (_AGREEMENT * dot(history, target))) * weight)
        statistics[target_row, _ADDED_WEIGHT] += weight
    for k in range(context_count):
        if slots[k] != target_slot:
            share = weight * np.sqrt(min(confidences[k], _HUGE)) / recent_total
            _add(statistics, (context_rows[k], 0), target * share)
            statistics[context_rows[k], _ADDED_WEIGHT] += share

    # With t the target and h the history, the matrix gains t tᵀ + h tᵀ − t hᵀ.
    store(scratch, 0, (target + history) * weight)
    store(scratch, FACTORS, target * weight)
    for k in range(FACTORS):
        _add(shared_statistic, k * FACTORS, target * scratch[k] - history * scratch[FACTORS + k])
    _add(shared_statistic, _MEAN, target * weight)
    shared_statistic[_CLOCK] += 1
    shared_statistic[_TOTAL_WEIGHT] += weight


@inline
def fold_size(events_so_far: int, most: int) -> int:
    """The events in the next fold. A young model folds often, since every event is news to it."""
    return min(most, 16 + events_so_far // 32)


@leaf
def fold_item(state: np.ndarray, statistic: np.ndarray, shared: np.ndarray) -> None:
    """Move one item's state by the sum of its statistics. However large that is, it cannot overshoot."""
    added = statistic[_ADDED_WEIGHT]
    if not added + statistic[_ADDED_COUNT] > 0:
        return
    count = state[_COUNT]
    if state[_FOLDED] != _NEVER:
        count /= _ONE + np.float32(int(shared[_CLOCK] - state[_FOLDED]) % _CLOCK_PERIOD) / _COUNT_MEMORY
    count = min(count + statistic[_ADDED_COUNT], _HUGE)
    total = unit(load(state, 0)) * state[_EVIDENCE] + _combine(shared, _INVERSE, statistic)
    total *= _ONE / (_ONE + added / (_ITEM_MEMORY + _MEMORY_GROWTH * count))
    evidence = np.sqrt(dot(total, total))
    if 0 < evidence < np.inf:
        store(state, 0, total * ((_ONE + count / _COUNT_SCALE) ** _LENGTH_POWER / evidence))
        state[_EVIDENCE], state[_COUNT], state[_FOLDED] = evidence, count, shared[_CLOCK]


@leaf
def initial_shared(shared: np.ndarray) -> None:
    """The shared state before any event: no direction is more common than another."""
    for k in range(SHARED_WIDTH):
        shared[k] = 0
    for k in range(0, _MEAN, FACTORS + 1):
        shared[k], shared[_INVERSE + k] = 1 / FACTORS, 1


@inline_part
def _invert(shared: np.ndarray) -> None:
    """Gauss-Jordan elimination in place. M is positive definite, so it needs no pivoting."""
    for k in range(FACTORS):
        pivot_at = _INVERSE + k * FACTORS
        scale = _ONE / shared[pivot_at + k]
        shared[pivot_at + k] = 1
        pivot = load(shared, pivot_at) * scale
        for row_at in range(_INVERSE, _FLOW, FACTORS):
            share = shared[row_at + k]
            shared[row_at + k] = 0
            _add(shared, row_at, pivot * -share)
        store(shared, pivot_at, pivot)


@leaf
def fold_shared(shared: np.ndarray, shared_statistic: np.ndarray) -> None:
    """Move the shared state by the sum of the shared statistics."""
    shared[_CLOCK] = (int(shared[_CLOCK]) + int(shared_statistic[_CLOCK])) % _CLOCK_PERIOD
    scale = _ONE / (_SHARED_MEMORY + shared_statistic[_TOTAL_WEIGHT])
    for k in range(_CLOCK):
        shared[k] = (_SHARED_MEMORY * shared[k] + shared_statistic[k]) * scale
    for i in range(FACTORS):
        for j in range(FACTORS):
            gram = (shared[i * FACTORS + j] + shared[j * FACTORS + i]) * (FACTORS / 2)
            shared[_INVERSE + i * FACTORS + j] = (gram + _RIDGE * (i == j)) / (_ONE + _RIDGE)
    _invert(shared)
    for i in range(FACTORS):
        for j in range(FACTORS):
            shared[_FLOW + i * FACTORS + j] = shared[i * FACTORS + j] - shared[j * FACTORS + i]


def adopt(vectors: np.ndarray) -> np.ndarray:
    """Another model's item vectors [n, d], of any width and scale, as states [n, STATE_WIDTH].

    They are whitened along their strongest axes, which does for them what M⁻¹ does for learned factors.
    """
    states = np.zeros((len(vectors), STATE_WIDTH), np.float32)
    states[:, _FOLDED] = _NEVER
    vectors = np.where(np.isfinite(vectors), vectors, 0).astype(np.float64)
    if not vectors.any():
        return states
    vectors /= np.abs(vectors).max()
    strengths, axes = np.linalg.eigh(vectors.T @ vectors)
    strengths, axes = strengths[-FACTORS:], axes[:, -FACTORS:]
    factors = vectors @ (axes / np.sqrt(strengths + _RIDGE * strengths.mean()))
    lengths = np.linalg.norm(factors, axis=1)
    scale = 1.5 / np.sqrt(np.mean(lengths[lengths > 0] ** 2))
    states[:, : factors.shape[1]] = factors * scale
    states[:, _EVIDENCE] = _ADOPTED_EVIDENCE * (lengths > 0)
    states[:, _COUNT] = _COUNT_SCALE * (np.maximum(lengths * scale, 1) ** (1 / _LENGTH_POWER) - 1)
    return states
