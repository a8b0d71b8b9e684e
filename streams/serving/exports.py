"""What an export walks over, and the row that it makes of each user or item."""

from typing import Any

import msgspec
import numpy as np

from ...schemas import Query
from ..clock import wall_clock_ms
from ..state import user_record
from ..state.store import Store
from ..users.walk import scan_users
from .core import Core
from .queries import Queries

USERS_A_STEP, ITEMS_A_STEP = 200, 1000


class Export:
    """`store` has one partition's users. Without it, the walk is over items.

    Each row reads its user afresh, who may have been erased or merged after the walk met them.
    """

    def __init__(self, core: Core, queries: Queries, store: Store | None, query: Query) -> None:
        self._core, self._queries, self._store, self._query = core, queries, store, query

    def step(self, after: bytes) -> tuple[list[str], bytes | None]:
        """Some ids, and where to go on from, unless they are the last."""
        if self._store:
            users, _, following = scan_users(self._store, after, USERS_A_STEP)
            return users, following
        # In the order of their hashes, which is the same on every worker.
        model, last = self._core.model, None
        keys = model.items.places["key"][: model.slot_count]
        slots = np.flatnonzero(keys > np.uint64(int.from_bytes(after[:8])))
        if len(slots) > ITEMS_A_STEP:
            slots = slots[np.argpartition(keys[slots], ITEMS_A_STEP)[:ITEMS_A_STEP]]
            last = int(keys[slots].max()).to_bytes(8)
        slots = slots[model.items.item_features["listed"][slots] > 0]
        return model.names(slots.astype(np.int32)), last

    def list_of(self, user: str) -> msgspec.Raw | None:
        if not self._queries.record(user):
            return None
        return msgspec.Raw(self._queries.recommend(user, self._query, wall_clock_ms()))

    def similar_to(self, item: str) -> dict[str, Any] | None:
        similar = self._queries.similar(item, self._query, wall_clock_ms())
        return similar and {"item": item, **similar}

    def summary_of(self, user: str) -> dict[str, Any] | None:
        if not (record := self._queries.record(user)):
            return None
        header = user_record.parse(record)[0]
        return {
            "user": user,
            "variant": self._queries.variant_of(user, self._core.plans),
            "events": int(header["events"]),
            "impressions": int(header["impressions"]),
            "items": int(header["entries"]),
            "last": int(header["time"]) or None,
        }
