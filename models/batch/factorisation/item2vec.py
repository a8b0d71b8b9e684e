"""Skip-gram with negative sampling, where a sentence is the set of items that one user liked.

For each ordered pair (i, j) of a set, it raises  log σ(u_i·v_j) + Σ log σ(−u_i·v_n)  over a few items n
drawn by popularity^¾. Barkan and Koenigstein, "Item2Vec" (2016). Pairs are taken in small blocks that
share their negatives, as in Ji, Satish, Li and Dubey (2016), which keeps the work in the cache.
"""

from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from ....schemas.event import INTEREST_KINDS
from ...kernels.compiled import inline, kernel
from ...kernels.rows import add_rows, below, clear, inners, mix, padded, random_state, sigmoid
from ..base import Count, Dimensions, NonNegative, Positive, unit_rows
from .factor_model import FactorModel, resumed

BLOCK = 8
NEGATIVES_A_BLOCK = 16
_PAIRS_OF_A_COMMON_ITEM = 4000
_MAX_SPEED_UP = 16
_GOLDEN = np.uint64(0x9E3779B9)
_NOISE_SLOTS_PER_ITEM = 16


class Item2Vec(FactorModel):
    """Item vectors for `similar`. A user's vector is the mean direction of the items that they liked.

    A user likes what they rated at or above their own mean, and whatever they did not rate. Vectors have
    length 1, or less for items that fewer than `min_count` users liked, whose directions are mostly noise.
    `centre` takes away the direction that all items share, so popular items get less popular neighbours.
    """

    stored: ClassVar[tuple[str, ...]] = (*FactorModel.stored, "input_vectors", "context_vectors")

    factors: Dimensions = 64
    negatives: Count = 5
    epochs: Count = 5
    learning_rate: Positive = 0.0125
    subsample: NonNegative = 1e-3
    max_contexts: Count = 512
    min_count: Count = 10
    centre: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.input_vectors = self.context_vectors = self.item_vectors

    def liked(self) -> Any:
        """Sparse ones [users, items]: the sentences."""
        data = self.data
        # Purchases and carts carry an amount in `value`, which says nothing of liking.
        rated = np.isfinite(data.value) & (data.kind < INTEREST_KINDS.index("cart"))
        totals = np.bincount(data.user[rated], data.value[rated], len(self.users))
        means = totals / np.maximum(np.bincount(data.user[rated], minlength=len(self.users)), 1)
        return data.select(~rated | (data.value >= means[data.user].astype(np.float32))).matrix().sign()

    def _train(self, resume: bool) -> None:
        sets = self.liked()
        counts = np.bincount(sets.indices, minlength=len(self.items))
        pairs = sets.T @ np.minimum(np.diff(sets.indptr) - 1, self.max_contexts)
        self._run_epochs(sets, counts, pairs, resume)
        items = self.input_vectors
        if self.centre:
            items = items - counts @ items / counts.sum()
        items = unit_rows(items) * (np.minimum(counts / self.min_count, 1) * (pairs > 0))[:, None]
        self._keep(unit_rows(sets @ items), items)

    def _run_epochs(self, sets: Any, counts: np.ndarray, pairs: np.ndarray, resume: bool) -> None:
        generator, shape = self._generator(), (len(self.items), self.factors)
        inputs = (generator.random(shape, np.float32) * 2 - 1) / self.factors
        inputs = padded(resumed(inputs, self.input_vectors, resume))
        contexts = padded(resumed(np.zeros(shape, np.float32), self.context_vectors, resume))
        # An item in few pairs gets few steps, so they are longer, as Adagrad would make them.
        speed_up = np.clip(np.sqrt(_PAIRS_OF_A_COMMON_ITEM / np.maximum(pairs, 1)), 1, _MAX_SPEED_UP)
        paces, noise = (self.learning_rate * speed_up).astype(np.float32), _noise_table(counts)
        # word2vec's rule for skipping frequent words. In a small catalog every item would be frequent.
        ratio = max(self.subsample, 1 / np.count_nonzero(counts)) * counts.sum() / np.maximum(counts, 1)
        kept = np.sqrt(ratio) + ratio if self.subsample else np.ones(len(counts))
        state, work = random_state(generator), padded(np.zeros((BLOCK, self.factors)))
        for rates in pairwise(np.linspace(1, 0.004, self.epochs + 1)):
            sample = sets.copy()
            sample.data = (generator.random(sample.nnz) < kept[sample.indices]).astype(np.float32)
            sample.eliminate_zeros()
            sentences = sample.indptr.astype(np.int64), sample.indices.astype(np.int32)
            turns = generator.permutation(_turns(np.diff(sample.indptr), self.max_contexts))
            _epoch(inputs, contexts, *sentences, turns, noise, self.negatives, paces, rates, state, work)
        self.input_vectors, self.context_vectors = inputs[:, : self.factors], contexts[:, : self.factors]

    @cached_property
    def _directions(self) -> Any:
        return self.item_vectors


def _noise_table(counts: np.ndarray) -> np.ndarray:
    """Item numbers in rising order, each repeated in proportion to count^¾."""
    spread, slots = np.cumsum(counts**0.75), max(_NOISE_SLOTS_PER_ITEM * len(counts), 65536)
    return np.searchsorted(spread, (np.arange(slots) + 0.5) * spread[-1] / slots).astype(np.int32)


def _turns(sizes: np.ndarray, max_contexts: int) -> np.ndarray:
    """Rows of (user, offset, count): in one turn, each of the user's items meets `count` others.

    Shuffled turns keep one large set from pulling the vectors its way. In a huge set each item meets a
    random `max_contexts` others, so that time stays linear.
    """
    reach = np.minimum(sizes, max_contexts) * (sizes > 1)
    counts = -(-reach // BLOCK)
    users = np.repeat(np.arange(len(sizes)), counts)
    offsets = BLOCK * (np.arange(len(users)) - (np.cumsum(counts) - counts)[users])
    return np.column_stack([users, offsets, np.minimum(BLOCK, reach[users] - offsets)])


@inline
def step_block(
    inputs: np.ndarray,
    contexts: np.ndarray,
    centres: np.ndarray,
    targets: np.ndarray,
    positives: int,
    negatives: int,
    rate: float,
    paces: np.ndarray,
    slopes: np.ndarray,
    work: np.ndarray,
) -> None:
    """One gradient step for all centres against all targets, of which the first are the positives."""
    for c in range(len(centres)):
        row, pairs = slopes[c], 0
        inners(inputs, centres[c], contexts, targets, row)
        for t in range(positives):
            other = targets[t] != centres[c]
            row[t] = np.float32(rate) * sigmoid(-row[t]) * np.float32(other)
            pairs += other
        # The shared negatives stand for `negatives` separate draws for each pair.
        share = np.float32(-rate * negatives * pairs / (len(targets) - positives))
        for t in range(positives, len(targets)):
            row[t] = share * sigmoid(row[t])
        clear(work, c)
        add_rows(work, c, contexts, targets, row)
    for t in range(len(targets)):
        for c in range(len(centres)):
            slopes[c, t] *= paces[targets[t]]
        add_rows(contexts, targets[t], inputs, centres, slopes[:, t])
    for c in range(len(centres)):
        mix(inputs, centres[c], 1, work, c, np.float32(paces[centres[c]]))


@kernel
def _epoch(
    inputs: np.ndarray,
    contexts: np.ndarray,
    starts: np.ndarray,
    items: np.ndarray,
    turns: np.ndarray,
    noise: np.ndarray,
    negatives: int,
    paces: np.ndarray,
    rates: tuple[float, float],
    state: np.ndarray,
    work: np.ndarray,
) -> None:
    targets = np.empty(BLOCK + NEGATIVES_A_BLOCK, np.int32)
    slopes = np.empty((BLOCK, BLOCK + NEGATIVES_A_BLOCK), np.float32)
    for user in range(len(starts) - 1):
        for place in range(starts[user] + 1, starts[user + 1]):
            other = starts[user] + below(state, place - starts[user] + 1)
            items[place], items[other] = items[other], items[place]
    position = np.uint64(below(state, 2**31))
    for turn, (user, offset, positives) in enumerate(turns):
        liked = items[starts[user] : starts[user + 1]]
        rate = rates[0] + (rates[1] - rates[0]) * turn / len(turns)
        drawn = min(NEGATIVES_A_BLOCK, negatives * positives)
        for first in range(0, len(liked), BLOCK):
            for t in range(positives):
                targets[t] = liked[(first + offset + t) % len(liked)]
            # Steps of the golden ratio cover the noise more evenly than random draws.
            for t in range(positives, positives + drawn):
                position = (position + _GOLDEN) & np.uint64(2**32 - 1)
                targets[t] = noise[(position * np.uint64(len(noise))) >> np.uint64(32)]
            centres, block = liked[first : first + BLOCK], targets[: positives + drawn]
            step_block(inputs, contexts, centres, block, positives, negatives, rate, paces, slopes, work)
