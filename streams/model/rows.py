"""Reads LEARNED rows into the arrays."""

from typing import NamedTuple

import numpy as np

from ...models.kernels.bits import move_bytes, prefetch
from ...models.kernels.compiled import inline_part, leaf, part
from ...models.kernels.records import Bytes, Ints, Longs, Table, zeros_of
from ...models.online.covisitation import NEIGHBOURS, Neighbour, merge_links
from ...models.online.factors import FACTORS
from ...models.online.standing import STANDINGS
from ..state.item_row import (
    FORMAT,
    LINK_BYTES,
    NEIGHBOUR_BYTES,
    PATCH_BYTES,
    PATCH_FORMAT,
    STATE_BYTES,
    STATISTICS_BYTES,
    WORDS,
    Patch,
    Statistics,
    StoredLink,
    StoredNeighbour,
)
from .arrays import Items, claim_slot, set_name, slot_of

FACTOR_BYTES = 4 * FACTORS
MOST_STORED = max(NEIGHBOURS, 640)
"""The longest row of neighbours that any release has written."""
DAMAGED = -1


class SpareRow(NamedTuple):
    statistics: Table[Statistics]
    stored: Table[StoredNeighbour]
    patch: Table[Patch]
    stored_links: Table[StoredLink]
    neighbours: Table[Neighbour]
    words: Ints


def spare_row() -> SpareRow:
    statistics, stored = zeros_of(Statistics, 1), zeros_of(StoredNeighbour, MOST_STORED)
    links, neighbours = zeros_of(StoredLink, MOST_STORED), zeros_of(Neighbour, MOST_STORED)
    return SpareRow(statistics, stored, zeros_of(Patch, 1), links, neighbours, np.zeros(2 * WORDS, np.int32))


@leaf
def read_rows(items: Items, rows: Bytes, ends: Longs, first: int, slots: Ints, spare: SpareRow) -> int:
    """Take in rows from the `first` on, and note their slots. Returns how far there was room, or DAMAGED."""
    site = items.site[0]
    for at in range(first, len(ends)):
        start, end = ends[at - 1] if at else 0, ends[at]
        if end - start < PATCH_BYTES:
            return DAMAGED
        move_bytes(spare.patch, 0, rows, start, PATCH_BYTES)
        patch = spare.patch[0]  # a snapshot too starts with its format and its count of neighbours
        if patch.links > MOST_STORED:
            return DAMAGED
        if site.slots + patch.links >= len(items.places) or site.neighbours + MOST_STORED > len(
            items.neighbours
        ):
            return at
        if patch.format == PATCH_FORMAT:
            slots[at] = _read_patch(items, rows, start, end, spare)
        else:
            slots[at] = _read_snapshot(items, rows, start, end, spare)
        if slots[at] == DAMAGED:
            return DAMAGED
    return len(ends)


@part
def _read_snapshot(items: Items, rows: Bytes, start: int, end: int, spare: SpareRow) -> int:
    if end - start < STATISTICS_BYTES:
        return DAMAGED
    move_bytes(spare.statistics, 0, rows, start, STATISTICS_BYTES)
    row, first = spare.statistics[0], start + STATISTICS_BYTES + STATE_BYTES
    name = first + row.neighbours * NEIGHBOUR_BYTES
    if row.format != FORMAT or name + row.name_bytes != end:
        return DAMAGED
    slot = claim_slot(items, row.key)
    items.statistics[slot] = row
    move_bytes(items.states, slot * STATE_BYTES, rows, start + STATISTICS_BYTES, STATE_BYTES)
    move_bytes(spare.stored, 0, rows, first, name - first)
    set_name(items, slot, rows, name, row.name_bytes)
    place, count = items.places[slot], min(row.neighbours, NEIGHBOURS)
    items.item_features[slot].listed = place.name_bytes > 0
    _make_room(items, slot, count)
    for nth in range(count):
        source, target = spare.stored[nth], items.neighbours[place.first_neighbour + nth]
        target.slot = claim_slot(items, source.key)
        target.follows, target.together, target.bought = source.follows, source.together, source.bought
    _settle(items, slot, count)
    return slot


@part
def _read_patch(items: Items, rows: Bytes, start: int, end: int, spare: SpareRow) -> int:
    """0 if it is of another version: compaction leaves old patches, and a later snapshot covers any gap."""
    patch, words = spare.patch[0], spare.words
    slot, changed = slot_of(items, patch.key), 0
    for word in range(WORDS):
        changed += patch.changed[word >> 3] >> (word & 7) & 1
    at, row = start + PATCH_BYTES, items.statistics[slot]
    if at + 4 * changed + (FACTORS if patch.step else 0) + patch.links * LINK_BYTES != end:
        return DAMAGED
    if not row.format or row.version != patch.version:
        return 0
    place, size = items.places[slot], items.neighbours.itemsize
    prefetch(items.neighbours, place.first_neighbour * size, place.neighbours * size)
    if changed:
        copy_words(words, 0, items.statistics, items.states, slot)
        for word in range(WORDS):
            if patch.changed[word >> 3] >> (word & 7) & 1:
                move_bytes(words, 4 * word, rows, at, 4)
                at += 4
        move_bytes(items.statistics, slot * STATISTICS_BYTES, words, 0, STATISTICS_BYTES)
        rest = STATE_BYTES - FACTOR_BYTES
        move_bytes(items.states, slot * STATE_BYTES + FACTOR_BYTES, words, STATISTICS_BYTES, rest)
    if patch.step:
        for nth in range(FACTORS):
            # Exact in a double, so every processor rounds the sum alike.
            items.states[slot, nth] += np.float64(patch.step) * np.int8(rows[at + nth])
        at += FACTORS
    move_bytes(spare.stored_links, 0, rows, at, end - at)
    links = spare.neighbours[: patch.links]
    for nth in range(len(links)):
        source, target = spare.stored_links[nth], links[nth]
        target.slot, target.follows = claim_slot(items, source.key), _weight(source.follows)
        target.together, target.bought = _weight(source.together), _weight(source.bought)
    room = min(patch.room, NEIGHBOURS)
    _make_room(items, slot, min(place.neighbours + len(links), room))
    neighbours, fading = items.neighbours[place.first_neighbour :], (patch.kept, patch.lately)
    _settle(items, slot, merge_links(neighbours, links, place.neighbours, fading, room, items.marks))
    row.version, row.patches, row.patch_bytes = (
        row.version + 1,
        row.patches + 1,
        row.patch_bytes + end - start,
    )
    row.patch_keys = max(row.patch_keys, row.patches)
    return slot


@inline_part
def copy_words(words: Ints, first: int, statistics: Table[Statistics], states: np.ndarray, at: int) -> None:
    move_bytes(words, 4 * first, statistics, at * STATISTICS_BYTES, STATISTICS_BYTES)
    rest = STATE_BYTES - FACTOR_BYTES
    move_bytes(words, 4 * first + STATISTICS_BYTES, states, at * STATE_BYTES + FACTOR_BYTES, rest)


@inline_part
def _weight(upper_half: int) -> np.float32:
    return np.int32(upper_half << 16).view(np.float32)


@inline_part
def _make_room(items: Items, slot: int, count: int) -> None:
    site, place, item = items.site[0], items.places[slot], items.item_features[slot]
    if count <= item.room:
        return
    # The last row grows where it is. A start reads each item's rows together, and so leaves no gaps.
    if item.room and place.first_neighbour + item.room < site.neighbours:
        count = min(2 * count, NEIGHBOURS)
        for nth in range(place.neighbours):
            items.neighbours[site.neighbours + nth] = items.neighbours[place.first_neighbour + nth]
    else:
        site.neighbours -= item.room
    place.first_neighbour, item.room = site.neighbours, count
    site.neighbours += count


@inline_part
def _settle(items: Items, slot: int, neighbours: int) -> None:
    place, row = items.places[slot], items.statistics[slot]
    place.neighbours = row.neighbours = neighbours
    place.linked, place.followed = row.linked, row.followed
    for standing in range(STANDINGS):
        items.item_features[slot].unfolded[standing] = 0
