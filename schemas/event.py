"""An event as producers send it, and as the stages take it."""

import builtins
from typing import Annotated

import msgspec

KIND_WEIGHTS = {"view": 1.0, "click": 1.25, "like": 1.5, "cart": 2.0, "purchase": 3.0}
INTEREST_KINDS = tuple(KIND_WEIGHTS)
KINDS = (*INTEREST_KINDS, "impression", "request", "identify", "forget", "dislike", "return")
ITEMLESS_KINDS = ("request", "identify", "forget")
RATING = "rating"
"""Producers may send this kind too. Decoding turns it into a like, a view or a dislike."""

MAX_ID_BYTES = 1024
MAX_ITEMS = 500

Lines = tuple[float | None, ...]
"""A number for each of an event's items, or None where it is not known."""


def about(description: str) -> msgspec.Meta:
    return msgspec.Meta(description=description)


class Event(msgspec.Struct, omit_defaults=True, gc=False):
    """Something that a user did. An integer id means the same as its digits."""

    # In annotations, the field `list` hides the built-in.
    user: Annotated[str | int, about("Who did it.")]
    item: Annotated[
        str | int | None, about("Needed for interest and impressions, unless `items` is set.")
    ] = None
    kind: Annotated[str, about(f"{', '.join(KINDS)}, {RATING}, or a kind or alias from the settings.")] = (
        "view"
    )
    time: Annotated[
        int | float | str | None,
        about("Epoch seconds, milliseconds or microseconds, or ISO 8601. Default: the time of arrival."),
    ] = None
    id: Annotated[str | int | None, about("A second event with this id and user is a retry.")] = None
    items: Annotated[builtins.list[str | int] | None, about(f"Up to {MAX_ITEMS} items, in order.")] = None
    list: Annotated[str | None, about("The id of the list that led to this event.")] = None
    value: Annotated[float | None, about("The money of a whole purchase or return, or a rating's score.")] = (
        None
    )
    session: Annotated[str | int | None, about("The visit that this event belongs to.")] = None
    previous: Annotated[str | int | None, about("For `identify`: the user's anonymous id.")] = None
    quantity: Annotated[float | None, about("Units. A negative number makes a purchase a return.")] = None
    amounts: Annotated[Lines | None, about("The money for each of `items`, with all its units.")] = None
    quantities: Annotated[Lines | None, about("The units of each of `items`.")] = None


class CleanEvent(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """A validated event. The field order is a stored format: add fields at the end only.

    Ids are valid UTF-8, not empty and at most MAX_ID_BYTES long. `kind` is one of KINDS or a kind
    that the settings add, never an alias. Both clocks are epoch milliseconds, and
    0 <= time <= arrival <= the wall clock. A request, identify or forget has no item. Other kinds have
    `item`, or else an empty `item` and up to MAX_ITEMS `items`. `amounts` and `quantities` are empty or
    as long as `items`. No quantity is negative, nor is a return's money.
    """

    user: str
    item: str
    kind: str
    time: int
    arrival: int
    id: str | None = None
    list: str | None = None
    session: str | None = None
    value: float | None = None
    items: tuple[str, ...] = ()
    previous: str | None = None
    quantity: float | None = None
    amounts: Lines = ()
    quantities: Lines = ()


def lines_of(event: CleanEvent) -> tuple[Lines, Lines]:
    """The money and the units of each of the event's items.

    `value` is the whole, so the lines add up to it, and share a discount on the order. Lines without an
    amount share what the others leave, by their units.

    >>> order = CleanEvent("ann", "", "purchase", 1, 1, value=27.0, items=("mug", "lid"), amounts=(20, 10))
    >>> lines_of(order)
    ((18.0, 9.0), (None, None))
    """
    count = len(event.items) or 1
    units = event.quantities or (event.quantity,) * count
    amounts, whole = event.amounts or (None,) * count, event.value
    if whole is None:
        return amounts, units
    shares = [max(amount or 0.0, 0.0) for amount in amounts]
    if unpriced := {at: units[at] or 1.0 for at in range(count) if amounts[at] is None}:
        for_a_unit = max(abs(whole) - sum(shares), 0.0) / sum(unpriced.values())
        shares = [for_a_unit * unpriced[at] if at in unpriced else share for at, share in enumerate(shares)]
    total = sum(shares)
    return tuple(whole * share / total if total else whole / count for share in shares), units


class Rejection(msgspec.Struct):
    index: int
    """The record's place among those given, from 0."""
    cause: str
    detail: str
