"""Merges anonymous ids into known users, and forgets users.

A merged id's record is replaced by a link, along which its later events are passed on. A known user has
a row that lists the ids linked to them, so that erasure and expiry reach those too.
"""

import hashlib
import secrets
import struct
from collections import OrderedDict, deque
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from ...schemas import CleanEvent
from ...schemas.counting import Forget, anonymous_in, may_merge, with_aliases
from ...schemas.durations import DAY
from ..contracts.messages import Notice, UserMessage
from ..experiments.outcomes import OUTCOMES
from ..shared import Shared
from ..state import user_record
from ..state.damage import decoded
from ..state.store import Store
from ..state.user_record import LINK, PREFIX
from ..state.user_rows import checked, is_readable
from .awaiting import Awaiting
from .kinds import MERGED_KIND
from .transaction import UserTransaction

ALIASES, FORGOTTEN, SECRET = b"a", b"f", b"k"
_MARK = struct.Struct("<Hqqq")
_ALIASES = msgspec.msgpack.Decoder(tuple[int, list[str]])


def aliases_in(row: bytes, user: str) -> list[str]:
    return (decoded(_ALIASES.decode, row, "linked ids", user) or (0, []))[1]


def target_in(link: bytes, user: str) -> str | None:
    return decoded(bytes.decode, link[len(LINK) :], "link", user)


def _mark_in(row: bytes, user: str) -> Forget:
    return Forget(*(decoded(_MARK.unpack, row, "erasure mark", user) or (0, 0, 0, 0))[1:])


def _mark_key(user: str, secret: bytes | None) -> bytes:
    return FORGOTTEN + hashlib.blake2b(user.encode(), key=secret or b"", digest_size=16).digest()


def mark_in(store: Store, user: str) -> Forget | None:
    (row,) = store.get_many([_mark_key(user, store.get_many([SECRET])[0])])
    return _mark_in(row, user) if row else None


class Forgotten:
    """A mark for each user forgotten lately, under a keyed hash of their id."""

    def __init__(self, store: Store, one_input: bool) -> None:
        self._secret, self._one_input = store.get_many([SECRET])[0], one_input
        marks = [(key, _mark_in(value, key[1:].hex())) for key, value in store.scan(FORGOTTEN)]
        self.marks = OrderedDict(sorted(marks, key=lambda pair: pair[1].arrival))

    def add(self, transaction: UserTransaction, user: str, mark: Forget) -> None:
        if not self._secret:
            self._secret = secrets.token_bytes(32)
            transaction.put(SECRET, self._secret)
        key = _mark_key(user, self._secret)
        self.marks[key] = mark.after(self.marks.pop(key, None))
        transaction.put(key, _MARK.pack(user_record.FORMAT, *self.marks[key]))

    def mark_of(self, user: str) -> Forget | None:
        return self.marks.get(_mark_key(user, self._secret)) if self.marks else None

    def covers(self, mark: Forget | None, message: UserMessage) -> bool:
        """Whether the message is from before the `forget`. Across input partitions a tie may well be."""
        later_at_tie = self._one_input or message.kind == "request"
        return mark is not None and mark.covers(message.time, message.arrival, later_at_tie)

    def expire(self, transaction: UserTransaction, now: int, days: float) -> None:
        while self.marks and next(iter(self.marks.values())).arrival < now - days * DAY:
            transaction.put(self.marks.popitem(last=False)[0], None)


class Identities:
    """Works through a batch in order, handing runs of plain events to the kernel."""

    def __init__(
        self,
        shared: Shared,
        partition: int,
        transaction: UserTransaction,
        forgotten: Forgotten,
        awaiting: Awaiting,
    ) -> None:
        self._shared, self._partition, self._transaction = shared, partition, transaction
        self._forgotten, self._awaiting = forgotten, awaiting
        self._queue: deque[UserMessage] = deque()
        self._run: list[CleanEvent] = []
        self._in_run: set[str] = set()

    def process(self, messages: Sequence[UserMessage]) -> None:
        self._queue.extend(messages)
        while self._queue:
            message = self._queue.popleft()
            if isinstance(message, Notice):
                self._on_notice(message)
            elif message.kind == "identify":
                self._identify(message)
            elif self._awaiting.holds(message):
                self._resume(self._awaiting.hold(self._transaction, message))
            elif message.kind == "forget":
                self._forget(message)
            else:
                self._on_event(message)
        self._flush()

    def remove(self, user: str, notice: Notice) -> None:
        """Delete the user's rows and list, and send a copy of `notice` to each id linked to them."""
        self._resume(self._awaiting.release(self._transaction, user))
        self._set_record(user, None)
        self._transaction.take(OUTCOMES + user.encode())
        self._transaction.placed.remove([user])
        self._transaction.effects.lists.append((user.encode(), None))
        aliases = self._aliases(user)
        if aliases is not None:
            self._transaction.put(ALIASES + user.encode(), None)
        for alias in aliases or ():
            self._send(Notice(notice.kind, alias, notice.time, notice.arrival))

    def _on_event(self, event: CleanEvent) -> None:
        mark = self._forgotten.mark_of(event.user)
        if self._forgotten.covers(mark, event):
            self._transaction.effects.tally["ignored", "forgotten user"] += 1
        elif target := self._link(event.user):
            self._send(replace(event, user=target))
        else:
            if mark and not self._transaction.get(PREFIX + event.user.encode()):
                self._set_record(event.user, user_record.empty(event.arrival, mark.version))
            self._run.append(event)
            self._in_run.add(event.user)

    def _identify(self, event: CleanEvent) -> None:
        anonymous = anonymous_in(event) or event.user
        self._transaction.effects.tally["events", "identify"] += 1
        if event.user in (anonymous, target := self._link(anonymous)):
            return
        forgotten = self._forgotten.covers(self._forgotten.mark_of(anonymous), event)
        if not may_merge(
            linked=bool(target), known=self._aliases(anonymous) is not None, forgotten=forgotten
        ):
            return self._send(Notice("decline", event.user, event.time, event.arrival, path=(anonymous,)))
        record = self._record(anonymous)
        self._set_record(anonymous, LINK + event.user.encode())
        if record:
            self._transaction.effects.lists.append((anonymous.encode(), None))
            self._transaction.placed.remove([anonymous])
        outcomes = self._transaction.take(OUTCOMES + anonymous.encode())
        self._send(
            Notice("merge", event.user, event.time, event.arrival, record or b"", (anonymous,), outcomes)
        )

    def _forget(self, event: CleanEvent) -> None:
        self._transaction.effects.tally["events", "forget"] += 1
        if target := self._link(event.user):
            self._send(replace(event, user=target))
        self._on_notice(Notice("erase", event.user, event.time, event.arrival))

    def _on_notice(self, notice: Notice) -> None:
        user, target = notice.user, self._link(notice.user)
        if notice.kind in ("merge", "decline"):
            # Queued first, so that they come after all that this notice causes.
            self._resume(self._awaiting.answered(self._transaction, user, notice.path[0]))
        if notice.kind == "decline":
            return
        if notice.kind == "erase":
            record = None if target else self._record(user)
            version = int(user_record.parse(record)[0]["version"]) if record and is_readable(record) else 0
            self._forgotten.add(self._transaction, user, Forget(notice.time, notice.arrival, version))
            self.remove(user, notice)
        elif notice.kind == "unlink":
            if target:
                self._set_record(user, None)
        elif self._forgotten.covers(self._forgotten.mark_of(user), notice):
            for alias in notice.path[:1] if notice.kind == "merge" else ():
                self._send(Notice("erase", alias, notice.time, notice.arrival))
        elif notice.kind == "known":
            if not target:
                self._on_known(notice)
        elif not target:
            self._merge(notice, self._record(user))
        elif user in notice.path and user == min(notice.path[notice.path.index(user) :]):
            # Identifies from different input partitions have crossed and closed a ring. One id breaks it.
            self._merge(notice, None)
        else:
            path = notice.path if user in notice.path else (*notice.path, user)
            self._send(
                Notice("merge", target, notice.time, notice.arrival, notice.record, path, notice.outcomes)
            )

    def _on_known(self, notice: Notice) -> None:
        user, aliases = notice.user, self._aliases(notice.user)
        if aliases is None:
            self._merge(Notice("known", user, notice.time, notice.arrival), self._record(user))
        for anonymous in notice.path:
            if anonymous not in (aliases or ()) and self._shared.partition_of(anonymous) != self._partition:
                self._resume(self._awaiting.expect(self._transaction, user, anonymous))

    def _resume(self, held: list[CleanEvent]) -> None:
        self._queue.extendleft(reversed(held))

    def _merge(self, notice: Notice, record: bytes | None) -> None:
        user = notice.user
        added = [alias for alias in notice.path[:1] if alias != user]
        aliases, dropped = with_aliases(self._aliases(user) or (), added)
        for alias in dropped:
            self._send(Notice("unlink", alias, notice.time, notice.arrival))
        self._transaction.put(ALIASES + user.encode(), msgspec.msgpack.encode((user_record.FORMAT, aliases)))
        record = record or user_record.empty(notice.arrival)
        if notice.outcomes:
            self._transaction.outcomes.merge(self._transaction, notice, checked(user, record))
        if notice.record:
            record = user_record.merge(checked(user, record), checked(notice.path[0], notice.record))
        self._set_record(user, record)
        if notice.record:
            self._queue.appendleft(CleanEvent(user, "", MERGED_KIND, notice.time, notice.arrival))

    def _send(self, message: UserMessage) -> None:
        partition = self._shared.partition_of(message.user)
        if partition == self._partition:
            self._queue.appendleft(message)
        else:
            self._transaction.effects.to_users.setdefault(partition, []).append(message)

    def _flush(self) -> None:
        self._transaction.apply(self._run)
        self._run, self._in_run = [], set()

    def _link(self, user: str) -> str | None:
        record = self._transaction.get(PREFIX + user.encode())
        if not record or not record.startswith(LINK):
            return None
        if target := target_in(record, user):
            return target
        self._set_record(user, user_record.empty(0))
        return None

    def _aliases(self, user: str) -> list[str] | None:
        """None unless the user is known."""
        row = self._transaction.get(ALIASES + user.encode())
        return None if row is None else aliases_in(row, user)

    def _record(self, user: str) -> bytes | None:
        if user in self._in_run:
            self._flush()
        self._transaction.pay([user])
        return self._transaction.repaired(user)

    def _set_record(self, user: str, record: bytes | None) -> None:
        was, will_be = map(user_record.is_record, (self._record(user), record))
        if was != will_be:
            self._transaction.effects.tally["users", "added" if will_be else "removed"] += 1
        self._transaction.put(PREFIX + user.encode(), record)
