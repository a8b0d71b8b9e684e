"""The catalog as one set of rules sees it: what is eligible, what is boosted, and what leads."""

import math
from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ...models.kernels.records import zeros_of
from ...schemas import Item
from ..model.arrays import distinct, grown
from ..model.model import Model
from .filters import Condition
from .top_items import TOP_ITEMS, update_top_items

CACHE_BYTES = 128 << 20


@dataclass(frozen=True, slots=True)
class Eligibility:
    conditions: tuple[Condition, ...] = ()
    allow: frozenset[str] | None = None
    deny: frozenset[str] = frozenset()
    catalog_only: bool = False
    boosts: tuple[tuple[Condition, float], ...] = ()

    def admits(self, name: str, item: Item | None) -> bool:
        """Availability aside."""
        names = (name, item and item.group)
        if not self.deny.isdisjoint(names) or (self.allow is not None and self.allow.isdisjoint(names)):
            return False
        if item is None and self.catalog_only:
            return False
        return all(condition.holds(item) for condition in self.conditions)


class EligibleItems:
    """`shown_as[product]` is the slot that a list names for it: itself, a variant, or 0 if ineligible."""

    def __init__(self, model: Model, rules: Eligibility) -> None:
        self._model, self.rules = model, rules
        self._admits_unknown = rules.allow is None and rules.admits("", None)
        self._rebuild()

    def catch_up(self) -> None:
        model = self._model
        behind = model.epoch - self._epoch
        if behind > len(model.changes):
            return self._rebuild()
        self._extend()
        if behind:
            self._epoch = model.epoch
            changes = list(islice(reversed(model.changes), behind))
            judged = self._judge(slot for change in changes for slot in change.catalog)
            changed = changes[0].learned
            if behind > 1 or len(judged):
                changed = distinct(judged, *(change.learned for change in changes))
            if not update_top_items(self.top_items, model.items, self.shown_as, self.boosts, changed):
                self._find_top_items()

    def _rebuild(self) -> None:
        model, rules = self._model, self.rules
        self._epoch, self._slots = model.epoch, 0
        self.shown_as, self.boosts = np.zeros(0, np.int32), np.zeros(0, np.float32)
        self._extend()
        listed: Iterable[int] = model.catalog.entries
        for condition in rules.conditions:
            if (condition.field, condition.sign) == ("categories", "="):
                listed = set().union(*(model.catalog.categories.get(name, ()) for name in condition.texts))
        self._judge([*listed, *model.find([*(rules.allow or ()), *rules.deny]).tolist()])
        self._find_top_items()

    def _find_top_items(self) -> None:
        self.top_items = zeros_of(TOP_ITEMS, 1)
        eligible = np.flatnonzero(self.shown_as[: self._slots]).astype(np.int32)
        update_top_items(self.top_items, self._model.items, self.shown_as, self.boosts, eligible)

    def _extend(self) -> None:
        known, self._slots = self._slots, self._model.slot_count
        if known < self._slots:
            self.shown_as = grown(self.shown_as, known, self._slots)
            if self.rules.boosts:
                self.boosts = grown(self.boosts, known, self._slots)
            if self._admits_unknown:
                self.shown_as[known : self._slots] = np.arange(known, self._slots)

    def _judge(self, slots: Iterable[int]) -> np.ndarray:
        """Decide anew on these slots and their products, and return all of them."""
        judged = np.fromiter(slots, np.int32)
        if not len(judged):
            return judged
        products = self._model.items.places["product"]
        judged = distinct(judged[judged > 0], products[judged[judged > 0]])
        self.shown_as[judged] = 0
        entries = self._model.catalog.entries
        for product in judged[products[judged] == judged].tolist():
            shown = self.shown_as[product] = self._representative(product)
            if self.rules.boosts:
                boosts = (by for condition, by in self.rules.boosts if condition.holds(entries.get(shown)))
                self.boosts[product] = sum(map(math.log, boosts))
        return judged

    def _representative(self, product: int) -> int:
        catalog = self._model.catalog
        own, variants = catalog.entries.get(product), catalog.groups.get(product)
        if own and not catalog.on_sale(own):
            return 0
        if not own and variants is None:
            names = self._model.names(np.array([product], np.int32))
            return product if names and self.rules.admits(names[0], None) else 0
        # By id, so that every worker names the same variant.
        members = sorted(variants or (), key=lambda slot: catalog.entries[slot].item)
        for slot in [product, *members] if own else members:
            item = catalog.entries[slot]
            if catalog.on_sale(item) and self.rules.admits(item.item, item):
                return slot
        return 0


class EligibleCache:
    def __init__(self, model: Model) -> None:
        self._model, self._kept = model, OrderedDict[Eligibility, EligibleItems]()

    def under(self, rules: Eligibility) -> EligibleItems:
        if eligible := self._kept.get(rules):
            self._kept.move_to_end(rules)
            eligible.catch_up()
            return eligible
        eligible = self._kept[rules] = EligibleItems(self._model, rules)
        while len(self._kept) > max(8, CACHE_BYTES // (8 * self._model.slot_count + 20_000)):
            self._kept.popitem(last=False)
        return eligible
