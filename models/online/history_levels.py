"""The cells of the stream's recency/frequency table.

A moment is one timestamp at which a user showed interest. Recency counts the user's moments since
they touched an item, and frequency the touches. This needs no setting for a site's pace.
"""

import numpy as np

from ..kernels.compiled import inline

RECENCY_STARTS = (0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 40, 64)
FREQUENCY_STARTS = (1, 2, 3, 4, 6, 9, 14, 24)
SHAPE = (len(RECENCY_STARTS), len(FREQUENCY_STARTS))
CELLS = SHAPE[0] * SHAPE[1]

_LAST = RECENCY_STARTS[-1]
_ROW = (np.searchsorted(RECENCY_STARTS, np.arange(_LAST + 1), "right") - 1) * SHAPE[1]
_COLUMN = np.maximum(np.searchsorted(FREQUENCY_STARTS, np.arange(_LAST + 1), "right") - 1, 0)


@inline
def cell_of(moments_ago: int, touches: int) -> int:
    """The index into the flattened table. Row 0 is the most recent."""
    return _ROW[min(moments_ago, _LAST)] + _COLUMN[min(touches, _LAST)]


def labels(starts: tuple[int, ...]) -> list[str]:
    spans = zip(starts, starts[1:], strict=False)  # noqa: RUF007
    return [str(low) if high == low + 1 else f"{low}–{high - 1}" for low, high in spans] + [f"{starts[-1]}+"]


def prior_table() -> np.ndarray:
    """What is assumed before any outcome is known: recent and frequent items come back."""
    return 0.05 * np.outer(1 / (1 + np.array(RECENCY_STARTS)), np.sqrt(FREQUENCY_STARTS))


def return_rate(pairs: np.ndarray, returns: np.ndarray) -> float:
    """The chance of a return at the recency where it is highest. It starts high, until outcomes are known."""
    by_recency = pairs.sum(axis=1) + 200
    return float((returns.sum(axis=1) / by_recency).max() + 100 / by_recency.sum())
