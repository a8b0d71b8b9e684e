"""Who touches an item, and at what point of a visit.

Some items open visits and others follow; some draw newcomers and others regulars. An item keeps faded
sums of these traits, and the ranker sets their means beside the user's own.
"""

import numpy as np

from ..kernels.bits import squash
from ..kernels.compiled import inline

OPENS_SESSION, SENIORITY, PAUSE, COMPANY, TRAITS = range(5)
AUDIENCE_WIDTH = TRAITS + 1
"""The traits' sums, then their weight."""
HALF_LIFE = 60.0
"""In touches of the item."""
FIRST_PAUSE_MS = 150_000
"""Stands in for the pause before a user's first moment."""


@inline
def add_touch(
    audience: np.ndarray, weight: float, opens_session: bool, moments: int, pause_ms: int, company: int
) -> None:
    """The user had `moments` before this one, and has touched `company` other items in it."""
    audience[OPENS_SESSION] += weight * opens_session
    audience[SENIORITY] += weight * squash(moments)
    audience[PAUSE] += weight * squash((pause_ms if moments else FIRST_PAUSE_MS) / 10_000) / 2
    audience[COMPANY] += weight * squash(company)
    audience[TRAITS] += weight


@inline
def fold_audience(audience: np.ndarray, added: np.ndarray) -> None:
    kept = np.float32(2.0 ** -min(added[TRAITS] / HALF_LIFE, 30.0)) if added[TRAITS] else np.float32(1)
    for at in range(AUDIENCE_WIDTH):
        audience[at] = audience[at] * kept + added[at]


@inline
def mean_trait(audience: np.ndarray, trait: int) -> float:
    return audience[trait] / (audience[TRAITS] + 0.5)
