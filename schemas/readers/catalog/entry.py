"""Turns one record into an Item. Every way into the catalog ends here."""

import functools
import re
from typing import Any

import msgspec

from ...item import Item
from ..times import SECONDS_BELOW, iso
from ..values import BadRecordError, clean_id, parse_object, shown
from .attributes import STANDARD, Spelling, clean_attributes, readable
from .labels import clean_labels

MAX_ITEM_BYTES = 64 * 1024

_COUNT = re.compile(r"[+-]?[0-9]+([.,]0*)?")
_WORDS = {
    word: available
    for available, words in {
        True: "true yes y t instock available active preorder backorder onbackorder presale lowstock "
        "limitedavailability availablefororder buildtoorder madetoorder onlineonly publish published",
        False: "false no n f outofstock soldout unavailable notavailable inactive "
        "discontinued draft archived",
    }.items()
    for word in words.split()
}


def decode_item(key: bytes | None, value: bytes | None) -> Item:
    """The entry in a record. The key stands in for a missing `item`, and a tombstone withdraws it."""
    return clean_item(keyed_record(key, value))


def keyed_record(key: bytes | None, value: bytes | None) -> dict[str, Any]:
    record: dict[str, Any] = {"available": False} if value is None else parse_object(value)
    if key and record.get("item") in (None, ""):
        record["item"] = key.decode(errors="surrogateescape")
    return record


def encode_item(item: Item) -> bytes:
    # So small a time would be read as seconds, so it is spelled out.
    if isinstance(published := item.attributes.get("published"), float) and 0 <= published < SECONDS_BELOW:
        item = msgspec.structs.replace(item, attributes=item.attributes | {"published": iso(int(published))})
    if item.expires is not None and item.expires < SECONDS_BELOW:
        return msgspec.json.encode(msgspec.to_builtins(item) | {"expires": iso(item.expires)})
    return msgspec.json.encode(item)


def clean_item(record: dict[str, Any], spelling: Spelling = STANDARD) -> Item:
    """Raises BadRecordError. Fields that are not an Item's become its attributes."""
    rest = dict(record)
    id = clean_id(rest.pop("item", None), "item")
    if id is None:
        raise BadRecordError("missing_field", "no `item`")
    categories = rest.pop("categories", None)
    tags = rest.pop("tags", None)
    expires = rest.pop("expires", None)
    item = Item(
        id,
        is_available(rest.pop("available", None)),
        _title(rest.pop("title", None)),
        clean_labels(rest.pop("category", None) if categories is None else categories, "categories"),
        clean_labels(tags, "tags"),
        clean_id(rest.pop("group", None), "group"),
        None if expires is None else spelling.expires(expires),
    )
    item.attributes = clean_attributes(rest, spelling)
    if item.attributes.get("published").__class__ is bool:  # a shop's word for "not a draft"
        item.available &= item.attributes.pop("published") is True
    return check_item_size(item)


def check_item_size(item: Item) -> Item:
    if len(msgspec.json.encode(item)) > MAX_ITEM_BYTES:
        raise BadRecordError("too_large", f"the entry is over {MAX_ITEM_BYTES:,} bytes")
    return item


def is_available(value: Any) -> bool:
    """A flag, a word or a count of stock."""
    if value is None or value == "":
        return True
    if isinstance(value, int | float) and value == value:
        return value > 0
    if not isinstance(value, list | dict) and (meant := _meaning(str(value)[:100])) is not None:
        return meant
    raise BadRecordError("bad_field", f"`available` must be true or false, not {shown(value)}")


@functools.lru_cache(1000)
def _meaning(text: str) -> bool | None:
    if _COUNT.fullmatch(text := text.strip()):
        return float(text.replace(",", ".")) > 0
    return _WORDS.get(re.sub(r".*schema\.org/|[ _-]", "", text.lower()))


def _title(value: Any) -> str:
    if isinstance(value, list | dict):
        raise BadRecordError("bad_field", f"`title` must be text, not {shown(value)}")
    return "" if value is None else readable(str(value))
