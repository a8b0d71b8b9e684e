"""What a browser may say. It names no user, no filter and no catalog field: those would reach too far."""

from typing import Annotated

from msgspec import Meta, Raw, Struct

MAX_BODY_BYTES = 64 * 1024
MAX_AGE_MS = 3_600_000

Text = Annotated[str, Meta(min_length=1, max_length=1024)]
Ids = Annotated[tuple[Text, ...], Meta(max_length=64)]
Amount = Annotated[float, Meta(ge=0, le=1e9)]


class BrowserEvent(Struct, forbid_unknown_fields=True):
    id: Annotated[str, Meta(min_length=1, max_length=200)]
    kind: Text
    item: Text | None = None
    items: Ids | None = None
    list: Text | None = None
    value: Amount | None = None
    quantity: Amount | None = None
    age: Annotated[int, Meta(ge=0, le=MAX_AGE_MS)] = 0
    """Milliseconds since it happened. A browser's clock may be wrong."""


class BrowserQuery(Struct, forbid_unknown_fields=True, omit_defaults=True):
    placement: Text | None = None
    purpose: Text | None = None
    n: Annotated[int, Meta(ge=1, le=50)] | None = None
    categories: Ids = ()
    context: Ids = ()
    exclude: Ids = ()


class Message(Struct, forbid_unknown_fields=True):
    key: str
    visitor: str | None = None
    user: str | None = None


class EventsMessage(Message):
    """With both tokens it also says that the visitor is that user."""

    events: Annotated[list[Raw], Meta(max_length=50)] = []


class ListsMessage(Message):
    lists: Annotated[list[BrowserQuery], Meta(max_length=8)] = []
