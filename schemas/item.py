"""A catalog entry."""

import msgspec

Scalar = str | float | bool


class Item(msgspec.Struct, omit_defaults=True):
    """What the catalog says of an item. A newer entry replaces the older one whole."""

    item: str
    available: bool = True
    title: str = ""
    categories: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    group: str | None = None
    """The product of which this item is a size or colour."""
    expires: int | None = None
    """Epoch milliseconds after which the item is in no list."""
    attributes: dict[str, Scalar | tuple[Scalar, ...]] = {}
    """Every other field, such as price or market, for filters."""
