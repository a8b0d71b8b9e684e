"""The changes to a catalog other than a whole entry."""

import json
from typing import Any

import msgspec

from ...item import Item
from .attributes import meanings
from .entry import check_item_size, clean_item, keyed_record

_OWN_FIELDS = Item.__struct_fields__[1:-1]


class Patch(msgspec.Struct):
    """Only the named fields change, and null removes one.

    >>> old = Item("mug", available=False, title="Mug", attributes={"price": 9.0, "size": "S"})
    >>> decode_patch(b"mug", b'{"price": "12.50 GBP", "size": null}').apply(old).attributes
    {'price': 12.5, 'currency': 'GBP'}
    """

    item: str
    record: dict[str, Any]
    """As it was sent."""

    def apply(self, old: Item | None) -> Item:
        """Raises BadRecordError if the entry grows too large."""
        old = old or Item(self.item)
        record, attributes = dict(self.record), dict(old.attributes)
        fields = meanings(tuple(record))
        if "sale_price" in fields and "price" not in fields:  # a sale starts or ends
            record["price"] = attributes.pop("regular_price", attributes.get("price"))
        if "category" in record:
            record.setdefault("categories", record.pop("category"))
        new = clean_item(record)
        settled = record.pop("attributes") if isinstance(record.get("attributes"), dict) else {}
        for name in (*fields, *(f"{field}_text" for field in fields), *_leaves(record), *_leaves(settled)):
            attributes.pop(name, None)
        if removed := tuple(f"{name}." for name in (*_leaves(record), *_leaves(settled))):
            attributes = {name: value for name, value in attributes.items() if not name.startswith(removed)}
        attributes |= new.attributes
        price, cost = attributes.get("price"), attributes.get("cost")
        moved = new.attributes.keys() & {"price", "cost"} and "margin" not in (*fields, *settled)
        if moved and isinstance(price, float) and isinstance(cost, float):
            attributes["margin"] = round(price - cost, 6)
        changes = {field: getattr(new, field) for field in _OWN_FIELDS if field in record}
        if not new.available:  # `published: false` withdraws it too
            changes["available"] = False
        return check_item_size(msgspec.structs.replace(old, **changes, attributes=attributes))


class Omission(msgspec.Struct, tag=True, array_like=True):
    """A feed of the whole catalog has left the item out."""

    item: str


class WholeCatalog(msgspec.Struct, tag=True, array_like=True):
    """A feed was given as the whole catalog. From now on, only listed items are recommended."""

    item: str = ""


def decode_patch(key: bytes | None, value: bytes | None) -> Patch:
    """Raises BadRecordError for whatever `decode_item` would."""
    record = keyed_record(key, value)
    return Patch(clean_item(record).item, record)


def encode_patch(patch: Patch) -> bytes:
    return json.dumps(patch.record, separators=(",", ":")).encode()


def _leaves(record: dict[str, Any], prefix: str = "") -> list[str]:
    names = []
    for key, value in record.items():
        names += _leaves(value, f"{prefix}{key}.") if isinstance(value, dict) else [f"{prefix}{key}"]
    return names
