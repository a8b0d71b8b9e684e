"""Turns what a browser reports into events of the one user that it speaks for."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from ....schemas import CleanEvent, Settings
from ....schemas.event import INTEREST_KINDS, Rejection
from ....schemas.readers.decoder import NATIVE_HEADER, Decoded, EventDecoder
from ....schemas.readers.values import BadRecordError
from .messages import BrowserEvent

ID_PREFIX = "browser:"
"""So that a browser cannot make an event of the shop's server look like a retry."""

KnownOf = Callable[[Sequence[str]], tuple[str, ...]]

_read = msgspec.json.Decoder(BrowserEvent).decode


class BrowserEvents:
    def __init__(self, settings: Settings) -> None:
        self._decoder = EventDecoder(settings, framed=False)
        own_kinds = settings.input.kinds
        self._allowed = {*INTEREST_KINDS, *own_kinds, "impression", "dislike", "request"}
        purchases = {"purchase", *(name for name, kind in own_kinds.items() if kind.acts_as == "purchase")}
        self._unpaid = set[str]() if settings.browser.trust_money else purchases

    def read(self, records: Sequence[Any], user: str, now: int, known_of: KnownOf) -> Decoded:
        decoded = Decoded()
        for index, record in enumerate(records):
            try:
                one = self._decoder.decode([_native(record, user, now)], [now], [[NATIVE_HEADER]])
                decoded.rejects += [replace(reject, index=index) for reject in one.rejects]
                decoded.events += [self._checked(event, known_of) for event in one.events]
                decoded.ignored += one.ignored
            except BadRecordError as error:
                decoded.rejects.append(Rejection(index, error.cause, error.detail))
        return decoded

    def _checked(self, event: CleanEvent, known_of: KnownOf) -> CleanEvent:
        if event.kind not in self._allowed:
            raise BadRecordError("unknown_kind", f"a browser cannot send `{event.kind}`")
        if event.kind == "request":
            return event
        if event.items and event.kind != "impression":
            raise BadRecordError("bad_field", "from a browser, only an impression has `items`")
        # An item that is only in events can be recommended, so a browser must not be able to invent one.
        known = known_of(event.items or (event.item,))
        if not known:
            name = (event.items or (event.item,))[0]
            raise BadRecordError("bad_field", f"a browser named {name[:80]!r}, which is not in the catalog")
        # Zero, for a purchase with no value would be priced from the catalog.
        value = 0.0 if event.kind in self._unpaid else event.value
        return replace(event, items=known if event.items else (), value=value)


def _native(record: Any, user: str, now: int) -> bytes:
    try:
        fields = msgspec.structs.asdict(_read(record))
    except ValueError as error:
        raise BadRecordError("bad_field", f"a browser's event is invalid: {error}"[:200]) from error
    ours = {"user": user, "time": now - fields.pop("age"), "id": ID_PREFIX + fields["id"]}
    return msgspec.json.encode(fields | ours)
