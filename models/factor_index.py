"""The items whose factors have the highest inner product with a user's."""

from typing import NamedTuple

import numpy as np

from .compiled import leaf
from .lanes import dot, load

QUICK = 256
THOROUGH = 1 << 30


class IndexArrays(NamedTuple):
    """What `search` reads."""

    recent: np.ndarray


class FactorIndex:
    """A quick search reads the rows that changed last, and a thorough one reads all."""

    def __init__(self) -> None:
        self.arrays = IndexArrays(np.zeros(0, np.int32))

    def update(self, states: np.ndarray, changed_slots: np.ndarray, item_count: int) -> None:
        """Take in the rows of `states` that a fold changed."""
        self.arrays = IndexArrays(np.unique(changed_slots[:QUICK]).astype(np.int32))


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
    """Write the best slots and their scores, best first, and return how many were found."""
    wanted, found = len(slots_out), 0
    if wanted == 0:
        return 0
    query = load(user, 0)
    whole = item_count <= effort
    for k in range(item_count if whole else len(arrays.recent)):
        slot = k if whole else arrays.recent[k]
        factor = load(states, (slot, 0))
        score = dot(query, factor)
        if (found == wanted and score <= scores_out[found - 1]) or dot(factor, factor) == 0:
            continue
        found = min(found + 1, wanted)
        place = found - 1
        while place > 0 and scores_out[place - 1] < score:
            slots_out[place], scores_out[place] = slots_out[place - 1], scores_out[place - 1]
            place -= 1
        slots_out[place], scores_out[place] = slot, score
    return found
