"""Who was interested in what, and when, as columns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ...schemas import CleanEvent, Settings
from ...schemas.durations import DAY
from ...schemas.errors import WrongCallError
from ...schemas.event import INTEREST_KINDS
from ...schemas.event import KIND_WEIGHTS as WEIGHTS_BY_NAME
from .event_columns import COLUMNS, EventColumns, Links, Retraction, text_hash
from .ids import Id, Ids, as_texts, numbered

KIND_WEIGHTS = np.array(list(WEIGHTS_BY_NAME.values()), np.float32)
PURCHASE = INTEREST_KINDS.index("purchase")


@dataclass(frozen=True, eq=False, repr=False)
class Interactions:
    """Events of interest, in time order, with ties in the order given.

    >>> data = Interactions.from_columns(["ann", "ann", "bo"], [7, 8, 7])
    >>> data.items, data.matrix().toarray().tolist()
    (['7', '8'], [[1.0, 1.0], [1.0, 0.0]])
    """

    users: Ids
    items: Ids
    user: np.ndarray
    """Positions in `users`."""
    item: np.ndarray
    """Positions in `items`."""
    time: np.ndarray
    """Epoch milliseconds."""
    kind: np.ndarray
    """Positions in INTEREST_KINDS."""
    weight: np.ndarray
    value: np.ndarray
    """A rating or amount; NaN where there is none."""
    session: np.ndarray
    """A hash of the session's name; 0 where there is none."""
    event: np.ndarray
    """A hash of the user and the event's id; 0 where there is none."""
    retry_window: float = DAY
    links: dict[str, str] = field(default_factory=dict)
    """The known user of each anonymous id."""
    forgotten: frozenset[str] = frozenset()
    """Users whom these events erase from any earlier ones that they are added to."""
    retractions: tuple[Retraction, ...] = ()
    """Dislikes, and returns that found no purchase here. They apply to earlier events too."""

    @classmethod
    def from_columns(
        cls,
        users: Iterable[Id],
        items: Iterable[Id],
        times: ArrayLike | None = None,
        *,
        kinds: Iterable[str] | None = None,
        weights: ArrayLike | None = None,
        values: ArrayLike | None = None,
        sessions: Iterable[Id | None] | None = None,
    ) -> Self:
        """From lists, arrays or data frame columns. `times` are datetimes or epoch milliseconds."""
        (user_ids, user), (item_ids, item) = numbered(users), numbered(items)
        count = len(user)
        kind = np.zeros(count, np.int8) if kinds is None else _kind_numbers(kinds)
        given = {
            "user": user,
            "item": item,
            "time": np.zeros(count) if times is None else _milliseconds(times),
            "kind": kind,
            "weight": KIND_WEIGHTS[kind] if weights is None else weights,
            "value": np.full(count, np.nan) if values is None else values,
            "event": np.zeros(count),
            "session": np.zeros(count) if sessions is None else _session_hashes(sessions),
        }
        columns = {name: np.asarray(column, COLUMNS[name]) for name, column in given.items()}
        for name, column in columns.items():
            if column.shape != (count,):
                raise WrongCallError(f"There are {count} users but {column.size} {name}s.")
        if not (np.isfinite(columns["weight"]) & (columns["weight"] > 0)).all():
            raise WrongCallError("Weights must be positive and finite.")
        return cls(user_ids, item_ids, **columns)._in_time_order()  # type: ignore[arg-type]

    @classmethod
    def from_events(
        cls,
        batches: Iterable[Sequence[CleanEvent]],
        settings: Settings | None = None,
        links: Mapping[str, str] | None = None,
    ) -> Interactions:
        """From batches of events. Retries count once; `identify` and `forget` are obeyed.

        A `return` takes back the latest purchase of its item, and a `dislike` all interest in it.
        `links` are those of the earlier events, if these are to be added to some.
        """
        events = EventColumns(settings or Settings(), links or {})
        for batch in batches:
            events.add(batch)
        users, columns, retractions = events.finish()
        data = cls(users, Ids(events.items), **columns)._without(retractions)  # type: ignore[arg-type]
        forgotten = frozenset(events.forgets)
        return replace(data, retry_window=events.retry_window, links=events.links.users, forgotten=forgotten)

    def __len__(self) -> int:
        return len(self.user)

    def __repr__(self) -> str:
        return f"<Interactions: {self.summary()}>"

    def summary(self) -> str:
        return f"{len(self):,} events, {len(np.unique(self.user)):,} users, {len(self.items):,} items"

    def __add__(self, later: Interactions) -> Interactions:
        """Both sets of events. The numbers of this one's users and items stay as they are."""
        later = later.select(~self._retries_among(later))
        joined = Links(self.links)
        erased = {one for name in later.forgotten for one in joined.erase(name)}
        for anonymous, user in later.links.items():
            joined.identify(anonymous, user)
        links = joined.users
        # No real id is empty or starts with NUL, so an erased user's row stays without their name.
        names = [f"\0{number}" if one in erased else one for number, one in enumerate(self.users)]
        users = Ids([*names, *(links.get(one, one) for one in (*names, *later.users))])
        items = Ids([*self.items, *later.items])
        earlier = self.select(~np.isin(self.user, self.users.find(erased)))
        columns = {name: np.concatenate([getattr(earlier, name), getattr(later, name)]) for name in COLUMNS}
        columns["user"] = np.concatenate(
            [
                users.find([links.get(one, one) for one in ids])[part.user]
                for ids, part in ((names, earlier), (later.users, later))
            ]
        )
        columns["item"][len(earlier) :] = items.find(later.items)[later.item]
        forgotten = self.forgotten | erased
        both = replace(later, users=users, items=items, links=links, forgotten=forgotten, **columns)
        retractions = [one._replace(user=links.get(one.user, one.user)) for one in later.retractions]
        return both._in_time_order()._without(retractions)

    @property
    def now(self) -> int:
        """The last event's time, not counting a few that are dated far after all the others."""
        limit = self.time[int(0.999 * (len(self) - 1))] + 7 * DAY
        return int(self.time[np.searchsorted(self.time, limit, "right") - 1])

    def select(self, rows: np.ndarray | slice) -> Self:
        """Some of the events, by mask, slice or rising positions. All ids keep their numbers."""
        return replace(self, **{name: getattr(self, name)[rows] for name in COLUMNS})

    def with_items(self, items: Iterable[str]) -> Self:
        """The same events, with further items that have none."""
        new = [item for item in items if item not in self.items.numbers]
        return replace(self, items=Ids([*self.items, *new])) if new else self

    def matrix(self, amounts: np.ndarray | None = None) -> Any:
        """Sparse float32 [users, items]: each pair's summed `amounts`, by default its events' weights."""
        amounts = self.weight if amounts is None else amounts.astype(np.float32)
        return sparse.csr_array((amounts, (self.user, self.item)), shape=(len(self.users), len(self.items)))

    def _retries_among(self, later: Interactions) -> np.ndarray:
        named = np.flatnonzero(self.event)
        if not len(named):
            return np.zeros(len(later), bool)
        named = named[np.argsort(self.event[named], kind="stable")]
        match = named[np.searchsorted(self.event[named], later.event, "right") - 1]
        return (self.event[match] == later.event) & (abs(self.time[match] - later.time) <= later.retry_window)

    def _without(self, retractions: Sequence[Retraction]) -> Self:
        users, items = (
            ids.find(one[at] for one in retractions) for at, ids in enumerate((self.users, self.items))
        )
        pairs, wanted = self.user.astype(np.int64) << 32 | self.item, users.astype(np.int64) << 32 | items
        rows: dict[int, list[int]] = {pair: [] for pair in wanted.tolist()}
        for row in np.flatnonzero(np.isin(pairs, wanted)).tolist():
            rows[int(pairs[row])].append(row)
        kept, left = np.ones(len(self), bool), []
        for pair, one in zip(wanted.tolist(), retractions, strict=True):
            earlier = [row for row in rows[pair] if kept[row] and self.time[row] <= one.time]
            if one.kind == "return":
                earlier = [row for row in earlier if self.kind[row] == PURCHASE][-1:]
            kept[earlier] = False
            left += [one] if one.kind == "dislike" or not earlier else []
        return replace(self if kept.all() else self.select(kept), retractions=tuple(left))

    def _in_time_order(self) -> Self:
        return self.select(np.argsort(self.time, kind="stable")) if (np.diff(self.time) < 0).any() else self


def _kind_numbers(kinds: Iterable[str]) -> np.ndarray:
    names, numbers = numbered(kinds)
    if unknown := [name for name in names if name not in INTEREST_KINDS]:
        raise WrongCallError(f"Unknown kind {unknown[0]!r}. The kinds are {', '.join(INTEREST_KINDS)}.")
    return np.array([INTEREST_KINDS.index(name) for name in names], np.int8)[numbers]


def _milliseconds(times: ArrayLike) -> np.ndarray:
    column = np.asarray(times)
    try:
        column = column if column.dtype.kind in "iuf" else column.astype("datetime64[ms]")
    except ValueError as error:
        raise WrongCallError(f"Times must be datetimes or epoch milliseconds: {error}") from error
    if np.isnan(column).any():
        raise WrongCallError(f"The time at position {np.isnan(column).argmax()} is missing.")
    return column.astype(np.int64)


def _session_hashes(sessions: Iterable[Id | None]) -> np.ndarray:
    # NaN, which differs from itself, is a data frame's empty cell.
    names = as_texts(["" if one is None or one != one else one for one in sessions])
    return np.array([text_hash(name) for name in names], np.int64)
