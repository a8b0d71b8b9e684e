"""What the stages send one another, and its form on the internal topics."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import msgspec

from ...models.kernels.records import widened
from ...models.online.standing import STANDINGS
from ...schemas import CleanEvent, Item
from ...schemas.errors import ClickwiseError
from ...schemas.event_batch import EventBatch
from ...schemas.readers.catalog.patch import Omission, WholeCatalog
from ..state.item_record import Ranker
from ..state.migrations import SUM_BYTES, TOUCH_BYTES_2, named
from ..state.rule_record import Source
from .facts import Facts, Sum, Touch

MESSAGES_1, COLUMNS, MESSAGES_2, MESSAGES = b"\x01", b"\x02", b"\x03", b"\x04"
"""A record's first byte: an EventBatch follows, or a list of messages of that format."""
MAX_BYTES = 500_000

Use = Literal["serve", "warm-start"]


@dataclass(slots=True)
class Notice:
    """From one user's partition to another's."""

    kind: Literal["known", "merge", "decline", "erase", "unlink"]
    user: str
    time: int
    arrival: int
    record: bytes = b""
    path: tuple[str, ...] = ()
    """The anonymous id that was identified, whose record this is, then the ids that passed it on."""
    outcomes: bytes = b""
    """That id's row of clicks and purchases."""


class SiteFacts(msgspec.Struct, tag=True, array_like=True):
    """What a batch teaches about no one item. The first item partition owns that."""

    events: int
    faded: list[float]
    table: bytes
    factors: bytes
    """Of several batches, or empty."""
    experiment: int = 0
    variant: str = ""
    variant_counts: list[int] = []
    """These three come only from 0.2.0 and earlier."""
    standings: tuple[float, ...] = (0.0,) * STANDINGS


class Weights(msgspec.Struct, tag=True, array_like=True):
    """One worker's ranker, after `examples` more examples."""

    learner: int
    examples: int
    weights: bytes
    name: str = "next"
    features: list[str] = []
    situation: list[str] = []

    @property
    def ranker(self) -> Ranker:
        if not self.features:
            return named(self.weights, self.examples)
        return Ranker(self.weights, self.features, self.situation, self.examples)


class OwnKind(msgspec.Struct, tag=True, array_like=True):
    """Events of a kind that the settings add."""

    key: int
    kind: str
    count: int


class Listing(msgspec.Struct, tag=True, array_like=True):
    item: Item


class Patching(msgspec.Struct, tag=True, array_like=True):
    item: str
    patch: bytes


class Vectors(msgspec.Struct, tag=True, array_like=True):
    """Part of a published model. The `last` part drops what is left of any other."""

    model: str
    use: Use
    items: list[str]
    states: bytes
    last: bool


class RuleChange(msgspec.Struct, tag=True, array_like=True):
    """For the first item partition. Rules that do not come from the settings replace one version."""

    replaces: int
    time: int
    source: Source
    token: bytes
    packed: bytes


class Sums(msgspec.Struct, tag=True, array_like=True):
    """What to add to a row of clicks and revenue. It commits with the users' rows, never ahead of them."""

    row: bytes
    counts: bytes


UserMessage = CleanEvent | Notice
CatalogMessage = Listing | Patching | Omission | WholeCatalog
ItemMessage = Facts | SiteFacts | Weights | OwnKind | CatalogMessage | Vectors | RuleChange | Sums

_ENCODER = msgspec.msgpack.Encoder()
_FOR_USERS = msgspec.msgpack.Decoder(list[UserMessage])
_FOR_ITEMS = msgspec.msgpack.Decoder(list[ItemMessage])


def pack(messages: Sequence[Any]) -> list[bytes]:
    """Records of at most MAX_BYTES each, in order."""
    if not messages:
        return []
    in_columns = isinstance(messages, EventBatch)
    packed = COLUMNS + messages.pack() if in_columns else MESSAGES + _ENCODER.encode(messages)
    if len(packed) <= MAX_BYTES:
        return [packed]
    if len(messages) == 1:
        if not isinstance(messages[0], Facts):
            raise ClickwiseError(
                f"A {type(messages[0]).__name__} of {len(packed)} bytes is too large to send."
            )
        messages = messages[0].halves()
    return pack(messages[: len(messages) // 2]) + pack(messages[len(messages) // 2 :])


def unpack_for_users(records: Sequence[bytes]) -> Sequence[UserMessage]:
    """The messages of all these records, in columns if they all came so."""
    parts: list[Any] = [
        EventBatch.unpack(memoryview(one)[1:]) if one[:1] == COLUMNS else _FOR_USERS.decode(_body(one))
        for one in records
    ]
    if all(isinstance(part, EventBatch) for part in parts):
        return EventBatch.joined(parts)
    return [message for part in parts for message in part]


def unpack_for_items(packed: bytes) -> list[ItemMessage]:
    messages = _FOR_ITEMS.decode(_body(packed))
    for facts in (message for message in messages if isinstance(message, Facts)):
        if packed[:1] != MESSAGES:
            facts.sums = widened(facts.sums, SUM_BYTES[1 if packed[:1] == MESSAGES_1 else 2], Sum.dtype)
            facts.touches = widened(facts.touches, TOUCH_BYTES_2, Touch.dtype)
        facts.check()
    return messages


def _body(packed: bytes) -> memoryview:
    if packed[:1] not in (MESSAGES, MESSAGES_1, MESSAGES_2):
        raise ClickwiseError(
            "An internal topic holds a record from a newer Clickwise, or from another program."
        )
    return memoryview(packed)[1:]
