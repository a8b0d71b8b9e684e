"""A list, and the question that asks for one."""

import builtins
from typing import Annotated, Any, Literal

import msgspec

from .durations import DURATION

MAX_LIST_LENGTH = 200

PurposeName = Literal[
    "for-you",
    "next",
    "similar",
    "complements",
    "buy-again",
    "recently-viewed",
    "trending",
    "best-sellers",
    "new-arrivals",
]
Objective = Literal["interest", "purchases", "revenue", "margin"]
Window = Annotated[str, msgspec.Meta(pattern=DURATION, description="Minutes, hours or days: 30m, 12h or 7d.")]


class Entry(msgspec.Struct, omit_defaults=True):
    """One recommended item."""

    item: str
    score: float
    reason: str
    because: str | None = None
    """The user's item that led to this one."""
    propensity: float | None = None
    """On an exploring entry: the probability with which this item took this place."""
    fields: dict[str, Any] | None = None
    """The catalog fields that were asked for, and that the item has."""


class Recommendations(msgspec.Struct, omit_defaults=True):
    """A user's list, best first. A consumer keeps the highest version."""

    user: str
    items: builtins.list[Entry]
    list: str
    version: int
    time: int
    trigger: str | None
    variant: str
    placement: str | None = None
    """On the lists that a placement publishes."""


class Entries(msgspec.Struct):
    items: list[Entry]


class Page(msgspec.Struct):
    lists: list[Recommendations]


class Query(msgspec.Struct, frozen=True):
    """What a caller adds to the configured rules, for one list."""

    n: int | None = None
    placement: str | None = None
    categories: tuple[str, ...] = ()
    """Items must be in one of these."""
    filters: tuple[str, ...] = ()
    """Conditions that must all hold, such as `price<=20` or `market=de|at`."""
    exclude: tuple[str, ...] = ()
    context: tuple[str, ...] = ()
    """The item on the page, or those in the cart."""
    candidates: tuple[str, ...] | None = None
    """Rank only these."""
    fields: tuple[str, ...] | None = None
    """Catalog fields to copy into each entry, in place of those that the rules name."""
    purpose: PurposeName | None = None
    objective: Objective | None = None
    window: Window | None = None
    """Of `trending`, `best-sellers` and `new-arrivals`."""
