"""The item model as arrays. An item's slot is its index in them, and differs between workers.

Slot 0 stands for any item that is not here, and is never recommended.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...models.kernels.bits import move_bytes
from ...models.kernels.compiled import inline_part, kernel
from ...models.online.covisitation import NEIGHBOUR, NEIGHBOURS
from ...models.online.factors import SHARED_WIDTH, STATE_WIDTH, initial_state
from ...models.online.history_levels import CELLS
from ...models.online.ranker import MOST_NETWORKS, WEIGHTS
from ..state.item_record import STATISTICS

ITEM_FEATURES = 15
NEVER = np.iinfo(np.int64).max

ITEM_FEATURES_ROW = np.dtype(
    [
        ("features", "f4", (ITEM_FEATURES,)),
        ("per_length", "f4"),  # of the factor
        ("mainstream", "f4"),
        ("epoch", "i4"),  # in which the above were worked out
        ("category", "i4"),
        ("listed", "u2"),  # a fold or the catalog has named the item
        ("room", "u2"),  # for neighbours, where they now lie
        ("expires", "i8"),
    ]
)
"""What ranking reads of every candidate."""
PLACE = np.dtype(
    [
        ("key", "u8"),
        ("product", "i4"),  # the slot of the item's group, or its own
        ("linked", "f4"),
        ("followed", "f4"),
        ("first_neighbour", "i4"),
        ("name_start", "i4"),
        ("name_bytes", "i2"),
        ("neighbours", "i2"),
    ]
)
SITE = np.dtype(
    [
        ("weights", "f4", (MOST_NETWORKS, WEIGHTS + -WEIGHTS % 16)),  # each starts on a cache line
        ("factors", "f4", (SHARED_WIDTH,)),
        ("published_factors", "f4", (SHARED_WIDTH,)),
        ("networks", "i8"),
        ("slots", "i8"),
        ("settled", "i8"),  # the slots as of the last fold
        ("name_bytes", "i8"),
        ("longest_name", "i8"),
        ("neighbours", "i8"),
        ("epoch", "i8"),
        ("clock", "i8"),
        ("has_published", "i8"),
        ("quietness", "f8"),
        ("return_rate", "f8"),
        ("has_impressions", "i8"),
        ("rates", "f8", (2,)),
        ("ratings", "f4", (CELLS,)),  # the probability table over its largest cell
    ]
)


class Items(NamedTuple):
    site: Any
    lookup: NDArray[np.int32]
    """Slots by key: open addressing, at most half full."""
    places: Any
    item_features: Any
    statistics: Any
    states: NDArray[np.float32]
    published: NDArray[np.float32]
    marks: NDArray[np.int32]
    """Scratch, all zero between uses."""
    neighbours: Any
    names: NDArray[np.uint8]
    """Ids as JSON strings, ready to be copied into a list."""


def aligned_zeros(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """Starting on a cache line, which NumPy does not promise: a vector across two costs double."""
    size = math.prod(shape) * dtype.itemsize
    raw = np.zeros(size + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def no_items() -> Items:
    site = aligned_zeros((1,), SITE)
    site["slots"] = site["settled"] = site["epoch"] = 1
    floats = np.zeros((1, STATE_WIDTH), np.float32)
    tables = (np.zeros(1, dtype) for dtype in (PLACE, ITEM_FEATURES_ROW, STATISTICS))
    slots, arena, names = np.zeros(1, np.int32), np.zeros(0, NEIGHBOUR), np.zeros(0, np.uint8)
    places, item_features, statistics = tables
    return Items(
        site, slots.copy(), places, item_features, statistics, floats, floats.copy(), slots, arena, names
    )


def grown(array: np.ndarray, used: int, wanted: int) -> np.ndarray:
    """`array`, or a longer copy of its used part. Pages that are never written take no memory."""
    if wanted <= len(array):
        return array
    longer = aligned_zeros((1 << (wanted - 1).bit_length(), *array.shape[1:]), array.dtype)
    move = used * array.strides[0]
    longer.reshape(-1).view(np.uint8)[:move] = array.reshape(-1).view(np.uint8)[:move]
    return longer


def distinct(*parts: NDArray[np.int32]) -> NDArray[np.int32]:
    """As `np.unique`, which hashes and is ten times slower on slots."""
    slots = np.sort(np.concatenate(parts))
    return np.concatenate([slots[:1], slots[1:][slots[1:] != slots[:-1]]])


@inline_part
def effort(site: Any, amounts: tuple[int, int]) -> int:
    """Between the amount for a busy site and that for a quiet one."""
    return int(amounts[0] + (amounts[1] - amounts[0]) * site.quietness)


@inline_part
def neighbour_room(site: Any) -> int:
    """Long rows cost in every walk and every fold, so they shorten sooner than other effort does."""
    return int(64 + (NEIGHBOURS - 64) * site.quietness**2)


def with_room(items: Items, slots: int, name_bytes: int, neighbours: int = 0) -> Items:
    """`items`, or a larger copy, with room for that much more."""
    site = items.site[0]
    used = int(site["slots"])
    if used + slots > len(items.places):
        for name in ("places", "item_features", "statistics", "states", "published", "marks"):
            filled = used if name != "published" or site["has_published"] else 0
            items = items._replace(**{name: grown(getattr(items, name), filled, used + slots)})
        items = items._replace(lookup=_new_lookup(items.places, used))
    for name, field, more in (("names", "name_bytes", name_bytes), ("neighbours", "neighbours", neighbours)):
        used = int(site[field])
        if used + more > len(getattr(items, name)):
            items = items._replace(**{name: grown(getattr(items, name), used, used + more)})
    return items


@inline_part
def _position(lookup: NDArray[np.int32], places: Any, key: np.uint64) -> int:
    mask = len(lookup) - 1
    at = np.int64(key >> np.uint64(1)) & mask
    while lookup[at] and places[lookup[at]].key != key:
        at = (at + 1) & mask
    return at  # pyright: ignore[reportReturnType]


@inline_part
def slot_of(items: Items, key: np.uint64) -> int:
    return items.lookup[_position(items.lookup, items.places, key)]


@kernel
def _new_lookup(places: Any, used: int) -> NDArray[np.int32]:
    lookup = np.zeros(2 * len(places), np.int32)
    for slot in range(1, used):
        lookup[_position(lookup, places, places[slot].key)] = slot
    return lookup


@kernel
def find_slots(lookup: NDArray[np.int32], places: Any, keys: NDArray[np.uint64]) -> NDArray[np.int32]:
    """Each key's slot, or 0 if it has none or no name."""
    slots = np.empty(len(keys), np.int32)
    for at in range(len(keys)):
        slot = lookup[_position(lookup, places, keys[at])]
        slots[at] = slot if places[slot].name_bytes else 0
    return slots


@inline_part
def claim_slot(items: Items, key: np.uint64) -> int:
    at = _position(items.lookup, items.places, key)
    if not items.lookup[at]:
        slot = items.lookup[at] = items.site[0].slots
        items.site[0].slots += 1
        items.places[slot].key, items.places[slot].product = key, slot
        items.item_features[slot].expires = NEVER
        initial_state(key, items.states[slot])
    return items.lookup[at]


@inline_part
def set_name(items: Items, slot: int, text: NDArray[np.uint8], start: int, size: int) -> None:
    site, place = items.site[0], items.places[slot]
    if not place.name_bytes:
        move_bytes(items.names, site.name_bytes, text, start, size)
        place.name_start, place.name_bytes = site.name_bytes, size
        site.name_bytes += size
        site.longest_name = max(site.longest_name, size)


@kernel
def claim_slots(items: Items, keys: NDArray[np.uint64], lines: NDArray[np.uint8]) -> NDArray[np.int32]:
    """Slots for `keys`, whose names are `lines`. An empty line names nothing."""
    slots, start = np.empty(len(keys), np.int32), 0
    for at in range(len(keys)):
        slots[at], end = claim_slot(items, keys[at]), start
        while lines[end] != 10:
            end += 1
        set_name(items, slots[at], lines, start, end - start)
        start = end + 1
    return slots


@kernel
def name_lines(places: Any, names: NDArray[np.uint8], slots: NDArray[np.int32]) -> NDArray[np.uint8]:
    size = len(slots)
    for slot in slots:
        size += places[slot].name_bytes
    lines, end = np.empty(size, np.uint8), 0
    for slot in slots:
        move_bytes(lines, end, names, places[slot].name_start, places[slot].name_bytes)
        end += places[slot].name_bytes + 1
        lines[end - 1] = 10
    return lines
