"""The two lists that any model must beat."""

from functools import cached_property
from typing import Any

import numpy as np

from ...schemas.durations import DAY
from .base import Model, Positive


class _Fading(Model):
    half_life_days: Positive = 7.0

    def _train(self, resume: bool) -> None:
        """Nothing to fit: the scores are sums over the events."""

    def _faded(self, now: np.ndarray | int) -> np.ndarray:
        return self.data.weight * np.exp2(np.minimum(self.data.time - now, 0) / (self.half_life_days * DAY))


class Trending(_Fading):
    """The same list for everyone: events count for half as much with each half-life of age."""

    half_life_days: Positive = 1.0

    @cached_property
    def _popularity(self) -> np.ndarray:
        return np.bincount(self.data.item, self._faded(self.data.now), len(self.items)).astype(np.float32)

    def _scores(self, users: np.ndarray) -> np.ndarray:
        return np.tile(self._popularity, (len(users), 1))


class History(_Fading):
    """The user's own items, the recent and frequent first. All other items score 0."""

    @cached_property
    def _own(self) -> Any:
        last = np.full(len(self.users), self.data.time[0])
        np.maximum.at(last, self.data.user, self.data.time)
        return self.data.matrix(np.maximum(self._faded(last[self.data.user]), 1e-30))

    def _scores(self, users: np.ndarray) -> np.ndarray:
        return self._own[users].toarray()
