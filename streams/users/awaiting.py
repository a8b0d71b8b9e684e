"""Keeps what needs the anonymous history behind an identify, while that comes from another partition.

A request needs it for its list, and a purchase or return for the click or purchase that it is traced back to.
"""

from functools import partial

import msgspec

from ...schemas import CleanEvent, Settings
from ...schemas.counting import meanings
from ...schemas.durations import HOUR, MINUTE
from ..state import user_record
from ..state.damage import decoded
from ..state.store import Store
from .transaction import UserTransaction

AWAITING = b"w"
PATIENCE = MINUTE
"""A late answer without that history is better than none."""
MOST_BYTES = 200_000


class Wait(msgspec.Struct, array_like=True):
    format: int
    anonymous: list[str]
    """The ids whose partitions have yet to answer."""
    held: list[CleanEvent]
    """The user's first such event, and all their events since."""


def wait_in(row: bytes, user: str) -> Wait:
    wait = decoded(partial(msgspec.msgpack.decode, type=Wait), row, "waiting events", user)
    return wait or Wait(user_record.FORMAT, [], [])


class Awaiting:
    """A stored row for each user who waits. The methods return the events that may now go ahead."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._money = {
            "return",
            *(name for name, one in meanings(settings).items() if one.acts_as == "purchase"),
        }
        rows = store.scan(AWAITING)
        self.users = {key[1:].decode(): wait_in(row, key[1:].decode()) for key, row in rows}
        self._since: dict[str, int] = {}

    def expect(self, transaction: UserTransaction, user: str, anonymous: str) -> list[CleanEvent]:
        wait = self.users.setdefault(user, Wait(user_record.FORMAT, [], []))
        if anonymous not in wait.anonymous:
            wait.anonymous.append(anonymous)
        return self._save(transaction, user)

    def holds(self, event: CleanEvent) -> bool:
        if not (wait := self.users.get(event.user)):
            return False
        # In a backfill the history comes after the whole log, which would then be learned out of order.
        live_money = event.kind in self._money and event.time > event.arrival - HOUR
        return event.kind == "request" or live_money or bool(wait.held)

    def hold(self, transaction: UserTransaction, event: CleanEvent) -> list[CleanEvent]:
        self.users[event.user].held.append(event)
        return self._save(transaction, event.user)

    def answered(self, transaction: UserTransaction, user: str, anonymous: str) -> list[CleanEvent]:
        if user not in self.users or anonymous not in self.users[user].anonymous:
            return []
        self.users[user].anonymous.remove(anonymous)
        return self._save(transaction, user)

    def release(self, transaction: UserTransaction, user: str) -> list[CleanEvent]:
        if user not in self.users:
            return []
        self._since.pop(user, None)
        transaction.put(AWAITING + user.encode(), None)
        return self.users.pop(user).held

    def give_up(self, transaction: UserTransaction, now: int) -> list[CleanEvent]:
        late = [user for user in self.users if now - self._since.setdefault(user, now) > PATIENCE]
        return [event for user in late for event in self.release(transaction, user)]

    def _save(self, transaction: UserTransaction, user: str) -> list[CleanEvent]:
        row = msgspec.msgpack.encode(self.users[user])
        if not self.users[user].anonymous or len(row) > MOST_BYTES:
            return self.release(transaction, user)
        transaction.put(AWAITING + user.encode(), row)
        return []
