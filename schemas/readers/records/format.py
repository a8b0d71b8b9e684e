"""Where a kind of record keeps an event's fields, and what it calls the kinds."""

from collections.abc import Callable
from typing import Any

import msgspec

from ...event import KINDS, RATING
from ...settings.input import Fields
from ..values import parse_object

ANY_OTHER = "*"

DATE_PARTS = ("year", "month", "day", "hour", "minute", "second")
ASKED_FOR = ("price", "total", "rating", *DATE_PARTS)
"""Fields that our own records lack. `price` is for a unit, and `total` a `value` that is only ever money."""


class Format(msgspec.Struct, frozen=True):
    paths: dict[str, tuple[str, ...]]
    """By event field. Of several paths, the first that is filled wins."""
    kinds: dict[str, str]
    """From a name in lower case to a kind, or to IGNORE."""
    default_kind: str | None = None
    link_ids: bool = False
    """Whether any record that has both `user` and `previous` is an `identify` as well."""
    blanks: tuple[str | None, ...] = (None, "")
    parse: Callable[[bytes], dict[str, Any]] = parse_object
    rating_scale: tuple[float, float] = (1.0, 5.0)
    buying: frozenset[str] = frozenset({"purchase"})
    """The kinds that act as a purchase."""
    batch: str | None = None
    """The key under which a record may hold many others."""
    session_stands_in: bool = False
    """Whether a record with no user goes by its session."""

    @property
    def foreign(self) -> bool:
        """A vendor's stream also carries records that are none of our business."""
        return self.default_kind is None


NATIVE = Format(
    {
        field: (field,)
        for field in (*Fields.__struct_fields__, "items", "amounts", "quantities")
        if field not in ASKED_FOR
    },
    {kind: kind for kind in (*KINDS, RATING)},
    default_kind="view",
)
