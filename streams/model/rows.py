"""Reads LEARNED rows into the arrays, and writes them out."""

from ...models.kernels.bits import move_bytes
from ...models.kernels.compiled import leaf, part
from ...models.kernels.records import Bytes, Floats, Ints, Longs, Table, zeros_of
from ...models.online.covisitation import NEIGHBOURS, Neighbour
from ...models.online.standing import STANDINGS
from ..state.item_row import (
    FORMAT,
    NEIGHBOUR_BYTES,
    STATE_BYTES,
    STATISTICS,
    STATISTICS_BYTES,
    STORED_NEIGHBOUR,
    Statistics,
    StoredNeighbour,
)
from .arrays import Items, claim_slot, set_name

SpareRow = tuple[Table[Statistics], Table[StoredNeighbour]]


@leaf
def read_rows(items: Items, rows: Bytes, ends: Longs, slots: Ints, spare: SpareRow) -> bool:
    """Take in LEARNED rows, and note their slots. False if one is not of this format."""
    statistics, stored = spare
    row, start = statistics[0], 0
    for at in range(len(ends)):
        if ends[at] - start < STATISTICS_BYTES:
            return False
        move_bytes(statistics, 0, rows, start, STATISTICS_BYTES)
        first = start + STATISTICS_BYTES + STATE_BYTES
        name = first + row.neighbours * NEIGHBOUR_BYTES
        if row.format != FORMAT or row.neighbours > NEIGHBOURS or name + row.name_bytes != ends[at]:
            return False
        slot = slots[at] = claim_slot(items, row.key)
        items.statistics[slot] = row
        for standing in range(STANDINGS):
            items.item_features[slot].unfolded[standing] = 0
        move_bytes(items.states, slot * STATE_BYTES, rows, start + STATISTICS_BYTES, STATE_BYTES)
        move_bytes(stored, 0, rows, first, name - first)
        set_name(items, slot, rows, name, row.name_bytes)
        place = items.places[slot]
        items.item_features[slot].listed = place.name_bytes > 0
        if row.neighbours > items.item_features[slot].room:
            place.first_neighbour = items.site[0].neighbours
            items.item_features[slot].room = min(2 * row.neighbours, NEIGHBOURS)
            items.site[0].neighbours += items.item_features[slot].room
        place.neighbours, place.linked, place.followed = row.neighbours, row.linked, row.followed
        for nth in range(row.neighbours):
            source, target = stored[nth], items.neighbours[place.first_neighbour + nth]
            target.slot = claim_slot(items, source.key)
            target.follows, target.together, target.bought = source.follows, source.together, source.bought
        start = ends[at]
    return True


@part
def write_row(
    items: Items, slot: int, state: Floats, row: Table[Neighbour], spare: SpareRow, out: Bytes, at: int
) -> int:
    """Write the LEARNED row of `spare`'s statistics, `state` and the neighbours `row`. Returns its end."""
    statistics, stored = spare
    place, header = items.places[slot], statistics[0]
    header.format, header.key, header.name_bytes = FORMAT, place.key, place.name_bytes
    for nth in range(header.neighbours):
        source, target = row[nth], stored[nth]
        target.key = items.places[source.slot].key
        target.follows, target.together, target.bought = source.follows, source.together, source.bought
    move_bytes(out, at, statistics, 0, STATISTICS_BYTES)
    move_bytes(out, at + STATISTICS_BYTES, state, 0, STATE_BYTES)
    at += STATISTICS_BYTES + STATE_BYTES
    move_bytes(out, at, stored, 0, header.neighbours * NEIGHBOUR_BYTES)
    at += header.neighbours * NEIGHBOUR_BYTES
    move_bytes(out, at, items.names, place.name_start, place.name_bytes)
    return at + place.name_bytes


def spare_row() -> SpareRow:
    return zeros_of(STATISTICS, 1), zeros_of(STORED_NEIGHBOUR, NEIGHBOURS)
