"""What an item's purchases say of buying it again."""

import math

from ..kernels.compiled import inline
from ..kernels.records import Doubles, Floats

PURCHASES, REBUYS, LOG_INTERVALS, FOLLOW_ONS, TIMED, LATENESS, SALES = range(7)
"""Sums over purchases: all; those by someone who bought it in an earlier basket, and the logs of the days
since; those by someone who already had anything of its category; and those by someone with a usual interval,
and how far they were from it, as the size of a log ratio."""
AIMLESS = 0.5
"""The mean lateness from which on an interval says little."""
SOONEST_REBUY = 12 * 3_600_000
"""In milliseconds. Anything sooner is a second helping, and not the item coming round again."""
USUAL_DAYS = 30.0
KIN_WEIGHT = 2.0
"""The purchases for which an item's category speaks."""


@inline
def rebuy_rate(own: Floats, kin: Doubles, kinship: float) -> float:
    """`kin` sums over the item's category, and `kinship` is how far that speaks for it."""
    usual = kinship * kin[REBUYS] / (kin[PURCHASES] + KIN_WEIGHT)
    return (own[REBUYS] + KIN_WEIGHT * usual) / (own[PURCHASES] + KIN_WEIGHT)


@inline
def rebuy_days(own: Floats, kin: Doubles) -> float:
    """The geometric mean of the intervals."""
    usual = (kin[LOG_INTERVALS] + 0.1 * math.log(USUAL_DAYS)) / (kin[REBUYS] + 0.1)
    return math.exp((own[LOG_INTERVALS] + usual) / (own[REBUYS] + 1))


@inline
def punctuality(kin: Doubles) -> float:
    """1 for a category that is bought like clockwork, and 0 for one bought whenever people come by."""
    return max(1 - (kin[LATENESS] + AIMLESS / 2) / (kin[TIMED] + 1) / AIMLESS, 0.0)


@inline
def appetite(kin: Doubles) -> float:
    """1 for a category in which people go on buying. Toward 0 as its buyers prove to want only one."""
    return min((kin[FOLLOW_ONS] + 1) / (0.15 * kin[PURCHASES] + 1), 1.0)
