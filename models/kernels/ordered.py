"""Arrays that are kept in order."""

from typing import Any

from .compiled import inline_part


@inline_part
def insert(value: int, key: Any, found: int, values: Any, keys: Any, rising: bool = False) -> int:
    """Add to those found, highest key first unless `rising`. When they are full, the last drops out."""
    found = min(found + 1, len(values))
    at = found - 1
    while at > 0 and (keys[at - 1] > key if rising else keys[at - 1] < key):
        values[at], keys[at] = values[at - 1], keys[at - 1]
        at -= 1
    values[at], keys[at] = value, key
    return found


@inline_part
def contains(ordered: Any, value: Any) -> bool:
    """A binary search without branches, in a rising array that is not empty."""
    low, size = 0, len(ordered)
    while size > 1:
        half = size >> 1
        low += half * (ordered[low + half] <= value)
        size -= half
    return ordered[low] == value
