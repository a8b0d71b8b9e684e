"""The layout of an item's LEARNED rows: a snapshot, and the patches that have followed it.

New statistics go at the end, where a migration fills in zeros.
"""

from typing import Annotated

from ...models.kernels.records import F4, I8, U1, U2, U4, Bytes, Floats, Key, Longs, Record, Table
from ...models.online.audience import AUDIENCE_WIDTH
from ...models.online.factors import FACTORS, STATE_WIDTH
from ...models.online.people import SPANS, Span
from ...models.online.sales import SALES
from ...models.online.standing import STANDINGS
from ...schemas.durations import DAY, HOUR, MINUTE

FORMAT = 3
"""Of every row of the model topic."""

HALF_LIVES = (4 * MINUTE, 30 * MINUTE, 4 * HOUR, DAY, 6 * DAY, 36 * DAY)
TRENDS = len(HALF_LIVES)


class Statistics(Record):
    format: U2
    neighbours: U2
    name_bytes: U4
    key: Key
    counts: Annotated[Longs, 6]  # by kind, as in models.attribution
    exact: Annotated[Longs, 4]  # trials and successes of each Beta step
    time: I8  # to which `trend` and `faded` have been decayed
    first: I8
    arrival: I8
    trend: Annotated[Floats, TRENDS]
    faded: Annotated[Floats, 4]
    visits: F4  # never decayed
    returns: F4
    linked: F4  # visits, forgotten at the pace of the neighbours' weights
    followed: F4  # the same, at the pace of `follows`
    version: U4  # rises with each snapshot and patch
    audience: Annotated[Floats, AUDIENCE_WIDTH]
    objections: Annotated[Longs, 2]  # the counts of dislikes and of returns
    sales: Annotated[Floats, SALES]
    paid: F4  # for one unit, in the latest purchase that said
    standings: Annotated[Floats, STANDINGS]  # its latest visitors, by their standing
    people: Annotated[Table[Span], SPANS]
    patches: U1  # since the snapshot
    patch_keys: U1  # the most that there have been, whose keys are still in use
    patch_bytes: U2


class StoredNeighbour(Record):
    key: Key
    follows: F4
    together: F4
    bought: F4


STATISTICS_BYTES, STATE_BYTES = Statistics.itemsize, 4 * STATE_WIDTH
NEIGHBOUR_BYTES = StoredNeighbour.itemsize

PATCH_FORMAT = FORMAT | 0x100
WORDS = STATISTICS_BYTES // 4 + STATE_WIDTH - FACTORS
"""Of four bytes: the statistics, and the state beside the factor."""


class Patch(Record):
    """Followed by the new value of each changed word, the factor's move in bytes, and the links."""

    format: U2
    links: U2
    version: U4  # the only one that it applies to
    key: Key
    changed: Annotated[Bytes, -(-WORDS // 8)]  # a bit for each word
    room: U2
    kept: F4  # of the neighbours' weights
    lately: F4  # the same, of `follows`
    step: F4  # the unit of the factor's move, or 0 if there is none


class StoredLink(Record):
    """What to add to a neighbour. A weight is the upper half of a float."""

    key: Key
    follows: U2
    together: U2
    bought: U2


PATCH_BYTES, LINK_BYTES = Patch.itemsize, StoredLink.itemsize
