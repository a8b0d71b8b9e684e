"""Trains a worker's copy of the ranker. The item stage averages the copies, and all serve that."""

import secrets
from collections import deque

import numpy as np

from ...models.online import ranker
from ...models.online.features import NAMES, SITUATION_NAMES
from ...models.online.labels import BUY, NEXT, PAGE, SIMILAR, TASKS
from ...models.online.ranker_training import BATCH, MEAN, Network, whitening
from ..contracts.messages import Weights
from ..model.model import Model
from ..ranking.scorers import PRIORS
from ..state.item_record import Ranker
from .kernel.fact_buffer import RING_SIZES, RING_STARTS, Examples

YOUNG = 8000
"""Up to this many examples the ranker takes every one, and its steps stay long."""
LEAST_SHARE = 0.04
EFFORT = {PAGE: 0.5, SIMILAR: 0.2, BUY: 0.5}
"""Against the next ranker's. Nearly every moment could teach these, and they need fewer."""
RATE = 0.01
AVERAGING = (0.02, 0.002)
"""The least share of each step in what is served. The other rankers rehearse less, so wander more."""
MOST_UNSENT = 256
"""Examples. A ranker is many kilobytes, and a mature one moves little with each."""
SCHOOLING = 2048
"""The examples that must be at hand for a further network to catch up on."""


class Learner:
    def __init__(self, model: Model, task: int, examples: Examples, seed: int) -> None:
        prior = ranker.initial_weights(PRIORS[task], seed)
        self.examples = examples.rings[RING_STARTS[task] : RING_STARTS[task] + RING_SIZES[task]]
        """A ring, which the user kernel fills."""
        self._task, self._counts = task, examples.counts
        self._model, self._prior, self._seed, self._random = model, prior, seed, np.random.default_rng(seed)
        self._networks, self._whiten_at = [Network(prior)], 0
        self._id, self._trained, self._sent, self._sent_epoch = secrets.randbits(63), 0, 0, 0
        self._untrained = Ranker(prior.tobytes(), NAMES, SITUATION_NAMES)
        self._familiar: deque[bytes] = deque([self._untrained.weights], maxlen=8)

    @property
    def count(self) -> int:
        return int(self._counts[self._task])

    @property
    def _stored(self) -> Ranker:
        return self._model.rankers.get(TASKS[self._task], self._untrained)

    @property
    def share(self) -> float:
        """Of the moments that become examples: all at first, and fewer as the ranker matures."""
        youth = min(YOUNG / (self._stored.examples + 1), 1.0)
        return max(youth**3, self._model.site.quietness, LEAST_SHARE) * EFFORT.get(self._task, 1)

    def learn(self) -> Weights | None:
        """Train on the new examples, and rehearse old ones. Returns the weights, at most once a fold."""
        new = min(self.count - self._trained, len(self.examples)) // BATCH * BATCH
        if not new:
            return None
        self._follow_others()
        if self.count >= self._whiten_at:
            self._whitening = whitening(self.examples[: self.count], self._random)
            self._whiten_at = self.count + min(self.count // 2, len(self.examples))
        if self._task == NEXT:
            self._fit_networks_to_traffic()
        for network in self._networks:
            self._train(network, new, self._stored.examples)
        self._trained = self.count
        if not all(np.isfinite(network.state).all() for network in self._networks):
            self._networks = list(map(Network, self._stored.networks))
        news = self.count - self._sent >= min(self._stored.examples // 32, MOST_UNSENT)
        if self._sent_epoch == self._model.epoch or not news:
            return None
        means = b"".join([network.state[MEAN].tobytes() for network in self._networks])
        weights = Weights(self._id, self.count - self._sent, means, TASKS[self._task], NAMES, SITUATION_NAMES)
        self._sent, self._sent_epoch = self.count, self._model.epoch
        self._familiar.append(means)
        return weights

    def _train(self, network: Network, new: int, known: int) -> None:
        # Old examples among the new keep a burst of one kind from undoing what the others taught.
        old = self._random.integers(0, min(self.count, len(self.examples)), new)
        order = np.concatenate([np.arange(self.count - new, self.count) % len(self.examples), old])
        self._random.shuffle(order)
        rate, averaging = (
            RATE / min(1 + known / YOUNG, 10) ** 0.5,
            max(AVERAGING[self._task != NEXT], 80 / (known + 200)),
        )
        network.train(self._whitening, self.examples, order, rate, averaging)

    def _fit_networks_to_traffic(self) -> None:
        """More for a quiet site. In its first day every site looks quiet, so that does not count."""
        site, count = self._model.site, len(self._networks)
        settled = min(1.5 * (1 - site.daily_events / (site.events + 1)), 1.0)
        wanted = 1 + (ranker.MOST_NETWORKS - 0.1) * site.quietness * settled
        if wanted >= count + 1 and self.count >= SCHOOLING:
            network = Network(ranker.initial_weights(self._prior[ranker.LINEAR :], self._seed + count))
            self._train(network, min(self.count, len(self.examples)), SCHOOLING)
            self._networks.append(network)
        elif wanted < count - 0.5:
            self._networks.pop()

    def _follow_others(self) -> None:
        stored = self._stored.weights
        if stored not in self._familiar:
            self._familiar.append(stored)
            served = self._stored.networks
            for network, weights in zip(self._networks, served, strict=False):
                network.move_toward(weights, 0.5 if self._trained else 1.0)
            self._networks += map(Network, served[len(self._networks) :])
