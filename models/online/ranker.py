"""The blend: a small network that scores candidates, trained online on what users touch next.

    score(x, situation) = linear . x + output . relu(W x + V situation)

The loss is the cross-entropy of a softmax over one list's candidates. `output` starts at zero, so a
new ranker is exactly its linear prior.
"""

import math
from typing import Annotated

import numpy as np

from ..kernels.bits import lowest_one, move_bytes, unsigned, where_positive
from ..kernels.compiled import inline, leaf
from ..kernels.randomness import uniform
from ..kernels.records import I4, Floats, Keys, Record
from ..kernels.simd import WIDTH, Vector, dot, filled, load, nonzero_lanes, store
from .features import FEATURES, NAMES, SITUATION_NAMES, SITUATIONS

HIDDEN = 2 * WIDTH
ROW_BYTES = 4 * FEATURES

# One flat array holds W, V, output and linear, in that order.
INPUTS = FEATURES + SITUATIONS
OUTPUT = INPUTS * HIDDEN
LINEAR = OUTPUT + HIDDEN
WEIGHTS = LINEAR + FEATURES

EXAMPLE_CANDIDATES = 56


class Example(Record):
    """A sample of one list's candidates.

    `offset` is the score that the network adds to, less the log of the chance of being sampled.
    """

    x: Annotated[Floats, EXAMPLE_CANDIDATES, FEATURES]
    situation: Annotated[Floats, SITUATIONS]
    target: Annotated[Floats, EXAMPLE_CANDIDATES]
    offset: Annotated[Floats, EXAMPLE_CANDIDATES]
    count: I4


def initial_weights(linear: Floats, seed: int) -> Floats:
    weights = np.zeros(WEIGHTS, np.float32)
    weights[:OUTPUT] = np.random.default_rng(seed).normal(0, 0.3, OUTPUT)
    weights[LINEAR:] = linear
    return weights


def weights_in(stored: bytes, features: list[str] = NAMES, situation: list[str] = SITUATION_NAMES) -> Floats:
    """From weights for these inputs. An input that they lack starts at zero.

    Format 2 may hold several networks in a row, which learned from the same examples. The first serves.
    """
    inputs = features + situation
    ends = np.cumsum([len(inputs) * HIDDEN, HIDDEN, len(features)])
    first, output, linear = np.split(np.frombuffer(stored, np.float32, ends[-1]), ends[:2])
    first = _by_name(first.reshape(-1, HIDDEN), inputs, NAMES + SITUATION_NAMES)
    return np.concatenate([first.ravel(), output, _by_name(linear, features, NAMES)])


def _by_name(weights: Floats, stored: list[str], wanted: list[str]) -> Floats:
    if stored == wanted:
        return weights
    places = {name: at for at, name in enumerate(stored)}
    return np.concatenate([weights, np.zeros_like(weights[:1])])[[places.get(name, -1) for name in wanted]]


@inline
def linear_terms(weights: Floats, start: int, x: Floats, row: int) -> Vector:
    """Lanes that sum to the row's product with `weights[start:]`."""
    terms = filled(0)
    for at in range(0, FEATURES - WIDTH + 1, WIDTH):
        terms += load(x, (row, at)) * load(weights, start + at)
    for at in range(FEATURES - FEATURES % WIDTH, FEATURES):
        terms += x[row, at] * weights[start + at] / np.float32(WIDTH)
    return terms


@inline
def situation_term(weights: Floats, situation: Floats, block: int) -> Vector:
    term = filled(0)
    for at in range(SITUATIONS):
        term += load(weights, (FEATURES + at) * HIDDEN + block) * situation[at]
    return term


@inline
def _in_use(x: Floats, rows: tuple[int, int, int], first: int) -> np.uint64:
    """A bit for each of up to 64 features from the `first` on, where any of these rows has it."""
    used = np.uint64(0)
    for at in range(first, min(first + 64, FEATURES), WIDTH):
        start = min(at, FEATURES - WIDTH)
        a, b, c = load(x, (rows[0], start)), load(x, (rows[1], start)), load(x, (rows[2], start))
        used |= nonzero_lanes(a * a + b * b + c * c) >> np.uint64(at - start) << np.uint64(at - first)
    return used


@inline
def three_from(first: int, count: int) -> tuple[int, int, int]:
    """Three sums at a time fill AVX2's registers, and a fourth would spill. The last may stand twice."""
    return first, min(first + 1, count - 1), min(first + 2, count - 1)


@leaf
def score(weights: Floats, x: Floats, situation: Floats, count: int, hidden: Floats, scores: Floats) -> None:
    """Fill `scores[count]` and `hidden[count, HIDDEN]`, before the ReLU. Zeros, about half, are skipped."""
    for block in range(0, HIDDEN, WIDTH):
        start = situation_term(weights, situation, block)
        for row in range(0, count, 3):
            a, b, c = rows = three_from(row, count)
            first = second = third = start
            for lowest in range(0, FEATURES, 64):
                left = _in_use(x, rows, lowest)
                while left:
                    feature, left = np.uint64(lowest) + lowest_one(left), left & left - np.uint64(1)
                    column = load(weights, feature * np.uint64(HIDDEN) + np.uint64(block))
                    first += column * x[np.uint64(a), feature]
                    second += column * x[np.uint64(b), feature]
                    third += column * x[np.uint64(c), feature]
            store(hidden, (a, block), first)
            store(hidden, (b, block), second)
            store(hidden, (c, block), third)
    for row in range(count):
        low, high = load(hidden, (row, 0)), load(hidden, (row, WIDTH))
        terms = linear_terms(weights, LINEAR, x, row) + _output_terms(weights, low, high)
        scores[row] = dot(terms, 1)


@inline
def _output_terms(weights: Floats, low: Vector, high: Vector) -> Vector:
    terms = where_positive(low, low) * load(weights, OUTPUT)
    return terms + where_positive(high, high) * load(weights, OUTPUT + WIDTH)


@inline
def contribution(
    weights: Floats, x: Floats, hidden: Floats, row: int, usual: Floats, start: int, end: int
) -> np.float32:
    """How far a scored row would fall if its features from `start` to `end` had their `usual` values."""
    low, high, fall = load(hidden, (row, 0)), load(hidden, (row, WIDTH)), np.float32(0)
    before = _output_terms(weights, low, high)
    for feature in range(start, end):
        excess = x[row, feature] - usual[feature]
        fall += weights[LINEAR + feature] * excess
        low -= load(weights, feature * HIDDEN) * excess
        high -= load(weights, feature * HIDDEN + WIDTH) * excess
    return fall + dot(before - _output_terms(weights, low, high), 1)


@leaf
def softmax(scores: Floats, count: int, shares: Floats) -> None:
    highest, whole = np.float32(-1e30), np.float32(0)
    for row in range(count):
        highest = max(highest, scores[row])
    for row in range(count):
        shares[row] = math.exp(max(scores[row] - highest, np.float32(-40)))
        whole += shares[row]
    for row in range(count):
        shares[row] /= whole


@leaf
def add_gradient(weights: Floats, example: Example, hidden: Floats, errors: Floats, gradient: Floats) -> None:
    x, count = example.x, example.count
    score(weights, x, example.situation, count, hidden, errors)
    mass = np.float32(0)
    for row in range(count):
        errors[row] += example.offset[row]
        mass += example.target[row]
    softmax(errors, count, errors)
    for row in range(count):
        errors[row] = errors[row] * mass - example.target[row]
        for feature in range(FEATURES):
            gradient[LINEAR + feature] += errors[row] * x[row, feature]
    for block in range(0, HIDDEN, WIDTH):
        output, summed = load(gradient, OUTPUT + block), filled(0)
        for row in range(count):
            before, error = load(hidden, (row, block)), errors[row]
            output += where_positive(before, before) * error
            back = where_positive(before, load(weights, OUTPUT + block) * error)
            store(hidden, (row, block), back)
            summed += back
        store(gradient, OUTPUT + block, output)
        for feature in range(SITUATIONS):
            at = (FEATURES + feature) * HIDDEN + block
            store(gradient, at, load(gradient, at) + summed * example.situation[feature])
    for feature in range(0, FEATURES, 3):
        (a, b, c), rows = three_from(feature, FEATURES), count
        while rows and not abs(x[unsigned(rows - 1), a]) + abs(x[unsigned(rows - 1), b]) + abs(
            x[unsigned(rows - 1), c]
        ):
            rows -= 1
        for block in range(0, HIDDEN if rows else 0, WIDTH):
            first, second = load(gradient, a * HIDDEN + block), load(gradient, b * HIDDEN + block)
            third = load(gradient, c * HIDDEN + block)
            for row in range(rows):
                back = load(hidden, (row, block))
                first += back * x[row, a]
                second += back * x[row, b]
                third += back * x[row, c]
            store(gradient, a * HIDDEN + block, first)
            store(gradient, b * HIDDEN + block, second)
            store(gradient, c * HIDDEN + block, third)


@leaf
def sample_example(
    example: Example, x: Floats, bases: Floats, shares: Floats, target: Floats, count: int, random: Keys
) -> None:
    """Keep the targets, and other rows with a chance that grows with their softmax share."""
    kept = 0
    for row in range(count):
        if target[row] > 0 and kept < EXAMPLE_CANDIDATES // 2:
            move_bytes(example.x, kept * ROW_BYTES, x, row * ROW_BYTES, ROW_BYTES)
            example.target[kept], example.offset[kept] = target[row], bases[row]
            kept += 1
    # Systematic sampling: the chances sum to at most the room that is left, and so do the picks.
    room, roots, position = EXAMPLE_CANDIDATES - kept - 1, 0.0, uniform(random)
    for row in range(count):
        roots += math.sqrt(shares[row])
    for row in range(count):
        chance = min(room * math.sqrt(shares[row]) / roots, 1.0)
        if target[row] == 0:
            position += chance
            if position >= 1:
                position -= 1
                move_bytes(example.x, kept * ROW_BYTES, x, row * ROW_BYTES, ROW_BYTES)
                example.target[kept], example.offset[kept] = 0, bases[row] - math.log(chance)
                kept += 1
    example.count = kept
