"""A user's stored record: the header, then the used part of each of its tables."""

from typing import Annotated, Any

import numpy as np

from ...models.kernels.bits import move_bytes
from ...models.kernels.compiled import inline_part, part
from ...models.kernels.records import (
    F4,
    I2,
    I4,
    I8,
    U1,
    U2,
    U4,
    Bytes,
    Ints,
    Key,
    Record,
    Table,
    offset_of,
    widened,
)
from ...models.online.attribution import CART, PURCHASE, sort_key
from ...schemas.durations import MINUTE

FORMAT = 3
"""New fields go at the end of the header and of an entry."""
PREFIX = b"u"
LINK = b"\xff\x01"
"""In place of a merged id's record: these bytes, then the id of the user whom it joined."""

MAX_HISTORY = 4096
MAX_RECENT = 1024
MAX_IDS = 4096
MAX_IGNORED = 128
MAX_PUBLISHED = 200
MAX_REJECTED = 1024


class HistoryEntry(Record):
    """An item in the history, which is in time order."""

    key: Key
    last: I8
    count: U4
    moment: I4
    heat: F4  # moments with a touch, faded by the user's later moments
    moments: U2
    open_views: U2  # of the views that have left the recent events
    kinds: U1  # a bit for each kind, and the flags below
    cell: U1  # in the probability table, at the start of `moment`
    moment_count: U1
    moment_kinds: U1
    sent: U4  # a bit for each kind as it was sent, with those that the settings add
    credit: F4  # the weight that the item's trends have from this user
    presence: U1  # out of 255, how far the user counts among the item's people
    purchases: I2  # the baskets that held it
    basket: I2  # the number of the latest
    bought: I4  # and its time, in `minute_of`
    basket_heat: F4  # as `heat`, by baskets
    interval: F4  # the usual days between its purchases, or 0
    units: F4  # that are kept of the latest, or 0 if that is not known


IN_CART, MUTED, VIEWED_LONG_AGO = 0x20, 0x40, 0x80
"""A muted item was disliked or sent back, and says nothing of the user's taste."""
NO_CELL = 0xFF


class Recent(Record):
    """An event that a late one could still pair with. These arrivals are in seconds."""

    key: Key
    time: I8
    arrival: U4
    kind: U1


class EventId(Record):
    key: Key
    arrival: U4


class Ignored(Record):
    key: Key
    arrival: U4
    count: U2


class Published(Record):
    key: Key
    reason: U1


class Rejected(Record):
    """An item that the user does not want."""

    key: Key
    disliked: U1  # rather than sent back


class Header(Record):
    format: U2
    entries: U2
    recents: U2
    ids: U2
    ignoreds: U2
    publisheds: U2
    experiment: U4  # read by nothing since 0.3.0
    events: I8
    impressions: I8
    version: I8
    time: I8
    arrival: I8
    session: Key
    active: I8  # the time of `activity`, which impressions move too
    activity: F4
    moment: I4
    session_moment: I4
    moment_size: I4
    returns: F4  # the running share of touches that go to an item of an earlier moment
    pace: F4  # the running mean of the log of the gaps between moments
    rejecteds: U2
    baskets: I2
    bought: I8  # the time of the latest purchase
    first: I8  # and of the first interest


class User(Header):
    """A record opened for work."""

    slots: Annotated[Ints, MAX_HISTORY]  # each history entry's place in the item model
    scratch: Annotated[Bytes, HistoryEntry.itemsize]
    history: Annotated[Table[HistoryEntry], MAX_HISTORY]
    recent: Annotated[Table[Recent], MAX_RECENT]
    id: Annotated[Table[EventId], MAX_IDS]
    ignored: Annotated[Table[Ignored], MAX_IGNORED]
    published: Annotated[Table[Published], MAX_PUBLISHED]
    rejected: Annotated[Table[Rejected], MAX_REJECTED]


_COUNTS = {
    "history": "entries",
    "recent": "recents",
    "id": "ids",
    "ignored": "ignoreds",
    "published": "publisheds",
    "rejected": "rejecteds",
}
_USER = User.dtype
TABLES = [(count, table, _USER[table].base, _USER[table].shape[0]) for table, count in _COUNTS.items()]

HEADER_BYTES, ENTRY_BYTES, RECENT_BYTES = Header.itemsize, HistoryEntry.itemsize, Recent.itemsize
ID_BYTES, IGNORED_BYTES, PUBLISHED_BYTES = EventId.itemsize, Ignored.itemsize, Published.itemsize
REJECTED_BYTES = Rejected.itemsize
ROW_GROWTH = ENTRY_BYTES + RECENT_BYTES + ID_BYTES + IGNORED_BYTES + REJECTED_BYTES
"""The most that one event on one item adds to a record."""

_LAYOUT = np.array([(offset_of(_USER, table), dtype.itemsize, limit) for _, table, dtype, limit in TABLES])
_OLDER_SIZES = {b"\1\0": (96, 36), b"\2\0": (116, 61)}
"""Of the header and of an entry, by a record's format."""
_ARRIVAL = offset_of(_USER, "arrival")


def empty(arrival: int, version: int = 0) -> bytes:
    header = np.zeros(1, Header.dtype)
    header["format"], header["arrival"], header["version"] = FORMAT, arrival, version
    return header.tobytes()


_EMPTY = np.frombuffer(empty(0), np.uint8).copy()


def is_record(value: bytes | None) -> bool:
    return value is not None and not value.startswith(LINK)


def arrival_of(record: bytes) -> int:
    """Of the user's latest event."""
    return int.from_bytes(record[_ARRIVAL : _ARRIVAL + 8], "little")


@part
def clear_record(users: Table[User]) -> None:
    move_bytes(users, 0, _EMPTY, 0, HEADER_BYTES)


@part
def open_header(users: Table[User], stored: Bytes, start: int, end: int) -> bool:
    """False unless `stored[start:end]` is a record of this format."""
    if end - start < HEADER_BYTES:
        return False
    move_bytes(users, 0, stored, start, HEADER_BYTES)
    start += HEADER_BYTES
    for table, count in enumerate(_counts(users[0])):
        if count > _LAYOUT[table, 2]:
            return False
        start += count * _LAYOUT[table, 1]
    return users[0].format == FORMAT and start == end


@part
def open_record(users: Table[User], stored: Bytes, start: int, end: int) -> bool:
    """Copy `stored[start:end]` into `users[0]`, unless it is no record of this format."""
    if not open_header(users, stored, start, end):
        return False
    start += HEADER_BYTES
    for table, count in enumerate(_counts(users[0])):
        size = count * _LAYOUT[table, 1]
        move_bytes(users, _LAYOUT[table, 0], stored, start, size)
        start += size
    return True


@part
def save_record(users: Table[User], stored: Bytes, start: int) -> int:
    """Write `users[0]` at `start`, and return its end."""
    move_bytes(stored, start, users, 0, HEADER_BYTES)
    start += HEADER_BYTES
    for table, count in enumerate(_counts(users[0])):
        size = count * _LAYOUT[table, 1]
        move_bytes(stored, start, users, _LAYOUT[table, 0], size)
        start += size
    return start


@inline_part
def remove_rows(table: Table[object], size: int, count: int, start: int, removed: int) -> int:
    if removed:
        move_bytes(table, start * size, table, (start + removed) * size, (count - start - removed) * size)
    return count - removed


@part
def _counts(user: User) -> tuple[int, ...]:
    return user.entries, user.recents, user.ids, user.ignoreds, user.publisheds, user.rejecteds


def upgraded(record: bytes) -> bytes:
    if not (sizes := _OLDER_SIZES.get(record[:2])):
        return record
    start, entry_bytes = sizes
    if len(record) < (end := start + int.from_bytes(record[2:4], "little") * entry_bytes):
        return record
    header = np.frombuffer(bytearray(record[:start].ljust(HEADER_BYTES, b"\0")), Header.dtype)
    entries = widened(record[start:end], entry_bytes, HistoryEntry.dtype)
    entries = np.frombuffer(bytearray(entries), HistoryEntry.dtype)
    if header["format"][0] == 1:
        _guess_baskets(header[0], entries)
    header["format"] = FORMAT
    return header.tobytes() + entries.tobytes() + record[end:]


def _guess_baskets(header: Any, entries: np.ndarray) -> None:
    """Format 1 kept none, so an item's last touch stands in for its last purchase."""
    kinds = entries["sent"] = entries["kinds"] & IN_CART - 1
    entries["credit"], entries["kinds"] = 1, entries["kinds"] | (kinds >> CART == 1) * IN_CART
    bought, only_bought = kinds >> PURCHASE > 0, kinds == 1 << PURCHASE
    entries["purchases"] = np.where(only_bought, entries["moments"], bought)
    entries["basket_heat"] = np.where(only_bought, entries["heat"], bought)
    entries["bought"] = bought * (entries["last"] // MINUTE + 1)
    header["first"] = entries["last"].min(initial=header["time"])
    _number_baskets(header, entries)


def _number_baskets(header: Any, entries: np.ndarray) -> None:
    entries["basket"] = np.unique(np.append(entries["bought"], 0), return_inverse=True)[1][:-1]
    header["baskets"] = entries["basket"].max(initial=0)
    header["bought"] = max(int(entries["bought"].max(initial=0)) - 1, 0) * MINUTE


def parse(record: bytes) -> tuple[Any, dict[str, np.ndarray]]:
    """A copy of the header, and the tables by name."""
    record = upgraded(record)
    header = np.frombuffer(record, Header.dtype, 1).copy()[0]
    tables, start = {}, HEADER_BYTES
    for count, table, dtype, _ in TABLES:
        tables[table] = np.frombuffer(record, dtype, header[count], start)
        start += tables[table].nbytes
    return header, tables


def merge(known: bytes, anonymous: bytes) -> bytes:
    """One record with the events of both."""
    (header, ours), (other, theirs) = parse(known), parse(anonymous)
    tables = {table: np.concatenate([ours[table], theirs[table]]) for table in ours}
    for table in ("id", "ignored"):
        tables[table] = tables[table][np.argsort(tables[table]["arrival"], kind="stable")]
    order = [sort_key(kind, time) for kind, time in tables["recent"][["kind", "time"]].tolist()]
    tables["recent"] = tables["recent"][np.argsort(order, kind="stable")]
    tables["history"], tables["published"] = _merge_entries(tables["history"]), ours["published"]
    for field in ("events", "impressions"):
        header[field] += other[field]
    if other["time"] > header["time"]:
        for field in ("time", "session", "active", "activity", "moment_size", "returns", "pace"):
            header[field] = other[field]
    header["first"] = min(header["first"] or other["first"], other["first"] or header["first"])
    _number_baskets(header, tables["history"])
    header["arrival"] = max(header["arrival"], other["arrival"])
    header["moment"] = header["session_moment"] = tables["history"]["moment"].max(initial=0)
    for count, table, _, limit in TABLES:
        tables[table] = tables[table][-limit:]
        header[count] = len(tables[table])
    return header.tobytes() + b"".join(table.tobytes() for table in tables.values())


def _merge_entries(entries: np.ndarray) -> np.ndarray:
    entries = entries[np.lexsort((-entries["last"], entries["key"]))]
    firsts = np.unique(entries["key"], return_index=True)[1]
    merged = entries[firsts]
    for field in ("count", "moments", "open_views", "purchases"):
        summed = np.add.reduceat(entries[field].astype(np.int64), firsts)
        merged[field] = np.minimum(summed, np.iinfo(HistoryEntry.dtype[field]).max)
    for field in ("kinds", "sent"):
        merged[field] = np.bitwise_or.reduceat(entries[field], firsts)
    for field in ("bought", "basket_heat", "interval"):
        merged[field] = np.maximum.reduceat(entries[field], firsts)
    merged["units"] = entries[np.lexsort((-entries["bought"], entries["key"]))][firsts]["units"]
    merged["kinds"] &= ~np.uint8(IN_CART) | entries["kinds"][firsts]  # the later entry knows
    merged["moment"] = np.unique(merged["last"], return_inverse=True)[1] + 1
    return merged[np.argsort(merged["last"], kind="stable")]
