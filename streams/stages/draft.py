"""A user partition's records as one batch sees them, with the changes that it has not yet committed."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import compress

import numpy as np

from ...models.attribution import REQUEST
from ...schemas import CleanEvent, Query
from ..ranking.signals import REASONS
from ..state.item_record import key_of
from ..state.store import Store
from ..state.user_record import PREFIX
from .core import Core
from .effects import Effects
from .messages import OwnKind, SiteFacts
from .runner import Result

_CAUSES = ("event",) * REQUEST + ("request", "refresh", "refresh", "withdrawal")


class Draft:
    def __init__(self, core: Core, store: Store) -> None:
        self.effects = Effects()
        self.listed: list[str] = []
        """The users whose events caused a list."""
        self._core, self._store = core, store
        self._known: dict[bytes, bytes | None] = {}
        self._written: dict[bytes, bytes | None] = {}

    def get_many(self, keys: list[bytes]) -> list[bytes | None]:
        known = self._known
        if not known:
            values = self._store.get_many(keys)
            known.update(zip(keys, values, strict=True))
            return values
        if missing := [key for key in keys if key not in known]:
            known.update(zip(missing, self._store.get_many(missing), strict=True))
        return list(map(known.__getitem__, keys))

    def get(self, key: bytes) -> bytes | None:
        return self.get_many([key])[0]

    def remember(self, rows: Sequence[tuple[bytes, bytes]]) -> None:
        """Rows that were just read from the store."""
        self._known = dict(rows) | self._known

    def put(self, key: bytes, value: bytes | None) -> None:
        self._known[key] = self._written[key] = value

    def finish(self) -> Effects:
        self.effects.state = list(self._written.items())
        if weights := self._core.learner.learn():
            self._send(0, weights)
        return self.effects

    def apply(self, events: Sequence[CleanEvent], loaded: "Loaded | None" = None) -> None:
        """Take events through the kernel, under each user's variant."""
        plans = self._core.plans
        if len(plans.variants) == 1:
            return self._apply(next(iter(plans.variants)), events, loaded or self.load(events))
        by_variant: defaultdict[str, list[CleanEvent]] = defaultdict(list)
        for event in events:
            by_variant[plans.variant_of(event.user)].append(event)
        for variant in filter(by_variant.__contains__, plans.variants):
            self._apply(variant, by_variant[variant], self.load(by_variant[variant]))

    def load(self, events: Sequence[CleanEvent]) -> "Loaded":
        # Users are worked through in this order, and a request must not change it.
        users = [event.user for event in events if event.kind != "request"]
        if len(users) < len(events):
            users += [event.user for event in events]
        users = list(dict.fromkeys(users))
        keys = [PREFIX + user.encode() for user in users]
        return users, keys, self.get_many(keys)

    def _apply(self, variant: str, events: Sequence[CleanEvent], loaded: "Loaded") -> None:
        if not events:
            return
        core, (users, keys, records) = self._core, loaded
        core.runner.work["example_share"], core.runner.work["example_count"] = (
            core.learner.share,
            core.learner.count,
        )
        result = core.runner.run(core.plans.plan(variant, Query()), variant, events, users, records)
        core.learner.count += int(result.totals["examples"])
        changed = dict(compress(zip(keys, result.records, strict=True), result.records))
        self._known.update(changed)
        self._written.update(changed)
        self.effects.tally["users", "added"] += list(compress(records, result.records)).count(None)
        if result.lists:
            self._publish(result, users, keys)
        if result.facts:
            self._send_facts(result, variant)
        self._count(result, variant)

    def _publish(self, result: Result, users: list[str], keys: list[bytes]) -> None:
        effects, causes = self.effects, result.rows[result.list_events]
        effects.lists += zip([keys[at][1:] for at in causes["user"].tolist()], result.lists, strict=True)
        for kind, count in enumerate(np.bincount(causes["kind"]).tolist()):
            if count:
                effects.tally["lists", _CAUSES[kind]] += count
        if len(arrivals := causes["arrival"][causes["kind"] <= REQUEST]):
            effects.oldest_arrival = min(int(arrivals.min()), effects.oldest_arrival or 2**63)
        self.listed += map(users.__getitem__, causes["user"][causes["kind"] < REQUEST].tolist())

    def _send(self, partition: int, message: object) -> None:
        self.effects.to_items.setdefault(partition, []).append(message)

    def _send_facts(self, result: Result, variant: str) -> None:
        assert result.facts
        core, totals, rows = self._core, result.totals, result.rows
        for partition, facts in enumerate(result.facts.by_partition(core.item_partitions)):
            self._send(partition, facts)
        for at in np.flatnonzero(rows["own_kind"] & rows["applied"]).tolist():
            key = key_of(result.events[at].item)
            self._send(key % core.item_partitions, OwnKind(key, result.events[at].kind, 1))
        learned = totals["faded"].tolist(), totals["table"].tobytes(), totals["factors"].tobytes()
        experiment = core.plans.experiment, variant, totals["experiment"].tolist()
        self._send(0, SiteFacts(result.facts.events, *learned, *experiment))

    def _count(self, result: Result, variant: str) -> None:
        tally, totals, rows = self.effects.tally, result.totals, result.rows
        counted = (rows["applied"] > 0) | (rows["kind"] == REQUEST)
        for kind, count in enumerate(np.bincount(result.kinds[counted]).tolist()):
            if count:
                tally["events", self._core.runner.kinds.names[kind]] += count
        tally["duplicates",] += int(
            np.count_nonzero(~counted & (rows["kind"] < REQUEST) & (rows["continues"] == 0))
        )
        tally["chances", variant] += int(totals["chances"])
        for name in ("entries", "hits"):
            for reason, count in zip(REASONS, totals[name].tolist(), strict=True):
                if count:
                    tally[name, variant, reason] += count


Loaded = tuple[list[str], list[bytes], list[bytes | None]]
"""Users, their keys and their records."""
