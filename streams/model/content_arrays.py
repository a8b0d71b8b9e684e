"""What the ranking kernels read of the items' content."""

from typing import Annotated, NamedTuple

from ...models.kernels.records import F4, I4, Floats, Ints, Record, Table
from ...models.kernels.simd import WIDTH
from ...models.online.likeness import WORDS, Codes
from ..state.content_record import PANEL_SIZE

LENDERS = 14
MAX_SOURCES = 128
LOANS = 1 << 18
"""So many are kept. A slot's place among them is its remainder."""
Words = Annotated[Codes, "u4"]


class Loan(Record):
    """The members of the panel that are most like one item. It is worked out when first needed."""

    slot: I4
    revision: I4
    crowding: F4  # how many visited items are like it
    lately: F4  # their mean visits, by closeness
    lasting: F4
    slots: Annotated[Ints, LENDERS]
    shares: Annotated[Floats, LENDERS]


class Comparisons(Record):
    """Codes in columns, for `cosines`: the panel's, and as scratch those of one list's sources."""

    panel: Annotated[Words, WORDS, PANEL_SIZE]
    sources: Annotated[Words, WORDS, MAX_SOURCES]
    source_weights: Annotated[Floats, MAX_SOURCES]
    closeness: Annotated[Floats, WIDTH]
    panel_slots: Annotated[Ints, PANEL_SIZE]
    panel_weights: Annotated[Floats, 3, PANEL_SIZE]
    panel_count: I4
    source_count: I4
    revision: I4  # of the panel. 0 until there is a catalog, and then the arrays cover every slot


class ContentArrays(NamedTuple):
    codes: Codes
    heads: Codes
    loans: Table[Loan]
    comparisons: Table[Comparisons]
