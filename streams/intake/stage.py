"""The first stage: decodes records, and sends each on to the partition that owns it."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ...schemas import CleanEvent, Item
from ...schemas.counting import anonymous_in
from ...schemas.event_batch import EventBatch, objects
from ...schemas.readers.catalog import Patch, encode_patch
from ...schemas.readers.decoder import EventDecoder
from ...schemas.readers.values import BadRecordError
from ..catalog.changes import Change, decode_change
from ..contracts.effects import Effects
from ..contracts.messages import CatalogMessage, Listing, Notice, Patching, UserMessage
from ..shared import Shared
from ..state.item_record import key_of
from .backfill import BackfillPace
from .rejects import Place, encode_reject

Fetched = Mapping[Any, Sequence[Any]]
"""Kafka's records, by topic and partition."""


class Intake:
    def __init__(self, shared: Shared) -> None:
        self._shared, self._decoder = shared, EventDecoder(shared.settings)
        self.pace = BackfillPace()

    def events(self, fetched: Fetched, now_ms: int) -> Effects:
        effects, runs = Effects(), []
        for source, records in fetched.items():
            decoded = self._decoder.decode_records(records, now_ms, source[0])
            runs.append(EventBatch.of(decoded.events))
            for reject in decoded.rejects:
                _reject(effects, source, records[reject.index], reject.cause, reject.detail)
            effects.tally.update({("ignored", name): count for name, count in decoded.ignored.items()})
        events = EventBatch.joined(runs)
        merged = events[_by_arrival([run.arrival for run in runs])] if len(runs) > 1 else events
        self.pace.took(merged.time)
        effects.to_users = self.route(merged).to_users
        return effects

    def catalog(self, fetched: Fetched, now_ms: int) -> Effects:
        effects = Effects()
        placed = [(source, record) for source, records in fetched.items() for record in records]
        for at in _by_arrival([[record.timestamp for record in run] for run in fetched.values()]).tolist():
            source, record = placed[at]
            try:
                self._list(effects, decode_change(record.key, record.value))
            except BadRecordError as error:
                _reject(effects, source, record, error.cause, error.detail)
        return effects

    def route(self, events: Sequence[CleanEvent]) -> Effects:
        batch = EventBatch.of(events)
        users, messages = batch.user, batch
        if "previous" in batch.optional:
            addressed = list(_addressed(events))
            users, messages = (objects((pair[at] for pair in addressed), len(addressed)) for at in (0, 1))
        shares: list[Any] = [messages]
        if self._shared.user_partitions > 1:
            owners = self._shared.partitions_of(users.tolist())
            routed, ends = messages[owners.argsort(kind="stable")], np.bincount(owners).cumsum().tolist()
            shares = [routed[start:end] for start, end in pairwise([0, *ends])]
        shares = shares if messages is batch else list(map(list, shares))
        return Effects(to_users={number: share for number, share in enumerate(shares) if share})

    def route_items(self, items: Sequence[Change]) -> Effects:
        effects = Effects()
        for item in items:
            self._list(effects, item)
        return effects

    def _list(self, effects: Effects, change: Change) -> None:
        partition = key_of(change.item) % self._shared.item_partitions
        effects.to_items.setdefault(partition, []).append(_message(change))


def _message(change: Change) -> CatalogMessage:
    if isinstance(change, Item):
        return Listing(change)
    if isinstance(change, Patch):
        return Patching(change.item, encode_patch(change))
    return change


def _addressed(events: Sequence[CleanEvent]) -> Iterator[tuple[str, UserMessage]]:
    for event in events:
        if event.kind != "identify":
            yield event.user, event
        elif anonymous := anonymous_in(event):
            # Both ids hear of it straight from here, so each sees identifies in the input's order.
            yield anonymous, event
            yield event.user, Notice("known", event.user, event.time, event.arrival, path=(anonymous,))


def _by_arrival(runs: list[Any]) -> np.ndarray:
    """The order that merges these runs of arrivals, and keeps each run's own."""
    return np.concatenate([np.maximum.accumulate(run) for run in runs]).argsort(kind="stable")


def _reject(effects: Effects, source: tuple[str, int], record: Any, cause: str, detail: str) -> None:
    effects.rejects.append(encode_reject(record.value or b"", Place(*source, record.offset), cause, detail))
    effects.tally["rejects", cause] += 1
