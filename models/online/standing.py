"""Weighs unproven visitors against a site's proven ones.

Cookies cost nothing, so a crowd of strangers on one item proves little. They count in full for as long as
the item also draws proven visitors, in roughly the site's usual mix. A site of strangers alone has no
such mix, and trusts them all.
"""

from ..kernels.compiled import inline
from ..kernels.records import Floats

STRANGER, BROWSER, REGULAR, STANDINGS = range(4)
BROWSER_ITEMS = 3
SLACK = 6.0
"""An item may draw this many times the site's usual share of the unproven."""
LEAST_TRUST, FLOOD_TRUST, FLOOD = 0.02, 0.5, 300
"""Beyond that they count for the least, and then for more as they near a flood, which may well be real."""
SITE_MEMORY = 10_000
"""In visits."""


@inline
def standing_of(items: int, returned: bool) -> int:
    """`returned` is for someone who was here before, at least a session's length ago."""
    return REGULAR if returned else BROWSER if items >= BROWSER_ITEMS else STRANGER


@inline
def trust(standing: int, of_item: Floats, of_site: Floats) -> float:
    """From LEAST_TRUST to 1. The arrays count the latest visitors by standing."""
    trusted = 1.0
    for bar in range(standing + 1, STANDINGS):
        below = above = site_below = site_above = 0.0
        for at in range(STANDINGS):
            below, site_below = below + of_item[at] * (at < bar), site_below + of_site[at] * (at < bar)
            above, site_above = above + of_item[at] * (at >= bar), site_above + of_site[at] * (at >= bar)
        allowed = 1 + (site_below + 100) / (site_above + 1) * (SLACK * above + 1)
        trusted = min(trusted, allowed - below)
    return max(trusted, min(LEAST_TRUST + FLOOD_TRUST * (min(trusted, 0) / FLOOD) ** 2, FLOOD_TRUST))
