"""Clicks and revenue by placement, over time."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Literal

import msgspec
from msgspec.structs import astuple

from ...schemas.durations import DAY, HOUR
from .totals import MONEY_UNITS, counts_in, hour_key, time_of

Period = Literal["hour", "day"]


class Measures(msgspec.Struct):
    """`shown` counts lists. Purchases and revenue, net of returns, are those traced to the placement."""

    shown: int
    clicks: int
    purchases: int
    revenue: float


class Point(Measures):
    time: int


class PlacementResult(Measures):
    placement: str
    series: list[Point]


class Placements(msgspec.Struct):
    """Periods are in UTC, and those in which nothing happened are left out."""

    by: Period
    placements: list[PlacementResult]


def measures_of(counts: Mapping[str, int]) -> Measures:
    shown, clicks, purchases, revenue = (counts.get(name, 0) for name in Measures.__struct_fields__)
    return Measures(shown, clicks, purchases, revenue / MONEY_UNITS)


def over_time(hours: Mapping[bytes, bytes], by: Period, days: int, now: int) -> Placements:
    """The last `days` days, of which today is one."""
    first, length = hour_key(max(now // DAY + 1 - days, 0) * DAY), HOUR if by == "hour" else DAY
    series = defaultdict[str, defaultdict[int, Counter[str]]](lambda: defaultdict(Counter))
    for key in sorted(key for key in hours if key >= first):
        for placement, counts in counts_in(hours[key]).items():
            series[placement][time_of(key) // length * length].update(counts)
    results = []
    for placement, periods in sorted(series.items()):
        whole = Counter[str]()
        for counts in periods.values():
            whole.update(counts)
        points = [Point(*astuple(measures_of(counts)), time=time) for time, counts in periods.items()]
        results.append(PlacementResult(*astuple(measures_of(whole)), placement=placement, series=points))
    return Placements(by, results)
