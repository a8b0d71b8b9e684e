"""A list, and the question that asks for one."""

import builtins
from typing import Annotated, Any, Literal

import msgspec

from .durations import DURATION
from .event import about

MAX_LIST_LENGTH = 200
MAX_CONDITIONS = 100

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
Place = Annotated[int, msgspec.Meta(ge=1, le=MAX_LIST_LENGTH)]
Conditions = Annotated[tuple[str, ...], msgspec.Meta(max_length=MAX_CONDITIONS)]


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

    n: Annotated[Place | None, about("The length of the list.")] = None
    placement: Annotated[str | None, about("A placement from the settings, whose rules apply.")] = None
    categories: Annotated[Conditions, about("Items must be in one of these.")] = ()
    filters: Annotated[Conditions, about("All must hold, such as `price<=20` or `market=de|at`.")] = ()
    exclude: Annotated[tuple[str, ...], about("Items to leave out, such as those of earlier pages.")] = ()
    context: Annotated[tuple[str, ...], about("The item on the page, or those in the cart.")] = ()
    candidates: Annotated[tuple[str, ...] | None, about("Rank only these.")] = None
    fields: Annotated[Conditions | None, about("Catalog fields to copy, in place of the rules' own.")] = None
    purpose: Annotated[PurposeName | None, about("What the list is for.")] = None
    objective: Annotated[Objective | None, about("What its order should earn.")] = None
    window: Annotated[Window | None, about("Of `trending`, `best-sellers` and `new-arrivals`.")] = None
