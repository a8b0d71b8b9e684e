"""Turns events into columns of interest, by the rules in `schemas.counting`."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from ...schemas import CleanEvent, Settings
from ...schemas.counting import Forget, anonymous_in, may_merge, meanings
from ...schemas.durations import HOUR, oldest_remembered
from ...schemas.event import INTEREST_KINDS, lines_of
from .ids import Ids

COLUMNS = {
    "user": np.int32,
    "item": np.int32,
    "time": np.int64,
    "kind": np.int8,
    "weight": np.float32,
    "value": np.float32,
    "session": np.int64,
    "event": np.int64,
}


class Retraction(NamedTuple):
    """A `return` or a `dislike`."""

    user: str
    item: str
    kind: str
    time: int


class EventColumns:
    def __init__(self, settings: Settings, links: Mapping[str, str]) -> None:
        self.items: dict[str, int] = {}
        self.links: dict[str, str] = {}
        self.forgets: dict[str, Forget] = {}
        self.retry_window = int(settings.retention.duplicate_hours * HOUR)
        self._kinds = {
            name: (INTEREST_KINDS.index(acts_as), weight)
            for name, (acts_as, weight) in meanings(settings).items()
            if acts_as in INTEREST_KINDS
        }
        # A forgotten id that comes back gets a new number.
        self._numbers: dict[str, int] = {}
        self._names: list[str] = []
        self._erased_at: dict[int, int] = {}
        self._aliases: dict[str, list[str]] = {}
        self._event_ids: dict[str, dict[str, int]] = {}
        self._retractions: list[tuple[int, CleanEvent]] = []
        self._parts = [np.zeros(0, [*COLUMNS.items(), ("arrival", np.int64)])]
        for anonymous, user in links.items():
            self._link(anonymous, user)

    def add(self, batch: Sequence[CleanEvent]) -> None:
        items, rows = self.items, []
        for event in batch:
            user = self.links.get(event.user, event.user)
            if event.kind == "identify":
                self._identify(event, user)
            elif event.kind == "forget":
                self._forget(event, user)
            elif event.kind == "request" or self._is_erased(event, user) or self._is_retry(event, user):
                continue
            elif event.kind in ("dislike", "return"):
                self._retractions.append((self._number(user), event))
            elif kind := self._kinds.get(event.kind):
                first, identity = self._number(user), event.id and f"{len(user)} {user} {event.id}"
                last = text_hash(event.session), text_hash(identity), event.arrival
                values = lines_of(event)[0] if event.items else (event.value,)
                for item, value in zip(event.items or (event.item,), values, strict=True):
                    rows.append((first, items.setdefault(item, len(items)), event.time, *kind, value, *last))
        with np.errstate(over="ignore"):
            self._parts.append(np.array(rows, self._parts[0].dtype))

    def finish(self) -> tuple[Ids, dict[str, np.ndarray], list[Retraction]]:
        """The users, the columns in time order, and what is to be taken back from them."""
        rows, names = np.concatenate(self._parts), self._names
        # By arrival as well as position: a topic's partitions are read one after another.
        erased_at = np.array([self._erased_at.get(number, -1) for number in range(len(names))], np.int64)
        kept = np.flatnonzero(rows["arrival"] > erased_at[rows["user"]])
        kept = kept[np.argsort(rows["time"][kept], kind="stable")]
        columns = {name: rows[name][kept] for name in COLUMNS}
        names = [self.links.get(user, user) for user in names]
        users = Ids(names[number] for number in np.unique(columns["user"]).tolist())
        columns["user"] = users.find(names)[columns["user"]]
        retractions = [
            Retraction(names[number], item, event.kind, event.time)
            for number, event in self._retractions
            if event.arrival > erased_at[number]
            for item in event.items or (event.item,)
        ]
        return users, columns, retractions

    def _number(self, user: str) -> int:
        if user not in self._numbers:
            self._numbers[user] = len(self._names)
            self._names.append(user)
        return self._numbers[user]

    def _covered(self, event: CleanEvent, user: str) -> bool:
        return user in self.forgets and self.forgets[user].covers(event.time, event.arrival, True)

    def _is_erased(self, event: CleanEvent, user: str) -> bool:
        return bool(self.forgets) and (self._covered(event, event.user) or self._covered(event, user))

    def _is_retry(self, event: CleanEvent, user: str) -> bool:
        if not event.id:
            return False
        seconds = self._event_ids.setdefault(user, {})
        if event.id in seconds and seconds[event.id] >= oldest_remembered(event.arrival, self.retry_window):
            return True
        seconds[event.id] = event.arrival // 1000
        return False

    def _identify(self, event: CleanEvent, user: str) -> None:
        if not (anonymous := anonymous_in(event)):
            return
        forgotten = self._covered(event, anonymous)
        free = may_merge(
            linked=anonymous in self.links, known=anonymous in self._aliases, forgotten=forgotten
        )
        if not self._covered(event, user):
            self._aliases.setdefault(user, [])
            if free:
                self._link(anonymous, user)
        elif free:
            self._forget(event, anonymous)

    def _link(self, anonymous: str, user: str) -> None:
        self.links[anonymous] = user
        self._aliases.setdefault(user, []).append(anonymous)
        for event_id, second in self._event_ids.pop(anonymous, {}).items():
            seconds = self._event_ids.setdefault(user, {})
            seconds[event_id] = max(second, seconds.get(event_id, second))

    def _forget(self, event: CleanEvent, user: str) -> None:
        for one in (user, *self._aliases.pop(user, ())):
            self.links.pop(one, None)
            self._event_ids.pop(one, None)
            self._erased_at[self._numbers.pop(one, -1)] = event.arrival
            self.forgets[one] = Forget(event.time, event.arrival).after(self.forgets.get(one))


def text_hash(text: str | None) -> int:
    return xxh3_64_intdigest(text.encode()) >> 1 if text else 0
