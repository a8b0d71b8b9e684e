"""An event as producers send it, and as the stages take it."""

from typing import Annotated

import msgspec

KIND_WEIGHTS = {"view": 1.0, "click": 1.25, "like": 1.5, "cart": 2.0, "purchase": 3.0}
INTEREST_KINDS = tuple(KIND_WEIGHTS)
KINDS = (*INTEREST_KINDS, "impression", "request", "identify", "forget")

MAX_ID_BYTES = 1024
MAX_ITEMS = 500


def _about(description: str) -> msgspec.Meta:
    return msgspec.Meta(description=description)


class Event(msgspec.Struct, omit_defaults=True, gc=False):
    """Something that a user did. An integer id means the same as its digits."""

    user: Annotated[str | int, _about("Who did it.")]
    item: Annotated[
        str | int | None, _about("Needed for interest and impressions, unless `items` is set.")
    ] = None
    kind: Annotated[str, _about(f"{', '.join(KINDS)}, or a kind or alias from the settings.")] = "view"
    time: Annotated[
        int | float | str | None,
        _about("Epoch seconds, milliseconds or microseconds, or ISO 8601. Default: the time of arrival."),
    ] = None
    id: Annotated[str | int | None, _about("A second event with this id and user is a retry.")] = None
    items: Annotated[list[str | int] | None, _about(f"Up to {MAX_ITEMS} items, in order.")] = None
    list: Annotated[str | None, _about("The id of the list that led to this event.")] = None
    value: Annotated[float | None, _about("A rating, gain or amount.")] = None
    session: Annotated[str | int | None, _about("The visit that this event belongs to.")] = None
    previous: Annotated[str | int | None, _about("For `identify`: the user's anonymous id.")] = None


class CleanEvent(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """A validated event. The field order is a stored format: add fields at the end only.

    Ids are valid UTF-8, not empty and at most MAX_ID_BYTES long. `kind` is one of KINDS or a kind
    that the settings add, never an alias. Both clocks are epoch milliseconds, and
    0 <= time <= arrival <= the wall clock. An interest event or impression has `item`, or else an
    empty `item` and up to MAX_ITEMS `items`; other kinds have neither.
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
