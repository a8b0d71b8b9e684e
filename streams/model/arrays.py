"""The item model as arrays. An item's slot is its index in them, and differs between workers.

Slot 0 stands for any item that is not here, and is never recommended.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np

from ...models.kernels.bits import move_bytes, prefetch
from ...models.kernels.compiled import inline_part, kernel
from ...models.kernels.records import (
    F4,
    F8,
    I2,
    I4,
    I8,
    U2,
    Bytes,
    Doubles,
    Floats,
    Ints,
    Key,
    Keys,
    Longs,
    Record,
    Table,
    zeros_of,
)
from ...models.online.covisitation import NEIGHBOURS, Neighbour
from ...models.online.factors import SHARED_WIDTH, STATE_WIDTH, initial_state
from ...models.online.features import columns_of
from ...models.online.history_levels import CELLS
from ...models.online.labels import RANKERS
from ...models.online.ranker import WEIGHTS
from ...models.online.sales import SALES
from ...models.online.standing import STANDINGS
from ..state.item_row import Statistics

ITEM_FEATURES = len(columns_of("popularity"))
SILENCES = 4
CATEGORY_CELLS = 1 << 16
NEVER = np.iinfo(np.int64).max


class ItemFeatures(Record):
    """What ranking reads of every candidate."""

    features: Annotated[Floats, ITEM_FEATURES]
    per_length: F4  # of the factor
    mainstream: F4
    epoch: I4  # in which the above were worked out
    category: I4  # a hash of its first path, as the next two are of that path's top and of its brand
    department: I4
    brand: I4
    price: F4  # 0 if unknown, as is the margin
    margin: F4
    listed: U2  # a fold or the catalog has named the item
    room: U2  # for neighbours, where they now lie
    expires: I8
    published: I8
    counted: Annotated[Floats, SALES]  # its sales, as `category_sales` has them
    counted_in: I4
    counted_visits: F4
    unfolded: Annotated[Floats, STANDINGS]  # the visitors that this worker has seen since its row came


class Place(Record):
    key: Key
    product: I4  # the slot of the item's group, or its own
    linked: F4
    followed: F4
    first_neighbour: I4
    name_start: I4
    name_bytes: I2
    neighbours: I2


class ServedSite(Record):
    weights: Annotated[Floats, len(RANKERS), WEIGHTS + -WEIGHTS % 16]  # each starts on a cache line
    factors: Annotated[Floats, SHARED_WIDTH]
    published_factors: Annotated[Floats, SHARED_WIDTH]
    slots: I8
    settled: I8  # the slots as of the last fold
    name_bytes: I8
    longest_name: I8
    neighbours: I8
    epoch: I8
    clock: I8
    latest: I8  # the time of the last event, which the clock trails
    skipped: I8
    silence_count: I8
    silences: Annotated[Longs, SILENCES, 2]
    sales: Annotated[Doubles, SALES]
    visits: F8
    conversion: F8
    category_sales: Annotated[Doubles, CATEGORY_CELLS, SALES]
    has_published: I8
    quietness: F8
    return_rate: F8
    has_impressions: I8
    rates: Annotated[Doubles, 2]
    standings: Annotated[Floats, STANDINGS]
    ratings: Annotated[Floats, CELLS]  # the probability table over its largest cell


class Items(NamedTuple):
    site: Table[ServedSite]
    lookup: Ints
    """Slots by key: open addressing, at most half full."""
    places: Table[Place]
    item_features: Table[ItemFeatures]
    statistics: Table[Statistics]
    states: Floats
    published: Floats
    marks: Ints
    """Scratch, all zero between uses."""
    neighbours: Table[Neighbour]
    names: Bytes
    """Ids as JSON strings, ready to be copied into a list."""


BY_SLOT = ("places", "item_features", "statistics", "states", "published", "marks")


def no_items() -> Items:
    site = zeros_of(ServedSite, 1)
    site["slots"] = site["settled"] = site["epoch"] = 1
    site["conversion"] = 1
    floats = np.zeros((1, STATE_WIDTH), np.float32)
    places, item_features, statistics = (zeros_of(record, 1) for record in (Place, ItemFeatures, Statistics))
    slots, arena, names = np.zeros(1, np.int32), zeros_of(Neighbour, 0), np.zeros(0, np.uint8)
    return Items(
        site, slots.copy(), places, item_features, statistics, floats, floats.copy(), slots, arena, names
    )


def grown(array: Any, used: int, wanted: int) -> Any:
    """`array`, or a longer copy of its used part. Pages that are never written take no memory."""
    if wanted <= len(array):
        return array
    longer = zeros_of(array.dtype, 1 << (wanted - 1).bit_length(), *array.shape[1:])
    move = used * array.strides[0]
    longer.reshape(-1).view(np.uint8)[:move] = array.reshape(-1).view(np.uint8)[:move]
    return longer


def distinct(*parts: Ints) -> Ints:
    """As `np.unique`, which hashes and is ten times slower on slots."""
    slots = np.sort(np.concatenate(parts))
    return np.concatenate([slots[:1], slots[1:][slots[1:] != slots[:-1]]])


@inline_part
def prefetch_row(array: Any, slot: int) -> None:
    """Most of a list's time would go on waiting for items' rows, one after another."""
    prefetch(array, slot * array.strides[0], array.strides[0])


@inline_part
def effort(site: ServedSite, amounts: tuple[int, int]) -> int:
    """Between the amount for a busy site and that for a quiet one."""
    return int(amounts[0] + (amounts[1] - amounts[0]) * site.quietness)


@inline_part
def neighbour_room(site: ServedSite) -> int:
    """Long rows cost in every walk and every fold, so they shorten sooner than other effort does."""
    return int(64 + (NEIGHBOURS - 64) * site.quietness**2)


def with_room(items: Items, slots: int, name_bytes: int, neighbours: int = 0) -> Items:
    """`items`, or a larger copy, with room for that much more."""
    site = items.site[0]
    used = int(site["slots"])
    if used + slots > len(items.places):
        for name in BY_SLOT:
            filled = used if name != "published" or site["has_published"] else 0
            items = items._replace(**{name: grown(getattr(items, name), filled, used + slots)})
        items = items._replace(lookup=_new_lookup(items.places, used))
    for name, field, more in (("names", "name_bytes", name_bytes), ("neighbours", "neighbours", neighbours)):
        used = int(site[field])
        if used + more > len(getattr(items, name)):
            items = items._replace(**{name: grown(getattr(items, name), used, used + more)})
    return items


@inline_part
def _home(lookup: Ints, key: np.uint64) -> Any:
    return np.int64(key >> np.uint64(1)) & len(lookup) - 1


@inline_part
def _position(lookup: Ints, places: Table[Place], key: np.uint64) -> int:
    at, mask = _home(lookup, key), len(lookup) - 1
    while lookup[at] and places[lookup[at]].key != key:
        at = (at + 1) & mask
    return at


@inline_part
def slot_of(items: Items, key: np.uint64) -> int:
    return items.lookup[_position(items.lookup, items.places, key)]


@inline_part
def prefetch_slot(items: Items, key: np.uint64) -> None:
    """For `slot_of`, whose branches would make it wait for one key after another."""
    prefetch(items.places, items.lookup[_home(items.lookup, key)] * items.places.itemsize, 1)


@kernel
def _new_lookup(places: Table[Place], used: int) -> Ints:
    lookup = np.zeros(2 * len(places), np.int32)
    for slot in range(1, used):
        lookup[_position(lookup, places, places[slot].key)] = slot
    return lookup


@kernel
def find_slots(lookup: Ints, places: Table[Place], keys: Keys) -> Ints:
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
def set_name(items: Items, slot: int, text: Bytes, start: int, size: int) -> None:
    site, place = items.site[0], items.places[slot]
    if not place.name_bytes:
        move_bytes(items.names, site.name_bytes, text, start, size)
        place.name_start, place.name_bytes = site.name_bytes, size
        site.name_bytes += size
        site.longest_name = max(site.longest_name, size)


@kernel
def claim_slots(items: Items, keys: Keys, lines: Bytes) -> Ints:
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
def name_lines(places: Table[Place], names: Bytes, slots: Ints) -> Bytes:
    size = len(slots)
    for slot in slots:
        size += places[slot].name_bytes
    lines, end = np.empty(size, np.uint8), 0
    for slot in slots:
        move_bytes(lines, end, names, places[slot].name_start, places[slot].name_bytes)
        end += places[slot].name_bytes + 1
        lines[end - 1] = 10
    return lines
