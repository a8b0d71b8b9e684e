"""Turns the rules for one list into what the kernels need."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from ....models.kernels.records import Table
from ....models.online.labels import TASKS
from ....schemas import Item, Query, Settings
from ....schemas.recommendations import MAX_LIST_LENGTH, PurposeName
from ....schemas.settings.rules import Rules
from ...catalog.eligibility import Eligibility
from ...catalog.eligible_items import EligibleCache
from ...model.model import Model
from ...rules.rule_set import RuleSet, eligibility_of
from ..workspace import ONLY_SEEN, Config, PlanRecord, RankingContext, Request
from .plan_records import plan_records
from .purposes import LESSONS, ON_A_PAGE, PURPOSES


class Plan(NamedTuple):
    numbers: Table[PlanRecord]
    lessons: Table[PlanRecord]
    eligibility: Eligibility
    n: int
    fields: tuple[str, ...] = ()


class Plans:
    def __init__(self, settings: Settings, rules: RuleSet, model: Model) -> None:
        self._settings, self.rules, self._model = settings, rules, model
        self.eligible = EligibleCache(model)
        self._plan, self._lessons = lru_cache(1024)(self._resolve), lru_cache(None)(self._resolve_lessons)

    def use(self, rules: RuleSet) -> None:
        self.rules = rules
        self._plan.cache_clear()
        self._lessons.cache_clear()

    def check(self) -> None:
        """A wrong rule must fail when it is given, not in some later list."""
        self.rules.check()
        for variant in self.rules.variants:
            self.plan(variant, Query())
        for placement in self.rules.placements:
            self.plan(self.rules.anonymous_variant, Query(placement=placement))

    def plan(self, variant: str, query: Query, purpose: PurposeName | None = None) -> Plan:
        """`purpose` is that of a route, and holds unless the query or its placement has one."""
        n = query.n
        if n is None and query.candidates is not None:
            n = min(max(len(query.candidates), 1), MAX_LIST_LENGTH)
        met = self.rules.contexts_met(self._entries(query.context)) if query.context else None
        asked = Rules(n=n, purpose=query.purpose, objective=query.objective, window=query.window)
        return self._plan(variant, query.placement, asked, met, query.categories, query.filters, purpose)

    def published(self) -> list[Plan]:
        """Those of the lists on the topics."""
        queries = [Query(placement=name) for name in (None, *self.rules.published)]
        return [self.plan(variant, query) for variant in self.rules.variants for query in queries]

    def revocations(self) -> object:
        return self.eligible.revocations(plan.eligibility for plan in self.published())

    def context(self, plan: Plan, config: Table[Config], request: Table[Request]) -> RankingContext:
        eligible, model = self.eligible.under(plan.eligibility), self._model
        indexes = model.index.arrays, model.published_index.arrays
        offer = eligible.shown_as, eligible.boosts, eligible.top_items
        content = model.content.arrays(model.items)
        return RankingContext(config, request, plan.lessons, model.items, *offer, *indexes, content)

    def _entries(self, names: Sequence[str]) -> Iterator[Item]:
        for name, slot in zip(names, self._model.find(names).tolist(), strict=True):
            yield self._model.catalog.entries.get(slot) or Item(name)

    def _resolve(
        self,
        variant: str,
        placement: str | None,
        asked: Rules,
        met: frozenset[str] | None,
        categories: tuple[str, ...],
        filters: tuple[str, ...],
        of_route: PurposeName | None,
    ) -> Plan:
        """`met` is None for a query with no context."""
        rules, settings = self.rules.resolve(variant, placement, asked, met or frozenset()), self._settings
        named = asked.purpose or self.rules.placements.get(placement or "", Rules()).purpose
        name = named or of_route or rules.purpose or "for-you"
        if met is not None and rules.related_by == "bought" and not named:
            name = "complements"
        purpose = ON_A_PAGE[name] if met is not None and name in ON_A_PAGE else PURPOSES[name]
        # A variant's model is its whole way of ranking, as a control needs. The settings' replaces the blend.
        model = None if of_route or purpose.own >= ONLY_SEEN else self.rules.variants[variant].model
        model = model or (settings.model if name in ON_A_PAGE else "blend")
        numbers = plan_records(settings, rules, [purpose], model)
        label = (f"{variant}:{placement}" if placement else variant).encode()
        numbers["variant_bytes"], numbers["label_bytes"] = len(variant), len(label)
        numbers["label"][0, : len(label)] = list(label)
        eligibility = eligibility_of(rules, categories, filters)
        return Plan(numbers, self._lessons(variant), eligibility, rules.n or 0, rules.fields or ())

    def _resolve_lessons(self, variant: str) -> Table[PlanRecord]:
        rules = replace(self.rules.resolve(variant, None, Rules()), n=10, objective=None)
        model = self.rules.variants[variant].model or self._settings.model
        return plan_records(self._settings, rules, [LESSONS[task] for task in range(len(TASKS))], model)
