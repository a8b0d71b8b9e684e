"""The first stage: decodes records, and sends each on to the partition that owns it."""

import base64
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Protocol

import msgspec
import numpy as np

from ...schemas import CleanEvent, Item
from ...schemas.event_batch import EventBatch
from ...schemas.readers.catalog import decode_item
from ...schemas.readers.decoder import EventDecoder
from ...schemas.readers.values import BadRecordError
from ..state.item_record import key_of
from .core import Core
from .effects import Effects
from .messages import Listing, Notice, UserMessage

REJECTED_BYTES = 100_000
"""A reject keeps this much of the record, so that it fits in the rejects topic."""


class Record(Protocol):
    topic: str
    partition: int
    offset: int
    timestamp: int
    key: Any
    value: Any
    headers: Any


class Intake:
    def __init__(self, core: Core) -> None:
        self._core, self._decoder = core, EventDecoder(core.settings)

    def events(self, records: Sequence[Record], now_ms: int) -> Effects:
        arrivals = [record.timestamp for record in records]
        if arrivals and not 0 < min(arrivals) <= max(arrivals) <= now_ms:
            arrivals = [arrival if 0 < arrival < now_ms else now_ms for arrival in arrivals]
        headers = [record.headers for record in records]
        decoded = self._decoder.decode([record.value for record in records], arrivals, headers)
        effects = self.route(decoded.events)
        for reject in decoded.rejects:
            _reject(effects, records[reject.index], reject.cause, reject.detail)
        effects.tally.update({("ignored", name): count for name, count in decoded.ignored.items()})
        return effects

    def catalog(self, records: Sequence[Record], now_ms: int) -> Effects:
        effects = Effects()
        for record in records:
            try:
                self._list(effects, decode_item(record.key, record.value))
            except BadRecordError as error:
                _reject(effects, record, error.cause, error.detail)
        return effects

    def route(self, events: Sequence[CleanEvent]) -> Effects:
        batch, count = EventBatch.of(events), self._core.user_partitions
        if any(batch.optional.get("previous", ())):
            shares: Any = self._with_identifies(events)
        elif count == 1:
            shares = [batch]
        else:
            owners = self._core.partitions_of(batch.user.tolist())
            routed, ends = batch[owners.argsort(kind="stable")], np.bincount(owners).cumsum().tolist()
            shares = [routed[start:end] if start < end else () for start, end in pairwise([0, *ends])]
        return Effects(to_users={number: share for number, share in enumerate(shares) if share})

    def _with_identifies(self, events: Sequence[CleanEvent]) -> list[list[UserMessage]]:
        partitions: list[list[UserMessage]] = [[] for _ in range(self._core.user_partitions)]
        partition_of = self._core.partition_of
        for event in events:
            if event.kind != "identify":
                partitions[partition_of(event.user)].append(event)
            elif event.previous and event.previous != event.user:
                # Both ids hear of it straight from here, so each sees identifies in the input's order.
                partitions[partition_of(event.previous)].append(event)
                partitions[partition_of(event.user)].append(
                    Notice("known", event.user, event.time, event.arrival)
                )
        return partitions

    def route_items(self, items: list[Item]) -> Effects:
        effects = Effects()
        for item in items:
            self._list(effects, item)
        return effects

    def _list(self, effects: Effects, item: Item) -> None:
        effects.to_items.setdefault(key_of(item.item) % self._core.item_partitions, []).append(Listing(item))


def _reject(effects: Effects, record: Record, cause: str, detail: str) -> None:
    value = record.value or b""
    place = {"topic": record.topic, "partition": record.partition, "offset": record.offset}
    kept = {
        "size": len(value),
        "text": value[:REJECTED_BYTES].decode(errors="replace"),
        "base64": base64.b64encode(value[:REJECTED_BYTES]).decode(),
    }
    effects.rejects.append(msgspec.json.encode({"cause": cause, "detail": detail[:1000], **place, **kept}))
    effects.tally["rejects", cause] += 1
