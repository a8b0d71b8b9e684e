"""The catalog by slot: its entries, their groups and categories, and whether each is on sale."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...schemas import Item
from ...schemas.categories import with_ancestors
from ..state.catalog_record import Listed, digest_of, encode_entry
from .arena import Arena
from .arrays import NEVER, Items, distinct, grown
from .columns import Columns
from .entries import Entries, Features, features_of, write_features
from .fields import values_of

Slots = NDArray[np.int32]

UNLISTED, ON_SALE, OFF_SALE, OMITTED, NAME_ONLY = range(5)
"""A slot's status. OFF_SALE holds a product's variants back too, and OMITTED, by a feed, does not.
NAME_ONLY has no entry, and yet is no item to recommend: it is a group, or its entry was freed."""

_BY_SLOT = ("status", "products", "order", "expires", "since", "changed", "restated", "digests")


class Catalog:
    def __init__(self) -> None:
        self.entries, self.columns = Entries(), Columns()
        self.labels = Arena()
        """The id, a zero and the title, case-folded: for searching."""
        self.groups: dict[int, set[int]] = {}
        self.categories: set[str] = set()
        self.freed: set[int] = set()
        """The keys of items that stay withdrawn without an entry."""
        self.is_whole = False
        """A feed was given as the whole catalog, so no other item is recommended."""
        self.now = 0
        """The latest arrival time, for expiry and for filters on times."""
        self.membership = 0
        """Rises when a slot gains or loses an entry."""
        self.status = np.zeros(0, np.uint8)
        self.products, self.order = np.zeros(0, np.int32), np.zeros(0, np.int32)
        """Each slot's product, and its place by id among that product's variants, from 1."""
        self.expires, self.since, self.changed = (np.zeros(0, np.int64) for _ in range(3))
        self.watched: set[str] = set()
        """The fields that published lists carry."""
        self.restated, self.restatements = np.zeros(0, np.int64), 0
        """When each slot's watched fields last changed, and a count that rises when any do."""
        self.digests = np.zeros(0, np.uint64)
        self._covered, self._next_expiry = 0, NEVER

    def cover(self, items: Items) -> int:
        """Extend the arrays to the slots that events have made. Returns their number."""
        known, count = self._covered, int(items.site["slots"][0])
        if known < count:
            for name in _BY_SLOT if count > len(self.status) else ():
                setattr(self, name, grown(getattr(self, name), known, count))
            self._covered, self.products[known:count] = count, np.arange(known, count)
            if self.freed:
                keys = items.places["key"][known:count].tolist()
                self.status[known:count] = [NAME_ONLY * (key in self.freed) for key in keys]
        return count

    def statuses(self, items: Items) -> NDArray[np.uint8]:
        count = self.cover(items)
        return self.status[:count]

    def put(self, items: Items, slots: Slots, products: Slots, rows: Sequence[Listed]) -> Slots:
        """Enter `rows` at distinct `slots`. Returns the slots whose eligibility may have changed."""
        self.cover(items)
        entries, formers = [row.item for row in rows if row.item], self.products[slots]
        packed, count = list(map(encode_entry, entries)), len(self.entries)
        self._note_restated(items, slots, rows)
        self.entries.packed.put(slots, packed)
        self.labels.put(slots, [f"{item.item}\0{item.title}".casefold().encode() for item in entries])
        self.membership += len(self.entries) > count
        self.columns.put(slots, entries)
        for paths in {item.categories for item in entries}:
            self.categories.update(with_ancestors(paths))
        self.digests[slots] = list(map(digest_of, packed))
        self.since[slots], self.changed[slots] = [row.since for row in rows], [row.changed for row in rows]
        self.status[products[self.status[products] == UNLISTED]] = NAME_ONLY
        self.status[slots] = [
            OMITTED if row.omitted else ON_SALE if self.on_sale(item) else OFF_SALE
            for row, item in zip(rows, entries, strict=True)
        ]
        expires = np.array([NEVER if one.expires is None else min(one.expires, NEVER) for one in entries])
        self.expires[slots] = items.item_features["expires"][slots] = np.maximum(expires, 0)
        self._next_expiry = int(expires[expires > self.now].min(initial=self._next_expiry))
        items.item_features["listed"][slots] = items.item_features["listed"][products] = 1
        write_features(items, slots, list(map(features_of, entries)), self.since[slots])
        return self._regroup(items, slots, formers, products)

    def free(self, items: Items, slots: Slots, groups: Slots) -> Slots:
        """Drop any entries of these `slots`. Neither they nor their groups are items now."""
        self.cover(items)
        self.status[groups[self.status[groups] == UNLISTED]] = NAME_ONLY
        for arena in (self.entries.packed, self.labels):
            arena.put(slots, [b""] * len(slots))
        self.membership += 1
        self.columns.drop(slots)
        self.status[slots], self.digests[slots] = NAME_ONLY, 0
        write_features(items, slots, [Features()] * len(slots), 0)
        return distinct(groups, self._regroup(items, slots, self.products[slots], slots))

    def renumber(self, items: Items, kept: Slots) -> None:
        """Follow a compaction, which left `items` with the `kept` slots alone, from 1."""
        old, new = np.concatenate([np.zeros(1, np.int32), kept]), np.zeros(self._covered, np.int32)
        new[old] = np.arange(len(old))
        for name in _BY_SLOT:
            setattr(self, name, getattr(self, name)[old])
        self._covered, self.membership, moved = len(old), self.membership + 1, new.tolist()
        items.places["product"][: len(old)] = self.products = new[self.products]
        for arena in (self.entries.packed, self.labels):
            arena.renumber(old)
        self.groups = {moved[slot]: {moved[one] for one in group} for slot, group in self.groups.items()}
        self.columns.renumber(new)

    def expire(self, now: int) -> Slots | None:
        """The slots that have expired since the last call, if any may have."""
        self.now = max(self.now, now)
        if self.now < self._next_expiry:
            return None
        selling = np.flatnonzero(self.status[: self._covered] == ON_SALE).astype(np.int32)
        over = self.expires[selling] <= self.now
        self.status[selling[over]] = OFF_SALE
        self._next_expiry = int(self.expires[selling[~over]].min(initial=NEVER))
        return selling[over]

    def on_sale(self, item: Item) -> bool:
        return item.available and (item.expires is None or item.expires > self.now)

    def takes_unlisted(self, key: int) -> bool:
        """Whether an item that has no entry may be recommended."""
        return not self.is_whole and key not in self.freed

    def variants(self, product: int) -> list[int]:
        """By id, so that every worker names the same one."""
        return sorted(self.groups.get(product, ()), key=self.order.item)

    def describing(self, slot: int) -> Item | None:
        """The slot's entry. For a group that has none, that of its first variant."""
        return self.entries.get(slot) or self.entries.get(next(iter(self.variants(slot)), 0))

    def _note_restated(self, items: Items, slots: Slots, rows: Sequence[Listed]) -> None:
        first = self.changed[slots] == 0  # as in a restore, which cannot tell which fields changed
        self.restated[slots[first]] = np.array([row.changed for row in rows])[first]
        known = np.flatnonzero(items.item_features["listed"][slots]).tolist() if self.watched else []
        for at in known:
            old, new = self.entries.get(slot := int(slots[at])) or Item(""), rows[at].item or Item("")
            if any(values_of(old, field) != values_of(new, field) for field in self.watched):
                self.restated[slot] = max(rows[at].changed, self.now * (not first[at]))
                self.restatements += 1

    def _regroup(self, items: Items, slots: Slots, formers: Slots, products: Slots) -> Slots:
        moved = formers != products
        for slot, former, product in zip(
            *(one[moved].tolist() for one in (slots, formers, products)), strict=True
        ):
            if former != slot:
                self.groups[former].discard(slot)
                if not self.groups[former]:
                    del self.groups[former]
            if product != slot:
                self.groups.setdefault(product, set()).add(slot)
        self.products[slots] = items.places["product"][slots] = products
        self.order[slots] = 0
        touched = distinct(slots, formers, products)
        if grouped := [slot for slot in touched.tolist() if slot in self.groups]:
            self._describe_products(items, grouped)
        return touched

    def _describe_products(self, items: Items, products: list[int]) -> None:
        """What a product's own entry does not say comes from its first variant that is on sale."""
        features, sources, members, places = [], [], [], []
        for product in products:
            variants = sorted(self.groups[product], key=lambda slot: self.entries[slot].item)
            members += variants
            places += range(1, len(variants) + 1)
            first = next((one for one in variants if self.status[one] == ON_SALE), variants[0])
            known = features_of(self.entries[first])
            if has_own := self.status[product] in (ON_SALE, OFF_SALE):
                own = features_of(self.entries[product])
                known = Features._make(one or other for one, other in zip(own, known, strict=True))
            features.append(known)
            sources.append(product if has_own else first)
        self.order[members] = places
        write_features(items, products, features, self.since[sources])
