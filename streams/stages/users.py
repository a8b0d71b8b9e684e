"""The second stage: owns one partition's users, and makes their lists."""

from collections.abc import Sequence
from itertools import islice
from typing import cast

from ...schemas import CleanEvent
from ...schemas.event_batch import EventBatch
from ..state import user_record
from ..state.item_record import DAY, HOUR
from ..state.store import Store
from ..state.user_record import LINK, PREFIX
from .awaiting import Awaiting
from .core import Core
from .draft import Draft
from .effects import Effects
from .identity import Forgotten, Identities
from .messages import Notice, UserMessage
from .refresh import MAX_WAITING, Group, RefreshQueue
from .runner import RECHECK_KIND, REFRESH_KIND

USER_COUNT = b"n"
REPUBLISH_COST = 10
"""In the sweep's budget, a list made again counts as this many records read."""


class UserStage:
    def __init__(self, core: Core, partition: int, store: Store, one_input: bool = False) -> None:
        """With `one_input`, events come in the order in which they were sent."""
        self._core, self._partition, self._store = core, partition, store
        self.user_count = int(store.get_many([USER_COUNT])[0] or 0)
        self._forgotten, self._refreshes = Forgotten(store, one_input), RefreshQueue(core.settings.refresh)
        self._awaiting = Awaiting(store)
        self._ticked_at: int | None = None
        self._cursor: bytes | None = None
        """How far the sweep has come, if one is under way."""
        self._swept_at, self._swept_revision, self._rechecking, self._sweep_credit = 0, -1, False, 0.0
        self._items_known, self._enough_items = core.model.item_count, 2 * core.longest_list
        self._young = True
        self._early: set[str] = set()
        """Users who got their list while the model knew too few items to fill one."""
        self._postponed: Draft | None = None

    def process(self, messages: Sequence[UserMessage]) -> Effects:
        draft = Draft(self._core, self._store)
        self._take(draft, messages)
        return self._conclude(draft)

    def postpone(self, messages: Sequence[UserMessage]) -> Effects:
        """Apply a batch, but hand over only what it teaches. All else waits for `settle`.

        A user's row and list are thus made once for many batches. Until then call only this and `pay`.
        """
        draft = self._postponed = self._postponed or Draft(self._core, self._store, postponing=True)
        self._take(draft, messages)
        return draft.take_facts()

    def postponed_bytes(self) -> int:
        return self._postponed.held_bytes() if self._postponed else 0

    def pay(self, most: int) -> bool:
        """Make some of the postponed lists. True if more are owed."""
        assert self._postponed
        self._postponed.pay(list(islice(reversed(self._postponed.owed), most)))
        return bool(self._postponed.owed)

    def settle(self) -> Effects:
        """The effects that the postponed batches held back."""
        draft, self._postponed = self._postponed, None
        assert draft
        draft.pay(list(draft.owed))
        return self._conclude(draft)

    def tick(self, now_ms: int) -> Effects:
        """The work that the clock causes, in proportion to the time since the last call."""
        settings, draft = self._core.settings, Draft(self._core, self._store)
        seconds = min(max(now_ms - (self._ticked_at or now_ms - 250), 0) / 1000, 1.0)
        self._ticked_at, share = now_ms, seconds / self._core.user_partitions
        self._core.model.expire_listings(now_ms)
        self._forgotten.expire(draft, now_ms, settings.retention.forgotten_days)
        self._identities(draft).process(self._awaiting.give_up(draft, now_ms))
        self._refreshes.grant(share * settings.refresh.per_second)
        self._sweep(draft, now_ms, share * settings.retention.sweep_per_second)
        self._fill_early_lists(draft, now_ms)
        self._refresh(draft, now_ms)
        return self._finish(draft)

    def refresh(self, now_ms: int) -> Effects:
        """Only the refreshes that events have paid for. A replay has no idle time to spend."""
        draft = Draft(self._core, self._store)
        self._refresh(draft, now_ms)
        return self._finish(draft)

    def _take(self, draft: Draft, messages: Sequence[UserMessage]) -> None:
        self._refreshes.earn(len(messages))
        sent = messages
        if not isinstance(messages, EventBatch):
            sent = [message for message in messages if not isinstance(message, Notice)]
        events = EventBatch.of(cast(Sequence[CleanEvent], sent))
        loaded = draft.load(events)
        if (
            len(events) == len(messages)
            and not (self._forgotten.marks and any(map(self._forgotten.mark_of, loaded.users)))
            and not (self._awaiting.users and self._awaiting.users.keys() & loaded.users)
            and self._core.runner.kinds.keys() >= set(events.kind.tolist())
            and LINK not in {one and one[:2] for one in loaded.records}
        ):
            draft.apply(events, loaded)
        else:
            draft.remember(zip(loaded.keys, loaded.records, strict=True))
            self._identities(draft).process(messages)

    def _conclude(self, draft: Draft) -> Effects:
        self._refreshes.add(Group(draft.newest_arrival, self._core.model.site.events, draft.listed))
        self._young = self._young and self._core.model.item_count < self._enough_items
        if self._young and len(self._early) < MAX_WAITING:
            self._early.update(draft.listed)
        return self._finish(draft)

    def _identities(self, draft: Draft) -> Identities:
        return Identities(self._core, self._partition, draft, self._forgotten, self._awaiting)

    def _finish(self, draft: Draft) -> Effects:
        tally = draft.effects.tally
        if change := tally["users", "added"] - tally["users", "removed"]:
            self.user_count += change
            draft.put(USER_COUNT, b"%d" % self.user_count)
        return draft.finish()

    def _refresh(self, draft: Draft, now: int) -> None:
        groups = self._refreshes.due(now, self._core.model.site.events)
        self._relist(draft, {user: group.arrival for group in groups for user in group.users}, now)

    def _fill_early_lists(self, draft: Draft, now: int) -> None:
        """A first batch meets an empty model, and in a backlog that is thousands of users."""
        if self._early and (count := self._core.model.item_count) > self._items_known:
            self._items_known = count
            self._relist(draft, dict.fromkeys(sorted(self._early), now), now)
            if count >= self._enough_items:
                self._early.clear()

    def _relist(self, draft: Draft, since: dict[str, int], now: int) -> None:
        """Make new lists for those users who have been idle since the given arrival."""
        records = draft.get_many([PREFIX + user.encode() for user in since]) if since else []
        idle = [
            CleanEvent(user, "", REFRESH_KIND, now, now)
            for (user, arrival), record in zip(since.items(), records, strict=True)
            if record and user_record.is_record(record) and user_record.arrival_of(record) <= arrival
        ]
        if idle:
            draft.apply(idle)

    def _sweep(self, draft: Draft, now: int, budget: float) -> None:
        """Walk the records, to expire idle users and to redo lists that the catalog has made wrong."""
        life, revision = self._core.settings.retention.user_days * DAY, self._core.model.catalog_revision
        if self._cursor is None:
            self._rechecking = revision != self._swept_revision
            if not self._rechecking and now - self._swept_at < min(life / 10, HOUR):
                return
            self._cursor, self._swept_at, self._swept_revision = b"", now, revision
        self._sweep_credit = min(self._sweep_credit, 1.0) + budget
        identities, cutoff = self._identities(draft), self._core.expiry_cutoff(now, life)
        while self._cursor is not None and self._sweep_credit >= 1:
            limit = min(int(self._sweep_credit), 500)
            rows = self._store.scan(PREFIX, self._cursor, limit)
            self._cursor = rows[-1][0] if len(rows) == limit else None
            draft.remember(rows)
            rechecks = []
            for key, record in rows:
                if not user_record.is_record(record):
                    continue
                if user_record.arrival_of(record) < cutoff:
                    identities.remove(key[1:].decode(), Notice("unlink", "", now, now))
                elif self._rechecking:
                    rechecks.append(CleanEvent(key[1:].decode(), "", RECHECK_KIND, now, now))
            identities.process(())
            before = len(draft.effects.lists)
            draft.apply(rechecks)
            self._sweep_credit -= len(rows) + REPUBLISH_COST * (len(draft.effects.lists) - before)
