"""The third stage: owns one partition's items, and folds what the user stage sends into their rows."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...models.online.factors import fold_size
from ...schemas.durations import DAY
from ..contracts.effects import Effects
from ..contracts.facts import Facts, Link, Sum, Touch
from ..contracts.messages import (
    CatalogMessage,
    ItemMessage,
    Listing,
    OwnKind,
    RuleChange,
    SiteFacts,
    Sums,
    Vectors,
    Weights,
)
from ..experiments.totals import fold_sums
from ..model.arrays import distinct
from ..model.model import NO_SLOTS
from ..model.rows import spare_row
from ..rules.versions import fold_changes
from ..shared import Shared
from ..state import item_record as record
from ..state.item_record import key_of, row_key
from ..state.item_row import STATE_BYTES
from ..state.rule_record import RULES
from ..state.store import Row
from .clock import advanced_clock
from .fallback import Answer, Fallbacks
from .kernel import Fold, fold_rows
from .listings import freed_rows, listed_rows
from .panel import panel_is_due, panel_row
from .rankers import fold_rankers
from .sentences import Sentences
from .site import fold_shared_factors, fold_site

MOST_EXPIRED_A_FOLD, MOST_FREED_A_FOLD = 20_000, 2000


class ItemStage:
    def __init__(self, shared: Shared, partition: int, answer: Answer | None = None) -> None:
        """With `answer`, the first partition publishes the fallback lists."""
        self._shared, self._partition, self._spare = shared, partition, spare_row()
        self._clock_key = record.CLOCK + b"%d" % partition
        self.sentences = Sentences(shared, partition)
        self._fallbacks = Fallbacks(shared, answer) if answer and partition == 0 else None
        self._pending: defaultdict[type, list[Any]] = defaultdict(list)
        self._events, self._expired_at = 0, 0
        self._since: int | None = None

    @property
    def events_a_fold(self) -> int:
        return fold_size(self._shared.model.site.events, self._shared.settings.learning.fold_events)

    def add(self, messages: Sequence[ItemMessage], now_ms: int) -> None:
        for message in messages:
            # The catalog's changes must keep their order.
            self._pending[Listing if isinstance(message, CatalogMessage) else type(message)].append(message)
            self._events += message.events if isinstance(message, Facts) else 0
        if messages and self._since is None:
            self._since = now_ms

    def due(self, now_ms: int) -> bool:
        if self.sentences.ready():
            return True
        if self._since is None:
            drawing = self._partition == 0 and panel_is_due(self._shared.model)
            return drawing or bool(self._fallbacks and self._fallbacks.due(now_ms))
        waited = abs(now_ms - self._since) >= self._shared.settings.learning.fold_seconds * 1000
        return (
            waited
            or self._events >= self.events_a_fold
            or not self._pending.keys().isdisjoint((Listing, Vectors, RuleChange))
        )

    def fold(self, now_ms: int) -> Effects:
        model, pending = self._shared.model, self._pending
        self._pending, self._events, self._since = defaultdict(list), 0, None

        def chore(name: str, work: Callable[[], list[Row] | None]) -> list[Row]:
            return self._shared.chores.attempt(name, self._partition, now_ms, work) or []

        chore("clock", lambda: self._shared.follow_clock(now_ms))
        effects = Effects(
            fallback=chore("fallback", lambda: self._fallbacks and self._fallbacks.changes(now_ms))
        )
        if changes := pending.pop(RuleChange, None):
            effects.state += fold_changes(model.documents[RULES], changes)
        if sums := pending.pop(Sums, None):
            effects.state += fold_sums(model.documents, sums)
        effects.state += chore("sentences", self.sentences.rows)
        if self._partition == 0 and panel_is_due(model):
            effects.state += chore("panel", lambda: [panel_row(model)])
        if not pending:
            return effects
        clock = advanced_clock(model, self._clock_key, pending[Facts], now_ms)
        half_life = self._shared.settings.learning.beta_half_life_days * DAY
        effects.state += (learned := self._learned(pending[Facts], pending[Vectors], clock, half_life))
        rows = dict(chore("expiry", lambda: self._expired(now_ms, learned)))
        rows.update(self._own_kinds(pending[OwnKind]))
        rows.update(self._published([vectors for vectors in pending[Vectors] if vectors.use == "serve"]))
        if pending[Listing]:
            rows.update(listed_rows(self._shared, pending[Listing], clock.time, now_ms, effects))
        rows[self._clock_key] = record.encode(clock)
        if pending[SiteFacts] or pending[Weights]:
            site = fold_site(model, pending[SiteFacts], clock.time, half_life)
            rows[record.SITE] = record.encode(site)
            rows.update(fold_shared_factors(model, pending[SiteFacts]))
            rows.update(fold_rankers(model, pending[Weights]))
        self.sentences.changed(rows)
        effects.state += rows.items()
        return effects

    def _learned(
        self, facts: list[Facts], vectors: list[Vectors], clock: record.Clock, half_life: float
    ) -> list[Row]:
        model = self._shared.model
        keys = np.frombuffer(b"".join([one.keys for one in facts]), np.uint64)
        slots = model.claim_keys(keys, b"".join([one.names for one in facts]))
        bases = np.cumsum([0, *(len(one.keys) // 8 for one in facts)])[:-1]
        tables = []
        for name, dtype in (("sums", Sum.dtype), ("touches", Touch.dtype), ("links", Link.dtype)):
            parts = [getattr(one, name) for one in facts]
            tables.append(table := np.frombuffer(bytearray().join(parts), dtype))
            base = np.repeat(bases, [len(part) // dtype.itemsize for part in parts]) if len(facts) > 1 else 0
            for column in ("item", "earlier") if dtype is Link.dtype else ("item",):
                table[column] = slots[table[column] + base]
        replaced, states = NO_SLOTS, model.items.states[:0]
        for one in vectors:
            if one.use == "warm-start":
                replaced = np.concatenate([replaced, model.claim(one.items)])
                states = np.concatenate(
                    [states, np.frombuffer(one.states, np.float32).reshape(-1, states.shape[1])]
                )
        slots = distinct(slots, replaced)
        keys = model.items.places["key"][slots]
        own = (keys % np.uint64(self._shared.item_partitions) == self._partition) & (keys != 0)
        sums, touches, links = tables
        times = clock.time, clock.folded_at, half_life
        fold = Fold(slots[own], sums, touches, links, replaced, states, *times)
        joined, ends, patches = fold_rows(model.items, fold, self._spare)
        values, ends = joined.tobytes(), ends.tolist()
        rows = [values[start:end] for start, end in zip([0, *ends], ends, strict=False)]
        return list(zip(record.learned_keys(keys[own], patches), rows, strict=True))

    def _expired(self, now: int, rewritten: list[Row]) -> list[Row]:
        model, life = self._shared.model, self._shared.settings.retention.item_days * DAY
        if now - self._expired_at < min(life / 10, DAY):
            return []
        statistics = model.items.statistics[: model.slot_count]
        idle = statistics["arrival"] < (cutoff := self._shared.expiry_cutoff(now, life))
        own = statistics["key"] % np.uint64(self._shared.item_partitions) == self._partition
        slots = np.flatnonzero((statistics["format"] > 0) & idle & own)
        counts = statistics["patch_keys"][slots].astype(np.int64) + 1
        taken = int(np.searchsorted(counts.cumsum(), MOST_EXPIRED_A_FOLD, "right"))
        rows = list(freed_rows(self._shared, self._partition, cutoff, now, MOST_FREED_A_FOLD))
        if taken == len(slots) and len(rows) < MOST_FREED_A_FOLD:
            self._expired_at = now
        alive = {record.key_in(key) for key, _ in rewritten} if taken else set()
        for key, count in zip(statistics["key"][slots[:taken]].tolist(), counts.tolist(), strict=False):
            if key not in alive:
                snapshot = row_key(record.LEARNED, key)
                rows += [(snapshot, None), *((snapshot + bytes([nth]), None) for nth in range(1, count))]
                rows += [(row_key(record.OWN_KINDS, key), None)] * (key in model.own_kinds)
        return rows

    def _own_kinds(self, messages: list[OwnKind]) -> list[Row]:
        counts: dict[int, Counter[str]] = {}
        for one in messages:
            if one.key not in counts:
                counts[one.key] = Counter(self._shared.model.own_kinds.get(one.key))
            counts[one.key][one.kind] += one.count
        return [(row_key(record.OWN_KINDS, key), record.encode(dict(kinds))) for key, kinds in counts.items()]

    def _published(self, parts: list[Vectors]) -> list[Row]:
        model = self._shared.model
        latest: dict[int, record.PublishedVector | None] = {}
        for part in parts:
            size = STATE_BYTES
            for at, item in enumerate(part.items):
                latest[key_of(item)] = record.PublishedVector(
                    item, part.model, part.states[at * size :][:size]
                )
            if part.last:
                keys = model.items.places["key"][list(model.published_by)].tolist()
                owners = dict(zip(keys, model.published_by.values(), strict=True))
                owners |= {key: vector.model for key, vector in latest.items() if vector}
                own = (key for key in owners if key % self._shared.item_partitions == self._partition)
                latest |= {key: None for key in own if owners[key] != part.model}
        return [
            (row_key(record.PUBLISHED, key), vector and record.encode(vector))
            for key, vector in latest.items()
        ]
