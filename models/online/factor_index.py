"""Find the items whose factors have the highest inner product with a user's.

Long factors win most such contests, so a quick search looks only among the longest 16,000 or so. They are
held as bytes, in blocks of 32 that point alike. A search scores the very longest, the newcomers since the
blocks were last arranged, and the blocks whose centres promise most. Its cost is the same for any catalog.

A thorough search is exact. It starts from the quick answer, and passes over each factor too short to beat it.
"""

from typing import NamedTuple

import numpy as np

from ..kernels.compiled import inline_part, leaf, part
from ..kernels.ordered import insert
from ..kernels.simd import TAG_BITS, WIDTH, Vector, count_above, dot, filled, load, ordered, store, tagged

# An effort is the number of blocks that a search may choose to open.
QUICK = 24
THOROUGH = 1 << 30

# The blocks, in order: longest, newcomers, those arranged by direction, and the centres of the last.
_NEWCOMERS = 6
_ARRANGED = 12
_MOST_ARRANGED = 512
_CENTRES = _ARRANGED + _MOST_ARRANGED
_BLOCKS = _CENTRES + _MOST_ARRANGED // WIDTH

_CHANGES_PER_ARRANGEMENT = 2.5  # for each item arranged, which spreads the cost evenly over the changes
_SPREAD = np.float32(0.3)  # how far a block's best cosine tends to lie above that of its centre
_LENGTH_WEIGHT = np.float32(1.5)  # of log length against direction, in deciding what belongs together
_SAMPLE = 64
_LOWEST = np.float32(-1e30)


class IndexArrays(NamedTuple):
    """What `search` reads. A place is a block's number times WIDTH, plus a lane."""

    codes: np.ndarray  # int8[blocks, factors, WIDTH]
    scales: np.ndarray  # float32[places]: a factor is its code times this
    slots: np.ndarray  # int32[places], -1 where empty
    reaches: np.ndarray  # float32[arranged blocks]: the greatest length in each
    lengths: np.ndarray  # float32[slots]
    places: np.ndarray  # int32[slots], -1 outside the blocks
    keys: np.ndarray  # float32[2 * WIDTH], scratch
    chosen: np.ndarray  # int32[2 * WIDTH], scratch


class FactorIndex:
    """Keeps `arrays` in step with the item states. For use on one thread."""

    def __init__(self) -> None:
        self.arrays = IndexArrays(
            codes=np.zeros((_BLOCKS, WIDTH, WIDTH), np.int8),
            scales=np.zeros(_BLOCKS * WIDTH, np.float32),
            slots=np.full(_BLOCKS * WIDTH, -1, np.int32),
            reaches=np.zeros(0, np.float32),
            lengths=np.zeros(0, np.float32),
            places=np.zeros(0, np.int32),
            keys=np.zeros(2 * WIDTH, np.float32),
            chosen=np.zeros(2 * WIDTH, np.int32),
        )
        self._changes_left = 0.0

    def update(self, states: np.ndarray, changed_slots: np.ndarray, item_count: int) -> None:
        """Take in the rows of `states` that a fold changed. Read `arrays` afresh afterwards."""
        if item_count > len(self.arrays.lengths):
            room = (0, item_count + item_count // 4 - len(self.arrays.lengths))
            self.arrays = self.arrays._replace(
                lengths=np.pad(self.arrays.lengths, room),
                places=np.pad(self.arrays.places, room, constant_values=-1),
            )
        self._changes_left -= len(changed_slots)
        due = self._changes_left < 0
        _take_in(self.arrays, states, changed_slots, not due)
        if due:
            self._arrange(states, item_count)

    def _arrange(self, states: np.ndarray, item_count: int) -> None:
        arrays = self.arrays
        members = _longest(arrays.lengths[:item_count], (_NEWCOMERS + _MOST_ARRANGED) * WIDTH)
        longest, rest = members[: _NEWCOMERS * WIDTH], members[_NEWCOMERS * WIDTH :]
        blocks = _group(states, rest, arrays.lengths[rest])
        arrays.places[arrays.slots[arrays.slots >= 0]] = -1
        arrays.slots[:], arrays.scales[:] = -1, 0
        arrays.slots[: len(longest)] = longest
        arrays.slots.reshape(-1, WIDTH)[_ARRANGED : _ARRANGED + len(blocks), : blocks.shape[1]] = blocks
        self.arrays = arrays._replace(reaches=np.zeros(max(len(blocks), WIDTH), np.float32))
        _write_blocks(self.arrays, states)
        self._changes_left = _CHANGES_PER_ARRANGEMENT * len(members)


def _longest(lengths: np.ndarray, most: int) -> np.ndarray:
    """The slots of the longest factors, longest first, without the empty rows."""
    least = np.partition(lengths, -most)[-most] if len(lengths) > most else 0
    slots = np.flatnonzero((lengths >= least) & (lengths > 0))
    return slots[np.argsort(-lengths[slots], kind="stable")[:most]]


def _group(states: np.ndarray, slots: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The slots in rows of at most WIDTH that are alike, by halving again and again. -1 pads them."""
    if not len(slots):
        return np.zeros((0, 0), np.int64)
    halvings = ((len(slots) - 1) // WIDTH).bit_length()
    points = np.empty((len(slots), WIDTH + 1), np.float32)
    points[:, :WIDTH] = states[slots, :WIDTH] / lengths[:, None]
    points[:, WIDTH] = _LENGTH_WEIGHT * np.log(lengths)
    groups = np.arange(len(slots) + -len(slots) % 2**halvings)[None]
    for _ in range(halvings):
        positions = np.empty(groups.shape, np.float32)
        _project(points, groups, positions)
        order = np.argpartition(positions, groups.shape[1] // 2)
        groups = np.take_along_axis(groups, order, 1).reshape(2 * len(groups), -1)
    return np.append(slots, -1)[np.minimum(groups, len(slots))]


@leaf
def _project(points: np.ndarray, groups: np.ndarray, positions: np.ndarray) -> None:
    """Each point's position along its group's widest axis, found by power iteration on a sample."""
    last, size = len(points) - 1, groups.shape[1]
    stride = max(size // _SAMPLE, 1)
    for group in range(len(groups)):
        axis, tilt = load(points, (min(groups[group, 0], last), 0)), np.float32(1)
        for _ in range(4):
            pull, total = filled(0), filled(0)
            tilt_pull = tilt_total = along_total = count = np.float32(0)
            for k in range(0, size, stride):
                row = min(groups[group, k], last)
                point, height = load(points, (row, 0)), points[row, WIDTH]
                along = dot(point, axis) + height * tilt
                pull, total = pull + point * along, total + point
                tilt_pull, tilt_total = tilt_pull + height * along, tilt_total + height
                along_total, count = along_total + along, count + np.float32(1)
            axis, tilt = pull - total * (along_total / count), tilt_pull - tilt_total * (along_total / count)
        for k in range(size):
            row = min(groups[group, k], last)
            positions[group, k] = dot(load(points, (row, 0)), axis) + points[row, WIDTH] * tilt


@part
def _encode(arrays: IndexArrays, place: int, factor: Vector, length: float | np.float32) -> None:
    """Write a factor of that length to a place. No part exceeds the length, so each fits a byte."""
    arrays.scales[place] = length / 127
    store(arrays.keys, 0, factor * (127 / (length + 1e-30)))
    for k in range(WIDTH):
        arrays.codes[place // WIDTH, k, place % WIDTH] = np.int32(np.rint(arrays.keys[k]))


@leaf
def _write_blocks(arrays: IndexArrays, states: np.ndarray) -> None:
    """Fill in everything that follows from `arrays.slots`."""
    for block in range(_ARRANGED + len(arrays.reaches)):
        centre, reach = filled(0), np.float32(0)
        for place in range(block * WIDTH, (block + 1) * WIDTH):
            slot = arrays.slots[place]
            if slot >= 0:
                factor, length = load(states, (slot, 0)), arrays.lengths[slot]
                arrays.places[slot] = place
                _encode(arrays, place, factor, np.float32(length))
                centre, reach = centre + factor, max(reach, length)
        if block >= _ARRANGED:
            place = _CENTRES * WIDTH + block - _ARRANGED
            _encode(arrays, place, centre, np.sqrt(dot(centre, centre)))
            arrays.scales[place], arrays.reaches[block - _ARRANGED] = reach / 127, reach


@leaf
def _take_in(arrays: IndexArrays, states: np.ndarray, changed_slots: np.ndarray, rewrite: bool) -> None:
    """Note the new lengths. An item outside the blocks replaces the shortest newcomer, if it is longer."""
    weakest = -1
    for k in range(len(changed_slots)):
        slot = changed_slots[k]
        factor = load(states, (slot, 0))
        length = np.sqrt(dot(factor, factor))
        length = arrays.lengths[slot] = length if length < np.inf else np.float32(0)
        if not rewrite:
            continue
        if arrays.places[slot] < 0:
            if weakest < 0:
                weakest = _NEWCOMERS * WIDTH
                for place in range(_NEWCOMERS * WIDTH, _ARRANGED * WIDTH):
                    if arrays.scales[place] < arrays.scales[weakest]:
                        weakest = place
            if length / 127 <= arrays.scales[weakest]:
                continue
            if arrays.slots[weakest] >= 0:
                arrays.places[arrays.slots[weakest]] = -1
            arrays.slots[weakest], arrays.places[slot], weakest = slot, weakest, -1
        _encode(arrays, int(arrays.places[slot]), factor, length)


@inline_part
def _score_block(arrays: IndexArrays, block: int, user: np.ndarray) -> Vector:
    even, odd = filled(0), filled(0)
    for k in range(0, WIDTH, 2):
        even += load(arrays.codes, (block, k, 0)) * user[k]
        odd += load(arrays.codes, (block, k + 1, 0)) * user[k + 1]
    # A tag on an exact zero would make a subnormal number, which a processor may be set to ignore.
    return (even + odd) * load(arrays.scales, block * WIDTH) + 1e-30


@part
def _choose(arrays: IndexArrays, best: Vector, second: Vector) -> None:
    """Write the tags of each lane's two best keys to `arrays.chosen`, best first, without a branch."""
    store(arrays.keys, 0, best)
    store(arrays.keys, WIDTH, second)
    for k in range(2 * WIDTH):
        key = arrays.keys[k]
        rank = count_above(best, key) + count_above(second, key)
        arrays.chosen[rank] = np.float32(key).view(np.int32) & (2**TAG_BITS - 1)


@part
def _shortlist(arrays: IndexArrays, user: np.ndarray, user_length: float, effort: int) -> None:
    """Write the most promising places to `arrays.chosen`."""
    best, second = tagged(filled(_LOWEST), 0), tagged(filled(2 * _LOWEST), 0)
    for first in range(0, len(arrays.reaches), WIDTH):
        promise = _score_block(arrays, _CENTRES + first // WIDTH, user)
        promise += load(arrays.reaches, first) * (_SPREAD * user_length)
        best, other = ordered(best, tagged(promise, first))
        second = ordered(second, other)[0]
    _choose(arrays, best, second)
    best, second = tagged(filled(_LOWEST), 0), tagged(filled(2 * _LOWEST), 0)
    for k in range(-_ARRANGED, min(effort, len(arrays.reaches), 2 * WIDTH)):
        block = _ARRANGED + (k if k < 0 else arrays.chosen[k])
        best, other = ordered(best, tagged(_score_block(arrays, block, user), block * WIDTH))
        second = ordered(second, other)[0]
    _choose(arrays, best, second)


@leaf
def search(
    arrays: IndexArrays,
    states: np.ndarray,
    item_count: int,
    user: np.ndarray,
    effort: int,
    slots_out: np.ndarray,
    scores_out: np.ndarray,
) -> int:
    """Write the best slots and their exact scores, best first, and return how many were found.

    A quick search finds at most 64. In a very small catalog every search is thorough.
    """
    wanted, found, bar = len(slots_out), 0, _LOWEST
    item_count = min(item_count, len(arrays.lengths))
    query = load(user, 0)
    user_length = np.sqrt(dot(query, query))
    if wanted == 0 or not user_length < np.inf:
        return 0
    if item_count > _ARRANGED * WIDTH:
        _shortlist(arrays, user, user_length, effort)
        for k in range(min(wanted, 2 * WIDTH)):
            slot = arrays.slots[arrays.chosen[k]]
            if slot >= 0 and arrays.lengths[slot] > 0:
                found = insert(int(slot), dot(query, load(states, (slot, 0))), found, slots_out, scores_out)
        if effort < THOROUGH:
            return found
        if found == wanted:
            bar = scores_out[found - 1] - np.float32(1e-3) * abs(scores_out[found - 1]) + 1 / _LOWEST
        found = 0
    for slot in range(item_count):
        length = arrays.lengths[slot]
        if length * user_length > bar and length > 0:
            score = dot(query, load(states, (slot, 0)))
            if score > bar:
                found = insert(slot, score, found, slots_out, scores_out)
                if found == wanted:
                    bar = scores_out[found - 1]
    return found
