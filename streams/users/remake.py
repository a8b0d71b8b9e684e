"""Makes every published list again, once the rules that shaped it have changed."""

from itertools import compress

from ...schemas import CleanEvent
from ..shared import Shared
from ..state import user_record
from ..state.store import Store
from ..state.user_record import PREFIX
from .kinds import MERGED_KIND
from .transaction import UserTransaction
from .walk import STEP, scan_users

SHAPED_BY = b"s"
"""The signature of the rules that all of a partition's lists follow, or MIXED."""
MIXED = b"?"
REPUBLISH_COST = 10
"""In a sweep's budget, a list made again counts as this many records read."""


class Remake:
    """Its row commits with the lists, so a pass that a crash cuts short begins again."""

    def __init__(self, shared: Shared, store: Store, has_users: bool) -> None:
        self._shared, self._store = shared, store
        self._stored = store.get_many([SHAPED_BY])[0]
        self._shaped_by = self._stored or (
            MIXED if has_users and shared.plans.rules.published else shared.signature
        )
        self._aim: bytes | None = None
        """The signature under which the pass began, while no list has been made under another."""
        self._cursor, self._credit = b"", 0.0

    def step(self, transaction: UserTransaction, now: int, budget: float) -> None:
        if self._shaped_by == self._shared.signature:
            return
        if self._aim != self._shared.signature:
            self._aim, self._cursor, self._shaped_by = self._shared.signature, b"", MIXED
        self._credit = min(self._credit, 1.0) + budget / (1 + REPUBLISH_COST)
        while self._aim and self._credit >= 1:
            users, _, cursor = scan_users(self._store, self._cursor, min(int(self._credit), STEP))
            self._credit -= max(len(users), 1)
            # Read again, since this transaction may have expired some.
            records = transaction.get_many([PREFIX + user.encode() for user in users])
            listed = compress(users, (one and user_record.parse(one)[0]["version"] for one in records))
            transaction.apply([CleanEvent(user, "", MERGED_KIND, now, now) for user in listed])
            if not self._shared.plans.rules.published:
                transaction.placed.remove(users)
            if cursor is None:
                self._shaped_by, self._aim = self._aim, None
            self._cursor = cursor or b""

    def note(self, transaction: UserTransaction, has_users: bool) -> None:
        """Call before each commit."""
        if transaction.signatures - {self._aim or self._shaped_by}:
            self._shaped_by, self._aim = MIXED, None
        if self._shaped_by != self._stored and (has_users or self._stored):
            self._stored = self._shaped_by
            transaction.put(SHAPED_BY, self._stored)
