"""The spans of people against a literal count."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clickwise.models.online.people import SPANS, VISITORS, Move, Span, minute_of, move_person, people_since


def counted(visits):
    """The spans, and each person's latest minute."""
    spans, latest, now = np.zeros(SPANS, Span.dtype), {}, 0
    for person, minute in visits:
        minute, now = max(minute, latest.get(person, 0)), max(now, minute)
        move = np.array([(1, person in latest, latest.get(person, 0))], Move.dtype)[0]
        move_person(spans, VISITORS, move, minute, now)
        latest[person] = minute
    return spans, np.array(list(latest.values()))


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 10**6)), max_size=80))
def test_each_person_stands_once_whatever_the_order(visits):
    spans, latest = counted(visits)
    assert people_since(spans, VISITORS, 0) == len(latest)
    used = spans[spans["last"] > 0]
    assert (used["first"][1:] > used["last"][:-1]).all()
    for first in used["first"].tolist():
        assert people_since(spans, VISITORS, (first - 1) * 60_000) == (latest >= first).sum()


def test_a_steady_stream_is_counted_closely_in_any_window():
    rng, end = np.random.default_rng(0), 60 * 1440
    minutes = np.sort(rng.integers(1, end, 20_000)).tolist()
    spans, latest = counted(zip(rng.integers(0, 50_000, 20_000).tolist(), minutes, strict=True))
    for days in (1, 7, 30):
        since = (end - days * 1440) * 60_000
        assert people_since(spans, VISITORS, since) == pytest.approx(
            (latest >= minute_of(since)).sum(), rel=0.1
        )
