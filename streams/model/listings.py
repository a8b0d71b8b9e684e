"""The catalog's entries by slot, with their groups, categories and expiry times."""

import heapq
from collections import defaultdict

from ...schemas import Item
from ..state.item_record import key_of
from .arrays import NEVER, Items


class Catalog:
    def __init__(self) -> None:
        self.entries: dict[int, Item] = {}
        self.groups: defaultdict[int, set[int]] = defaultdict(set)
        self.categories: defaultdict[str, set[int]] = defaultdict(set)
        self.expired_until = 0
        self._expiries: list[tuple[int, int]] = []

    def put(self, items: Items, slot: int, product: int, item: Item) -> list[int]:
        """Enter `item`, and return the slots whose eligibility may have changed."""
        former = int(items.places["product"][slot])
        if old := self.entries.get(slot):
            for category in old.categories:
                self.categories[category].discard(slot)
        self.entries[slot] = item
        for category in item.categories:
            self.categories[category].add(slot)
        if former != slot:
            self.groups[former].discard(slot)
        if product != slot:
            self.groups[product].add(slot)
        items.places["product"][slot] = product
        expires = NEVER if item.expires is None else min(item.expires, NEVER)
        if self.expired_until < expires < NEVER and (old is None or old.expires != item.expires):
            heapq.heappush(self._expiries, (expires, slot))
        item_features = items.item_features
        item_features["expires"][slot] = max(expires, 0)
        item_features["listed"][slot] = item_features["listed"][product] = 1
        category = key_of(item.categories[0]) % 2**31 if item.categories else 0
        item_features["category"][slot] = category
        if category:
            item_features["category"][product] = category
        return [slot, former, product]

    def expire(self, now: int) -> list[int]:
        """The slots that have expired since the last call."""
        self.expired_until = max(self.expired_until, now)
        expired = []
        while self._expiries and self._expiries[0][0] <= now:
            expired.append(heapq.heappop(self._expiries)[1])
        return expired

    def on_sale(self, item: Item) -> bool:
        return item.available and (item.expires is None or item.expires > self.expired_until)
