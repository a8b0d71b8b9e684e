"""Applies the model topic's rows, and remembers lately changed slots for those who follow it."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from ...models.online.factor_index import FactorIndex
from ...models.online.factors import initial_shared
from ...models.online.history_levels import prior_table, return_rate
from ...models.online.labels import NEXT, RANKERS
from ...models.online.ranker import WEIGHTS
from ...models.online.thompson import site_rate
from ...schemas.durations import DAY
from ...schemas.errors import ClickwiseError
from ..state import item_record as record
from ..state.catalog_record import WHOLE, Listed
from ..state.content_record import PANEL, SENTENCE, Panel, Sentence
from ..state.item_row import FORMAT
from ..state.migrations import UNREADABLE, decode, named, upgraded_row
from ..state.rule_record import DOCUMENTS, RULES
from ..state.store import Row
from . import arrays
from .category_sales import recount_sales
from .compaction import compacted
from .content import Content
from .listings import Catalog, Slots
from .rows import DAMAGED, MOST_STORED, read_rows, spare_row

NO_SLOTS: Slots = np.zeros(0, np.int32)
_LEARNED, _PATCH_KEY_BYTES = record.LEARNED[0], 10
_JSON = msgspec.json.Encoder()


class Change(NamedTuple):
    learned: Slots
    catalog: Slots


class Model:
    def __init__(self, priors: Sequence[np.ndarray]) -> None:
        """A ranker's prior serves until it has learned."""
        self.items = arrays.no_items()
        self.catalog, self.content = Catalog(), Content()
        self.site = record.Site()
        self.clocks: dict[bytes, record.Clock] = {}
        self.rankers: dict[str, record.Ranker] = {}
        self.own_kinds: dict[int, dict[str, int]] = {}
        self.published_by: dict[int, str] = {}
        self.index, self.published_index = FactorIndex(), FactorIndex()
        self.changes: deque[Change] = deque(maxlen=256)
        self.epoch = 1
        self.catalog_revision = 0
        """Rises with every change to the catalog or the rules."""
        self.documents: dict[bytes, dict[bytes, bytes]] = {prefix: {} for prefix in DOCUMENTS}
        """By prefix, the rows that are decoded only when they are asked for."""
        self.on_rules: Callable[[], None] = lambda: None
        self._reserved, self._spare, self._deleted = list[str](), spare_row(), 0
        serving = self.items.site[0]
        for task, prior in enumerate(priors):
            self.items.site[0]["weights"][task, :WEIGHTS] = prior
        initial_shared(serving["factors"])
        initial_shared(serving["published_factors"])
        self._apply_site(self.site)

    @property
    def item_count(self) -> int:
        return int(np.count_nonzero(self.items.item_features["listed"][: self.slot_count]))

    @property
    def slot_count(self) -> int:
        return int(self.items.site["slots"][0])

    @property
    def folded_at(self) -> int:
        return max((clock.folded_at for clock in self.clocks.values()), default=0)

    @property
    def clock(self) -> int:
        """The stream's event time."""
        return int(self.items.site["clock"][0])

    @property
    def leading_clock(self) -> record.Clock:
        return max(self.clocks.values(), key=lambda clock: clock.time, default=record.Clock())

    def find(self, names: Sequence[str]) -> Slots:
        """Each id's slot, or 0."""
        return self.find_keys(keys_of(names))

    def find_keys(self, keys: NDArray[np.uint64]) -> Slots:
        # Numba would compile anew for a column of a table, or a view of bytes.
        return arrays.find_slots(self.items.lookup, self.items.places, keys.copy())

    def claim(self, names: Sequence[str]) -> Slots:
        """Each id's slot, made if need be."""
        keys = keys_of(names)
        slots = self.find_keys(keys)
        if len(missing := np.flatnonzero(slots == 0)):
            lines = _JSON.encode_lines([names[at] for at in missing.tolist()])
            slots[missing] = self.claim_keys(keys[missing], lines)
        return slots

    def reserve(self, names: list[str]) -> None:
        """These ids, which the rules name, keep their slots."""
        self._reserved = names
        self.claim(names)

    def claim_keys(self, keys: NDArray[np.uint64], lines: bytes) -> Slots:
        new = len(keys)
        if self.slot_count + new > len(self.items.places):  # growing copies every table, so look first
            new = int(np.count_nonzero(self.find_keys(keys) == 0))
        self.items = arrays.with_room(self.items, new, len(lines))
        return arrays.claim_slots(self.items, keys, np.frombuffer(lines, np.uint8))

    def names(self, slots: Slots) -> list[str]:
        return msgspec.json.Decoder(str).decode_lines(self.name_lines(slots))

    def name_lines(self, slots: Slots) -> bytes:
        return arrays.name_lines(self.items.places, self.items.names, slots).tobytes()

    def apply(self, rows: Sequence[Row]) -> None:
        by_prefix: defaultdict[bytes, dict[bytes, Any]] = defaultdict(dict)
        learned_rows: list[bytes] = []
        for key, value in rows:
            if value and value[0] < FORMAT:
                value = upgraded_row(key, value)
            if len(key) != _PATCH_KEY_BYTES or key[0] != _LEARNED:
                by_prefix[key[:1]][key] = value
            if value and key[0] == _LEARNED:
                learned_rows.append(value)  # in order, since each patch builds on the row before
        for key, value in by_prefix[record.CLOCK].items():
            self.clocks[key] = decode(value, record.Clock)
            self._apply_clock(self.leading_clock)
        for value in by_prefix[record.SITE].values():
            self._apply_site(decode(value, record.Site))
        for value in by_prefix[record.SHARED_FACTORS].values():
            self.items.site[0]["factors"] = np.frombuffer(decode(value, bytes), np.float32)
        for key, value in by_prefix[record.RANKER].items():
            self._apply_ranker(key[1:].decode(), decode(value, record.Ranker))
        for key, value in by_prefix[record.OWN_KINDS].items():
            self.own_kinds.pop(record.key_in(key), None)
            if value is not None:
                self.own_kinds[record.key_in(key)] = decode(value, dict[str, int])
        for prefix in by_prefix.keys() & DOCUMENTS:
            kept = self.documents[prefix]
            kept.update(by_prefix[prefix])
            for key in [key for key, value in by_prefix[prefix].items() if value is None]:
                del kept[key]
        if RULES in by_prefix:
            self.on_rules()
        learned = self._apply_learned(learned_rows, by_prefix[record.LEARNED])
        catalog = self._apply_catalog(by_prefix[record.CATALOG])
        self._apply_sentences(by_prefix[SENTENCE])
        for value in by_prefix[PANEL].values():
            self.content.put_panel(decode(value, Panel))
        published = self._apply_published(by_prefix[record.PUBLISHED])
        self.items.site["settled"] = self.slot_count
        if len(learned):
            self.index.update(self.items.states, learned, self.slot_count)
        recount_sales(self.items, np.concatenate([learned, catalog]))
        self._note(Change(arrays.distinct(learned, published) if len(published) else learned, catalog))
        if by_prefix[WHOLE] and not self.catalog.is_whole:
            self.catalog.is_whole = True
            self._start_afresh()
        if self._deleted > max(1024, self.slot_count // 4):
            self._compact()

    def expire_listings(self, now: int) -> None:
        if (expired := self.catalog.expire(now)) is not None and len(expired):
            self._note(Change(NO_SLOTS, expired))

    def _note(self, change: Change) -> None:
        self.changes.append(change)
        self.catalog_revision += bool(len(change.catalog))
        self.items.site["epoch"] = self.epoch = self.epoch + 1

    def _start_afresh(self) -> None:
        """Followers must read everything again, as the changes no longer reach back."""
        self._note(Change(NO_SLOTS, NO_SLOTS))
        self.catalog_revision += 1
        self.changes.clear()

    def _apply_clock(self, clock: record.Clock) -> None:
        serving, count = self.items.site[0], len(clock.silences)
        serving["clock"], serving["skipped"], serving["silence_count"] = clock.time, clock.skipped, count
        serving["latest"] = min(max([clock.time, *clock.latest]), clock.time + DAY)
        if count:
            serving["silences"][:count] = clock.silences

    def _apply_site(self, site: record.Site) -> None:
        self.site, serving = site, self.items.site[0]
        serving["quietness"], serving["return_rate"] = site.quietness, return_rate(*site.cell_counts[:2])
        # Only an impression makes a trial of the first step that can fail.
        serving["has_impressions"] = site.faded[0] - site.faded[1] >= 100
        serving["rates"] = site_rate(*site.faded[:2]), site_rate(*site.faded[2:])
        table = np.frombuffer(site.table, np.float32) if site.table else prior_table().ravel()
        serving["ratings"] = np.maximum(table / max(table.max(), 1e-9), 1e-4)
        serving["standings"] = site.standings
        if site.factors:
            serving["factors"] = np.frombuffer(site.factors, np.float32)
        if site.weights:
            self._apply_ranker(RANKERS[NEXT], named(site.weights, site.examples))

    def _apply_ranker(self, task: str, ranker: record.Ranker) -> None:
        self.rankers[task] = ranker
        self.items.site[0]["weights"][RANKERS.index(task), :WEIGHTS] = ranker.network

    def _apply_learned(self, values: list[bytes], snapshots: dict[bytes, bytes | None]) -> Slots:
        """`snapshots` has the last value of each, which may be its deletion."""
        joined, slots = np.frombuffer(b"".join(values), np.uint8), np.zeros(len(values) + 1, np.int32)
        ends, done = np.cumsum(np.fromiter(map(len, values), np.int64, len(values))), 0
        while done < len(values):
            self.items = arrays.with_room(self.items, MOST_STORED + 1, len(joined), MOST_STORED)
            if (done := read_rows(self.items, joined, ends, done, slots, self._spare)) == DAMAGED:
                raise ClickwiseError(UNREADABLE)
        dead = NO_SLOTS
        if keys := [record.key_in(key) for key, value in snapshots.items() if value is None]:
            items, dead = self.items, self.find_keys(np.array(keys, np.uint64))
            items.statistics[dead] = items.states[dead] = items.places["neighbours"][dead] = 0
            items.item_features["listed"][dead] = [self._in_catalog(slot) for slot in dead.tolist()]
            self._deleted += len(dead)
        return arrays.distinct(slots, dead)[1:]  # all but slot 0

    def _in_catalog(self, slot: int) -> bool:
        return slot in self.catalog.entries or slot in self.catalog.groups or slot in self.published_by

    def _apply_catalog(self, rows: dict[bytes, bytes | None]) -> Slots:
        if not rows:
            return NO_SLOTS
        decoded = {key: decode(value, Listed) if value else Listed(None, 0) for key, value in rows.items()}
        listed = [row for row in decoded.values() if row.item]
        entries = [row.item for row in listed if row.item]
        slots = self.claim([entry.item for entry in entries])
        products = self.claim([entry.group or entry.item for entry in entries])
        # An item with no row of its own is as new as its listing.
        firsts = self.items.statistics["first"]
        firsts[slots] = np.where(firsts[slots], firsts[slots], [row.since for row in listed])
        changed = self.catalog.put(self.items, slots, products, listed) if listed else NO_SLOTS
        if freed := {key: row for key, row in decoded.items() if not row.item}:
            keys = [record.key_in(key) for key in freed] + [row.group for row in freed.values() if row.group]
            # Where the catalog is whole, having no entry is enough to keep an item out.
            self.catalog.freed.update(keys if any(rows[key] for key in freed) else ())
            changed = arrays.distinct(changed, self._free(np.array(keys, np.uint64), len(freed)))
        self.content.put(self.items, self.catalog, slots, entries, changed)
        return changed

    def _apply_sentences(self, rows: dict[bytes, bytes | None]) -> None:
        if rows:
            slots = self.claim_keys(np.array(list(map(record.key_in, rows)), np.uint64), b"\n" * len(rows))
            sentences = [decode(value, Sentence) if value else Sentence() for value in rows.values()]
            self.content.put_sentences(self.items, self.catalog, slots, sentences)

    def _free(self, keys: NDArray[np.uint64], entries: int) -> Slots:
        """The first `entries` keys lose their entries, and the others are of their groups."""
        slots = self.find_keys(keys)
        places = self.items.places[: self.slot_count]
        nameless = np.flatnonzero(places["name_bytes"] == 0).astype(np.int32)  # known only as neighbours
        own = slots[:entries]
        groups = np.concatenate([slots[entries:], nameless[np.isin(places["key"][nameless], keys)]])
        changed = self.catalog.free(self.items, own[own > 0], groups[groups > 0])
        unused = [slot for slot in changed.tolist() if not self._in_catalog(slot)]
        self.items.item_features["listed"][unused] = self.items.statistics["format"][unused] > 0
        self._deleted += len(unused)
        return changed

    def _apply_published(self, rows: dict[bytes, bytes | None]) -> Slots:
        if not rows:
            return NO_SLOTS
        vectors = [decode(value, record.PublishedVector) for value in rows.values() if value is not None]
        slots = self.claim([vector.item for vector in vectors])
        gone = self.find_keys(np.array([record.key_in(key) for key in rows if not rows[key]], np.uint64))
        states = np.frombuffer(b"".join(vector.state for vector in vectors), np.float32)
        self.items.published[slots] = states.reshape(-1, self.items.published.shape[1])
        self.items.published[gone] = 0
        self.items.item_features["listed"][slots] = 1
        self.published_by.update(zip(slots.tolist(), (vector.model for vector in vectors), strict=True))
        for slot in gone.tolist():
            self.published_by.pop(slot, None)
        self.items.site["has_published"] = bool(self.published_by)
        self.published_index.update(self.items.published, np.concatenate([slots, gone]), self.slot_count)
        return slots

    def _compact(self) -> None:
        """Give back the slots of dead items."""
        kept = np.flatnonzero(self.items.item_features["listed"][: self.slot_count]).astype(np.int32)
        self.catalog.cover(self.items)
        self.content.renumber(self.items, kept)
        self.items = compacted(self.items, kept)
        self.published_by = {
            new: self.published_by[old]
            for new, old in enumerate(kept.tolist(), 1)
            if old in self.published_by
        }
        self.catalog.renumber(self.items, kept)
        self._deleted = 0
        self.claim(self._reserved)
        self.index, self.published_index = FactorIndex(), FactorIndex()
        self.index.update(self.items.states, np.arange(1, len(kept) + 1, dtype=np.int32), self.slot_count)
        if self.published_by:
            published = np.array(list(self.published_by), np.int32)
            self.published_index.update(self.items.published, published, self.slot_count)
        self._start_afresh()


def keys_of(names: Sequence[str]) -> NDArray[np.uint64]:
    """`item_record.key_of` for many."""
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, names)), np.uint64, len(names))
