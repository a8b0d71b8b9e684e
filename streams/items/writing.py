"""Writes what a fold did to one item, as a patch or as a new snapshot."""

from typing import NamedTuple

import numpy as np

from ...models.kernels.bits import float_bits, move_bytes
from ...models.kernels.compiled import inline_part, part
from ...models.kernels.records import Bytes, Floats, Table
from ...models.online.covisitation import Neighbour, merge_links
from ...models.online.factors import FACTORS
from ..model.arrays import Items, neighbour_room
from ..model.rows import MOST_STORED, SpareRow, copy_words
from ..state.item_row import (
    FORMAT,
    LINK_BYTES,
    NEIGHBOUR_BYTES,
    PATCH_BYTES,
    PATCH_FORMAT,
    STATE_BYTES,
    STATISTICS_BYTES,
    WORDS,
    Statistics,
)

MOST_PATCHES, PATCHES_WEIGH = 127, 3
"""A start reads an item's patches too, so they are only so many, and so many times its snapshot's size."""


class Folded(NamedTuple):
    """Items after a fold."""

    statistics: Table[Statistics]
    states: Floats


@inline_part
def snapshot_bytes(items: Items, slot: int, links: int) -> int:
    """At most."""
    place = items.places[slot]
    neighbours = min(place.neighbours + links, neighbour_room(items.site[0]))
    return STATISTICS_BYTES + STATE_BYTES + neighbours * NEIGHBOUR_BYTES + place.name_bytes


@part
def write_patch(
    items: Items,
    slot: int,
    folded: Folded,
    at: int,
    links: Table[Neighbour],
    fading: tuple[float, float],
    spare: SpareRow,
    out: Bytes,
) -> int:
    """The size of what is now in `out`, or 0 if a snapshot is due instead."""
    old, patch, words = items.statistics[slot], spare.patch[0], spare.words
    if not old.format or old.name_bytes != items.places[slot].name_bytes:
        return 0
    copy_words(words, 0, items.statistics, items.states, slot)
    copy_words(words, WORDS, folded.statistics, folded.states, at)
    end, longest = PATCH_BYTES, 0.0
    patch.changed[:] = 0
    for word in range(WORDS):
        if words[word] != words[WORDS + word]:
            patch.changed[word >> 3] |= 1 << (word & 7)
            move_bytes(out, end, words, 4 * (WORDS + word), 4)
            end += 4
    for nth in range(FACTORS):
        longest = max(longest, abs(folded.states[at, nth] - items.states[slot, nth]))
    patch.step = longest / 127 if longest > 1e-20 else 0
    if patch.step:
        for nth in range(FACTORS):
            out[end + nth] = np.int32(
                np.rint((folded.states[at, nth] - items.states[slot, nth]) / patch.step)
            )
        end += FACTORS
    size, whole = end + len(links) * LINK_BYTES, snapshot_bytes(items, slot, len(links))
    if old.patches == MOST_PATCHES or old.patch_bytes + size > PATCHES_WEIGH * whole:
        return 0
    if 3 * size > 2 * whole or len(links) > MOST_STORED:
        return 0
    for nth in range(len(links)):
        source, target = links[nth], spare.stored_links[nth]
        target.key, target.follows = items.places[source.slot].key, _upper_half(source.follows)
        target.together, target.bought = _upper_half(source.together), _upper_half(source.bought)
    patch.format, patch.links, patch.version, patch.key = PATCH_FORMAT, len(links), old.version, old.key
    patch.room, patch.kept, patch.lately = neighbour_room(items.site[0]), fading[0], fading[1]
    move_bytes(out, 0, spare.patch, 0, PATCH_BYTES)
    move_bytes(out, end, spare.stored_links, 0, size - end)
    return size


@part
def write_snapshot(
    items: Items,
    slot: int,
    folded: Folded,
    at: int,
    links: Table[Neighbour],
    fading: tuple[float, float],
    spare: SpareRow,
    out: Bytes,
) -> int:
    """The size of what is now in `out`."""
    place, row, room = items.places[slot], folded.statistics[at], neighbour_room(items.site[0])
    for nth in range(place.neighbours):
        spare.neighbours[nth] = items.neighbours[place.first_neighbour + nth]
    row.neighbours = merge_links(spare.neighbours, links, place.neighbours, fading, room, items.marks)
    row.format, row.key, row.name_bytes = FORMAT, place.key, place.name_bytes
    row.version, row.patches, row.patch_bytes = row.version + 1, 0, 0
    for nth in range(row.neighbours):
        source, target = spare.neighbours[nth], spare.stored[nth]
        target.key = items.places[source.slot].key
        target.follows, target.together, target.bought = source.follows, source.together, source.bought
    move_bytes(out, 0, folded.statistics, at * STATISTICS_BYTES, STATISTICS_BYTES)
    move_bytes(out, STATISTICS_BYTES, folded.states, at * STATE_BYTES, STATE_BYTES)
    name = STATISTICS_BYTES + STATE_BYTES + row.neighbours * NEIGHBOUR_BYTES
    move_bytes(out, STATISTICS_BYTES + STATE_BYTES, spare.stored, 0, row.neighbours * NEIGHBOUR_BYTES)
    move_bytes(out, name, items.names, place.name_start, place.name_bytes)
    return name + place.name_bytes


@inline_part
def _upper_half(weight: float) -> int:
    return float_bits(np.float32(weight)) + 0x8000 >> 16
