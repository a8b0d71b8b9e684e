"""What the stages of one process share. All of it runs on one thread."""

from zlib import crc32

import numpy as np

from ..models.online import ranker
from ..models.online.sentences import sentence_model
from ..schemas import Settings
from .catalog.list_fields import ListFields
from .clock import wall_clock_ms
from .contracts.chores import Chores
from .contracts.factor_sums import FactorSums
from .contracts.messages import RuleChange
from .model.fields import field_named
from .model.model import Model
from .ranking.planning.plans import Plans
from .ranking.scorers import PRIORS
from .rules.rule_set import RuleSet
from .rules.versions import from_settings, successor
from .state.rule_record import RULES, RuleVersion, version_in


def partition_of(user: str, partitions: int) -> int:
    return crc32(user.encode()) % partitions


class Shared:
    def __init__(self, settings: Settings, user_partitions: int, item_partitions: int) -> None:
        self.settings, self.user_partitions, self.item_partitions = settings, user_partitions, item_partitions
        if settings.learning.text_model:
            sentence_model(settings.learning.text_model)  # to fail now, and not at the first listing
        self.kept_since = 0
        """Nothing counts as idle before this time."""
        self.model, self._now = Model([ranker.initial_weights(prior, settings.seed) for prior in PRIORS]), 0
        self.list_fields, self.chores = ListFields(self.model), Chores()
        self.factor_sums = FactorSums()
        self.rules_of_settings = from_settings(settings, wall_clock_ms())
        # They serve until the model topic has a version.
        self.plans = self.plans_for(self.rules_of_settings, None)
        self._use(self.plans.rules.version)
        self.model.on_rules = self._follow_rules

    def plans_for(self, change: RuleChange, latest: RuleVersion | None) -> Plans:
        """What lists would follow after this change. WrongCallError if it has a wrong rule."""
        plans = Plans(self.settings, RuleSet(self.settings, successor(latest, change), self._now), self.model)
        plans.check()
        return plans

    def follow_clock(self, now: int) -> None:
        """Expire listings, and start or end dated rules. Neither is undone by an earlier time."""
        self.model.expire_listings(now)
        self._now = max(self._now, now)
        if self._now >= self.plans.rules.changes_at:
            self._use(self.plans.rules.version)

    def _follow_rules(self) -> None:
        if latest := version_in(self.model.documents[RULES]):
            self._use(latest)
            self.model.catalog_revision += 1

    def _use(self, version: RuleVersion) -> None:
        self.plans.use(rules := RuleSet(self.settings, version, self._now))
        self.model.reserve(rules.named_items())
        self.signature = rules.signature()
        self.longest_list = max(plan.n for plan in self.plans.published())
        self.model.catalog.watched = {
            field_named(name) for plan in self.plans.published() for name in plan.fields
        }

    def partition_of(self, user: str) -> int:
        return partition_of(user, self.user_partitions)

    def partitions_of(self, users: list[str]) -> np.ndarray:
        return np.fromiter(map(crc32, map(str.encode, users)), np.int64, len(users)) % self.user_partitions

    def expiry_cutoff(self, now: int, life: float) -> float:
        """What last arrived before this has expired."""
        return now - life if now - life > self.kept_since else 0
