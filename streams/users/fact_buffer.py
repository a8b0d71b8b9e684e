"""Collects what a batch teaches, while its users are worked through."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...models.kernels.compiled import inline_part


class FactBuffer(NamedTuple):
    """`item` and `earlier` index `slots`."""

    totals: Any
    slots: NDArray[np.int32]
    index_of: NDArray[np.int32]
    """By slot: 1 + its index, or 0."""
    sums: Any
    statistics: NDArray[np.float32]
    touches: Any
    links: Any
    examples: Any


@inline_part
def fact_index(buffer: FactBuffer, slot: int) -> int:
    if not buffer.index_of[slot]:
        totals = buffer.totals[0]
        buffer.slots[totals.facts] = slot
        buffer.sums[totals.facts].item = totals.facts
        totals.facts += 1
        buffer.index_of[slot] = totals.facts
    return buffer.index_of[slot] - 1
