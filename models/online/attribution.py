"""Which of one user's events on one item are trials, and which are their successes.

Shown -> opened: an impression is a trial, and interest within the window is its success.
Viewed -> acted: a view is a trial, and a later click, like, cart or purchase is its success.
An event credits at most one trial of each step, the latest one still open. The outcome depends on
event times alone, so the order of arrival does not matter.
"""

import numpy as np
from numpy.typing import NDArray

from ..kernels.compiled import leaf

VIEW, CLICK, LIKE, CART, PURCHASE, IMPRESSION, DISLIKE, RETURN, REQUEST = range(9)


@leaf
def count_trials(
    kinds: NDArray[np.uint8],
    times: NDArray[np.int64],
    count: int,
    skip: int,
    window: int,
    viewed: bool,
    open_views: int,
    open_impressions: NDArray[np.int64],
) -> tuple[int, int, int, int]:
    """Trials and successes of both steps, over `count` events without the one at `skip`.

    Events are in time order, and at one time impressions come first, then views. `viewed` and
    `open_views` sum up the events that are too old to be listed. `open_impressions` is scratch.
    """
    shown = opened = views = acted = waiting = 0
    last_shown = -window - 1
    for at in range(count):
        kind, time = kinds[at], times[at]
        if at == skip:
            continue
        if kind == IMPRESSION:
            shown += 1
            open_impressions[waiting] = last_shown = time
            waiting += 1
            continue
        if waiting and time - open_impressions[waiting - 1] <= window:
            waiting -= 1
            opened += 1
        if kind == VIEW:
            views += 1
            open_views += 1
            viewed = True
        elif open_views:
            open_views -= 1
            acted += 1
        elif not viewed and kind != CLICK:
            views += 1
            acted += 1
        elif not viewed and time - last_shown > window:
            shown += 1
            opened += 1
    return shown, opened, views, acted


@leaf
def sort_key(kind: int, time: int) -> int:
    """The order that `count_trials` expects."""
    return time * 8 + (0 if kind == IMPRESSION else kind + 1)
