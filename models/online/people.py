"""Counts an item's distinct visitors and buyers over any window that ends now.

Each person stands once, in the span of time that holds their latest touch, and a later touch moves them.
Spans merge as they age. A window that cuts a span takes a share of it, and is otherwise exact.
"""

import math
from typing import Annotated

from ...schemas.durations import MINUTE
from ..kernels.compiled import inline, leaf
from ..kernels.records import F4, I4, Floats, Record, Table

SPANS = 10
VISITORS, BUYERS = range(2)


class Span(Record):
    """An item's spans are in time order, with the unused ones, all zero, first."""

    first: I4  # in `minute_of`
    last: I4
    counts: Annotated[Floats, 2]


class Move(Record):
    weight: F4
    former_weight: F4
    former_minute: I4


@inline
def minute_of(time: int) -> int:
    """Never 0."""
    return time // MINUTE + 1


@inline
def _make_room(spans: Table[Span], now: int) -> None:
    """Free the first span, by merging the two that together are shortest for their age."""
    best, least = 1, math.inf
    for at in range(1, SPANS):
        blur = (spans[at].last - spans[at - 1].first) / (max(now - spans[at].last, 0) + 5)
        blur *= spans[at - 1].counts[VISITORS] + spans[at - 1].counts[BUYERS] > 1e-3
        if blur < least:
            best, least = at, blur
    if least:
        spans[best].first = spans[best - 1].first
    for who in (VISITORS, BUYERS):
        spans[best].counts[who] += spans[best - 1].counts[who]
    for at in range(best - 1, 0, -1):
        spans[at] = spans[at - 1]


@inline
def _span_of(spans: Table[Span], minute: int) -> int:
    for at in range(SPANS - 1, -1, -1):
        if spans[at].first <= minute <= spans[at].last:
            return at
    return -1


@leaf
def move_person(spans: Table[Span], who: int, move: Move, minute: int, now: int) -> None:
    at = _span_of(spans, move.former_minute) if move.former_weight else -1
    if at >= 0:
        spans[at].counts[who] = max(spans[at].counts[who] - move.former_weight, 0)
    if not move.weight:
        return
    if _span_of(spans, minute) < 0:
        if spans[0].last:
            _make_room(spans, now)
        # The merged span may hold the minute now. If not, a new one takes its place in the order.
        spans[0].first = spans[0].last = spans[0].counts[VISITORS] = spans[0].counts[BUYERS] = 0
        if _span_of(spans, minute) < 0:
            at = 0
            while at + 1 < SPANS and spans[at + 1].last < minute:
                spans[at] = spans[at + 1]
                at += 1
            spans[at].first = spans[at].last = minute
            spans[at].counts[VISITORS] = spans[at].counts[BUYERS] = 0
    spans[_span_of(spans, minute)].counts[who] += move.weight


@inline
def people_since(spans: Table[Span], who: int, time: int) -> float:
    minute, count = minute_of(max(time, 0)), 0.0
    for span in spans:
        inside = (span.last + 1 - minute) / (span.last + 1 - span.first)
        count += span.counts[who] * min(max(inside, 0.0), 1.0)
    return count
