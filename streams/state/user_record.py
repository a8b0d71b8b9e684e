"""A user's stored record: the header, then the used part of each of five tables."""

from typing import Annotated, Any

import numpy as np

from ...models.kernels.bits import move_bytes
from ...models.kernels.compiled import part
from ...models.kernels.records import F4, I4, I8, U1, U2, U4, Bytes, Ints, Key, Record, Table, dtype_of
from ...models.online.attribution import sort_key
from ...schemas.errors import ClickwiseError

FORMAT = 1
PREFIX = b"u"
LINK = b"\xff\x01"
"""In place of a merged id's record: these bytes, then the id of the user whom it joined."""

MAX_HISTORY = 4096
MAX_RECENT = 1024
MAX_IDS = 4096
MAX_IGNORED = 128
MAX_PUBLISHED = 200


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


ENTRY = dtype_of(HistoryEntry)
VIEWED_LONG_AGO = 0x80
NO_CELL = 0xFF


class Recent(Record):
    """An event that a late one could still pair with. These arrivals are in seconds."""

    key: Key
    time: I8
    arrival: U4
    kind: U1


RECENT = dtype_of(Recent)


class EventId(Record):
    key: Key
    arrival: U4


EVENT_ID = dtype_of(EventId)


class Ignored(Record):
    key: Key
    arrival: U4
    count: U2


IGNORED = dtype_of(Ignored)


class Published(Record):
    key: Key
    reason: U1


PUBLISHED = dtype_of(Published)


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


HEADER = dtype_of(Header)


class User(Header):
    """A record opened for work."""

    slots: Annotated[Ints, MAX_HISTORY]  # each history entry's place in the item model
    scratch: Annotated[Bytes, ENTRY.itemsize]
    history: Annotated[Table[HistoryEntry], MAX_HISTORY]
    recent: Annotated[Table[Recent], MAX_RECENT]
    id: Annotated[Table[EventId], MAX_IDS]
    ignored: Annotated[Table[Ignored], MAX_IGNORED]
    published: Annotated[Table[Published], MAX_PUBLISHED]


USER = dtype_of(User)
_COUNTS = {
    "history": "entries",
    "recent": "recents",
    "id": "ids",
    "ignored": "ignoreds",
    "published": "publisheds",
}
TABLES = [(count, table, USER[table].base, USER[table].shape[0]) for table, count in _COUNTS.items()]

HEADER_BYTES, ENTRY_BYTES, RECENT_BYTES = HEADER.itemsize, ENTRY.itemsize, RECENT.itemsize
ID_BYTES, IGNORED_BYTES, PUBLISHED_BYTES = EVENT_ID.itemsize, IGNORED.itemsize, PUBLISHED.itemsize
ROW_GROWTH = ENTRY_BYTES + RECENT_BYTES + ID_BYTES + IGNORED_BYTES
"""The most that one event on one item adds to a record."""

_FIELDS: Any = USER.fields
_LAYOUT = np.array([(_FIELDS[table][1], dtype.itemsize, limit) for _, table, dtype, limit in TABLES])
_ARRIVAL = _FIELDS["arrival"][1]


def empty(arrival: int, version: int = 0) -> bytes:
    header = np.zeros(1, HEADER)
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
def open_record(users: Table[User], stored: Bytes, start: int, end: int) -> bool:
    """Copy `stored[start:end]` into `users[0]`. False if it is not a record of this format."""
    if end - start < HEADER_BYTES:
        return False
    move_bytes(users, 0, stored, start, HEADER_BYTES)
    start += HEADER_BYTES
    for table, count in enumerate(_counts(users[0])):
        size = count * _LAYOUT[table, 1]
        if count > _LAYOUT[table, 2] or start + size > end:
            return False
        move_bytes(users, _LAYOUT[table, 0], stored, start, size)
        start += size
    return users[0].format == FORMAT and start == end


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


@part
def _counts(user: User) -> tuple[int, int, int, int, int]:
    return user.entries, user.recents, user.ids, user.ignoreds, user.publisheds


def unreadable(user: str) -> ClickwiseError:
    return ClickwiseError(
        f"The record of user {user!r} is damaged or from a newer Clickwise. Upgrade Clickwise."
    )


def parse(record: bytes) -> tuple[Any, dict[str, np.ndarray]]:
    """A copy of the header, and the tables by name."""
    header = np.frombuffer(record, HEADER, 1).copy()[0]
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
    for field in ("count", "moments", "open_views"):
        summed = np.add.reduceat(entries[field].astype(np.int64), firsts)
        merged[field] = np.minimum(summed, np.iinfo(ENTRY[field]).max)
    merged["kinds"] = np.bitwise_or.reduceat(entries["kinds"], firsts)
    merged["moment"] = np.unique(merged["last"], return_inverse=True)[1] + 1
    return merged[np.argsort(merged["last"], kind="stable")]
