"""Walks the sources' rows of neighbours, and sums the link features of each item that it meets."""

import numpy as np

from ....models.kernels.bits import float_bits, prefetch, unsigned
from ....models.kernels.compiled import inline_part, part
from ....models.kernels.records import Floats, Ints
from ....models.kernels.simd import load_narrow, store
from ....models.online.covisitation import NEIGHBOURS, Neighbour
from ....models.online.features import NAMES, SCALES, columns_of
from ....models.online.labels import COMPLEMENTS
from ...model.arrays import Items, Place, effort, neighbour_room
from ...model.content_arrays import MAX_SOURCES
from ..workspace import CANDIDATE, FLAGS, Met, Work, meet

# Places in `Met.links`. All but the last fill one narrow vector.
_LINKS = [NAMES[at] for at in columns_of("links")]
FOLLOWS, WITH_LAST, WITH_RECENT, WITH_ALL = map(
    _LINKS.index, ("follows_last", "with_last", "with_recent", "with_all")
)
SUPPORT, FOLLOWS_RECENT, EVIDENCE = map(_LINKS.index, ("link_support", "follows_recent", "link_evidence"))
NEAR, SECOND_HOP = map(_LINKS.index, ("link_nearness", "second_hop"))
LINK_SCALES = tuple(SCALES[columns_of("links")].tolist())
SHARE_SCALE = LINK_SCALES[WITH_ALL]
SHARES = tuple(scale / SHARE_SCALE for scale in LINK_SCALES)
# Rows of `Work.link_terms`: what a neighbour adds for each unit of these.
_FOLLOWS, _TOGETHER, _NEARNESS, _PRESENCE = range(4)

SHRINK = 2.0
"""Events added to an item's own, so that one chance pairing does not look like a rule."""
NEARNESS = 1 / np.arange(3, NEIGHBOURS + 3, dtype=np.float32)
"""By a neighbour's place in its row."""
SECOND_HOP_WIDTH = 24
HEADS, LEAST_HEAD = (48, 160), 6
"""The latest source's on a busy site and on a quiet one, and the oldest source's."""
DEPTH, LEAST_DEPTH = 12 * NEIGHBOURS, NEIGHBOURS // 5
"""The ten latest sources' rows are read whole, and older ones less and less far."""
NEIGHBOUR_BYTES = Neighbour.itemsize
EVERY_PLACE = np.arange(NEIGHBOURS, dtype=np.int32)


@inline_part
def link_merit(met: Met, task: int) -> float:
    """A rough score, by which met items become candidates."""
    links = met.links
    merit = links[FOLLOWS] + links[WITH_RECENT] + links[WITH_ALL] + np.float32(0.15) * links[SECOND_HOP]
    if task == COMPLEMENTS:
        return met.bought + np.float32(0.02 / SHARE_SCALE) * merit
    return merit * np.float32(1 / SHARE_SCALE)


@inline_part
def _set_terms(terms: Floats, place: Place, of_last: float, of_recent: float, of_all: float) -> None:
    share, lately = SHARE_SCALE / (place.linked + SHRINK), SHARE_SCALE / (place.followed + SHRINK)
    terms[_FOLLOWS, FOLLOWS] = of_last * lately * SHARES[FOLLOWS]
    terms[_FOLLOWS, FOLLOWS_RECENT] = of_recent * lately * SHARES[FOLLOWS_RECENT]
    terms[_TOGETHER, WITH_LAST] = of_last * share * SHARES[WITH_LAST]
    terms[_TOGETHER, WITH_RECENT] = of_recent * share * SHARES[WITH_RECENT]
    terms[_TOGETHER, WITH_ALL] = of_all * share
    terms[_TOGETHER, EVIDENCE] = LINK_SCALES[EVIDENCE] * of_recent
    terms[_NEARNESS, NEAR] = LINK_SCALES[NEAR] * of_recent
    terms[_PRESENCE, SUPPORT] = LINK_SCALES[SUPPORT] * of_all


@inline_part
def _head(work: Work, items: Items, nth: int) -> int:
    """The part of a source's row that may bring candidates. The latest source's is the longest."""
    wanted = max(2 * effort(items.site[0], HEADS) // (2 + nth), LEAST_HEAD)
    return min(items.places[work.sources[nth]].neighbours, wanted)


@inline_part
def _prefetch_row(items: Items, slot: int, start: int, count: int) -> None:
    first = items.places[slot].first_neighbour + start
    prefetch(items.neighbours, first * NEIGHBOUR_BYTES, count * NEIGHBOUR_BYTES)


@inline_part
def _add_links(work: Work, items: Items, nth: int, places: Ints, count: int) -> None:
    """Meet the neighbours at `places[:count]` of a source's row."""
    place, weights, terms = items.places[work.sources[nth]], work.source_weights[nth], work.link_terms
    _set_terms(terms, place, weights[0], weights[1], weights[2])
    per_follows, per_together = load_narrow(terms, (_FOLLOWS, 0)), load_narrow(terms, (_TOGETHER, 0))
    per_nearness, presence = load_narrow(terms, (_NEARNESS, 0)), load_narrow(terms, (_PRESENCE, 0))
    pull, first = terms[_TOGETHER, WITH_RECENT] + terms[_TOGETHER, WITH_ALL], place.first_neighbour
    per_bought = np.float32(terms[_TOGETHER, WITH_ALL] / SHARE_SCALE)
    for index in range(count):
        at = unsigned(places[index])
        neighbour = items.neighbours[unsigned(first + at)]
        follows, together = neighbour.follows, neighbour.together
        met = meet(work, items.marks, neighbour.slot)
        met.bought += per_bought * neighbour.bought
        added = presence + per_follows * follows + per_together * together + per_nearness * NEARNESS[at]
        store(met.links, 0, load_narrow(met.links, 0) + added)
        met.strongest = max(float_bits(pull * together) & -MAX_SOURCES | nth, met.strongest)


@part
def meet_neighbours(work: Work, items: Items) -> None:
    for nth in range(work.source_count):
        _prefetch_row(items, work.sources[nth], 0, min(_head(work, items, nth), 32))
    for nth in range(work.source_count):
        _add_links(work, items, nth, EVERY_PLACE, _head(work, items, nth))
    if work.source_count:
        _meet_second_hop(work, items, neighbour_room(items.site[0]) // 50)


@inline_part
def _flag_candidates(work: Work, flag: int) -> None:
    for row in range(work.candidate_count):
        work.flags[unsigned(work.met[work.candidates[row]].slot) % FLAGS] = flag


@part
def complete_links(work: Work, items: Items) -> None:
    """Add the rest of each row, for the candidates alone. To pass an item costs far less than to meet it."""
    neighbours, flags, places = items.neighbours, work.flags, work.found_slots
    _flag_candidates(work, 1)
    for nth in range(work.source_count):
        if nth + 1 < work.source_count:
            _prefetch_row(items, work.sources[nth + 1], _head(work, items, nth + 1), 64)
        place, flagged, count = items.places[work.sources[nth]], 0, 0
        first = np.uint64(place.first_neighbour)
        for at in range(_head(work, items, nth), min(place.neighbours, max(DEPTH // (3 + nth), LEAST_DEPTH))):
            places[np.uint64(flagged)] = at
            flagged += flags[unsigned(neighbours[first + np.uint64(at)].slot) % FLAGS]
        for index in range(flagged):
            places[unsigned(count)] = at = places[index]
            slot = neighbours[first + np.uint64(at)].slot
            count += work.met[unsigned(items.marks[unsigned(slot)])].state == CANDIDATE
        if count:
            _add_links(work, items, nth, places, count)
    _flag_candidates(work, 0)


@inline_part
def _meet_second_hop(work: Work, items: Items, steps: int) -> None:
    """The neighbours of the leading source's best neighbours, which help most where evidence is thin."""
    leading = 0
    for nth in range(work.source_count):
        leading = nth if work.source_weights[nth, 0] > work.source_weights[leading, 0] else leading
    first = items.places[work.sources[leading]]
    for nth in range(min(first.neighbours, steps)):
        _prefetch_row(items, items.neighbours[first.first_neighbour + nth].slot, 0, SECOND_HOP_WIDTH)
    for nth in range(min(first.neighbours, steps)):
        through = items.neighbours[first.first_neighbour + nth]
        place = items.places[through.slot]
        share = through.together / ((first.linked + SHRINK) * (place.linked + SHRINK))
        scale = np.float32(LINK_SCALES[SECOND_HOP] * share)
        for at in range(min(place.neighbours, SECOND_HOP_WIDTH)):
            neighbour = items.neighbours[unsigned(place.first_neighbour + at)]
            meet(work, items.marks, neighbour.slot).links[SECOND_HOP] += scale * neighbour.together
