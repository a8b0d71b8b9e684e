"""The second stage: owns one partition's users, and makes their lists."""

from collections.abc import Sequence
from itertools import islice, repeat
from typing import cast

from ...schemas import CleanEvent
from ...schemas.durations import DAY, HOUR
from ...schemas.event_batch import EventBatch
from ..contracts.effects import Effects
from ..contracts.messages import Notice, UserMessage
from ..state import user_record
from ..state.store import Store
from ..state.user_record import LINK, PREFIX
from ..state.user_rows import is_readable
from .awaiting import Awaiting
from .identity import Forgotten, Identities
from .kinds import MERGED_KIND, RECHECK_KIND, REFRESH_KIND
from .refresh import MAX_WAITING, Group, RefreshQueue
from .remake import REPUBLISH_COST, Remake
from .runner import Runner
from .transaction import UserTransaction
from .walk import STEP, scan_users

USER_COUNT = b"n"


class UserStage:
    def __init__(self, runner: Runner, partition: int, store: Store, one_input: bool = False) -> None:
        """With `one_input`, events come in the order in which they were sent."""
        self._runner, self._shared, self._partition, self._store = runner, runner.shared, partition, store
        self._one_input = one_input
        self._load()

    def _load(self) -> None:
        shared, store, one_input = self._shared, self._store, self._one_input
        self.user_count = int(store.get_many([USER_COUNT])[0] or 0)
        self._forgotten, self._refreshes = Forgotten(store, one_input), RefreshQueue(shared.settings.refresh)
        self._awaiting, self._remake = (
            Awaiting(store, shared.settings),
            Remake(shared, store, self.user_count > 0),
        )
        self._ticked_at: int | None = None
        self._cursor: bytes | None = None
        """How far the sweep has come, if one is under way."""
        self._swept_at, self._swept_revision, self._rechecking, self._sweep_credit = 0, -1, False, 0.0
        self._items_known, self._enough_items = shared.model.item_count, 2 * shared.longest_list
        self._young = True
        self._early: set[str] = set()
        """Users who got their list while the model knew too few items to fill one."""
        self._postponed: UserTransaction | None = None

    def process(self, messages: Sequence[UserMessage]) -> Effects:
        transaction = UserTransaction(self._runner, self._store)
        self._take(transaction, messages)
        return self._conclude(transaction)

    def postpone(self, messages: Sequence[UserMessage]) -> Effects:
        """Apply a batch, but hand over only what it teaches. All else waits for `settle`.

        A user's row and list are thus made once for many batches. Until then call only this and `pay`.
        """
        transaction = self._postponed = self._postponed or UserTransaction(
            self._runner, self._store, postponing=True
        )
        self._take(transaction, messages)
        return transaction.take_facts()

    def postponed_bytes(self) -> int:
        return self._postponed.held_bytes() if self._postponed else 0

    def pay(self, most: int) -> bool:
        """Make some of the postponed lists. True if more are owed."""
        assert self._postponed
        self._postponed.pay(list(islice(reversed(self._postponed.owed), most)))
        return bool(self._postponed.owed)

    def settle(self) -> Effects:
        """The effects that the postponed batches held back."""
        transaction, self._postponed = self._postponed, None
        assert transaction
        transaction.pay(list(transaction.owed))
        return self._conclude(transaction)

    def tick(self, now_ms: int) -> Effects:
        """The work that the clock causes, in proportion to the time since the last call."""
        settings, transaction = self._shared.settings, UserTransaction(self._runner, self._store)
        seconds = min(max(now_ms - (self._ticked_at or now_ms - 250), 0) / 1000, 1.0)
        self._ticked_at, share = now_ms, seconds / self._shared.user_partitions
        self._refreshes.grant(share * settings.refresh.per_second)
        budget, chores = share * settings.retention.sweep_per_second, self._shared.chores
        failures, work = (
            chores.failures,
            {
                "clock": lambda: self._shared.follow_clock(now_ms),
                "marks": lambda: self._forgotten.expire(
                    transaction, now_ms, settings.retention.forgotten_days
                ),
                "waits": lambda: self._identities(transaction).process(
                    self._awaiting.give_up(transaction, now_ms)
                ),
                "sweep": lambda: self._sweep(transaction, now_ms, budget),
                "remake": lambda: self._remake.step(transaction, now_ms, budget),
                "filling": lambda: self._fill_early_lists(transaction, now_ms),
                "refresh": lambda: self._refresh(transaction, now_ms),
            },
        )
        for name, chore in work.items():
            chores.attempt(name, self._partition, now_ms, chore)
            if chores.failures > failures:
                self._load()  # memory may be ahead of the store, which gets nothing of this tick
                return Effects()
        return self._finish(transaction)

    def refresh(self, now_ms: int) -> Effects:
        """Only the refreshes that events have paid for. A replay has no idle time to spend."""
        transaction = UserTransaction(self._runner, self._store)
        self._refresh(transaction, now_ms)
        return self._finish(transaction)

    def _take(self, transaction: UserTransaction, messages: Sequence[UserMessage]) -> None:
        self._refreshes.earn(len(messages))
        sent = messages
        if not isinstance(messages, EventBatch):
            sent = [message for message in messages if not isinstance(message, Notice)]
        events = EventBatch.of(cast(Sequence[CleanEvent], sent))
        loaded = transaction.load(events)
        if (
            len(events) == len(messages)
            and not (self._forgotten.marks and any(map(self._forgotten.mark_of, loaded.users)))
            and not (self._awaiting.users and self._awaiting.users.keys() & loaded.users)
            and self._runner.kinds.keys() >= set(events.kind.tolist())
            and not any(map(bytes.startswith, filter(None, loaded.records), repeat(LINK)))
        ):
            transaction.apply(events, loaded)
        else:
            transaction.remember(zip(loaded.keys, loaded.records, strict=True))
            self._identities(transaction).process(messages)

    def _conclude(self, transaction: UserTransaction) -> Effects:
        self._refreshes.add(
            Group(transaction.newest_arrival, self._shared.model.site.events, transaction.listed)
        )
        self._young = self._young and self._shared.model.item_count < self._enough_items
        if self._young and len(self._early) < MAX_WAITING:
            self._early.update(transaction.listed)
        return self._finish(transaction)

    def _identities(self, transaction: UserTransaction) -> Identities:
        return Identities(self._shared, self._partition, transaction, self._forgotten, self._awaiting)

    def _finish(self, transaction: UserTransaction) -> Effects:
        tally = transaction.effects.tally
        if change := tally["users", "added"] - tally["users", "removed"]:
            self.user_count += change
            transaction.put(USER_COUNT, b"%d" % self.user_count)
        self._remake.note(transaction, self.user_count > 0)
        return transaction.finish()

    def _refresh(self, transaction: UserTransaction, now: int) -> None:
        groups = self._refreshes.due(now, self._shared.model.site.events)
        self._relist(transaction, {user: group.arrival for group in groups for user in group.users}, now)

    def _fill_early_lists(self, transaction: UserTransaction, now: int) -> None:
        """A first batch meets an empty model, and in a backlog that is thousands of users."""
        if self._early and (count := self._shared.model.item_count) > self._items_known:
            self._items_known = count
            self._relist(transaction, dict.fromkeys(sorted(self._early), now), now)
            if count >= self._enough_items:
                self._early.clear()

    def _relist(self, transaction: UserTransaction, since: dict[str, int], now: int) -> None:
        """Make new lists for those users who have been idle since the given arrival."""
        records = transaction.get_many([PREFIX + user.encode() for user in since]) if since else []
        idle = [
            CleanEvent(user, "", REFRESH_KIND, now, now)
            for (user, arrival), record in zip(since.items(), records, strict=True)
            if record and is_readable(record) and user_record.arrival_of(record) <= arrival
        ]
        if idle:
            transaction.apply(idle)

    def _sweep(self, transaction: UserTransaction, now: int, budget: float) -> None:
        """Walk the records, to expire idle users and to redo lists that the catalog has made wrong."""
        life, plans = self._shared.settings.retention.user_days * DAY, self._shared.plans
        revision = plans.revocations(), self._shared.model.catalog.restatements
        if self._cursor is None:
            self._rechecking = revision != self._swept_revision
            if not self._rechecking and now - self._swept_at < min(life / 10, HOUR):
                return
            self._cursor, self._swept_at, self._swept_revision = b"", now, revision
        self._sweep_credit = min(self._sweep_credit, 1.0) + budget
        identities, cutoff = self._identities(transaction), self._shared.expiry_cutoff(now, life)
        while self._cursor is not None and self._sweep_credit >= 1:
            users, records, after = scan_users(self._store, self._cursor, min(int(self._sweep_credit), STEP))
            transaction.remember(zip([PREFIX + user.encode() for user in users], records, strict=True))
            rechecks = []
            placed = transaction.placed.outdated(users, records) if self._rechecking else [False] * len(users)
            for user, record, outdated in zip(users, records, placed, strict=True):
                self._refreshes.resume(user, record, self._shared.model, now)
                if user_record.arrival_of(record) < cutoff:
                    identities.remove(user, Notice("unlink", "", now, now))
                elif self._rechecking:
                    kind = (
                        MERGED_KIND if outdated or self._shared.list_fields.outdated(record) else RECHECK_KIND
                    )
                    rechecks.append(CleanEvent(user, "", kind, now, now))
            identities.process(())
            before = len(transaction.effects.lists)
            transaction.apply(rechecks)
            self._sweep_credit -= len(users) + REPUBLISH_COST * (len(transaction.effects.lists) - before)
            self._cursor = after
            self._refreshes.resuming &= self._cursor is not None
