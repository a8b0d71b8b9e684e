"""What each purpose is judged on: whose list is asked for, and which items would be hits."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ..models.batch.ids import Ids
from ..models.batch.interactions import PURCHASE, Interactions
from ..models.batch.pair_levels import visit_numbers
from ..schemas import Item
from ..schemas.durations import DAY

NEW_FOR_DAYS = 7
CART_ITEMS = 3


class Ask(NamedTuple):
    """One list to ask for. Items are ids."""

    user: str
    wanted: set[str]
    context: tuple[str, ...] = ()
    barred: frozenset[str] = frozenset()
    among: frozenset[str] | None = None
    """The only items that such a list may hold."""


@dataclass(frozen=True)
class Split:
    """A log on both sides of a period's start."""

    past: Interactions
    future: Interactions
    items: Ids
    catalog: dict[str, Item]
    target: int
    """The weakest kind that is a hit."""
    visit_gap: float
    random: np.random.Generator

    def had(self, user: str, kind: int = 0) -> frozenset[str]:
        """The user's earlier items, of this kind or a stronger one."""
        matrix, row = self._bought if kind == PURCHASE else self._seen, self.past.users.numbers.get(user)
        return frozenset(() if row is None else self.past.items.in_row(matrix, row))

    def users(self, kind: int, strangers: bool = False) -> Iterator[tuple[str, set[str]]]:
        """The period's users in a random order, each with their items of this kind or a stronger one."""
        future = self.future.select(self.future.kind >= kind)
        touched, active = future.matrix(), np.unique(future.user)
        if not strangers:
            active = active[np.isin(self.past.users.find(future.users)[active], self.past.user)]
        for row in self.random.permutation(active).tolist():
            yield future.users[row], future.items.in_row(touched, row)

    def visits(self, kind: int) -> Iterator[tuple[str, dict[str, int]]]:
        """The period's visits in a random order, each with its items in order and their strongest kinds."""
        data = self.future.select(self.future.kind >= kind)
        visits = visit_numbers(data, self.visit_gap)
        order, ends = np.argsort(visits, kind="stable"), np.bincount(visits).cumsum()
        for visit in self.random.permutation(len(ends)).tolist():
            rows, kinds = order[ends[visit - 1] if visit else 0 : ends[visit]], {}
            for item, one in zip(data.item[rows].tolist(), data.kind[rows].tolist(), strict=True):
                kinds[data.items[item]] = max(one, kinds.get(data.items[item], 0))
            yield data.users[data.user[rows[0]]], kinds

    @cached_property
    def _seen(self) -> Any:
        return self.past.matrix()

    @cached_property
    def _bought(self) -> Any:
        return self.past.select(self.past.kind == PURCHASE).matrix()


def _any_item(split: Split, kind: int = 0, strangers: bool = False) -> Iterator[Ask]:
    return (Ask(user, items) for user, items in split.users(kind or split.target, strangers))


def _for_you(split: Split) -> Iterator[Ask]:
    return (Ask(user, items, barred=split.had(user)) for user, items in split.users(split.target))


def _again(split: Split, kind: int = 0) -> Iterator[Ask]:
    return (Ask(user, hits, among=split.had(user, kind)) for user, hits in split.users(kind or split.target))


def _new_arrivals(split: Split) -> Iterator[Ask]:
    past, now = split.past, int(split.future.time[0])
    numbers, firsts = np.unique(past.item, return_index=True)
    born: dict[str, Any] = dict(
        zip((past.items[one] for one in numbers), past.time[firsts].tolist(), strict=True)
    )
    born |= {
        id: time
        for id, item in split.catalog.items()
        if type(time := item.attributes.get("published")) is float
    }
    new = frozenset(item for item, time in born.items() if now - NEW_FOR_DAYS * DAY <= time <= now)
    return (Ask(user, items, among=new) for user, items in split.users(split.target))


def _similar(split: Split) -> Iterator[Ask]:
    for user, kinds in split.visits(0):
        if (page := next((item for item in kinds if item in split.items.numbers), None)) is not None:
            together = {item for item, kind in kinds.items() if kind == kinds[page] == PURCHASE}
            others = {item for item, kind in kinds.items() if kind >= split.target}
            yield Ask(user, others - together, (page,), frozenset([page]))


def _complements(split: Split) -> Iterator[Ask]:
    for user, kinds in split.visits(PURCHASE):
        known = [item for item in kinds if item in split.items.numbers]
        if cart := tuple(known[: min(len(kinds) // 2, CART_ITEMS)]):
            yield Ask(user, set(kinds), cart, frozenset(cart))


class Outcome(NamedTuple):
    asks: Callable[[Split], Iterator[Ask]]
    hit: str
    """Ends "A hit is an item that"."""
    baselines: tuple[str, str]
    models: tuple[str, ...] = ("blend", "als")
    """Those that are compared unless others are named."""


_visited, _sold = partial(_any_item, strangers=True), partial(_any_item, kind=PURCHASE, strangers=True)
_bought_again = partial(_again, kind=PURCHASE)

OUTCOMES = {
    "next": Outcome(_any_item, "the user {touched}", ("trending", "history"), ("blend", "mcc", "als")),
    "for-you": Outcome(_for_you, "the user {touched} for the first time", ("trending", "popular")),
    "similar": Outcome(
        _similar,
        "a visitor {touched} after the page's item, and did not buy with it",
        ("trending", "viewed-together"),
    ),
    "complements": Outcome(
        _complements, "was bought with those in the cart", ("best-sellers", "bought-together")
    ),
    "buy-again": Outcome(_bought_again, "the user bought again", ("last-bought", "most-bought")),
    "recently-viewed": Outcome(_again, "the user {touched} again", ("trending", "history"), ("blend", "mcc")),
    "trending": Outcome(_visited, "a visitor {touched}", ("trending", "popular"), ("blend",)),
    "best-sellers": Outcome(_sold, "a visitor bought", ("best-sellers", "popular"), ("blend",)),
    "new-arrivals": Outcome(
        _new_arrivals, f"was under {NEW_FOR_DAYS} days old and the user {{touched}}", ("trending", "popular")
    ),
}
