"""Turns the rules for one list into what the kernels need."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from ...models.kernels.records import Table, zeros_of
from ...models.online.factor_index import QUICK, THOROUGH
from ...models.online.features import TABLE, by_column, column
from ...schemas import Item, Query, Settings
from ...schemas.event import INTEREST_KINDS
from ...schemas.recommendations import MAX_LIST_LENGTH
from ...schemas.settings.rules import Rules
from ..catalog.eligible_items import Eligibility, EligibleCache
from ..model.model import Model, keys_of
from ..rules.rule_set import RuleSet, eligibility_of, pins_of
from .scorers import ALONE, LIKENESS, PRIOR
from .workspace import PLAN, Config, PlanRecord, RankingContext, Request

RELATED = "related"
"""In place of a model's name: rank by likeness to the query's context items."""
EXPLORATION = (0.01, 0.1)
"""Without impressions and with them. A trial that nobody reports teaches little."""
_NO_CONTEXTS = frozenset[str]()


class Plan(NamedTuple):
    numbers: Table[PlanRecord]
    eligibility: Eligibility
    n: int
    ranks_by_context: bool
    fields: tuple[str, ...] = ()


class Plans:
    def __init__(self, settings: Settings, rules: RuleSet, model: Model) -> None:
        self._settings, self.rules, self._model = settings, rules, model
        self.eligible = EligibleCache(model)
        self._plan = lru_cache(1024)(self._resolve)

    def use(self, rules: RuleSet) -> None:
        self.rules = rules
        self._plan.cache_clear()

    def check(self) -> None:
        """A wrong rule must fail when it is given, not in some later list."""
        self.rules.check()
        for variant in self.rules.variants:
            self.plan(variant, Query())
        for placement in self.rules.placements:
            self.plan(self.rules.anonymous_variant, Query(placement=placement))

    def plan(self, variant: str, query: Query, model: str | None = None) -> Plan:
        n = query.n
        if n is None and query.candidates is not None:
            n = min(max(len(query.candidates), 1), MAX_LIST_LENGTH)
        met = _NO_CONTEXTS
        if query.context:
            met = self.rules.contexts_met(self._entries(query.context))
            # A trending control must stay what the site would show with no recommender.
            model = model if self.rules.variants[variant].model == "trending" else RELATED
        return self._plan(variant, query.placement, Rules(n=n), met, query.categories, query.filters, model)

    def published(self) -> list[Plan]:
        """Those of the lists on the topic."""
        return [self.plan(variant, Query()) for variant in self.rules.variants]

    def context(self, plan: Plan, config: Table[Config], request: Table[Request]) -> RankingContext:
        eligible, model = self.eligible.under(plan.eligibility), self._model
        indexes = model.index.arrays, model.published_index.arrays
        offer = eligible.shown_as, eligible.boosts, eligible.top_items
        return RankingContext(config, request, model.items, *offer, *indexes)

    def _entries(self, names: Sequence[str]) -> Iterator[Item]:
        for name, slot in zip(names, self._model.find(names).tolist(), strict=True):
            yield self._model.catalog.entries.get(slot) or Item(name)

    def _resolve(
        self,
        variant: str,
        placement: str | None,
        asked: Rules,
        met: frozenset[str],
        categories: tuple[str, ...],
        filters: tuple[str, ...],
        model: str | None,
    ) -> Plan:
        rules = self.rules.resolve(variant, placement, asked, met)
        model = model or self.rules.variants[variant].model or self._settings.model
        numbers = _numbers(self._settings, rules, variant, placement, model)
        eligibility = eligibility_of(rules, categories, filters)
        return Plan(numbers, eligibility, rules.n or 0, model != "trending", rules.fields or ())


def _numbers(
    settings: Settings, rules: Rules, variant: str, placement: str | None, model: str
) -> Table[PlanRecord]:
    plans = zeros_of(PLAN, 1)
    plan, n = plans[0], rules.n or 0
    plan["n"], plan["learned"], plan["bought"] = n, model == "blend", rules.related_by == "bought"
    plan["linear"] = {**ALONE, RELATED: LIKENESS, "blend": PRIOR}[model]
    weighed = {feature.signal for feature, weight in zip(TABLE, plan["linear"], strict=False) if weight}
    signals = ({feature.signal for feature in TABLE} if plan["learned"] else weighed) - {
        *settings.learning.without
    }
    plan["used"] = by_column({feature.name: feature.signal in signals for feature in TABLE})
    used, more = plan["used"], max(n - 10, 0)
    plan["from_history"] = (20 + more) * max(used[column("seen")], used[column("probability")])
    plan["from_neighbours"] = (40 + 2 * more) * used[column("with_all")]
    plan["from_trends"] = (8 + more) * used[column("visits")] * (model != RELATED)
    plan["from_factors"] = 12 + more if plan["learned"] else 2 * n
    plan["effort"] = QUICK if plan["learned"] else THOROUGH
    plan["exclude_kinds"] = sum({1 << _kind_code(settings, kind) for kind in rules.exclude_kinds or ()})
    plan["max_seen"] = math.floor((rules.max_seen_share or 0) * n + 1e-9)
    plan["max_per_category"] = min(rules.max_per_category or 0, MAX_LIST_LENGTH)
    plan["fatigue_after"] = min(rules.fatigue_after or 0, 255)
    shares = EXPLORATION if rules.exploration is None else (rules.exploration, rules.exploration)
    plan["exploring_places"] = [share * n * plan["learned"] for share in shares]
    pins = pins_of(rules)
    plan["pin_count"], plan["pins"][: len(pins)] = len(pins), keys_of([pin.item for pin in pins])
    plan["pin_places"][: len(pins)] = [(pin.position or 1) - 1 for pin in pins]
    label = (f"{variant}:{placement}" if placement else variant).encode()
    plan["variant_bytes"], plan["label_bytes"], plan["label"][: len(label)] = (
        len(variant),
        len(label),
        list(label),
    )
    return plans


def _kind_code(settings: Settings, kind: str) -> int:
    if kind in INTEREST_KINDS:
        return INTEREST_KINDS.index(kind)
    return INTEREST_KINDS.index(settings.input.kinds[kind].acts_as or "click")
