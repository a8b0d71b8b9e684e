"""Finds the few slots among which the top items of a large set lie, without reading every item's row.

It keeps each item's measures in a table, and their maxima for blocks of slots. A search skips the blocks
that cannot beat what it has found.
"""

import math
from itertools import islice
from typing import Any

import numpy as np

from ...models.kernels.compiled import inline_part, leaf
from ...models.kernels.records import Doubles, Floats
from ..model.arrays import Items, distinct, grown
from ..model.model import Model, Slots
from ..state.item_row import TRENDS
from .top_items import DEPTH, MEASURES, measure_of

BLOCK = 32
FEW = 4096
"""Among this many slots, reading each row is as quick."""
RATE_DRIFT = 0.1
"""The measures that depend on the site's rates are worked out anew when those have moved by this share."""


class Shortlist:
    def __init__(self, model: Model) -> None:
        self._model, self._epoch, self._rates = model, 0, np.zeros(2)
        self._table, self._maxima = np.zeros((0, MEASURES, BLOCK)), np.zeros((0, MEASURES))
        self._blocks, self._bars = 0, np.zeros(MEASURES)
        """The blocks in use, and by measure a value that a few hundred blocks exceed."""

    def of(self, shown_as: Slots, boosts: Floats) -> Slots:
        """In order, eligible slots that hold the best DEPTH by each measure, and one more if it exists."""
        if len(shown_as) <= FEW:
            return np.flatnonzero(shown_as).astype(np.int32)
        return self.search(shown_as, boosts)

    def search(self, shown_as: Slots, boosts: Floats) -> Slots:
        self._update()
        keys, slots = np.full((MEASURES, DEPTH + 1), -np.inf), np.zeros((MEASURES, DEPTH + 1), np.int32)
        _search(self._table, self._maxima, self._bars, shown_as, boosts, keys, slots)
        found = distinct(slots.ravel())
        return found[found > 0]

    def keep_up(self) -> None:
        """Before the model forgets what has changed."""
        if self._epoch and self._model.epoch - self._epoch > 64:
            self._update()

    def _update(self) -> None:
        model, rates = self._model, self._model.items.site[0]["rates"]
        behind, self._epoch, blocks = model.epoch - self._epoch, model.epoch, -(-model.slot_count // BLOCK)
        if behind > len(model.changes) or (abs(rates - self._rates) > RATE_DRIFT * self._rates).any():
            self._blocks, self._rates = 0, rates.copy()
            changed = [np.arange(model.slot_count, dtype=np.int32)]
        else:
            changed = [slots for change in islice(reversed(model.changes), behind) for slots in change]
        known, self._blocks = self._blocks, blocks
        self._table, self._maxima = (grown(one, known, blocks) for one in (self._table, self._maxima))
        self._table[known:blocks] = self._maxima[known:blocks] = -np.inf
        if changed:
            _write(self._table, self._maxima, model.items, self._rates, distinct(*changed))
            sample = self._maxima[:blocks:16]
            self._bars = np.partition(sample, rank := max(len(sample) - 16, 0), axis=0)[rank].copy()


@leaf
def _write(table: Doubles, maxima: Doubles, items: Items, rates: Doubles, slots: Slots) -> None:
    """`slots` are in order."""
    for at in range(len(slots)):
        slot, block = slots[at], slots[at] // BLOCK
        last_of_block = at + 1 == len(slots) or slots[at + 1] // BLOCK != block
        for measure in range(MEASURES):
            key = measure_of(items, slot, measure, rates)
            table[block, measure, slot % BLOCK] = key if items.item_features[slot].listed else -np.inf
            if last_of_block:
                maxima[block, measure] = -np.inf
                for place in range(BLOCK):
                    maxima[block, measure] = max(maxima[block, measure], table[block, measure, place])


@inline_part
def _beats(key: float, slot: int, other_key: float, other_slot: int) -> bool:
    return (key > other_key) | ((key == other_key) & (slot < other_slot))


@inline_part
def _replace_worst(keys: Any, slots: Any, key: float, slot: int) -> None:
    """In a heap with the worst first."""
    at = 0
    while 2 * at + 1 < len(keys):
        child = 2 * at + 1
        if child + 1 < len(keys) and _beats(keys[child], slots[child], keys[child + 1], slots[child + 1]):
            child += 1
        if not _beats(key, slot, keys[child], slots[child]):
            break
        keys[at], slots[at], at = keys[child], slots[child], child
    keys[at], slots[at] = key, slot


@leaf
def _search(
    table: Doubles, maxima: Doubles, bars: Doubles, shown_as: Slots, boosts: Any, keys: Doubles, slots: Slots
) -> None:
    """Fills a heap for each measure. The blocks above its bar go first, so that few others need a look."""
    blocks = -(-len(shown_as) // BLOCK)
    for turn in range(2 * blocks):
        block = turn if turn < blocks else turn - blocks
        first, size = block * BLOCK, min(BLOCK, len(shown_as) - block * BLOCK)
        wanted, favour = 0, 0.0
        for at in range(size if len(boosts) else 0):
            favour = max(favour, boosts[np.uint32(first + at)] / math.log(2))
        for measure in range(MEASURES):
            best = maxima[block, measure]
            is_due = (best > bars[measure]) == (turn < blocks)
            hopeful = _beats(best + favour * (measure < TRENDS), first, keys[measure, 0], slots[measure, 0])
            wanted |= (is_due & hopeful) << measure
        for at in range(size if wanted else 0):
            for measure in range(MEASURES if shown_as[np.uint32(first + at)] else 0):
                if wanted >> measure & 1:
                    key = table[block, measure, at]
                    key += boosts[first + at] / math.log(2) if len(boosts) and measure < TRENDS else 0.0
                    if _beats(key, first + at, keys[measure, 0], slots[measure, 0]):
                        _replace_worst(keys[measure], slots[measure], key, first + at)
