"""Everything that is held about one person, in plain terms, for an access request."""

from typing import Any

import msgspec
import numpy as np

from ...schemas.event import INTEREST_KINDS, KINDS
from ..experiments.outcomes import OUTCOMES, UserOutcomes, variants_of
from ..ranking.reasons import REASONS
from ..shared import Shared
from ..state import user_record
from ..state.store import Store
from ..state.user_record import PREFIX
from ..state.user_rows import checked, read_whole
from .awaiting import AWAITING, wait_in
from .identity import ALIASES, aliases_in, mark_in, target_in
from .placed import PLACED, items_in

_TABLE_NAMES = {"id": "event_id_hashes", "recent": "recent_events", "ignored": "shown_and_passed_over"}


def disclose(shared: Shared, store: Store, user: str) -> dict[str, Any] | None:
    """It follows the records' own fields, so that a new one cannot be left out."""
    record, aliases, wait = read_whole(store, [kind + user.encode() for kind in (PREFIX, ALIASES, AWAITING)])
    held: dict[str, Any] = {}
    if record and user_record.is_record(record):
        header, tables = user_record.parse(checked(user, record))
        lengths = {"format", *(length for length, *_ in user_record.TABLES)}
        held["profile"] = {
            name: _plain(name, header[name]) for name in header.dtype.names if name not in lengths
        }
        held["variant"] = variants_of(shared.plans.rules, store, [user])[0]
        for name, table in tables.items():
            held[_TABLE_NAMES.get(name, name)] = _rows(shared, table, of_items=name != "id")
    elif record:
        held["merged_into"] = target_in(record, user)
    if aliases:
        held["linked_ids"] = aliases_in(aliases, user)
    if wait:
        held["waiting"] = msgspec.to_builtins(msgspec.structs.asdict(wait_in(wait, user)))
    if outcomes := store.get_many([OUTCOMES + user.encode()])[0]:
        held["outcomes"] = UserOutcomes.read(outcomes, user).disclosed(shared.model)
    if placed := items_in(store.get_many([PLACED + user.encode()])[0], user):
        slots = {placement: shared.model.find_keys(keys) for placement, keys in placed.items()}
        held["placed"] = {placement: shared.model.names(some[some > 0]) for placement, some in slots.items()}
    if mark := mark_in(store, user):
        held["forgotten"] = mark._asdict()
    return {"user": user, **held} if held else None


def _rows(shared: Shared, table: np.ndarray, of_items: bool) -> list[dict[str, Any]]:
    names = table.dtype.names or ()
    rows = [
        {name: _plain(name, value) for name, value in zip(names, row, strict=True)} for row in table.tolist()
    ]
    if of_items:
        slots = shared.model.find_keys(table["key"])
        known = iter(shared.model.names(slots[slots > 0]))
        # An item that has expired is known by its hash alone.
        rows = [{"item": next(known) if slot else None, **row} for row, slot in zip(rows, slots, strict=True)]
    return rows


def _plain(name: str, value: Any) -> Any:
    value = np.asarray(value).tolist()
    if name in ("key", "session"):
        return f"{value:016x}"
    if name == "reason":
        return REASONS[value]
    if name == "kinds":
        return [kind for bit, kind in enumerate((*INTEREST_KINDS, "in_cart", "muted")) if value >> bit & 1]
    return KINDS[value & 7] if name == "kind" else value
