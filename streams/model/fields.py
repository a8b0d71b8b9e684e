"""An entry's fields, as filters read them."""

import math
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from operator import attrgetter
from typing import Any

from ...schemas import Item
from ...schemas.categories import with_ancestors
from ...schemas.item import Scalar
from ...schemas.readers.times import clean_time, epoch_ms
from ...schemas.readers.values import BadRecordError

OWN_FIELDS: dict[str, Callable[[Item], Any]] = {
    **{name: attrgetter(name) for name in ("item", "available", "tags", "group", "expires")},
    "title": lambda item: item.title or None,
    "categories": lambda item: with_ancestors(item.categories),
}
TIME_FIELDS = ("published", "expires")
NUMERAL_STARTS = frozenset("0123456789+-.")

_ALIASES = {"category": "categories", "tag": "tags"}
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_LEAST_EPOCH = 10**8


def field_named(name: str) -> str:
    name = name.strip().lower()
    return _ALIASES.get(name, name)


def attribute(item: Item, field: str) -> Any:
    """Whatever the case of its name."""
    if field in item.attributes:
        return item.attributes[field]
    return next((value for name, value in item.attributes.items() if name.lower() == field), None)


def values_of(item: Item, field: str) -> Iterable[str | float]:
    found = OWN_FIELDS[field](item) if field in OWN_FIELDS else attribute(item, field)
    values = () if found is None else found if isinstance(found, tuple | list) else (found,)
    return [plain(field, value) for value in values]


def plain(field: str, value: Scalar) -> str | float:
    """Flags are text, and times are in milliseconds."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str):
        return value
    return float(epoch_ms(value) if field in TIME_FIELDS and value >= _LEAST_EPOCH else value)


def number_in(text: str) -> float | None:
    if text[:1] in NUMERAL_STARTS:
        with suppress(ValueError):
            return number if math.isfinite(number := float(text)) else None
    return None


def date_in(text: str) -> float | None:
    if _DATE.match(text):
        with suppress(BadRecordError):
            return float(clean_time(text) or 0)
    return None
