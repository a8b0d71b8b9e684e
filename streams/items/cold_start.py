"""Gives catalog items that nobody has visited a factor, from their tags and title (CB2CF)."""

from collections import deque

import numpy as np

from ...models.online.content import ContentMap, item_tokens
from ...models.online.factors import FACTORS
from ..model.model import NO_SLOTS, Model

MOST_EVENTS_BETWEEN_FITS = 200_000
MOST_FITTED, MOST_A_FOLD, LEAST_VISITS = 4000, 1000, 3


class ColdItems:
    def __init__(self, model: Model, partition: int, partitions: int) -> None:
        self._model, self._partition, self._partitions = model, partition, partitions
        self._map: ContentMap | None = None
        self._fitted_at = 0
        self._waiting: deque[int] = deque()
        """Keys, since slots can be renumbered."""

    @property
    def busy(self) -> bool:
        return bool(self._waiting and self._map)

    def listed(self, keys: list[int]) -> None:
        if self._map:
            self._waiting += keys

    def next_states(self) -> tuple[np.ndarray, np.ndarray]:
        """Some slots, and their new factor states."""
        model = self._model
        events = model.site.events
        if model.catalog.entries and events - self._fitted_at >= min(
            self._fitted_at + 200, MOST_EVENTS_BETWEEN_FITS
        ):
            self._fitted_at = events
            self._refit()
        if not (self._waiting and self._map):
            return NO_SLOTS, model.items.states[:0]
        keys = [self._waiting.popleft() for _ in range(min(len(self._waiting), MOST_A_FOLD))]
        slots, entries = model.find_keys(np.array(keys, np.uint64)), model.catalog.entries
        slots = np.array([slot for slot in slots.tolist() if slot in entries], np.int32)
        products = model.items.places["product"][slots]
        factors = self._map.predict([item_tokens(entries[slot]) for slot in slots.tolist()])
        own = model.items.places["key"][products] % np.uint64(self._partitions) == self._partition
        usable = own & (model.items.statistics["visits"][products] == 0) & factors.any(axis=1)
        states = model.items.states[products[usable]]
        states[:, :FACTORS] = factors[usable]
        return products[usable], states

    def _refit(self) -> None:
        items, entries = self._model.items, self._model.catalog.entries
        slots = np.fromiter(entries, np.int32, len(entries))
        products = items.places["product"][slots]
        visits = items.statistics["visits"][products]
        warm = np.argsort(-visits, kind="stable")[
            : min(np.count_nonzero(visits >= LEAST_VISITS), MOST_FITTED)
        ]
        if len(warm) > 1:
            tokens = [item_tokens(entries[slot]) for slot in slots[warm].tolist()]
            self._map = ContentMap.fit(tokens, items.states[products[warm], :FACTORS])
            self._waiting = deque(items.places["key"][slots[visits == 0]].tolist())
