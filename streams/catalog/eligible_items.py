"""The catalog as one set of rules sees it: what is eligible, what is boosted, and what leads."""

import logging
import math
from collections import OrderedDict
from collections.abc import Iterable
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from ...models.kernels.compiled import leaf
from ...models.kernels.records import zeros_of
from ...schemas.errors import WrongCallError
from ..model.arrays import distinct, grown
from ..model.columns import Mask
from ..model.listings import OFF_SALE, ON_SALE, UNLISTED
from ..model.model import Model, Slots
from .eligibility import Eligibility
from .shortlist import Shortlist
from .top_items import TopItems, update_top_items

log = logging.getLogger(__name__)

CACHE_BYTES = 128 << 20
"""For the rules' own views, and as much again for those of queries."""
LEAST_KEPT, REMEMBERED_QUERIES = 16, 256
CLOCK_STEP_MS = 1000
"""A bound that follows the clock moves this much at a time."""
SLOTS_A_JUDGEMENT = 2000
"""Judging one product takes as long as a pass over the columns takes for this many slots."""


class EligibleItems:
    """`shown_as[product]` is the slot that a list names for it: itself, a variant, or 0 if ineligible."""

    def __init__(self, model: Model, rules: Eligibility, shortlist: Shortlist) -> None:
        self._model, self.rules, self._shortlist = model, rules, shortlist
        self._conditions = [condition for condition in rules.conditions if not condition.context]
        self._boosts = [(condition, math.log(by)) for condition, by in rules.boosts if not condition.context]
        self._moving = [condition for condition in rules.every_condition if condition.moves]
        self._admits_unlisted = rules.allow is None and rules.admits("", None)
        self.revoked_at = model.epoch, model.catalog.now
        """Changes when a slot that was shown no longer is."""
        self._rebuild()

    def catch_up(self) -> None:
        model = self._model
        behind = model.epoch - self._epoch
        if behind > len(model.changes):
            self.revoked_at = model.epoch, model.catalog.now
            return self._rebuild()
        if self._slots < model.slot_count:
            self._extend()
        moved = self._moving and model.catalog.now >= self._now + CLOCK_STEP_MS
        if not (behind or moved):
            return None
        self._epoch, changes = model.epoch, list(islice(reversed(model.changes), behind))
        learned = [change.learned for change in changes]
        listed = [*(change.catalog for change in changes), *([self._crossed()] if moved else ())]
        if sum(map(len, listed)) > 16 + self._slots // SLOTS_A_JUDGEMENT:
            shown = self.shown_as[: self._slots]
            self._rebuild()
            return self._note_revoked(shown, self.shown_as[: self._slots])
        if any(map(len, listed)):
            learned.append(self._judge(distinct(*listed)))
        if learned:
            changed = distinct(*learned) if behind > 1 or len(learned) > 1 else learned[0]
            if not update_top_items(self.top_items, model.items, self.shown_as, self.boosts, changed):
                self._find_top_items()
        return None

    def _rebuild(self) -> None:
        model, catalog, rules = self._model, self._model.catalog, self.rules
        self._epoch, self._now = model.epoch, catalog.now - catalog.now % CLOCK_STEP_MS
        count = self._slots = catalog.cover(model.items)
        status = catalog.status[:count]
        passes = status == ON_SALE
        if not (rules.catalog_only or catalog.is_whole):
            passes |= status == UNLISTED
        for condition in self._conditions:
            passes &= condition.passing(catalog.columns, count, self._now)
        if rules.allow is not None:
            passes &= self._named(rules.allow)
        if rules.deny:
            passes &= ~self._named(rules.deny)
        self.shown_as, self.boosts = (
            np.zeros(count, np.int32),
            np.zeros(count * bool(self._boosts), np.float32),
        )
        _choose_shown(self.shown_as, passes, status, catalog.products, catalog.order)
        for condition, by in self._boosts:
            _boost(self.boosts, self.shown_as, condition.passing(catalog.columns, count, self._now), by)
        self._find_top_items()

    def _named(self, names: frozenset[str]) -> Mask:
        """These items, and their variants."""
        slots, named = self._model.find(list(names)).tolist(), np.zeros(self._slots, np.bool_)
        named[slots + [one for slot in slots for one in self._model.catalog.groups.get(slot, ())]] = True
        return named

    def _find_top_items(self) -> None:
        self.top_items = zeros_of(TopItems, 1)
        slots = self._shortlist.of(self.shown_as[: self._slots], self.boosts)
        update_top_items(self.top_items, self._model.items, self.shown_as, self.boosts, slots)

    def _extend(self) -> None:
        catalog = self._model.catalog
        known, self._slots = self._slots, catalog.cover(self._model.items)
        self.shown_as = grown(self.shown_as, known, self._slots)
        if self._boosts:
            self.boosts = grown(self.boosts, known, self._slots)
            self.boosts[known : self._slots] = self._boost_of(0)
        if self._admits_unlisted and not catalog.is_whole:
            unlisted = catalog.status[known : self._slots] == UNLISTED
            self.shown_as[known : self._slots] = np.arange(known, self._slots) * unlisted

    def _crossed(self) -> Slots:
        catalog, marks = self._model.catalog, np.zeros(self._slots, np.bool_)
        before, self._now = self._now, catalog.now - catalog.now % CLOCK_STEP_MS
        for condition in self._moving:
            condition.mark_crossed(marks, catalog.columns, before, self._now)
        return np.flatnonzero(marks[1:]).astype(np.int32) + 1

    def _judge(self, slots: Slots) -> Slots:
        """Decide anew on these slots and their products, and return all of them."""
        products = self._model.catalog.products
        judged = distinct(slots[slots > 0], products[slots[slots > 0]])
        shown, self.shown_as[judged] = self.shown_as[judged], 0
        for product in judged[products[judged] == judged].tolist():
            slot = self.shown_as[product] = self._representative(product)
            if self._boosts:
                self.boosts[product] = self._boost_of(slot)
        self._note_revoked(shown, self.shown_as[judged])
        return judged

    def _note_revoked(self, before: Slots, after: Slots) -> None:
        if ((before != after) & (before > 0)).any():
            self.revoked_at = self._model.epoch, self._now

    def _boost_of(self, slot: int) -> float:
        item = self._model.catalog.entries.get(slot)
        return sum(by for condition, by in self._boosts if condition.holds(item, self._now))

    def _representative(self, product: int) -> int:
        catalog = self._model.catalog
        if catalog.status[product] == OFF_SALE:
            return 0
        for slot in (product, *catalog.variants(product)):
            if catalog.status[slot] == ON_SALE:
                item = catalog.entries[slot]
                if self.rules.admits(item.item, item, self._now):
                    return slot
        return 0


@leaf
def _choose_shown(
    shown_as: Slots, passes: Mask, status: NDArray[np.uint8], products: Slots, order: Slots
) -> None:
    """`_representative`, for every product."""
    for slot in range(1, len(passes)):
        shown_as[slot] = slot * (passes[slot] & (products[slot] == slot))
    for slot in range(1, len(passes)):
        product = products[slot]
        if product != slot and passes[slot] and products[product] == product and status[product] != OFF_SALE:
            rival = shown_as[product]
            shown_as[product] = rival if rival and order[rival] < order[slot] else slot


@leaf
def _boost(boosts: NDArray[np.float32], shown_as: Slots, passes: Mask, by: float) -> None:
    for slot in range(len(boosts)):
        boosts[slot] += np.float32(by) * passes[np.uint32(shown_as[slot])]


class EligibleCache:
    """A query's own view is kept only once it is asked for again, and never pushes out one of the rules."""

    def __init__(self, model: Model) -> None:
        self._model, self._shortlist = model, Shortlist(model)
        self._standing, self._passing = (OrderedDict[Eligibility, EligibleItems]() for _ in range(2))
        self._asked, self._warned = OrderedDict[int, None](), set[str]()
        self._least = LEAST_KEPT

    def revocations(self, published: Iterable[Eligibility]) -> object:
        """Differs from its last value if a list that was made under these rules may now break them."""
        distinct_rules = dict.fromkeys(published)
        self._least = LEAST_KEPT + len(distinct_rules)  # a view that is made anew starts a sweep
        views = [self.under(rules) for rules in distinct_rules]
        for view in views:
            try:
                if not view.top_items["counts"].any():
                    view.rules.explain_emptiness(self._model.catalog)
            except WrongCallError as error:
                if str(error) not in self._warned:
                    self._warned.add(str(error))
                    log.warning("Published lists are empty. %s", error)
        return [(view.rules, view.revoked_at) for view in views]

    def under(self, rules: Eligibility) -> EligibleItems:
        self._shortlist.keep_up()
        kept = self._passing if rules.passing else self._standing
        if eligible := kept.get(rules):
            kept.move_to_end(rules)
            eligible.catch_up()
            return eligible
        eligible = EligibleItems(self._model, rules, self._shortlist)
        if rules.passing and hash(rules) not in self._asked:
            self._asked[hash(rules)] = None
            if len(self._asked) > REMEMBERED_QUERIES:
                self._asked.popitem(last=False)
            return eligible
        kept[rules] = eligible
        while len(kept) > max(self._least, CACHE_BYTES // (8 * self._model.slot_count + 20_000)):
            kept.popitem(last=False)
        return eligible
