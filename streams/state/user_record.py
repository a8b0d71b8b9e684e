"""A user's stored record: the header, then the used part of each of five tables."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...models.kernels.bits import move_bytes
from ...models.kernels.compiled import part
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

ENTRY = np.dtype(
    [
        ("key", "u8"),
        ("last", "i8"),
        ("count", "u4"),
        ("moment", "i4"),
        ("heat", "f4"),  # moments with a touch, faded by the user's later moments
        ("moments", "u2"),
        ("open_views", "u2"),  # of the views that have left the recent events
        ("kinds", "u1"),  # a bit for each kind, and the flags below
        ("cell", "u1"),  # in the probability table, at the start of `moment`
        ("moment_count", "u1"),
        ("moment_kinds", "u1"),
    ]
)
"""An item in the history, which is in time order."""
VIEWED_LONG_AGO = 0x80
NO_CELL = 0xFF

RECENT = np.dtype([("key", "u8"), ("time", "i8"), ("arrival", "u4"), ("kind", "u1")])
"""An event that a late one could still pair with. These arrivals are in seconds."""
EVENT_ID = np.dtype([("key", "u8"), ("arrival", "u4")])
IGNORED = np.dtype([("key", "u8"), ("arrival", "u4"), ("count", "u2")])
PUBLISHED = np.dtype([("key", "u8"), ("reason", "u1")])

_HEADER = [
    ("format", "u2"),
    ("entries", "u2"),
    ("recents", "u2"),
    ("ids", "u2"),
    ("ignoreds", "u2"),
    ("publisheds", "u2"),
    ("experiment", "u4"),  # the A/B test in which the user is counted; the low bit is "has clicked"
    ("events", "i8"),
    ("impressions", "i8"),
    ("version", "i8"),
    ("time", "i8"),
    ("arrival", "i8"),
    ("session", "u8"),
    ("active", "i8"),  # the time of `activity`, which impressions move too
    ("activity", "f4"),
    ("moment", "i4"),
    ("session_moment", "i4"),
    ("moment_size", "i4"),
    ("returns", "f4"),  # the running share of touches that go to an item of an earlier moment
    ("pace", "f4"),  # the running mean of the log of the gaps between moments
]
HEADER = np.dtype(_HEADER)
TABLES = (
    ("entries", "history", ENTRY, MAX_HISTORY),
    ("recents", "recent", RECENT, MAX_RECENT),
    ("ids", "id", EVENT_ID, MAX_IDS),
    ("ignoreds", "ignored", IGNORED, MAX_IGNORED),
    ("publisheds", "published", PUBLISHED, MAX_PUBLISHED),
)
USER = np.dtype(
    _HEADER
    + [("slots", "i4", (MAX_HISTORY,)), ("scratch", "u1", (ENTRY.itemsize,))]
    + [(table, dtype, (limit,)) for _, table, dtype, limit in TABLES]
)
"""A record opened for work. `slots` gives each history entry's place in the item model."""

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
def clear_record(users: Any) -> None:
    move_bytes(users, 0, _EMPTY, 0, HEADER_BYTES)


@part
def open_record(users: Any, stored: NDArray[np.uint8], start: int, end: int) -> bool:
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
def save_record(users: Any, stored: NDArray[np.uint8], start: int) -> int:
    """Write `users[0]` at `start`, and return its end."""
    move_bytes(stored, start, users, 0, HEADER_BYTES)
    start += HEADER_BYTES
    for table, count in enumerate(_counts(users[0])):
        size = count * _LAYOUT[table, 1]
        move_bytes(stored, start, users, _LAYOUT[table, 0], size)
        start += size
    return start


@part
def _counts(user: Any) -> tuple[int, int, int, int, int]:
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
