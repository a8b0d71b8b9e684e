"""Random numbers from one 64-bit word of state (SplitMix64), which costs nothing to seed for each list."""

import math

import numpy as np
from numpy.typing import NDArray

from .compiled import inline, leaf

State = NDArray[np.uint64]
"""One element, advanced in place."""


@inline
def mix(first: np.uint64, second: np.uint64) -> np.uint64:
    """A well-scrambled word from two."""
    word = first + (second + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@inline
def uniform(state: State) -> float:
    """Strictly between 0 and 1."""
    state[0] = mix(state[0], np.uint64(0))
    return (float(state[0] >> np.uint64(12)) + 0.5) / 2.0**52


@leaf
def gamma(state: State, shape: float) -> float:
    """A Gamma(shape, 1) draw for shape >= 1 (Marsaglia and Tsang 2000)."""
    shifted = shape - 1 / 3
    step = 1 / math.sqrt(9 * shifted)
    while True:
        normal = math.sqrt(-2 * math.log(uniform(state))) * math.cos(2 * math.pi * uniform(state))
        cube = (1 + step * normal) ** 3
        if cube > 0 and math.log(uniform(state)) < normal**2 / 2 + shifted * (1 - cube + math.log(cube)):
            return shifted * cube
