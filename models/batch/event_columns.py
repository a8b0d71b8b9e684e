"""Turns a stream of events into Interactions, by the service's rules for retries and identity."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...schemas import CleanEvent, Settings
from ...schemas.event import INTEREST_KINDS
from .ids import Ids
from .interactions import COLUMNS, KIND_WEIGHTS, Interactions, text_hash


def collect(
    batches: Iterable[Sequence[CleanEvent]], settings: Settings, links: Mapping[str, str]
) -> Interactions:
    collector = _Collector(settings)
    for anonymous, user in links.items():
        collector.identify(anonymous, user)
    for batch in batches:
        collector.add(batch)
    return collector.finish()


class _Collector:
    def __init__(self, settings: Settings) -> None:
        self.kinds = {
            name: (number, float(KIND_WEIGHTS[number])) for number, name in enumerate(INTEREST_KINDS)
        }
        for name, kind in settings.input.kinds.items():
            number, weight = self.kinds[name if name in INTEREST_KINDS else kind.acts_as or "click"]
            self.kinds[name] = number, kind.weight or weight
        if settings.learning.view_is_impression:
            del self.kinds["view"]
        self.retry_window = settings.retention.duplicate_hours * 3_600_000
        self.arrivals: dict[int, int] = {}
        self.users: dict[str, int] = {}
        self.items: dict[str, int] = {}
        self.links: dict[str, str] = {}
        self.known: dict[str, list[str]] = {}
        self.erased_at: dict[str, int] = {}
        self.parts = [np.zeros(0, [*COLUMNS.items(), ("arrival", np.int64)])]

    def add(self, batch: Sequence[CleanEvent]) -> None:
        users, items, rows = self.users, self.items, []
        for event in batch:
            identity = text_hash(event.id and f"{len(event.user)} {event.user} {event.id}")
            if identity and self._is_retry(identity, event.arrival):
                continue
            if kind := self.kinds.get(event.kind):
                user = users.setdefault(event.user, len(users))
                rest = event.time, *kind, event.value, text_hash(event.session), identity, event.arrival
                for item in event.items or (event.item,):
                    rows.append((user, items.setdefault(item, len(items)), *rest))
            elif event.kind == "identify" and event.previous:
                self.identify(event.previous, self.links.get(event.user, event.user))
            elif event.kind == "forget":
                self._forget(self.links.get(event.user, event.user), event.arrival)
        with np.errstate(over="ignore"):
            self.parts.append(np.array(rows, self.parts[0].dtype))

    def _is_retry(self, identity: int, arrival: int) -> bool:
        first = self.arrivals.get(identity)
        if first is not None and abs(arrival - first) <= self.retry_window:
            return True
        self.arrivals[identity] = arrival
        return False

    def identify(self, anonymous: str, user: str) -> None:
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
        return replace(
            data, retry_window=self.retry_window, links=self.links, forgotten=frozenset(self.erased_at)
        )
