"""Trains a worker's copy of the ranker. The item stage averages the copies, and all serve that."""

import secrets
from collections import deque

import numpy as np

from ...models import ranker
from ..replica.model import Model
from .messages import Weights

KEPT_EXAMPLES = 8192
YOUNG = 20_000
"""Up to this many examples the ranker takes every one, and rehearses old ones."""
REHEARSALS = 4
RATE = 0.003


class Learner:
    def __init__(self, model: Model, prior: np.ndarray, seed: int) -> None:
        self.examples = np.zeros(KEPT_EXAMPLES, ranker.EXAMPLE)
        """A ring, which the user kernel fills."""
        self.count = 0
        self._model, self._random = model, np.random.default_rng(seed)
        self._state = np.zeros((4, ranker.WEIGHTS), np.float32)
        self._state[0] = self._state[3] = prior
        self._id, self._trained, self._sent, self._sent_epoch = secrets.randbits(63), 0, 0, 0
        self._familiar: deque[bytes] = deque([b""], maxlen=8)

    @property
    def _youth(self) -> float:
        return min(YOUNG / (self._model.site.examples + 1), 1.0)

    @property
    def share(self) -> float:
        """Of the moments that become examples: all at first, and fewer as the ranker matures."""
        return max(self._youth**3, 0.025, self._model.site.leisure**2)

    def learn(self) -> Weights | None:
        """Train on the new examples, and rehearse old ones. Returns the weights, at most once a fold."""
        new = min(self.count - self._trained, KEPT_EXAMPLES) // ranker.BATCH * ranker.BATCH
        if not new:
            return None
        self._follow_others()
        known = self._model.site.examples
        rehearsed = (
            int(new * REHEARSALS * max(self._youth**2, self._model.site.leisure))
            // ranker.BATCH
            * ranker.BATCH
        )
        fresh = np.arange(self.count - new, self.count) % KEPT_EXAMPLES
        old = self._random.integers(0, min(self.count, KEPT_EXAMPLES), rehearsed)
        rate = RATE / min(1 + known / YOUNG, 10) ** 0.5
        averaging = max(0.005, 20 / (known + 200))
        order = self._random.permutation(np.concatenate([fresh, old]))
        ranker.train(self._state, self.examples, order, rate, averaging)
        self._trained = self.count
        if not np.isfinite(self._state).all():
            self._state[:] = 0
            self._state[0] = self._state[3] = self._model.items.site[0]["weights"]
        if self._sent_epoch == self._model.epoch:
            return None
        weights = Weights(self._id, self.count - self._sent, self._state[3].tobytes())
        self._sent, self._sent_epoch = self.count, self._model.epoch
        self._familiar.append(weights.weights)
        return weights

    def _follow_others(self) -> None:
        served = self._model.site.weights
        if served not in self._familiar:
            self._familiar.append(served)
            pull = 0.5 if self._trained else 1.0
            self._state[[0, 3]] += pull * (np.frombuffer(served, np.float32) - self._state[3])
