"""Turns a stream of events into Interactions, by the service's rules for retries and identity."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from xxhash import xxh3_64_intdigest

from ..schemas import CleanEvent, Settings
from ..schemas.event import INTEREST_KINDS
from .ids import Ids
from .interactions import COLUMNS, KIND_WEIGHTS, Interactions


def collect(batches: Iterable[Sequence[CleanEvent]], settings: Settings) -> Interactions:
    collector = _Collector(settings)
    for batch in batches:
        collector.add(batch)
    return collector.finish()


class _Collector:
    def __init__(self, settings: Settings) -> None:
        self.kinds = {
            name: (number, float(KIND_WEIGHTS[number])) for number, name in enumerate(INTEREST_KINDS)
        }
        for name, kind in settings.input.kinds.items():
            number, weight = self.kinds[kind.acts_as or (name if name in INTEREST_KINDS else "view")]
            self.kinds[name] = number, kind.weight or weight
        if settings.learning.view_is_impression:
            del self.kinds["view"]
        self.retry_window = settings.retention.duplicate_hours * 3_600_000
        self.arrivals: dict[tuple[str, str], int] = {}
        self.users: dict[str, int] = {}
        self.items: dict[str, int] = {}
        self.links: dict[str, str] = {}
        self.known: dict[str, list[str]] = {}
        self.erased_at: dict[str, int] = {}
        self.parts = [np.zeros(0, [*COLUMNS.items(), ("arrival", np.int64)])]

    def add(self, batch: Sequence[CleanEvent]) -> None:
        users, items, rows = self.users, self.items, []
        for event in batch:
            if event.id is not None and self._is_retry(event.user, event.id, event.arrival):
                continue
            if kind := self.kinds.get(event.kind):
                user = users.setdefault(event.user, len(users))
                session = xxh3_64_intdigest(event.session.encode()) >> 1 if event.session else 0
                for item in event.items or (event.item,):
                    number = items.setdefault(item, len(items))
                    rows.append((user, number, event.time, *kind, event.value, session, event.arrival))
            elif event.kind == "identify" and event.previous:
                self._identify(event.previous, self.links.get(event.user, event.user))
            elif event.kind == "forget":
                self._forget(self.links.get(event.user, event.user), event.arrival)
        with np.errstate(over="ignore"):
            self.parts.append(np.array(rows, self.parts[0].dtype))

    def _is_retry(self, user: str, event_id: str, arrival: int) -> bool:
        first = self.arrivals.get((user, event_id))
        if first is not None and arrival - first <= self.retry_window:
            return True
        self.arrivals[user, event_id] = arrival
        return False

    def _identify(self, anonymous: str, user: str) -> None:
        if anonymous != user and anonymous not in self.links and anonymous not in self.known:
            self.links[anonymous] = user
            self.known.setdefault(user, []).append(anonymous)

    def _forget(self, user: str, arrival: int) -> None:
        for one in (user, *self.known.pop(user, ())):
            self.links.pop(one, None)
            self.erased_at[one] = max(arrival, self.erased_at.get(one, 0))

    def finish(self) -> Interactions:
        rows = np.concatenate(self.parts)
        # By arrival, not position: a topic's partitions are read one after another.
        erased_at = np.array([self.erased_at.get(user, -1) for user in self.users], np.int64)
        kept = np.flatnonzero(rows["arrival"] > erased_at[rows["user"]])
        kept = kept[np.argsort(rows["time"][kept], kind="stable")]
        columns = {name: rows[name][kept] for name in COLUMNS}
        names = [self.links.get(user, user) for user in self.users]
        present = np.bincount(columns["user"], minlength=len(names))
        users = Ids(name for name, events in zip(names, present, strict=True) if events)
        columns["user"] = users.find(names)[columns["user"]]
        data = Interactions(users, Ids(self.items), **columns)  # type: ignore[arg-type]
        return replace(data, links=self.links, forgotten=frozenset(self.erased_at))
