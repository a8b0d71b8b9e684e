"""What the stages of one process share. All of it runs on one thread."""

from zlib import crc32

import numpy as np

from ...models import ranker
from ...schemas import Query, Settings
from ..ranking.plans import Plans, reserved_items
from ..ranking.signals import PRIOR
from ..replica.model import Model
from .learner import Learner
from .runner import Runner


class Core:
    def __init__(self, settings: Settings, user_partitions: int = 1, item_partitions: int = 1) -> None:
        self.settings, self.user_partitions, self.item_partitions = settings, user_partitions, item_partitions
        prior = ranker.initial_weights(PRIOR, settings.seed)
        self.model = Model(prior, reserved_items(settings))
        self.plans = Plans(settings, self.model)
        self.longest_list = max(self.plans.plan(name, Query()).n for name in self.plans.variants)
        self.learner = Learner(self.model, prior, settings.seed)
        self.runner = Runner(settings, self.model, self.plans, self.learner.examples)

    def partition_of(self, user: str) -> int:
        return crc32(user.encode()) % self.user_partitions

    def partitions_of(self, users: list[str]) -> np.ndarray:
        return np.fromiter(map(crc32, map(str.encode, users)), np.int64, len(users)) % self.user_partitions

    def expiry_cutoff(self, now: int, life: float) -> float:
        """What last arrived before this has expired."""
        return now - life if now - life > self.runner.work["kept_since"] else 0

    @staticmethod
    def warm_up() -> None:
        """Compile or load every kernel, so that no event waits for one."""
        from .warm_up import warm_up

        warm_up()
