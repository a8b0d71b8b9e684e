"""Turns changes to the catalog into its rows, and frees the entries that have long been withdrawn."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ...schemas import Item
from ...schemas.readers.catalog import BadRecordError, decode_patch
from ..contracts.effects import Effects
from ..contracts.messages import CatalogMessage, Listing, Omission, Patching
from ..model.listings import OFF_SALE, OMITTED, ON_SALE
from ..shared import Shared
from ..state import item_record as record
from ..state.catalog_record import WHOLE, Listed, encode_entry
from ..state.item_record import key_of, row_key
from ..state.store import Row

log = logging.getLogger(__name__)


class State(NamedTuple):
    item: Item
    omitted: bool = False


def listed_rows(
    shared: Shared, messages: Sequence[CatalogMessage], time: int, now: int, effects: Effects
) -> list[Row]:
    """Only for the entries that differ afterwards. One partition gets all of an item's changes, in order."""
    model, catalog, latest = shared.model, shared.model.catalog, dict[str, State]()
    names = [one.item.item if isinstance(one, Listing) else one.item for one in messages]
    slots, is_whole = dict(zip(names, model.find(names).tolist(), strict=True)), catalog.is_whole

    def former(name: str) -> State | None:
        if name in latest or (slot := slots[name]) not in catalog.entries:
            return latest.get(name)
        return State(catalog.entries[slot], bool(catalog.status[slot] == OMITTED))

    for name, message in zip(names, messages, strict=True):
        if isinstance(message, Listing):
            item = message.item
            # A tombstone names no group, and a group with no members would pass for an item.
            old = None if item.available or item.group else former(name)
            latest[name] = State(replace(item, group=old.item.group) if old else item)
        elif isinstance(message, Omission):
            latest[name] = State(replace((former(name) or State(Item(name))).item, available=False), True)
        elif isinstance(message, Patching):
            # A new price must not put on sale what was not.
            is_group = slots[name] in catalog.groups
            sells = not (is_whole or is_group) and catalog.takes_unlisted(key_of(name))
            try:
                latest[name] = _patched(
                    former(name) or State(Item(name, sells), not sells), message, is_group
                )
            except BadRecordError as error:
                log.warning("The patch of %r was dropped: %s", name, error.detail)
                effects.tally["rejects", error.cause] += 1
        else:
            is_whole = True
    rows: list[Row] = [(WHOLE, record.encode(True))] if is_whole and not catalog.is_whole else []
    firsts = model.items.statistics["first"][[slots[name] for name in latest]].tolist()
    for (name, (item, omitted)), first in zip(latest.items(), firsts, strict=True):
        packed = catalog.entries.packed[slot := slots[name]]
        if packed and packed == encode_entry(item) and omitted == (catalog.status[slot] == OMITTED):
            continue
        since = int(catalog.since[slot]) if packed else first or time + 1
        rows.append((row_key(record.CATALOG, key_of(name)), record.encode(Listed(item, since, now, omitted))))
    return rows


def _patched(old: State, message: Patching, is_group: bool) -> State:
    patch = decode_patch(None, message.patch)
    if is_group and not old.item.available and (old.omitted or not old.item.title):
        # Only its variants are for sale. The patch can hold them back, or let them go again.
        item = patch.apply(replace(old.item, available=old.omitted))
        return State(replace(item, available=False), item.available)
    item = patch.apply(old.item)
    return State(item, old.omitted and not item.available)


def freed_rows(shared: Shared, partition: int, cutoff: float, now: int, most: int) -> list[Row]:
    """For up to `most` of the entries that have been off sale, and unchanged, since before `cutoff`."""
    model, catalog, rows = shared.model, shared.model.catalog, list[Row]()
    status = catalog.statuses(model.items)
    slots = np.flatnonzero((status == OFF_SALE) | (status == OMITTED))
    slots = slots[model.items.places["key"][slots] % np.uint64(shared.item_partitions) == partition]
    changed, expires = catalog.changed[slots], catalog.expires[slots]
    for slot in slots[np.maximum(changed, expires * (expires <= now)) < max(cutoff, 1)].tolist():
        item, omitted = catalog.entries[slot], bool(status[slot] == OMITTED)
        if not catalog.changed[slot]:  # its time starts now
            row = Listed(item, int(catalog.since[slot]), now, omitted)
        elif not omitted and any(status[one] == ON_SALE for one in catalog.groups.get(slot, ())):
            continue  # it is what keeps its variants off sale
        else:
            row = Listed(None, 0, group=key_of(item.group) if item.group else 0)
        needed = row.item or not catalog.is_whole
        rows.append((row_key(record.CATALOG, key_of(item.item)), record.encode(row) if needed else None))
        if len(rows) == most:
            break
    return rows
