"""A user partition's records as one batch sees them, with the changes that it has not yet committed."""

import logging
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import compress, islice, repeat
from typing import NamedTuple

import numpy as np

from ...models.online.attribution import REQUEST
from ...schemas import CleanEvent, Query
from ...schemas.event_batch import EventBatch, objects
from ..contracts.effects import Effects
from ..contracts.messages import OwnKind, SiteFacts
from ..experiments.counter import OutcomeCounter
from ..experiments.outcomes import variants_of
from ..ranking.reasons import REASONS
from ..ranking.writing import ENTRY_BYTES
from ..state.item_record import key_of
from ..state.store import Row, Store, read_through
from ..state.user_record import PREFIX, empty
from ..state.user_rows import SHORTEST_PATCHED, UnreadableRecordError, is_damaged, read_whole, rows_to_store
from .kernel.batch import OWED
from .kinds import OWED_KIND
from .placed import PlacedLists
from .runner import Result, Runner

log = logging.getLogger(__name__)

_CAUSES = ("event",) * REQUEST + ("request", "refresh", "refresh", "withdrawal", "event")
ROW_OVERHEAD = 300
"""The bytes that Python takes to hold a row, beside its value."""


class Loaded(NamedTuple):
    users: list[str]
    keys: list[bytes]
    records: list[bytes | None]


class UserTransaction:
    def __init__(self, runner: Runner, store: Store, postponing: bool = False) -> None:
        """With `postponing`, the lists that events cause are owed until they are paid."""
        self.effects = Effects()
        self.listed: list[str] = []
        """The users whose events caused a list."""
        self.newest_arrival = 0
        """Of those events."""
        self.owed: dict[str, str | None] = {}
        """The trigger of each user's list."""
        self.signatures: set[bytes] = set()
        """Of the rules under which lists were made."""
        self.outcomes = OutcomeCounter(runner.shared, self.effects.tally)
        self._runner, self._shared, self._store, self._postponing = runner, runner.shared, store, postponing
        self._read: dict[bytes, bytes | None] = {}
        self._written: dict[bytes, bytes | None] = {}
        self._replaced: set[bytes] = set()

    @property
    def placed(self) -> PlacedLists:
        """Not kept: the cycle would hold the whole batch in memory until the collector next ran."""
        return PlacedLists(self._runner, self, self.effects)

    def get_many(self, keys: list[bytes]) -> list[bytes | None]:
        return read_through(self._written, keys, self._stored)

    def get(self, key: bytes) -> bytes | None:
        if key in self._written:
            return self._written[key]
        if key not in self._read:
            self._read[key] = read_whole(self._store, [key])[0]
        return self._read[key]

    def remember(self, rows: Iterable[Row]) -> None:
        """Rows that were just read, and that `get` will be asked for."""
        self._read = dict(rows)

    def put(self, key: bytes, value: bytes | None) -> None:
        self._written[key] = value
        self._replaced.add(key)

    def take(self, key: bytes) -> bytes:
        """Delete a row, if there is one, and return its value."""
        if value := self.get(key):
            self.put(key, None)
        return value or b""

    def repaired(self, user: str) -> bytes | None:
        """The user's record. A damaged one first gives way to an empty one."""
        if (record := self.get(key := PREFIX + user.encode())) and is_damaged(record):
            log.error("%s", UnreadableRecordError(user))
            self.put(key, record := empty(0))
        return record

    def held_bytes(self) -> int:
        """With the lists that are owed. It is a guess, in which the latest rows stand for the rest."""
        sample = [len(value or b"") for value in islice(reversed(self._written.values()), 100)]
        rows = len(self._written) * (ROW_OVERHEAD + sum(sample) // max(len(sample), 1))
        lists = (len(self.owed) + len(self.effects.lists)) * (1 + len(self._shared.plans.rules.published))
        return rows + lists * self._shared.longest_list * ENTRY_BYTES

    def take_facts(self) -> Effects:
        """What the batches so far teach, which need not wait for the rest of their effects."""
        self._train()
        facts, self.effects.to_items = self.effects.to_items, {}
        return Effects(to_items=facts)

    def finish(self) -> Effects:
        self.effects.state = rows_to_store(self._store, self._written, self._replaced)
        self._train()
        for sums in self.outcomes.sums():
            self._send(0, sums)
        return self.effects

    def pay(self, users: Iterable[str]) -> None:
        """Publish what these users are owed."""
        if due := {user: self.owed.pop(user) for user in users if user in self.owed}:
            count, clocks = len(due), np.zeros(len(due), np.int64)
            items, kinds = objects(repeat(""), count), objects(repeat(OWED_KIND), count)
            triggers = {"id": objects(due.values(), count)} if any(due.values()) else {}
            self.apply(EventBatch(objects(due, count), items, kinds, clocks, clocks, triggers))

    def apply(self, events: Sequence[CleanEvent], loaded: Loaded | None = None) -> None:
        """Take events through the kernel, under each user's variant."""
        if not events:
            return
        plans, events = self._shared.plans, EventBatch.of(events)
        if plans.rules.changes_at <= events.arrival.max():
            cut = int(np.argmax(events.arrival >= plans.rules.changes_at))
            self.apply(events[:cut])
            self._shared.follow_clock(int(events.arrival[cut]))
            return self.apply(events[cut:])
        if self.owed and len(asking := events.user[events.kind == "request"]):
            self.pay(asking)
            loaded = None
        if len(plans.rules.variants) == 1:
            return self._apply(next(iter(plans.rules.variants)), events, loaded or self.load(events))
        users = list(set(events.user.tolist()))
        by_user = dict(zip(users, variants_of(plans.rules, self, users), strict=True))
        variants = objects(map(by_user.__getitem__, events.user), len(events))
        for variant in plans.rules.variants:
            if share := events[variants == variant]:
                self._apply(variant, share, self.load(share))

    def load(self, events: EventBatch) -> Loaded:
        users = events.user.tolist()
        if "request" in set(events.kind.tolist()):
            # Users are worked through in this order, and a request must not change it.
            users = events.user[events.kind != "request"].tolist() + users
        users = list(dict.fromkeys(users))
        keys = [PREFIX + user.encode() for user in users]
        return Loaded(users, keys, self.get_many(keys))

    def _stored(self, keys: list[bytes]) -> list[bytes | None]:
        return read_through(self._read, keys, partial(read_whole, self._store))

    def _train(self) -> None:
        for learner in self._runner.learners:
            if weights := learner.learn():
                self._send(0, weights)

    def _apply(self, variant: str, events: EventBatch, loaded: Loaded) -> None:
        runner, (users, keys, records) = self._runner, loaded
        plan = self._shared.plans.plan(variant, Query())
        while True:
            try:
                result = runner.run(plan, events, users, records, self._postponing)
                break
            except UnreadableRecordError as error:
                at = users.index(error.user)
                if (record := self.repaired(error.user)) == records[at]:
                    raise
                records[at] = record
        self._written.update(compress(zip(keys, result.records, strict=True), result.records))
        self._replaced.update(
            key
            for key, old, new in zip(keys, records, result.records, strict=True)
            if old and len(old) >= SHORTEST_PATCHED > len(new) > 0
        )
        self.effects.tally["users", "added"] += list(compress(records, result.records)).count(None)
        if self._postponing:
            self._owe(result.events[result.owed[result.owed >= 0]])
        if result.lists:
            self._publish(result)
        if result.facts:
            self._send_facts(result)
        self._count(result, variant)
        self.outcomes.count(self, variant, result.events, result.rows)
        if result.lists and self._shared.plans.rules.published and not runner.config["only_requested"]:
            causes = result.events[result.list_events]
            latest = {user: at for at, user in enumerate(causes.user.tolist()) if user not in self.owed}
            if latest:
                self.placed.publish(variant, causes[np.array(list(latest.values()))])

    def _owe(self, causes: EventBatch) -> None:
        self.owed.update(zip(causes.user.tolist(), causes.optional.get("id", repeat(None)), strict=False))

    def _publish(self, result: Result) -> None:
        effects, users = self.effects, result.events.user[result.list_events]
        kinds, arrivals = (result.rows[name][result.list_events] for name in ("kind", "arrival"))
        self.signatures.add(self._shared.signature)
        effects.lists += zip(map(str.encode, users.tolist()), result.lists, strict=True)
        for kind, count in enumerate(np.bincount(kinds).tolist()):
            if count:
                effects.tally["lists", _CAUSES[kind]] += count
        by_interest = (kinds < REQUEST) | (kinds == OWED)
        self.listed += users[by_interest].tolist()
        if len(arrivals := arrivals[by_interest | (kinds == REQUEST)]):
            effects.oldest_arrival = min(int(arrivals.min()), effects.oldest_arrival or 2**63)
            self.newest_arrival = max(int(arrivals.max()), self.newest_arrival)

    def _send(self, partition: int, message: object) -> None:
        self.effects.to_items.setdefault(partition, []).append(message)

    def _send_facts(self, result: Result) -> None:
        assert result.facts
        shared, totals, rows = self._shared, result.totals, result.rows
        for partition, facts in enumerate(result.facts.by_partition(shared.item_partitions)):
            self._send(partition, facts)
        for at in np.flatnonzero(rows["own_kind"] & rows["applied"]).tolist():
            key = key_of(result.events.item[at])
            self._send(key % shared.item_partitions, OwnKind(key, result.events.kind[at], 1))
        factors = shared.factor_sums.add(totals["factors"], result.facts.events, shared.model.site.events)
        learned = totals["faded"].tolist(), totals["table"].tobytes(), factors
        self._send(0, SiteFacts(result.facts.events, *learned, standings=tuple(totals["standings"].tolist())))

    def _count(self, result: Result, variant: str) -> None:
        tally, totals, rows = self.effects.tally, result.totals, result.rows
        counted = (rows["applied"] > 0) | (rows["kind"] == REQUEST)
        for kind, count in enumerate(np.bincount(result.kinds[counted]).tolist()):
            if count:
                tally["events", self._runner.kinds.names[kind]] += count
        tally["duplicates",] += int(
            np.count_nonzero(~counted & (rows["kind"] < REQUEST) & (rows["continues"] == 0))
        )
        tally["chances", variant] += int(totals["chances"])
        for name in ("entries", "hits"):
            for reason, count in zip(REASONS, totals[name].tolist(), strict=True):
                if count:
                    tally[name, variant, reason] += count
