"""Trains a worker's copy of the ranker. The item stage averages the copies, and all serve that."""

import secrets
from collections import deque
from typing import NamedTuple

import numpy as np

from ...models.online import ranker
from ...models.online.features import NAMES, SITUATION_NAMES
from ...models.online.labels import AGAIN, BUY, COMPLEMENTS, FOR_STRANGERS, NEXT, PAGE, RANKERS, SIMILAR
from ...models.online.ranker_training import BATCH, MEAN, Network, whitening
from ..contracts.messages import Weights
from ..model.model import Model
from ..ranking.scorers import PRIORS
from ..state.item_record import Ranker
from .kernel.fact_buffer import RING_SIZES, RING_STARTS, Examples


class Course(NamedTuple):
    young: int
    """Up to so many examples the ranker takes every one. Each costs about as much as two lists."""
    rate: float
    rehearsals: int
    """Old examples for each new one."""


# Baskets are few beside events, so their rankers can afford most of them.
COURSES = {
    NEXT: Course(11_000, 0.01, 2),
    BUY: Course(2000, 0.005, 1),
    PAGE: Course(2000, 0.005, 1),
    SIMILAR: Course(700, 0.005, 1),
    COMPLEMENTS: Course(3000, 0.01, 1),
    AGAIN: Course(16_000, 0.01, 2),
    FOR_STRANGERS[PAGE]: Course(4000, 0.005, 1),
    FOR_STRANGERS[SIMILAR]: Course(1000, 0.005, 1),
    FOR_STRANGERS[COMPLEMENTS]: Course(12_000, 0.01, 1),
}
RENEWAL = 300_000
"""In so many moments even the oldest ranker takes as many examples as it did when young."""
SLOWING = 8000
"""Steps shorten with the root of the examples, counted in these units."""
LEAST_AVERAGING = 0.002
"""The least share of each step in what is served."""
MOST_UNSENT = 256
"""Examples. A ranker is many kilobytes, and a mature one moves little with each."""


class Learner:
    def __init__(self, model: Model, which: int, examples: Examples, seed: int) -> None:
        prior = ranker.initial_weights(PRIORS[which], seed)
        self.examples = examples.rings[RING_STARTS[which] : RING_STARTS[which] + RING_SIZES[which]]
        """A ring, which the user kernel fills."""
        self._which, self._course, self._counts = which, COURSES[which], examples.counts
        self._model, self._random = model, np.random.default_rng(seed)
        self._network, self._whiten_at = Network(prior), 0
        self._id, self._trained, self._sent, self._sent_epoch = secrets.randbits(63), 0, 0, 0
        self._untrained = Ranker(prior.tobytes(), NAMES, SITUATION_NAMES)
        self._familiar: deque[bytes] = deque([self._untrained.weights], maxlen=8)

    @property
    def count(self) -> int:
        return int(self._counts[self._which])

    @property
    def _stored(self) -> Ranker:
        return self._model.rankers.get(RANKERS[self._which], self._untrained)

    @property
    def share(self) -> float:
        """Of the moments that become examples: all at first, and fewer as the ranker matures."""
        young = self._course.young
        return max(min(young / (self._stored.examples + 1), 1.0) ** 3, young / RENEWAL)

    def learn(self) -> Weights | None:
        """Train on the new examples, and rehearse old ones. Returns the weights, at most once a fold."""
        new = min(self.count - self._trained, len(self.examples)) // BATCH * BATCH
        if not new:
            return None
        self._follow_others()
        if self.count >= self._whiten_at:
            self._whitening = whitening(self.examples[: self.count], self._random)
            self._whiten_at = self.count + min(self.count // 2, len(self.examples))
        self._train(new, self._stored.examples)
        self._trained = self.count
        if not np.isfinite(self._network.state).all():
            self._network = Network(self._stored.network)
        news = self.count - self._sent >= min(self._stored.examples // 32, MOST_UNSENT)
        if self._sent_epoch == self._model.epoch or not news:
            return None
        mean = self._network.state[MEAN].tobytes()
        weights = Weights(
            self._id, self.count - self._sent, mean, RANKERS[self._which], NAMES, SITUATION_NAMES
        )
        self._sent, self._sent_epoch = self.count, self._model.epoch
        self._familiar.append(mean)
        return weights

    def _train(self, new: int, known: int) -> None:
        # Old examples among the new keep a burst of one kind from undoing what the others taught. The
        # later ones come more often, since the features drift as the site's counts grow.
        ages = self._random.random(self._course.rehearsals * new) ** 2 * min(self.count, len(self.examples))
        order = (self.count - 1 - np.concatenate([np.arange(new), ages.astype(int)])) % len(self.examples)
        self._random.shuffle(order)
        rate = self._course.rate / min(1 + known / SLOWING, 10) ** 0.5
        averaging = max(LEAST_AVERAGING, 80 / (known + 200))
        self._network.train(self._whitening, self.examples, order, rate, averaging)

    def _follow_others(self) -> None:
        if self._stored.weights not in self._familiar:
            self._familiar.append(self._stored.weights)
            self._network.move_toward(self._stored.network, 0.5 if self._trained else 1.0)
