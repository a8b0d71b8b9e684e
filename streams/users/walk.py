"""The one walk over a partition's users, for the sweep, expiry, exports and audiences."""

from ..state.store import Store
from ..state.user_record import PREFIX, is_record
from ..state.user_rows import made_whole

STEP = 500


def scan_users(store: Store, after: bytes, limit: int = STEP) -> tuple[list[str], list[bytes], bytes | None]:
    """The users among the next `limit` rows, their records, and the next `after`, or None at the end.

    The store may change between two steps. A user who is there throughout is found once.
    """
    rows = store.scan(PREFIX, after, limit)
    keys = [key for key, _ in rows]
    records = zip(keys, made_whole(store, keys, [value for _, value in rows]), strict=True)
    users = {key[len(PREFIX) :].decode(): record for key, record in records if is_record(record)}
    return list(users), list(users.values()), rows[-1][0] if len(rows) == limit else None
