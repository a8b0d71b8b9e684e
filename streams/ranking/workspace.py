"""What the ranking kernels read, and the scratch that they work in."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...models.kernels.bits import move_bytes
from ...models.kernels.compiled import inline_part
from ...models.kernels.simd import NARROW
from ...models.online.factor_index import IndexArrays
from ...models.online.factors import FACTORS, SCRATCH_WIDTH, SHARED_STATISTIC_WIDTH
from ...models.online.history_levels import CELLS
from ...models.online.ranker import CONTEXTS, FEATURES, HIDDEN
from ..model.arrays import Items
from ..state.user_record import MAX_PUBLISHED, MAX_RECENT
from .signals import LINK_FEATURES, REASONS

MAX_NAMED = 1000
"""Excluded items, or the caller's candidates, in one query."""
MAX_CONTEXT = 64
MAX_SOURCES = 128
MAX_CANDIDATES = 1536
MAX_MET = 64_000
"""More than a history, a query and every source's neighbours come to."""

PLAN = np.dtype(
    [
        ("linear", "f4", (FEATURES,)),
        ("used", "f4", (FEATURES,)),  # 1 or 0
        ("learned", "i4"),  # the ranker scores, rather than `linear`
        ("n", "i4"),
        ("from_history", "i4"),
        ("from_neighbours", "i4"),
        ("from_trends", "i4"),
        ("from_factors", "i4"),
        ("effort", "i8"),
        ("exclude_kinds", "i4"),
        ("max_seen", "i4"),
        ("max_per_category", "i4"),
        ("fatigue_after", "i4"),
        ("exploring_places", "f4", (2,)),  # on a site that sends no impressions, and on one that does
        ("bought", "i4"),
        ("pin_count", "i4"),
        ("pins", "u8", (MAX_PUBLISHED,)),
        ("variant_bytes", "i4"),
        ("variant", "u1", (100,)),
    ]
)
"""One set of rules, as numbers."""

OPEN, CANDIDATE, BLOCKED, CHOSEN = range(4)
MET = np.dtype(
    [
        ("slot", "i4"),
        ("entry", "i2"),  # 1 + its place in the history, or 0
        ("state", "u1"),
        ("ignored", "u1"),
        ("links", "f4", (LINK_FEATURES,)),  # before they are squashed
        ("strongest", "i4"),  # link, as a float's bits with its source's number in the lowest
        ("bought", "i4"),
        ("row", "i8"),  # among the candidates
    ]
)
"""An item met on the way to one list. `Items.marks` holds its index, from 1. Unused ones are zero."""
MET_BYTES = MET.itemsize

CHOICE = np.dtype(
    [("slot", "i4"), ("reason", "i4"), ("because", "i4"), ("score", "f4"), ("propensity", "f8")]
)

WORK = np.dtype(
    [
        ("x", "f4", (MAX_CANDIDATES, FEATURES)),
        ("hidden", "f4", (MAX_CANDIDATES, HIDDEN)),
        ("scores", "f4", (MAX_CANDIDATES,)),
        ("opinions", "f4", (MAX_CANDIDATES,)),  # one network's scores
        ("shares", "f4", (MAX_CANDIDATES,)),
        ("targets", "f4", (MAX_CANDIDATES,)),
        ("candidates", "i4", (MAX_CANDIDATES,)),  # indexes into `met`
        ("found_slots", "i4", (MAX_CANDIDATES,)),
        ("met", MET, (MAX_MET,)),
        ("merits", "f4", (MAX_MET,)),
        ("levels", "i4", (MAX_MET,)),
        ("bins", "i4", (256,)),
        ("trend_kept", "f4", (8,)),
        ("ranks", "i4", (MAX_CANDIDATES,)),
        ("usual", "f4", (FEATURES,)),
        ("taste", "f4", (FACTORS,)),
        ("published_taste", "f4", (FACTORS,)),
        ("scratch", "f4", (SCRATCH_WIDTH,)),
        ("situation", "f4", (CONTEXTS,)),
        # The items that a list starts from, most recent first, and their weights.
        ("sources", "i4", (MAX_SOURCES,)),
        ("confidences", "f4", (MAX_SOURCES,)),
        ("source_weights", "f4", (MAX_SOURCES, 3)),
        ("link_terms", "f4", (4, NARROW)),
        ("source_rows", "i4", (MAX_SOURCES,)),
        ("categories", "i4", (MAX_SOURCES,)),
        ("category_weights", "f4", (MAX_SOURCES,)),
        ("choices", CHOICE, (MAX_PUBLISHED,)),
        ("random", "u8", (1,)),
        ("source_count", "i8"),
        ("category_count", "i8"),
        ("met_count", "i8"),
        ("candidate_count", "i8"),
        ("choice_count", "i8"),
        ("arrival", "i8"),
        ("now", "i8"),
        # A query's own items, as slots.
        ("excluded", "i4", (MAX_NAMED,)),
        ("given", "i4", (MAX_NAMED,)),
        ("related", "i4", (MAX_CONTEXT,)),
        ("excluded_count", "i8"),
        ("given_count", "i8"),  # -1 when the caller supplies no candidates
        ("related_count", "i8"),
        # One item's recent events, for attribution.
        ("trial_kinds", "u1", (MAX_RECENT + 8,)),
        ("trial_times", "i8", (MAX_RECENT + 8,)),
        ("open_impressions", "i8", (MAX_RECENT + 8,)),
        # Settings, in milliseconds.
        ("attribution", "i8"),
        ("session", "i8"),
        ("duplicates", "i8"),
        ("user_life", "i8"),
        ("item_life", "i8"),
        ("kept_since", "i8"),  # nothing counts as idle before this time
        ("seed", "u8"),
        ("experiment", "u4"),
        ("only_requested", "u4"),
        ("example_share", "f8"),
        ("example_count", "i8"),
    ]
)

TOTALS = np.dtype(
    [
        ("facts", "i8"),
        ("touches", "i8"),
        ("links", "i8"),
        ("lists", "i8"),
        ("examples", "i8"),
        ("chances", "i8"),
        ("hits", "i8", (len(REASONS),)),
        ("entries", "i8", (len(REASONS),)),
        ("experiment", "i8", (4,)),  # users, users who clicked, lists shown, clicks
        ("faded", "f8", (4,)),
        ("table", "f4", (3, CELLS)),  # pairs, returns, purchases
        ("factors", "f4", (SHARED_STATISTIC_WIDTH,)),
    ]
)
"""What one batch adds up to."""


class RankingContext(NamedTuple):
    """The model as one view sees it."""

    items: Items
    shown_as: NDArray[np.int32]
    boosts: NDArray[np.float32]
    top_items: Any
    factor_index: IndexArrays
    published_index: IndexArrays


@inline_part
def meet(work: Any, marks: Any, slot: int) -> Any:
    """The slot's MET. Whether it is new cannot be predicted, so this has no branch."""
    known = marks[np.uint32(slot)]
    work.met_count += known == 0
    at = marks[np.uint32(slot)] = known if known else work.met_count
    met = work.met[np.uint32(at)]
    met.slot = slot
    return met


@inline_part
def forget_met(work: Any, marks: Any) -> None:
    for at in range(1, work.met_count + 1):
        marks[np.uint32(work.met[at].slot)] = 0
        move_bytes(work.met, at * MET_BYTES, work.met, 0, MET_BYTES)  # the first is never used
    work.met_count = 0
