"""Stochastic gradient steps of the hybrid model.

Steps are Adagrad's, with one accumulator for each embedding and one for each bias.
"""

import numpy as np

from ...kernels.bits import prefetch
from ...kernels.compiled import inline, leaf
from ...kernels.ordered import contains
from ...kernels.rows import Real, below, inner, mix, sigmoid
from ...kernels.simd import WIDTH, filled, load, store

Table = tuple[np.ndarray, np.ndarray]
"""Embeddings and scalars, with a row for each feature."""
Side = tuple[np.ndarray, np.ndarray]
"""Users' or items' features, as the starts and the columns of a CSR matrix."""
Step = tuple[np.float32, np.float32, np.float32]
"""The learning rate, the decay and the number of factors."""

LOSSES = ("logistic", "bpr", "warp", "k-os")
LOGISTIC, BPR, WARP, K_OS = range(4)
BIAS, BIAS_SQUARES, EMBEDDING_SQUARES = range(3)
USER, POSITIVE, NEGATIVE = range(3)

_MAX_WARP_WEIGHT = 10.0
_AHEAD = 12
_CACHED_FLOATS = 2**18


@inline
def _gather(table: Table, side: Side, one: int, work: np.ndarray, row: int) -> np.float32:
    """Put the sum of a user's or item's embeddings in work[row], and return the sum of its biases."""
    (embeddings, scalars), (starts, features) = table, side
    bias = np.float32(0)
    for place in range(starts[one], starts[one + 1]):
        bias += scalars[features[place], BIAS]
    for at in range(0, work.shape[1], WIDTH):
        total = filled(0)
        for place in range(starts[one], starts[one + 1]):
            total += load(embeddings, (features[place], at))
        store(work, (row, at), total)
    return bias


@inline
def _score(table: Table, items: Side, item: int, work: np.ndarray, row: int) -> np.float32:
    """The item's score for work[USER], less the user's bias."""
    return _gather(table, items, item, work, row) + inner(work, USER, work, row)


@inline
def _climb(
    table: Table, side: Side, one: int, work: np.ndarray, row: int, slope: Real, bias_slope: Real, step: Step
) -> None:
    """Move the features of a user or item up the gradient: slope * work[row], and bias_slope."""
    (embeddings, scalars), (starts, features), (rate, decay, factors) = table, side, step
    slope, bias_slope = np.float32(slope), np.float32(bias_slope)
    square = slope * slope * inner(work, row, work, row) / factors
    for place in range(starts[one], starts[one + 1]):
        feature = features[place]
        size = rate / np.sqrt(scalars[feature, EMBEDDING_SQUARES])
        mix(embeddings, feature, np.float32(1) / (np.float32(1) + size * decay), work, row, size * slope)
        scalars[feature, EMBEDDING_SQUARES] += square
        scalars[feature, BIAS] += rate * bias_slope / np.sqrt(scalars[feature, BIAS_SQUARES])
        scalars[feature, BIAS_SQUARES] += bias_slope * bias_slope


@inline
def _kth_best(
    table: Table, items: Side, own: np.ndarray, k: int, state: np.ndarray, work: np.ndarray, drawn: np.ndarray
) -> int:
    """Of len(drawn) random items of the user's, the one with the k-th highest score."""
    count = min(len(drawn), len(own))
    for place in range(count):
        item = own[below(state, len(own))]
        drawn[place, 0], drawn[place, 1] = _score(table, items, item, work, POSITIVE), item
    for place in range(count):
        ahead = 0
        for other in range(count):
            score, rival = drawn[place, 0], drawn[other, 0]
            ahead += (rival > score) | ((rival == score) & (other < place))
        if ahead == min(k, count) - 1:
            return int(drawn[place, 1])
    return own[0]


@inline
def _fetch(array: np.ndarray, row: int | np.ndarray) -> None:
    """These rows are aligned, and do not need the half line that `prefetch` adds."""
    prefetch(array, row * array.strides[0], array.strides[0] - 32)


@inline
def _fetch_ahead(table: Table, side: Side, coming: np.ndarray, now: int) -> None:
    """Fetch what later examples need. Each stage reads what the one before it asked for."""
    (embeddings, scalars), (starts, features) = table, side
    _fetch(starts, coming[now + _AHEAD])
    _fetch(features, starts[coming[now + _AHEAD // 2]])
    first = starts[coming[now + _AHEAD // 4]]
    if first < len(features):
        _fetch(scalars, features[first])
        _fetch(embeddings, features[first])


@leaf
def run_epoch(
    table: Table,
    users: Side,
    items: Side,
    seen: Side,
    examples: tuple[np.ndarray, np.ndarray, np.ndarray],
    candidates: np.ndarray,
    loss: int,
    max_sampled: int,
    k: int,
    step: Step,
    state: np.ndarray,
    work: np.ndarray,
    drawn: np.ndarray,
) -> None:
    """One step for each (user, item, weight) of `examples`, against negatives from `candidates`."""
    (starts, seen_items), (example_users, example_items, weights) = seen, examples
    for example in range(len(weights)):
        if table[0].size > _CACHED_FLOATS and example + _AHEAD < len(weights):
            _fetch_ahead(table, users, example_users, example)
            _fetch_ahead(table, items, example_items, example)
            _fetch(starts, example_users[example + _AHEAD])
            _fetch(seen_items, starts[example_users[example + _AHEAD // 2]])
        user, item, weight = example_users[example], example_items[example], weights[example]
        own = seen_items[starts[user] : starts[user + 1]]
        user_bias = _gather(table, users, user, work, USER)
        if loss == K_OS:
            item = _kth_best(table, items, own, k, state, work, drawn)
        positive = _score(table, items, item, work, POSITIVE)
        up = down = np.float32(0)
        rival = item
        for attempt in range(1, max_sampled + 1):
            rival = candidates[below(state, len(candidates))]
            negative = _score(table, items, rival, work, NEGATIVE)
            if (loss >= WARP and negative <= positive - 1) or contains(own, rival):
                continue
            if loss == LOGISTIC:
                up, down = sigmoid(-positive - user_bias), sigmoid(negative + user_bias)
            elif loss == BPR:
                up = down = sigmoid(negative - positive)
            else:
                # The draws that it took to find a violation estimate the item's rank.
                rank = np.float32(len(candidates) - 1) / np.float32(attempt)
                up = down = np.float32(min(np.log(rank + np.float32(1)), _MAX_WARP_WEIGHT))
            break
        if up or down:
            up, down = up * weight, down * weight
            _climb(table, items, item, work, USER, up, up, step)
            _climb(table, items, rival, work, USER, -down, -down, step)
            mix(work, POSITIVE, up, work, NEGATIVE, -down)
            _climb(table, users, user, work, POSITIVE, 1, up - down, step)
