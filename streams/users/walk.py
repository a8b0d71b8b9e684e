"""The one walk over a partition's users, for the sweep, expiry, exports and audiences."""

from collections.abc import Callable

from ..state.store import Store
from ..state.user_record import PREFIX, is_record
from ..state.user_rows import made_whole

Visitor = Callable[[list[str], list[bytes]], object]
"""Takes some users, and their records."""
STEP = 500


def scan_users(store: Store, visitor: Visitor, after: bytes = b"", limit: int = STEP) -> bytes | None:
    """Show the visitor the users among the next `limit` rows. Returns the next `after`, or None at the end.

    The store may change between two steps. A user who is there throughout is visited once.
    """
    rows = store.scan(PREFIX, after, limit)
    keys = [key for key, _ in rows]
    records = zip(keys, made_whole(store, keys, [value for _, value in rows]), strict=True)
    users = [(key[len(PREFIX) :].decode(), record) for key, record in records if is_record(record)]
    visitor([user for user, _ in users], [record for _, record in users])
    return rows[-1][0] if len(rows) == limit else None
