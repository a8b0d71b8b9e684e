"""The ways in which a catalog changes, and their records on the catalog topic.

Compaction keeps the last record of each key. So a patch has a key of its own for each set of fields:
it replaces an earlier patch of those fields, and neither the entry nor a patch of other fields.
"""

from typing import Any

import msgspec
from xxhash import xxh3_64_hexdigest

from ...schemas import Item
from ...schemas.readers.catalog import Patch, decode_item, decode_patch, encode_item, encode_patch
from ...schemas.readers.catalog.patch import Omission, WholeCatalog

_PREFIX = b"clickwise:"
_PATCH, _OMITTED, _WHOLE = _PREFIX + b"patch:", _PREFIX + b"omitted:", _PREFIX + b"whole"

Change = Item | Patch | Omission | WholeCatalog


def encode_change(change: Change) -> tuple[bytes, bytes]:
    name = change.item.encode()
    if isinstance(change, Item):
        return name, encode_item(change)
    if isinstance(change, Patch):
        fields = xxh3_64_hexdigest(msgspec.json.encode(_shape(change.record), order="sorted"))
        return b"%b%b:%b" % (_PATCH, fields.encode(), name), encode_patch(change)
    if isinstance(change, Omission):
        return _OMITTED + name, encode_item(Item(change.item, available=False))
    return _WHOLE, b'{"whole":true}'


def decode_change(key: bytes | None, value: bytes | None) -> Change:
    """Raises BadRecordError."""
    item = None
    if key and value and key.startswith(_PREFIX):
        item = decode_item(key, value)
        if key == _WHOLE and item.attributes == {"whole": True}:
            return WholeCatalog()
        if key == _OMITTED + item.item.encode():
            return Omission(item.item)
        if key.startswith(_PATCH) and key != item.item.encode():
            return decode_patch(None, value)
    return item or decode_item(key, value)


def _shape(record: dict[str, Any]) -> dict[str, Any]:
    return {ascii(name): isinstance(value, dict) and _shape(value) for name, value in record.items()}
