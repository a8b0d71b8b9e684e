"""The one walk over a partition's users, for the sweep, expiry, exports and audiences."""

import logging

from ..state.store import Store
from ..state.user_record import PREFIX, is_record, upgraded
from ..state.user_rows import UnreadableRecordError, is_readable, made_whole

log = logging.getLogger(__name__)

STEP = 500


def scan_users(store: Store, after: bytes, limit: int = STEP) -> tuple[list[str], list[bytes], bytes | None]:
    """The users among the next `limit` rows, their records, and the next `after`, or None at the end.

    The store may change between two steps. A user who is there throughout is found once. One whose record
    cannot be read is logged and passed over.
    """
    rows = store.scan(PREFIX, after, limit)
    keys = [key for key, _ in rows]
    records = zip(keys, made_whole(store, keys, [value for _, value in rows]), strict=True)
    users = {key[len(PREFIX) :].decode(): upgraded(record) for key, record in records if is_record(record)}
    for user in [user for user, record in users.items() if not is_readable(record)]:
        log.error("%s", UnreadableRecordError(user))
        del users[user]
    return list(users), list(users.values()), rows[-1][0] if len(rows) == limit else None
