"""Skip-gram with negative sampling, where a sentence is the set of items that one user liked.

For each ordered pair (i, j) of a set, it raises  log σ(u_i·v_j) + Σ log σ(−u_i·v_n)  over a few items n
drawn by popularity^¾. Barkan and Koenigstein, "Item2Vec" (2016). Pairs are taken in small blocks that
share their negatives, as in Ji, Satish, Li and Dubey (2016), which keeps the work in the cache.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from .base import Count, Dimensions, NonNegative, Positive, unit_rows
from .compiled import inline, kernel
from .factor_model import FactorModel, resumed
from .row_kernels import add_rows, below, inners, mix, padded, random_state, sigmoid

BLOCK = 8
_NOISE_SLOTS_PER_ITEM = 16


@dataclass(kw_only=True, eq=False)
class Item2Vec(FactorModel):
    """Item vectors for `similar`. A user's vector is the mean direction of the items that they liked.

    A user likes what they rated at or above their own mean, and whatever they did not rate.
    """

    name: ClassVar[str] = "item2vec"
    stored: ClassVar[tuple[str, ...]] = (*FactorModel.stored, "input_vectors", "context_vectors")

    factors: Dimensions = 64
    negatives: Count = 5
    epochs: Count = 5
    learning_rate: Positive = 0.025
    subsample: NonNegative = 1e-3
    max_contexts: Count = 512
    centre: bool = False

    def liked(self) -> Any:
        """Sparse ones [users, items]: the sentences."""
        data = self.data
        # Purchases and carts carry an amount in `value`, which says nothing of liking.
        rated = np.isfinite(data.value) & (data.kind < 3)
        totals = np.bincount(data.user[rated], data.value[rated], len(self.users))
        means = totals / np.maximum(np.bincount(data.user[rated], minlength=len(self.users)), 1)
        return data.select(~rated | (data.value >= means[data.user].astype(np.float32))).matrix().sign()

    def _train(self, resume: bool) -> None:
        generator, sets = self._generator(), self.liked()
        counts = np.bincount(sets.indices, minlength=len(self.items))
        shape = len(self.items), self.factors
        inputs, contexts = (generator.random(shape, np.float32) * 2 - 1) / self.factors, np.zeros(shape)
        if resume:
            resumed(inputs, self.input_vectors, resume)
            resumed(contexts, self.context_vectors, resume)
        inputs, contexts = padded(inputs), padded(contexts)
        spread = np.cumsum(counts**0.75)
        slots = max(_NOISE_SLOTS_PER_ITEM * len(counts), 65536)
        noise = np.searchsorted(spread, (np.arange(slots) + 0.5) * spread[-1] / slots).astype(np.int32)
        # word2vec's rule for skipping frequent words. In a small catalog every item would be frequent.
        ratio = max(self.subsample, 1 / np.count_nonzero(counts)) * counts.sum() / np.maximum(counts, 1)
        kept = np.sqrt(ratio) + ratio if self.subsample else np.ones(len(counts))
        state, work = random_state(generator), padded(np.zeros((BLOCK, self.factors)))
        rates = self.learning_rate * np.linspace(1, 0.004, self.epochs + 1)
        for epoch in range(self.epochs):
            sample = sets[generator.permutation(len(self.users))]
            sample.data = (generator.random(sample.nnz) < kept[sample.indices]).astype(np.float32)
            sample.eliminate_zeros()
            sentences = sample.indptr.astype(np.int64), sample.indices.astype(np.int32)
            options = self.negatives, self.max_contexts, rates[epoch], rates[epoch + 1]
            _epoch(inputs, contexts, *sentences, noise, *options, state, work)
        self.input_vectors, self.context_vectors = inputs[:, : self.factors], contexts[:, : self.factors]
        trained = (sets.T @ (np.diff(sets.indptr) > 1) > 0)[:, None]
        items = self.input_vectors * trained
        if self.centre:
            items = items - trained * (counts @ items / counts.sum()).astype(np.float32)
        items = unit_rows(items)
        self._keep(unit_rows(sets @ items), items)


@inline
def step_block(
    inputs: np.ndarray,
    contexts: np.ndarray,
    centres: np.ndarray,
    targets: np.ndarray,
    positives: int,
    negatives: int,
    rate: float,
    slopes: np.ndarray,
    work: np.ndarray,
) -> None:
    """One gradient step for all centres against all targets, of which the first are the positives."""
    for c in range(len(centres)):
        row, pairs = slopes[c], 0
        inners(inputs, centres[c], contexts, targets, len(targets), row)
        for t in range(positives):
            other = targets[t] != centres[c]
            row[t] = np.float32(rate) * sigmoid(-row[t]) * np.float32(other)
            pairs += other
        # The shared negatives stand for `negatives` separate draws for each pair.
        share = np.float32(-rate * negatives * pairs / (len(targets) - positives))
        for t in range(positives, len(targets)):
            row[t] = share * sigmoid(row[t])
        mix(work, c, 0, work, c, 0)
        add_rows(work, c, contexts, targets, len(targets), row)
    for t in range(len(targets)):
        add_rows(contexts, targets[t], inputs, centres, len(centres), slopes[:, t])
    for c in range(len(centres)):
        mix(inputs, centres[c], 1, work, c, 1)


@kernel
def _epoch(
    inputs: np.ndarray,
    contexts: np.ndarray,
    starts: np.ndarray,
    items: np.ndarray,
    noise: np.ndarray,
    negatives: int,
    max_contexts: int,
    first_rate: float,
    last_rate: float,
    state: np.ndarray,
    work: np.ndarray,
) -> None:
    targets, slopes = np.empty(2 * BLOCK, np.int32), np.empty((BLOCK, 2 * BLOCK), np.float32)
    for user in range(len(starts) - 1):
        liked = items[starts[user] : starts[user + 1]]
        size = len(liked)
        if size < 2:
            continue
        rate = first_rate + (last_rate - first_rate) * starts[user] / len(items)
        for place in range(1, size):
            other = below(state, place + 1)
            liked[place], liked[other] = liked[other], liked[place]
        # A huge set gives each item a random part of itself, so that time stays linear.
        reach = min(size, max_contexts)
        for offset in range(0, reach, BLOCK):
            positives = min(BLOCK, reach - offset)
            drawn = min(BLOCK, negatives * positives)
            for first in range(0, size, BLOCK):
                for t in range(positives):
                    targets[t] = liked[(first + offset + t) % size]
                for t in range(positives, positives + drawn):
                    targets[t] = noise[below(state, len(noise))]
                centres, block = liked[first : first + BLOCK], targets[: positives + drawn]
                step_block(inputs, contexts, centres, block, positives, negatives, rate, slopes, work)
