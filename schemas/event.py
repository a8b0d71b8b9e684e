"""An event as producers send it, and as the stages take it."""

import msgspec

INTEREST_KINDS = ("view", "click", "like", "cart", "purchase")
KINDS = (*INTEREST_KINDS, "impression", "request", "identify", "forget")

MAX_ID_BYTES = 1024
MAX_ITEMS = 500


class Event(msgspec.Struct, omit_defaults=True, gc=False):
    """Something that a user did. An integer id means the same as its digits."""

    user: str | int
    item: str | int | None = None
    kind: str = "view"
    time: int | float | str | None = None
    id: str | int | None = None
    items: list[str | int] | None = None
    list: str | None = None
    value: float | None = None
    session: str | int | None = None
    previous: str | int | None = None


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
