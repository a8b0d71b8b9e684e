"""Resolves the settings, a variant, a placement and a query into what the kernels need."""

import math
from bisect import bisect_right
from collections import OrderedDict
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from msgspec.structs import asdict, replace
from xxhash import xxh3_64_intdigest

from ...models.factor_index import QUICK, THOROUGH
from ...schemas import Query, Settings
from ...schemas.errors import WrongCallError
from ...schemas.event import INTEREST_KINDS
from ...schemas.recommendations import MAX_LIST_LENGTH
from ...schemas.settings.engine import Rules, Variant
from ..replica.model import Model, keys_of
from . import signals
from .filters import Condition
from .views import Eligibility, View
from .workspace import PLAN, World

RELATED = "related"
"""In place of a model's name: rank by likeness to the query's context items."""
EXPLORATION = (0.01, 0.1)
"""Without impressions and with them. A trial that nobody reports teaches little."""
VIEW_BYTES = 128 << 20


class Plan(NamedTuple):
    numbers: np.ndarray
    eligibility: Eligibility
    n: int


class Plans:
    def __init__(self, settings: Settings, model: Model) -> None:
        self._settings, self._model = settings, model
        self.variants = settings.variants or {"default": Variant()}
        self._names = list(self.variants)
        self._bounds = list(accumulate(variant.share for variant in self.variants.values()))
        arms = [(name, variant.share) for name, variant in self.variants.items()]
        self.experiment = xxh3_64_intdigest(repr(arms).encode()) % 2**31 | 1
        """Tells one A/B test from the next, which splits users anew."""
        self._views: OrderedDict[Eligibility, View] = OrderedDict()
        self._plan = lru_cache(1024)(self._resolve)
        for variant in self.variants:  # a wrong rule stops the start, not some later list
            for placement in (None, *settings.placements):
                self.plan(variant, Query(placement=placement))

    def variant_of(self, user: str) -> str:
        position = xxh3_64_intdigest(user.encode(), self.experiment) / 2**64 * self._bounds[-1]
        return self._names[min(bisect_right(self._bounds, position), len(self._names) - 1)]

    def plan(self, variant: str, query: Query, model: str | None = None) -> Plan:
        n = query.n
        if n is None and query.candidates is not None:
            n = min(max(len(query.candidates), 1), MAX_LIST_LENGTH)
        model = RELATED if query.context else model
        return self._plan(variant, query.placement, n, query.categories, query.filters, model)

    def view(self, plan: Plan) -> View:
        if view := self._views.get(plan.eligibility):
            self._views.move_to_end(plan.eligibility)
            view.catch_up()
            return view
        view = self._views[plan.eligibility] = View(self._model, plan.eligibility)
        while len(self._views) > max(8, VIEW_BYTES // (8 * self._model.slot_count + 20_000)):
            self._views.popitem(last=False)
        return view

    def world(self, plan: Plan) -> World:
        view, model = self.view(plan), self._model
        indexes = model.index.arrays, model.published_index.arrays
        return World(model.items, view.shown_as, view.boosts, view.leaders, *indexes)

    def _resolve(
        self,
        variant: str,
        placement: str | None,
        n: int | None,
        categories: tuple[str, ...],
        filters: tuple[str, ...],
        model: str | None,
    ) -> Plan:
        settings = self._settings
        if placement is not None and placement not in settings.placements:
            known = ", ".join(settings.placements) or "none"
            raise WrongCallError(f"There is no placement {placement!r}. The settings have: {known}.")
        if n is not None and not 1 <= n <= MAX_LIST_LENGTH:
            raise WrongCallError(f"n must be from 1 to {MAX_LIST_LENGTH}, not {n}.")
        seen = INTEREST_KINDS if settings.exclude_seen else ()
        rules = Rules(10, (), None, (), (), (), False, MAX_LIST_LENGTH, seen, 1.0, 5, None, "viewed")
        for layer in (
            settings.lists,
            self.variants[variant],
            settings.placements.get(placement or ""),
            Rules(n),
        ):
            rules = _overlaid(rules, layer or Rules())
        conditions = [Condition.parse(text) for text in (*(rules.filters or ()), *filters)]
        if categories:
            conditions.append(Condition("categories", "=", frozenset(categories)))
        eligibility = Eligibility(
            tuple(conditions),
            None if rules.allow is None else frozenset(rules.allow),
            frozenset(rules.deny or ()),
            bool(rules.catalog_only),
            tuple((Condition.parse(boost.filter), boost.by) for boost in rules.boosts or ()),
        )
        model = model or self.variants[variant].model or settings.model
        return Plan(_numbers(settings, rules, variant, model), eligibility, rules.n or 0)


def reserved_items(settings: Settings) -> list[str]:
    layers = (settings.lists, *settings.placements.values(), *settings.variants.values())
    return [
        item for rules in layers for named in (rules.allow, rules.deny, rules.pins) for item in named or ()
    ]


def _overlaid(rules: Rules, layer: Rules) -> Rules:
    """Filters and denials add up, so that no placement undoes a ban. All else is replaced."""
    given = {
        name: value for name, value in asdict(layer).items() if value is not None and hasattr(rules, name)
    }
    for name in given.keys() & {"filters", "deny"}:
        given[name] += getattr(rules, name)
    return replace(rules, **given)


def _numbers(settings: Settings, rules: Rules, variant: str, model: str) -> np.ndarray:
    plans = np.zeros(1, PLAN)
    plan, n = plans[0], rules.n or 0
    plan["n"], plan["learned"], plan["bought"] = n, model == "blend", rules.related_by == "bought"
    plan["linear"] = {**signals.ALONE, RELATED: signals.RELATED, "blend": signals.PRIOR}[model]
    plan["used"] = 1
    for signal, features in signals.SIGNALS.items():
        if signal in settings.learning.without or not (plan["learned"] or plan["linear"][features].any()):
            plan["used"][features] = 0
    used, more = plan["used"], max(n - 10, 0)
    plan["from_history"] = (20 + more) * max(used[signals.SEEN], used[signals.TABLE])
    plan["from_neighbours"] = (40 + 2 * more) * used[signals.WITH_ALL]
    plan["from_trends"] = (8 + more) * used[signals.VISITS] * (model != RELATED)
    plan["from_factors"] = 12 + more if plan["learned"] else 2 * n
    plan["effort"] = QUICK if plan["learned"] else THOROUGH
    plan["exclude_kinds"] = sum({1 << _kind_code(settings, kind) for kind in rules.exclude_kinds or ()})
    plan["max_seen"] = math.floor((rules.max_seen_share or 0) * n + 1e-9)
    plan["max_per_category"] = min(rules.max_per_category or 0, MAX_LIST_LENGTH)
    plan["fatigue_after"] = min(rules.fatigue_after or 0, 255)
    shares = EXPLORATION if rules.exploration is None else (rules.exploration, rules.exploration)
    plan["exploring_places"] = [share * n * plan["learned"] for share in shares]
    pins = keys_of((rules.pins or ())[:MAX_LIST_LENGTH])
    plan["pin_count"], plan["pins"][: len(pins)] = len(pins), pins
    plan["variant_bytes"], plan["variant"][: len(variant)] = len(variant), list(variant.encode())
    return plans


def _kind_code(settings: Settings, kind: str) -> int:
    if kind in INTEREST_KINDS:
        return INTEREST_KINDS.index(kind)
    if kind not in settings.input.kinds:
        raise WrongCallError(f"exclude_kinds names {kind!r}, which is not a kind of interest.")
    return INTEREST_KINDS.index(settings.input.kinds[kind].acts_as or "click")
