"""What the stages of one process share. All of it runs on one thread."""

from zlib import crc32

import numpy as np

from ..models.online import ranker
from ..schemas import Query, Settings
from .model.model import Model
from .ranking.plans import Plans
from .ranking.scorers import PRIOR
from .rules.rule_set import RuleSet


def partition_of(user: str, partitions: int) -> int:
    return crc32(user.encode()) % partitions


class Shared:
    def __init__(self, settings: Settings, user_partitions: int, item_partitions: int) -> None:
        self.settings, self.user_partitions, self.item_partitions = settings, user_partitions, item_partitions
        rules = RuleSet(settings)
        self.model = Model([ranker.initial_weights(PRIOR, settings.seed)], rules.named_items())
        self.plans = Plans(settings, rules, self.model)
        self.longest_list = max(self.plans.plan(name, Query()).n for name in rules.variants)
        self.kept_since = 0
        """Nothing counts as idle before this time."""

    def partition_of(self, user: str) -> int:
        return partition_of(user, self.user_partitions)

    def partitions_of(self, users: list[str]) -> np.ndarray:
        return np.fromiter(map(crc32, map(str.encode, users)), np.int64, len(users)) % self.user_partitions

    def expiry_cutoff(self, now: int, life: float) -> float:
        """What last arrived before this has expired."""
        return now - life if now - life > self.kept_since else 0
