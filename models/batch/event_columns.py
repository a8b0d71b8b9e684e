"""Turns events into columns of interest, by the rules in `schemas.counting`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from ...schemas import CleanEvent, Settings
from ...schemas.counting import Forget, anonymous_in, may_merge, meanings, with_aliases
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


class Links:
    """Who is who. The stream keeps the same in each id's rows."""

    def __init__(self, links: Mapping[str, str]) -> None:
        self.users: dict[str, str] = {}
        """The known user of each anonymous id."""
        self._aliases: dict[str, list[str]] = {}
        for anonymous, user in links.items():
            self.identify(anonymous, user)

    def user_of(self, name: str) -> str:
        return self.users.get(name, name)

    def is_free(self, anonymous: str, forgotten: bool = False) -> bool:
        return may_merge(
            linked=anonymous in self.users, known=anonymous in self._aliases, forgotten=forgotten
        )

    def identify(self, anonymous: str, name: str, forgotten: bool = False) -> bool:
        """Whether the anonymous id merges. The user is known either way."""
        aliases = self._aliases.setdefault(user := self.user_of(name), [])
        if merges := self.is_free(anonymous, forgotten):
            self.users[anonymous], (aliases[:], dropped) = user, with_aliases(aliases, [anonymous])
            for alias in dropped:
                del self.users[alias]
        return merges

    def erase(self, name: str) -> list[str]:
        """Returns all of the person's ids."""
        aliases = self._aliases.pop(user := self.user_of(name), [])
        for alias in aliases:
            del self.users[alias]
        return [user, *aliases]


@dataclass(slots=True)
class _Person:
    """An id, until it is merged or forgotten."""

    name: str
    number: int
    seconds: dict[str, int] = field(default_factory=dict)
    """When each event id arrived."""
    merged_into: _Person | None = None
    erased_at: int = -1


class EventColumns:
    def __init__(self, settings: Settings, links: Mapping[str, str]) -> None:
        self.items: dict[str, int] = {}
        self.links = Links(links)
        self.forgets: dict[str, Forget] = {}
        self.retry_window = int(settings.retention.duplicate_hours * HOUR)
        self._kinds = {
            name: (INTEREST_KINDS.index(acts_as), weight)
            for name, (acts_as, weight) in meanings(settings).items()
            if acts_as in INTEREST_KINDS
        }
        self._people: list[_Person] = []
        self._present: dict[str, _Person] = {}
        self._retractions: list[tuple[int, CleanEvent]] = []
        self._parts = [np.zeros(0, [*COLUMNS.items(), ("arrival", np.int64)])]

    def add(self, batch: Sequence[CleanEvent]) -> None:
        items, links, rows = self.items, self.links.users, []
        for event in batch:
            user = links.get(event.user, event.user)
            if event.kind == "identify":
                self._identify(event, user)
            elif event.kind == "forget":
                self._forget(event, user)
            elif event.kind == "request" or self._is_erased(event, user) or self._is_retry(event, user):
                continue
            elif event.kind in ("dislike", "return"):
                self._retractions.append((self._person(user).number, event))
            elif kind := self._kinds.get(event.kind):
                first, identity = self._person(user).number, event.id and f"{len(user)} {user} {event.id}"
                last = text_hash(event.session), text_hash(identity), event.arrival
                values = lines_of(event)[0] if event.items else (event.value,)
                for item, value in zip(event.items or (event.item,), values, strict=True):
                    rows.append((first, items.setdefault(item, len(items)), event.time, *kind, value, *last))
        with np.errstate(over="ignore"):
            self._parts.append(np.array(rows, self._parts[0].dtype))

    def finish(self) -> tuple[Ids, dict[str, np.ndarray], list[Retraction]]:
        """The users, the columns in time order, and what is to be taken back from them."""
        rows, owners = np.concatenate(self._parts), [one.merged_into or one for one in self._people]
        # By arrival as well as position: a topic's partitions are read one after another.
        erased_at = np.array([owner.erased_at for owner in owners], np.int64)
        kept = np.flatnonzero(rows["arrival"] > erased_at[rows["user"]])
        kept = kept[np.argsort(rows["time"][kept], kind="stable")]
        columns = {name: rows[name][kept] for name in COLUMNS}
        names = [
            owner.name if owner.erased_at < 0 else self.links.user_of(one.name)
            for one, owner in zip(self._people, owners, strict=True)
        ]
        users = Ids(names[number] for number in np.unique(columns["user"]).tolist())
        columns["user"] = users.find(names)[columns["user"]]
        retractions = [
            Retraction(names[number], item, event.kind, event.time)
            for number, event in self._retractions
            if event.arrival > erased_at[number]
            for item in event.items or (event.item,)
        ]
        return users, columns, retractions

    def _person(self, user: str) -> _Person:
        if user not in self._present:
            self._present[user] = person = _Person(user, len(self._people))
            self._people.append(person)
        return self._present[user]

    def _covered(self, event: CleanEvent, user: str) -> bool:
        return user in self.forgets and self.forgets[user].covers(event.time, event.arrival, True)

    def _is_erased(self, event: CleanEvent, user: str) -> bool:
        return bool(self.forgets) and (self._covered(event, event.user) or self._covered(event, user))

    def _is_retry(self, event: CleanEvent, user: str) -> bool:
        if not event.id:
            return False
        seconds = self._person(user).seconds
        if event.id in seconds and seconds[event.id] >= oldest_remembered(event.arrival, self.retry_window):
            return True
        seconds[event.id] = event.arrival // 1000
        return False

    def _identify(self, event: CleanEvent, user: str) -> None:
        if not (anonymous := anonymous_in(event)):
            return
        forgotten = self._covered(event, anonymous)
        if self._covered(event, user):
            if self.links.is_free(anonymous, forgotten):
                self._forget(event, anonymous)
        elif self.links.identify(anonymous, user, forgotten) and (
            person := self._present.pop(anonymous, None)
        ):
            person.merged_into = known = self._person(user)
            for event_id, second in person.seconds.items():
                known.seconds[event_id] = max(second, known.seconds.get(event_id, second))

    def _forget(self, event: CleanEvent, user: str) -> None:
        if person := self._present.pop(user, None):
            person.erased_at = event.arrival
        for one in self.links.erase(user):
            self.forgets[one] = Forget(event.time, event.arrival).after(self.forgets.get(one))


def text_hash(text: str | None) -> int:
    return xxh3_64_intdigest(text.encode()) >> 1 if text else 0
