"""What the ranking kernels read, and the scratch that they work in."""

from typing import Annotated, NamedTuple

from ...models.kernels.bits import move_bytes, unsigned
from ...models.kernels.compiled import inline_part
from ...models.kernels.records import (
    F4,
    F8,
    I2,
    I4,
    I8,
    U1,
    U4,
    Bytes,
    Doubles,
    Floats,
    Ints,
    Key,
    Keys,
    Longs,
    Record,
    Table,
)
from ...models.kernels.simd import NARROW
from ...models.online.factor_index import IndexArrays
from ...models.online.factors import FACTORS, SCRATCH_WIDTH
from ...models.online.features import FEATURES, SCALES, SITUATIONS, columns_of
from ...models.online.labels import RANKERS
from ...models.online.ranker import HIDDEN
from ..catalog.top_items import TopItems
from ..model.arrays import Items
from ..model.content_arrays import MAX_SOURCES, ContentArrays
from ..state.user_record import MAX_PUBLISHED, MAX_RECENT

MAX_NAMED = 1000
"""Excluded items, or the caller's candidates, in one query."""
MAX_CONTEXT = 64
MAX_CANDIDATES = 1536
FLAGS = 1 << 15
MAX_MET = 64_000
"""More than a history, a query and every source's neighbours come to."""


BY_SCORE, BY_RISE, BY_BUYERS, NEWEST_FIRST = range(4)
NO_CONTEXT, GIVEN_CONTEXT, OR_LAST_ITEM, OR_CART = range(4)
"""What a list starts from: the history, or the request's items and what stands in when it names none."""
ANY_ITEMS, NOT_OWNED, MOSTLY_NEW, ONLY_SEEN, ONLY_BOUGHT = range(5)


class PlanRecord(Record):
    """One set of rules, as numbers."""

    linear: Annotated[Floats, FEATURES]
    used: Annotated[Floats, FEATURES]  # 1 or 0
    learned: I4  # the task's ranker scores too
    task: I4
    adjusted: I4  # `linear` is not all zero
    objective: I4
    order: I4  # BY_SCORE or another
    window: I8  # of that order, in milliseconds, or 0 for its default
    context: I4  # NO_CONTEXT or another
    own: I4  # ANY_ITEMS or another
    reason: I4  # of every entry, or -1 to work it out
    lookalikes: I4
    shuns_seen: I4  # the user's own items fall as far as returns are rare on the site
    sates: I4  # owning one of a category may be enough
    n: I4
    from_history: I4
    from_neighbours: I4
    from_trends: I4
    from_factors: I4
    effort: I8
    exclude_kinds: U4
    max_seen: I4
    max_per_category: I4
    max_per_department: I4
    fatigue_after: I4
    exploring_places: Annotated[Floats, 2]  # on a site that sends no impressions, and on one that does
    pin_count: I4
    pins: Annotated[Keys, MAX_PUBLISHED]
    pin_places: Annotated[Ints, MAX_PUBLISHED]  # from 0 and rising. One that is taken gives way to the next
    variant_bytes: I4
    label_bytes: I4
    label: Annotated[Bytes, 201]  # starts a list's id: the variant, then a colon and the placement, if any


LINK_FEATURES = len(columns_of("links"))
OPEN, CANDIDATE, SPARE, BLOCKED, CHOSEN = range(5)
"""A spare item is no candidate, but may be pinned, or fill a list that would be short."""


class Met(Record):
    """An item met on the way to one list. `Items.marks` holds its index, from 1. Unused ones are zero."""

    slot: I4
    entry: I2  # 1 + its place in the history, or 0
    state: U1
    ignored: U1
    links: Annotated[Floats, LINK_FEATURES]  # before they are squashed
    strongest: I4  # link, as a float's bits with its source's number in the lowest
    bought: F4  # the share of its sources' visitors who bought it too
    row: I8  # among the candidates


MET_BYTES = Met.itemsize


class Choice(Record):
    slot: I4
    reason: I4
    because: I4
    score: F4
    propensity: F8


CHOICE_BYTES = Choice.itemsize


class Config(Record):
    """What holds for every batch. Durations are in milliseconds."""

    attribution: I8
    session: I8
    duplicates: I8
    user_life: I8
    item_life: I8
    kept_since: I8  # nothing counts as idle before this time
    seed: Key
    only_requested: U4
    example_shares: Annotated[Doubles, len(RANKERS)]


class Request(Record):
    """What one list is asked with. Its items are slots."""

    arrival: I8
    now: I8
    today: I8  # the arrival, or the stream's time if the site has long been silent
    idle_known: I8  # `now` is when the list will be read
    excluded: Annotated[Ints, MAX_NAMED]
    given: Annotated[Ints, MAX_NAMED]
    related: Annotated[Ints, MAX_CONTEXT]
    excluded_count: I8
    given_count: I8  # -1 when the caller supplies no candidates
    related_count: I8


class Work(Record):
    """Scratch. It carries nothing from one list to the next."""

    x: Annotated[Floats, MAX_CANDIDATES, FEATURES]
    hidden: Annotated[Floats, MAX_CANDIDATES, HIDDEN]
    scores: Annotated[Floats, MAX_CANDIDATES]
    opinions: Annotated[Floats, MAX_CANDIDATES]  # what the last ranker added
    bases: Annotated[Floats, MAX_CANDIDATES]  # what it added that to
    shares: Annotated[Floats, MAX_CANDIDATES]
    targets: Annotated[Floats, MAX_CANDIDATES]
    padding: Annotated[Bytes, MAX_CANDIDATES]  # under an order: not new, or with nobody in the window
    candidates: Annotated[Ints, MAX_CANDIDATES]  # indexes into `met`
    found_slots: Annotated[Ints, MAX_CANDIDATES]
    met: Annotated[Table[Met], MAX_MET]
    merits: Annotated[Floats, MAX_MET]
    levels: Annotated[Ints, MAX_MET]
    flags: Annotated[Bytes, FLAGS]  # by a slot's lowest bits: it may be a candidate
    bins: Annotated[Ints, 256]
    trend_kept: Annotated[Floats, 8]
    ranks: Annotated[Ints, 2, MAX_CANDIDATES]  # of new items, and of those that must wait their turn
    usual: Annotated[Floats, FEATURES]
    taste: Annotated[Floats, FACTORS]
    published_taste: Annotated[Floats, FACTORS]
    lasting_taste: Annotated[Floats, 2, FACTORS]  # as it is, and against the mainstream
    scratch: Annotated[Floats, SCRATCH_WIDTH]
    situation: Annotated[Floats, SITUATIONS]
    # The items that a list starts from, most recent first, and their weights.
    sources: Annotated[Ints, MAX_SOURCES]
    confidences: Annotated[Floats, MAX_SOURCES]
    source_weights: Annotated[Floats, MAX_SOURCES, 3]
    borrowers: Annotated[Ints, MAX_SOURCES]  # for a lender, the new item that it stands in for
    link_terms: Annotated[Floats, 4, NARROW]
    source_rows: Annotated[Ints, MAX_SOURCES]
    categories: Annotated[Ints, MAX_SOURCES]
    category_weights: Annotated[Floats, MAX_SOURCES]
    sated: Annotated[Ints, MAX_SOURCES]  # categories, and what each takes off a score
    sated_by: Annotated[Floats, MAX_SOURCES]
    basket: Annotated[Ints, MAX_CONTEXT]
    choices: Annotated[Table[Choice], MAX_PUBLISHED]
    pin_places: Annotated[Ints, MAX_PUBLISHED]
    random: Annotated[Keys, 1]
    context_count: I8  # of the sources, if they are a context and not the history
    source_count: I8
    ranker: I8  # that filled `hidden`
    category_count: I8
    met_count: I8
    candidate_count: I8
    choice_count: I8
    pinned: I8
    # One item's recent events, for attribution.
    trial_kinds: Annotated[Bytes, MAX_RECENT + 8]
    trial_times: Annotated[Longs, MAX_RECENT + 8]
    open_impressions: Annotated[Longs, MAX_RECENT + 8]


class RankingContext(NamedTuple):
    """All that a list is made from, beside the user and the plan."""

    config: Table[Config]
    request: Table[Request]
    lessons: Table[PlanRecord]
    """For each task, the plan by which its examples are ranked."""
    items: Items
    shown_as: Ints
    boosts: Floats
    top_items: Table[TopItems]
    factor_index: IndexArrays
    published_index: IndexArrays
    content: ContentArrays


@inline_part
def meet(work: Work, marks: Ints, slot: int) -> Met:
    """The slot's Met. Whether it is new cannot be predicted, so this has no branch."""
    known = marks[unsigned(slot)]
    work.met_count += known == 0
    at = marks[unsigned(slot)] = known if known else work.met_count
    met = work.met[unsigned(at)]
    met.slot = slot
    return met


@inline_part
def forget_met(work: Work, marks: Ints) -> None:
    for at in range(1, work.met_count + 1):
        marks[unsigned(work.met[at].slot)] = 0
        move_bytes(work.met, at * MET_BYTES, work.met, 0, MET_BYTES)  # the first is never used
    work.met_count = 0


@inline_part
def own_sources(work: Work) -> int:
    """How many of the first sources the user has touched or the query names."""
    return work.context_count if work.context_count else work.source_count


@inline_part
def among_sources(work: Work, met: Met) -> bool:
    """Such a candidate would be compared with itself."""
    return met.entry > 0 and not work.context_count


@inline_part
def put(x: Floats, feature: int, value: float) -> None:
    """Set a feature in a candidate's row, at the table's scale."""
    x[feature] = SCALES[feature] * value
