"""Collects what a batch teaches, while its users are worked through."""

from typing import Annotated, NamedTuple

from ....models.kernels.compiled import inline_part
from ....models.kernels.records import I8, Doubles, Floats, Ints, Longs, Record, Table
from ....models.online.factors import SHARED_STATISTIC_WIDTH
from ....models.online.history_levels import CELLS
from ....models.online.labels import NEXT, RANKERS
from ....models.online.ranker import Example
from ....models.online.standing import STANDINGS
from ...contracts.facts import Link, Sum, Touch
from ...ranking.reasons import REASONS

RING_SIZES = tuple(8192 if which == NEXT else 2048 for which in range(len(RANKERS)))
RING_STARTS = tuple(sum(RING_SIZES[:which]) for which in range(len(RANKERS)))


class Examples(NamedTuple):
    rings: Table[Example]
    counts: Longs


class Totals(Record):
    """What one batch adds up to."""

    facts: I8
    touches: I8
    links: I8
    lists: I8
    chances: I8
    hits: Annotated[Longs, len(REASONS)]
    entries: Annotated[Longs, len(REASONS)]
    standings: Annotated[Doubles, STANDINGS]
    faded: Annotated[Doubles, 4]
    table: Annotated[Floats, 3, CELLS]  # pairs, returns, purchases
    factors: Annotated[Floats, SHARED_STATISTIC_WIDTH]


class FactBuffer(NamedTuple):
    """`item` and `earlier` index `slots`."""

    totals: Table[Totals]
    slots: Ints
    index_of: Ints
    """By slot: 1 + its index, or 0."""
    sums: Table[Sum]
    statistics: Floats
    touches: Table[Touch]
    links: Table[Link]
    examples: Table[Example]
    """A ring for each ranker."""
    example_counts: Longs


@inline_part
def next_example(buffer: FactBuffer, which: int) -> Example:
    """The place in a ranker's ring. Raising its count keeps what was written there."""
    return buffer.examples[RING_STARTS[which] + buffer.example_counts[which] % RING_SIZES[which]]


@inline_part
def fact_index(buffer: FactBuffer, slot: int) -> int:
    if not buffer.index_of[slot]:
        totals = buffer.totals[0]
        buffer.slots[totals.facts] = slot
        buffer.sums[totals.facts].item = totals.facts
        totals.facts += 1
        buffer.index_of[slot] = totals.facts
    return buffer.index_of[slot] - 1
