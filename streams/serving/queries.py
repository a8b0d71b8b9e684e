"""Answers from committed state. A query creates none."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from ...models.online import history_levels, thompson
from ...schemas import Entry, Query, Recommendations, Rulebook
from ...schemas.durations import DAY
from ...schemas.errors import WrongCallError
from ...schemas.event import INTEREST_KINDS
from ...schemas.recommendations import PurposeName
from ..catalog.search import CatalogPage, CatalogSearch
from ..experiments.outcomes import variants_of
from ..experiments.placements import Period, Placements, over_time
from ..experiments.report import Goal
from ..experiments.results import Experiments, experiments
from ..items.site import chooses_by_purchase
from ..ranking.planning.plans import Plan, Plans
from ..ranking.workspace import MAX_CONTEXT, MAX_NAMED
from ..state import user_record
from ..state.item_record import key_of
from ..state.rule_record import BY_HOUR
from ..state.store import Store
from ..state.user_rows import checked, read_whole
from ..users.disclosure import disclose
from .core import Core
from .rulebook import RuleQueries

COUNTED_KINDS = (*INTEREST_KINDS, "impression", "dislike", "return")
MAX_PAGE_LISTS = 20


class _Named(msgspec.Struct):
    item: str


class _Items(msgspec.Struct):
    items: list[_Named]


_ITEMS = msgspec.json.Decoder(_Items)


class Queries:
    def __init__(self, core: Core, store_of: Callable[[str], Store]) -> None:
        self._core, self._store_of = core, store_of
        self.rules = RuleQueries(core)
        self._search = CatalogSearch(core.model)

    def recommend(self, user: str, query: Query, now_ms: int) -> bytes:
        plans = self._plans_at(now_ms)
        plan = plans.plan(self.variant_of(user, plans), query)
        return self._answer(plan, query, user, self.record(user), now_ms)

    def page(self, user: str, queries: Sequence[Query], context: Sequence[str], now_ms: int) -> list[bytes]:
        """A list for each query, with no item twice. `context` serves the queries that have none."""
        if len(queries) > MAX_PAGE_LISTS:
            raise WrongCallError(f"A page takes at most {MAX_PAGE_LISTS} lists, not {len(queries)}.")
        plans, record, shown, lists = self._plans_at(now_ms), self.record(user), list[str](), list[bytes]()
        variant = self.variant_of(user, plans)
        for query in queries:
            shown += [entry.item for entry in _ITEMS.decode(lists[-1]).items] if lists else ()
            query = replace(query, exclude=(*query.exclude, *shown), context=query.context or tuple(context))
            lists.append(self._answer(plans.plan(variant, query), query, user, record, now_ms))
        return lists

    def preview(
        self, rules: Rulebook, user: str, query: Query, now_ms: int, variant: str | None = None
    ) -> bytes:
        """The list that `rules` would give, in the user's variant or another."""
        self._core.follow_clock(now_ms)
        plans = self.rules.draft(rules)
        if variant is not None and variant not in plans.rules.variants:
            raise WrongCallError(f"There is no variant {variant!r}.")
        plan = plans.plan(variant or self.variant_of(user, plans), query)
        return self._answer(plan, query, user, self.record(user), now_ms)

    def similar(self, item: str, query: Query, now_ms: int) -> dict[str, Any] | None:
        return (
            self._anonymous(replace(query, context=(item,)), "similar", now_ms) if self._slot(item) else None
        )

    def trending(self, query: Query, now_ms: int) -> dict[str, Any]:
        return self._anonymous(query, "trending", now_ms)

    def user(self, user: str) -> dict[str, Any] | None:
        if not (record := self.record(user)):
            return None
        header, tables = user_record.parse(checked(user, record))
        if not header["events"] and not header["impressions"]:
            return None
        model, entries = self._core.model, tables["history"][::-1]
        slots = model.items.places["product"][model.find_keys(entries["key"])]
        history: dict[str, dict[str, Any]] = {}
        # Entries from before their items were grouped come to the same name.
        for item, (count, last) in zip(
            model.names(slots[slots > 0]), entries[slots > 0][["count", "last"]].tolist(), strict=True
        ):
            history.setdefault(item, {"item": item, "count": 0, "last": last})["count"] += count
        return {"user": user, "events": int(header["events"]), "history": list(history.values())}

    def disclose(self, user: str) -> dict[str, Any] | None:
        return disclose(self._core, self._store_of(user), user)

    def item(self, item: str) -> dict[str, Any] | None:
        if not (slot := self._slot(item)):
            return None
        model, items = self._core.model, self._core.model.items
        # A product's counts take in its variants'.
        slots = np.array([slot, *model.catalog.groups.get(slot, ())])
        totals = np.hstack([items.statistics[field][slots].sum(axis=0) for field in ("counts", "objections")])
        counts = Counter(dict(zip(COUNTED_KINDS, totals.tolist(), strict=True)))
        for key in items.places["key"][slots].tolist():
            counts.update(model.own_kinds.get(key))
        row, beta = items.statistics[items.places["product"][slot]], {}
        half_life = self._core.settings.learning.beta_half_life_days * DAY
        faded = row["faded"].astype(float) * 2 ** -min(max(model.clock - int(row["time"]), 0) / half_life, 60)
        for step, name in enumerate(thompson.STEP_NAMES):
            trials, successes = row["exact"][2 * step : 2 * step + 2].tolist()
            alpha, rest = thompson.posterior(items.site[0]["rates"][step], *faded[2 * step : 2 * step + 2])
            beta[name] = {"trials": trials, "successes": successes, "alpha": alpha, "beta": rest}
        catalog = msgspec.to_builtins(model.catalog.entries.get(slot))
        return {"item": item, "counts": dict(+counts), "beta": beta, "catalog": catalog}

    def catalog(
        self, text: str = "", filters: Sequence[str] = (), cursor: str = "", n: int = 50, now_ms: int = 0
    ) -> CatalogPage:
        """A page of the entries that have `text` in their id or title, and pass the filters."""
        self._core.follow_clock(now_ms)
        return self._search.page(text, filters, cursor, n)

    def table(self) -> dict[str, Any]:
        site = self._core.model.site
        counts = site.cell_counts
        table = np.frombuffer(site.table, np.float32) if site.table else history_levels.prior_table()
        return {
            "choice": "purchase" if chooses_by_purchase(counts) else "return",
            "fitted": bool(site.table),
            "recency": history_levels.labels(history_levels.RECENCY_STARTS),
            "frequency": history_levels.labels(history_levels.FREQUENCY_STARTS),
            "probability": table.reshape(history_levels.SHAPE).tolist(),
            "pairs": counts[0].round().tolist(),
        }

    def experiments(self, goal: Goal | None = None) -> Experiments:
        return experiments(self._core.model, self._core.plans.rules.test, goal)

    def placements(self, by: Period, days: int, now_ms: int) -> Placements:
        return over_time(self._core.model.documents[BY_HOUR], by, days, now_ms)

    def coverage(self) -> float:
        return min(np.count_nonzero(self._core.runner.offered) / max(self._core.model.item_count, 1), 1.0)

    def known(self, items: Sequence[str]) -> tuple[str, ...]:
        """Those for which `item` has an answer."""
        model = self._core.model
        return tuple(compress(items, model.items.item_features["listed"][model.find(items)].tolist()))

    def _slot(self, item: str) -> int:
        slot = int(self._core.model.find([item])[0])
        return slot if self._core.model.items.item_features["listed"][slot] else 0

    def record(self, user: str) -> bytes | None:
        record = read_whole(self._store_of(user), [user_record.PREFIX + user.encode()])[0]
        return record if user_record.is_record(record) else None

    def variant_of(self, user: str, plans: Plans) -> str:
        return variants_of(plans.rules, self._store_of(user), [user])[0]

    def _plans_at(self, now: int) -> Plans:
        self._core.follow_clock(now)
        return self._core.plans

    def _anonymous(self, query: Query, purpose: PurposeName, now: int) -> dict[str, Any]:
        plans = self._plans_at(now)
        answer = self._answer(plans.plan(plans.rules.anonymous_variant, query, purpose), query, "", None, now)
        return {"items": msgspec.json.decode(answer)["items"]}

    def _answer(self, plan: Plan, query: Query, user: str, record: bytes | None, now: int) -> bytes:
        model = self._core.model
        if query.filters or query.context or query.fields is not None:
            fields = plan.fields if query.fields is None else query.fields
            plan = plan._replace(eligibility=plan.eligibility.for_query(model, query), fields=fields)
        answer = self._ranked(plan, query, user, record, now)
        # Rules may come before any catalog.
        if plan.eligibility.conditions and b'"items":[]' in answer and model.catalog.entries:
            plan.eligibility.explain_emptiness(model.catalog)
        return answer

    def _ranked(self, plan: Plan, query: Query, user: str, record: bytes | None, now: int) -> bytes:
        runner = self._core.runner
        if not (query.exclude or query.context or query.candidates is not None):
            return runner.answer(plan, user, record, now)
        request = runner.request
        try:
            self._name("exclude", query.exclude, "excluded", MAX_NAMED)
            self._name("context", query.context, "related", MAX_CONTEXT)
            if query.candidates is not None:
                self._name("candidates", query.candidates, "given", MAX_NAMED)
            answer = runner.answer(plan, user, record, now)
        finally:
            request["excluded_count"], request["related_count"], request["given_count"] = 0, 0, -1
        return self._as_given(answer, plan, query) if query.candidates else answer

    def _name(self, parameter: str, names: Sequence[str], field: str, most: int) -> None:
        if len(names) > most:
            raise WrongCallError(f"{parameter} takes at most {most} items, not {len(names)}.")
        model, request = self._core.model, self._core.runner.request
        request[field][: len(names)] = model.items.places["product"][model.find(names)]
        request[f"{field}_count"] = len(names)

    def _as_given(self, answer: bytes, plan: Plan, query: Query) -> bytes:
        """A group goes by the variant that the caller gave. Unknown candidates come last, in their order."""
        names, model = list(dict.fromkeys(query.candidates or ())), self._core.model
        slots, products = model.find(names), model.items.places["product"]
        listed = model.items.item_features["listed"][slots]
        if listed.all() and not model.catalog.groups:
            return answer
        made, given = msgspec.json.decode(answer, type=Recommendations), dict[int, str]()
        for name, slot in zip(names, slots.tolist(), strict=True):
            item = model.catalog.entries.get(slot)
            if not item or (
                model.catalog.on_sale(item) and plan.eligibility.admits(name, item, model.catalog.now)
            ):
                given.setdefault(products[slot], name)
        chosen = zip(made.items, products[model.find([entry.item for entry in made.items])], strict=True)
        made.items = [replace(entry, item=given[product]) for entry, product in chosen if product in given]
        taken = {*query.exclude, *query.context, *(entry.item for entry in made.items)}
        for name, known in zip(names, listed, strict=True):
            if (
                not known
                and name not in taken
                and len(made.items) < plan.n
                and plan.eligibility.admits(name, None)
                and model.catalog.takes_unlisted(key_of(name))
            ):
                made.items.append(Entry(name, 0.0, "available"))
        answer = msgspec.json.encode(made)
        return self._core.list_fields.add(answer, plan.fields) if plan.fields else answer
