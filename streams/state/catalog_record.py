"""The catalog's rows in the model topic. Their keys start with `item_record.CATALOG`."""

import msgspec
from xxhash import xxh3_64_intdigest

from ...schemas import Item

WHOLE = b"f"
"""The key of a row that exists once a feed was given as the whole catalog."""

encode_entry = msgspec.msgpack.Encoder(order="deterministic").encode
"""Equal entries give equal bytes."""
decode_entry = msgspec.msgpack.Decoder(Item).decode
digest_of = xxh3_64_intdigest


class Listed(msgspec.Struct, array_like=True):
    item: Item | None
    """None once retention has freed a withdrawn entry. The row then only keeps the item out of lists."""
    since: int
    """The stream's time when the item was first known."""
    changed: int = 0
    """On the arrival clock. 0 if unknown."""
    omitted: bool = False
    """Withdrawn because a feed left it out."""
    group: int = 0
    """The key of a freed entry's group."""
