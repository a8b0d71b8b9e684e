"""The items' content codes by slot, and the panel of visited items from which new ones borrow."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...models.kernels.records import Ints, zeros_of
from ...models.online.content_codes import codes_of, embedding_of
from ...models.online.likeness import HALF, HEAD_WORDS, WORDS, Codes, heads_of
from ...schemas import Item
from ..state.content_record import Panel, Sentence
from .arrays import Items, find_slots, grown
from .content_arrays import LOANS, Comparisons, ContentArrays, Loan
from .listings import Catalog


class Content:
    def __init__(self) -> None:
        self.panel = Panel()
        self._arrays = ContentArrays(
            np.zeros((0, WORDS), np.uint32),
            np.zeros((0, HEAD_WORDS), np.uint32),
            zeros_of(Loan, LOANS),
            zeros_of(Comparisons, 1),
        )
        self.sentences, self.sentence_digests = np.zeros((0, HALF), np.uint32), np.zeros(0, np.uint64)
        """By slot: the half code that a language model gave, and a hash of the model's name and the text."""
        self._covered, self._stale = 0, False

    def arrays(self, items: Items) -> ContentArrays:
        if self._covered:
            self.cover(items)
            if self._stale:
                self._read_panel(items)
        return self._arrays

    def cover(self, items: Items) -> None:
        known, self._covered = self._covered, int(items.site["slots"][0])
        if self._covered > len(self._arrays.codes):
            self._rearrange(lambda table: grown(table, known, self._covered))

    def put(
        self, items: Items, catalog: Catalog, slots: Ints, entries: Sequence[Item], changed: Ints
    ) -> None:
        """`entries` now stand at `slots`. Other `changed` slots are groups, or freed."""
        self.cover(items)
        codes = codes_of(entries)
        for at in np.flatnonzero(self.sentence_digests[slots]).tolist():
            if not embedding_of(entries[at]):
                codes[at, HALF:] = self.sentences[slots[at]]
        self._write(slots, codes)
        bare = [slot for slot in changed.tolist() if slot not in catalog.entries]
        self._write(bare, self._arrays.codes[[next(iter(catalog.variants(slot)), 0) for slot in bare]])

    def put_sentences(self, items: Items, catalog: Catalog, slots: Ints, rows: Sequence[Sentence]) -> None:
        self.cover(items)
        self.sentences[slots] = np.frombuffer(b"".join(row.code for row in rows), np.uint32).reshape(-1, HALF)
        self.sentence_digests[slots] = [row.digest for row in rows]
        listed = np.array([slot for slot in slots.tolist() if slot in catalog.entries], np.int32)
        entries = [catalog.entries[slot] for slot in listed.tolist()]
        self.put(items, catalog, listed, entries, np.unique(items.places["product"][listed]))

    def put_panel(self, panel: Panel) -> None:
        self.panel, self._stale = panel, True

    def renumber(self, items: Items, kept: Ints) -> None:
        """Follow the compaction of `items` to their `kept` slots."""
        if self._covered:
            self.cover(items)
            self._rearrange(lambda table: table[np.concatenate([[0], kept])])
            self._covered, self._stale = len(kept) + 1, True
            self._arrays = self._arrays._replace(loans=zeros_of(Loan, LOANS))

    def _rearrange(self, change: Callable[[Any], Any]) -> None:
        self._arrays = self._arrays._replace(
            codes=change(self._arrays.codes), heads=change(self._arrays.heads)
        )
        self.sentences, self.sentence_digests = change(self.sentences), change(self.sentence_digests)

    def _write(self, slots: Ints | list[int], codes: Codes) -> None:
        self._arrays.codes[slots], self._arrays.heads[slots], self._stale = codes, heads_of(codes), True
        self._arrays.loans["revision"][np.asarray(slots, np.int32) % LOANS] = 0

    def _read_panel(self, items: Items) -> None:
        slots = find_slots(items.lookup, items.places, np.frombuffer(self.panel.keys, np.uint64).copy())
        known = self._arrays.codes[slots].any(axis=1)
        slots, into, self._stale = slots[known], self._arrays.comparisons[0], False
        fresh = {
            "panel": self._arrays.codes[slots].T,
            "panel_slots": slots,
            "panel_weights": np.frombuffer(self.panel.weights, np.float32).reshape(3, known.size)[:, known],
        }
        same = all(np.array_equal(into[name][..., : into["panel_count"]], fresh[name]) for name in fresh)
        if not (same and into["revision"]):
            into["panel_weights"] = 0
            for name, values in fresh.items():
                into[name][..., : len(slots)] = values
            into["panel_count"], into["revision"] = len(slots), into["revision"] + 1
