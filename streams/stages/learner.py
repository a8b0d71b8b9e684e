"""Trains a worker's copy of the ranker. The item stage averages the copies, and all serve that."""

import secrets
from collections import deque

import numpy as np

from ...models import ranker
from ...models.ranker_training import BATCH, LATEST, MEAN, new_state, train, whitening
from ..replica.model import Model
from .messages import Weights

KEPT_EXAMPLES = 4096
YOUNG = 8000
"""Up to this many examples the ranker takes every one, and its steps stay long."""
LEAST_SHARE = 0.04
RATE = 0.01


class Learner:
    def __init__(self, model: Model, prior: np.ndarray, seed: int) -> None:
        self.examples = np.zeros(KEPT_EXAMPLES, ranker.EXAMPLE)
        """A ring, which the user kernel fills."""
        self.count = 0
        self._model, self._random = model, np.random.default_rng(seed)
        self._state, self._steps, self._whiten_at = new_state(prior), 0, 0
        self._id, self._trained, self._sent, self._sent_epoch = secrets.randbits(63), 0, 0, 0
        self._familiar: deque[bytes] = deque([b""], maxlen=8)

    @property
    def share(self) -> float:
        """Of the moments that become examples: all at first, and fewer as the ranker matures."""
        site = self._model.site
        return max(min(YOUNG / (site.examples + 1), 1.0) ** 3, site.leisure, LEAST_SHARE)

    def learn(self) -> Weights | None:
        """Train on the new examples, and rehearse old ones. Returns the weights, at most once a fold."""
        new = min(self.count - self._trained, KEPT_EXAMPLES) // BATCH * BATCH
        if not new:
            return None
        self._follow_others()
        if self.count >= self._whiten_at:
            self._whitening = whitening(self.examples[: self.count], self._random)
            self._whiten_at = self.count + min(self.count // 2, KEPT_EXAMPLES)
        known = self._model.site.examples
        rate = RATE / min(1 + known / YOUNG, 10) ** 0.5
        averaging = max(0.02, 80 / (known + 200))
        # Old examples among the new keep a burst of one kind from undoing what the others taught.
        old = self._random.integers(0, min(self.count, KEPT_EXAMPLES), new)
        order = self._random.permutation(
            np.append(np.arange(self.count - new, self.count) % KEPT_EXAMPLES, old)
        )
        train(self._state, self._whitening, self.examples, order, self._steps, rate, averaging)
        self._trained, self._steps = self.count, self._steps + len(order) // BATCH
        if not np.isfinite(self._state).all():
            self._state, self._steps = new_state(self._model.items.site[0]["weights"]), 0
        if self._sent_epoch == self._model.epoch:
            return None
        weights = Weights(self._id, self.count - self._sent, self._state[MEAN].tobytes())
        self._sent, self._sent_epoch = self.count, self._model.epoch
        self._familiar.append(weights.weights)
        return weights

    def _follow_others(self) -> None:
        served = self._model.site.weights
        if served not in self._familiar:
            self._familiar.append(served)
            pull = 0.5 if self._trained else 1.0
            self._state[[LATEST, MEAN]] += pull * (np.frombuffer(served, np.float32) - self._state[MEAN])
