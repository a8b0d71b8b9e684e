"""The catalog's entries by slot, and what the kernels read of them."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ...schemas import Item
from ...schemas.categories import levels_of
from ...schemas.readers.times import LAST_MS, SECONDS_BELOW
from ..state.catalog_record import decode_entry
from ..state.item_record import key_of
from .arena import Arena
from .arrays import Items
from .fields import date_in, plain


class Entries(Mapping[int, Item]):
    """They stay packed until read: objects would take five times the memory, and stall the collector."""

    def __init__(self) -> None:
        self.packed = Arena()

    def __getitem__(self, slot: int) -> Item:
        if not (packed := self.packed[slot]):
            raise KeyError(slot)
        return decode_entry(packed)

    def __contains__(self, slot: Any) -> bool:
        return slot in self.packed

    def __iter__(self) -> Iterator[int]:
        return iter(self.packed.slots().tolist())

    def __len__(self) -> int:
        return self.packed.count


class Features(NamedTuple):
    """Fields of `item_features`. Each is 0 if unknown."""

    category: int = 0
    department: int = 0
    brand: int = 0
    price: float = 0
    margin: float = 0
    published: int = 0


def features_of(item: Item) -> Features:
    attributes, keys = item.attributes, _spellings(tuple(item.attributes))
    brand, price, margin, published = [attributes.get(key) for key in keys]
    if type(published) is not float or not SECONDS_BELOW <= published <= LAST_MS:
        published = _time(_first(published))
    return Features(
        *_category_hashes(item.categories[0] if item.categories else ""),
        _hash(str(_first(brand) or "")),
        _money(price),
        _money(margin),
        int(published),
    )


def write_features(items: Items, slots: Any, features: list[Features], since: Any) -> None:
    for field, values in zip(Features._fields, zip(*features, strict=True), strict=False):
        items.item_features[field][slots] = values
    published = items.item_features["published"]
    published[slots] = np.where(published[slots], published[slots], since)


@lru_cache(1024)
def _spellings(names: tuple[str, ...]) -> list[str]:
    """The names under which an entry with these attributes has the fields that come after the category."""
    spelled = {name.lower(): name for name in reversed(names)}
    return [field if field in names else spelled.get(field, field) for field in Features._fields[2:]]


@lru_cache(1 << 15)
def _category_hashes(path: str) -> tuple[int, int]:
    return _hash(levels_of(path)[-1]), _hash(levels_of(path)[0])


def _first(value: Any) -> Any:
    return next(iter(value), None) if isinstance(value, tuple | list) else value


def _hash(text: str) -> int:
    return key_of(text) % 2**31 if text else 0


def _money(value: Any) -> float:
    return value if type(value) in (float, int) and abs(value) < 1e30 else 0


def _time(value: Any) -> float:
    if isinstance(value, str):
        return date_in(value) or 0
    return min(max(float(plain("published", value)), 0), LAST_MS) if type(value) in (float, int) else 0
