"""The catalog's entries by slot, and what the kernels read of them."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ...schemas import Item
from ...schemas.categories import levels_of
from ..state.catalog_record import decode_entry
from ..state.item_record import key_of
from .arrays import Items
from .fields import attribute, date_in, plain


class Entries(Mapping[int, Item]):
    """They stay packed until read: objects would take five times the memory, and stall the collector."""

    def __init__(self) -> None:
        self.packed: dict[int, bytes] = {}

    def __getitem__(self, slot: int) -> Item:
        return decode_entry(self.packed[slot])

    def __contains__(self, slot: object) -> bool:
        return slot in self.packed

    def __iter__(self) -> Iterator[int]:
        return iter(self.packed)

    def __len__(self) -> int:
        return len(self.packed)


class Features(NamedTuple):
    """Fields of `item_features`. Each is 0 if unknown."""

    category: int = 0
    department: int = 0
    brand: int = 0
    price: float = 0
    margin: float = 0
    published: int = 0


def features_of(item: Item) -> Features:
    levels = levels_of(item.categories[0]) if item.categories else ("",)
    brand, price, margin, published = (_first(item, field) for field in Features._fields[2:])
    published = (
        date_in(published) if isinstance(published, str) else published and plain("published", published)
    )
    return Features(
        _hash(levels[-1]),
        _hash(levels[0]),
        _hash(str(brand or "")),
        _money(price),
        _money(margin),
        int(min(max(float(published or 0), 0), 2**62)),
    )


def write_features(items: Items, slots: Any, features: list[Features], since: Any) -> None:
    for field, values in zip(Features._fields, zip(*features, strict=True), strict=False):
        items.item_features[field][slots] = values
    published = items.item_features["published"]
    published[slots] = np.where(published[slots], published[slots], since)


def _first(item: Item, field: str) -> Any:
    value = attribute(item, field) if item.attributes else None
    return next(iter(value), None) if isinstance(value, tuple | list) else value


def _hash(text: str) -> int:
    return key_of(text) % 2**31 if text else 0


def _money(value: Any) -> float:
    return value if type(value) in (float, int) and abs(value) < 1e30 else 0
