"""Catalog entries, from a topic, a request or a file."""

import math
import re
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any

import msgspec

from ..item import Item, Scalar
from ..settings import Settings
from .mapper import TimeReader
from .report import Findings, OnReject, log_reject
from .sources import Source
from .times import SECONDS_BELOW, clean_time, iso
from .values import BadRecordError, clean_id, clean_text, parse_object, shown

__all__ = ["BadRecordError", "clean_item", "decode_item", "encode_item", "read_catalog"]

MAX_ITEM_BYTES = 64 * 1024
MAX_LABELS = 200

_AMOUNT = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]{1,6})?")
_YES = {"true", "yes", "y", "t", "1", "1.0", "instock", "available", "active", "preorder", "backorder"}
_NO = {
    "false",
    "no",
    "n",
    "f",
    "0",
    "0.0",
    "outofstock",
    "soldout",
    "unavailable",
    "inactive",
    "discontinued",
}


def decode_item(key: bytes | None, value: bytes | None) -> Item:
    """The entry in a record. The key stands in for a missing `item`, and a tombstone withdraws it."""
    record = {"available": False} if value is None else parse_object(value)
    if key and record.get("item") in (None, ""):
        record["item"] = key.decode(errors="surrogateescape")  # pyright: ignore[reportArgumentType]
    return clean_item(record)


def encode_item(item: Item) -> bytes:
    if item.expires is not None and item.expires < SECONDS_BELOW:  # it would be read as seconds
        return msgspec.json.encode(msgspec.to_builtins(item) | {"expires": iso(item.expires)})
    return msgspec.json.encode(item)


def read_catalog(
    path: str | Path,
    settings: Settings,
    *,
    on_reject: OnReject | None = None,
    findings: Findings | None = None,
) -> Iterator[Item]:
    """The entries of a CSV, JSON Lines or Parquet file, in file order."""
    from .catalog_file import CatalogFile

    with Source(path, settings.input.catalog_encoding or settings.input.encoding) as source:
        yield from CatalogFile(
            source, settings.input, on_reject or log_reject, findings or Findings()
        ).items()


def clean_item(record: dict[str, Any], read_time: TimeReader = clean_time) -> Item:
    """Raises BadRecordError. Fields that are not an Item's become its attributes."""
    rest = dict(record)
    id = clean_id(rest.pop("item", None), "item")
    if id is None:
        raise BadRecordError("missing_field", "no `item`")
    categories = rest.pop("categories", None)
    item = Item(
        id,
        _available(rest.pop("available", None)),
        _title(rest.pop("title", None)),
        _labels(rest.pop("category", None) if categories is None else categories, "categories"),
        _labels(rest.pop("tags", None), "tags"),
        clean_id(rest.pop("group", None), "group"),
        read_time(rest.pop("expires", None)),
    )
    if isinstance(rest.get("attributes"), dict):
        rest |= rest.pop("attributes")
    item.attributes = dict(_attributes(rest, ""))
    if len(msgspec.json.encode(item)) > MAX_ITEM_BYTES:
        raise BadRecordError("too_large", f"the entry is over {MAX_ITEM_BYTES:,} bytes")
    return item


def _available(value: Any) -> bool:
    if value is None or value == "":
        return True
    word = str(value).lower().replace("_", "").replace(" ", "").replace("-", "")
    if type(value) in (int, float) and math.isfinite(min(value, 1)):
        return value > 0
    if word in _YES or word in _NO:
        return word in _YES
    if isinstance(value, str) and value.strip().removeprefix("-").isdecimal():  # a count of stock
        return float(value) > 0
    raise BadRecordError("bad_field", f"`available` must be true or false, not {shown(value)}")


def _title(value: Any) -> str:
    if isinstance(value, list | dict):
        raise BadRecordError("bad_field", f"`title` must be text, not {shown(value)}")
    return "" if value is None else _readable(str(value))


def _readable(text: str) -> str:
    """Text that is only shown or compared keeps its entry, even with half an emoji in it."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _labels(value: Any, field: str) -> tuple[str, ...]:
    values = value if isinstance(value, list) else [value]
    if len(values) > MAX_LABELS:
        raise BadRecordError("too_large", f"`{field}` has over {MAX_LABELS} values")
    labels = ((clean_id(one, field) or "").strip() for one in values)
    return tuple(dict.fromkeys(filter(None, labels)))


def _attributes(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, Scalar | tuple[Scalar, ...]]]:
    for key, value in record.items():
        name = f"{prefix}{key}"
        if len(clean_text(name, "attributes")) > 256:
            raise BadRecordError("too_large", f"the name {shown(name)} is over 256 bytes")
        if isinstance(value, dict):
            yield from _attributes(value, name + ".")
        elif isinstance(value, list):
            yield name, tuple(scalar for one in value if (scalar := _scalar(one)) is not None)
        elif (scalar := _scalar(value)) is not None:
            yield name, scalar


def _scalar(value: Any) -> Scalar | None:
    if isinstance(value, bool):
        return value
    if isinstance(value, str | date) or (isinstance(value, int) and abs(value) > 2**53):
        text = _readable(str(value))
        return float(text) if _AMOUNT.fullmatch(text) else text  # many shops send a price as "12.50"
    return float(value) if isinstance(value, int | float | Decimal) and math.isfinite(value) else None
