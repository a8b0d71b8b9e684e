"""Trains the ranker in one pass, by RMSprop on whitened inputs.

The inputs are much alike (six trends, nine kinds of link), and what tells items apart is often a small
difference between two. Plain steps need many passes to find it. With C the inputs' second moment,

    P = (C + ridge)^(-1/2) / 2        step = P rmsprop(P gradient)

is the step that a network fed P x would take. The weights stay those of the raw inputs, so P may
change at any time and is never stored.
"""

import math

import numpy as np

from ..kernels.compiled import inline_part, kernel, part
from ..kernels.records import Floats, Longs, Table
from ..kernels.simd import WIDTH, filled, load, store
from .ranker import (
    EXAMPLE_CANDIDATES,
    HIDDEN,
    INPUTS,
    LINEAR,
    OUTPUT,
    WEIGHTS,
    Example,
    add_gradient,
    three_from,
)

BATCH = 16
RIDGE = 0.015
DECAY = 0.08
"""Of the hidden layer's weights, for each unit of the rate. It pulls the network toward its linear part."""
SQUARES_MEMORY = 250
"""In steps."""
LATEST, SQUARES, MEAN = range(3)
"""The rows of a state: the weights, the gradient's mean squares, and the running mean that is served."""


class Network:
    def __init__(self, weights: Floats) -> None:
        self.state, self._steps = np.stack([weights, np.zeros_like(weights), weights]), 0

    def train(
        self, matrix: Floats, examples: Table[Example], order: Longs, rate: float, averaging: float
    ) -> None:
        """A step for each BATCH of `examples[order]`. `matrix` is their `whitening`."""
        _train(self.state, matrix, examples, order, self._steps, rate, averaging)
        self._steps += len(order) // BATCH

    def move_toward(self, weights: Floats, share: float) -> None:
        self.state[[LATEST, MEAN]] += share * (weights - self.state[MEAN])


def whitening(examples: Table[Example], random: np.random.Generator) -> Floats:
    """P, from a sample of these examples' rows."""
    chosen = random.integers(0, len(examples), 1024)
    rows = examples["x"][chosen, random.integers(0, examples["count"][chosen])]
    inputs = np.hstack([rows, examples["situation"][chosen]])
    strengths, axes = np.linalg.eigh(inputs.T @ inputs / np.float64(len(inputs)))
    return ((axes / (2 * np.sqrt(strengths + RIDGE))) @ axes.T).astype(np.float32)


@part
def _whiten(matrix: Floats, source: Floats, target: Floats) -> None:
    """Multiply the first layer's part of `source` by `matrix`, and copy the rest."""
    for row in range(0, INPUTS, 3):
        a, b, c = three_from(row, INPUTS)
        for block in range(0, HIDDEN, WIDTH):
            first = second = third = filled(0)
            for column in range(INPUTS):
                lanes = load(source, column * HIDDEN + block)
                first += lanes * matrix[a, column]
                second += lanes * matrix[b, column]
                third += lanes * matrix[c, column]
            store(target, a * HIDDEN + block, first)
            store(target, b * HIDDEN + block, second)
            store(target, c * HIDDEN + block, third)
    for at in range(OUTPUT, WEIGHTS):
        target[at] = source[at]


@inline_part
def _even_out(slopes: Floats, squares: Floats, steps: int) -> None:
    share = np.float32(1 / min(steps, SQUARES_MEMORY))
    for at in range(WEIGHTS):
        # The tiny constant keeps unused weights away from denormal floats, which are slow.
        squares[at] += share * (slopes[at] * slopes[at] + np.float32(1e-20) - squares[at])
        slopes[at] /= math.sqrt(squares[at]) + np.float32(1e-2)


@kernel
def _train(
    state: Floats,
    matrix: Floats,
    examples: Table[Example],
    order: Longs,
    steps: int,
    rate: float,
    averaging: float,
) -> None:
    weights, mean = state[LATEST], state[MEAN]
    gradient, whitened = np.zeros(WEIGHTS, np.float32), np.empty(WEIGHTS, np.float32)
    hidden = np.empty((EXAMPLE_CANDIDATES, HIDDEN), np.float32)
    errors = np.empty(EXAMPLE_CANDIDATES, np.float32)
    for done in range(len(order)):
        add_gradient(weights, examples[order[done]], hidden, errors, gradient)
        if done % BATCH == BATCH - 1:
            _whiten(matrix, gradient, whitened)
            _even_out(whitened, state[SQUARES], steps + done // BATCH + 1)
            _whiten(matrix, whitened, gradient)
            for at in range(LINEAR):
                # As in `_even_out`, the constant keeps unused weights away from denormal floats.
                weights[at] = weights[at] * np.float32(1 - DECAY * rate) + np.float32(1e-20)
            for at in range(WEIGHTS):
                weights[at] -= np.float32(rate) * gradient[at]
                mean[at] += np.float32(averaging) * (weights[at] - mean[at])
                gradient[at] = 0
