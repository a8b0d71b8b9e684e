from datetime import datetime

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clickwise.models import Interactions
from clickwise.schemas import CleanEvent, Settings
from clickwise.schemas.errors import WrongCallError
from support.planted import DAY


def event(user, item="", kind="view", time=1, **more):
    return CleanEvent(user, item, kind, time, time, **more)


def pairs(data):
    return [(data.users[user], data.items[item]) for user, item in zip(data.user, data.item, strict=True)]


def test_integers_mean_their_digits_and_ties_keep_their_order():
    data = Interactions.from_columns(np.array([7, 7, 8]), ["007", 2**70, 7.0], [5, 5, 1])
    assert pairs(data) == [("8", "7"), ("7", "007"), ("7", str(2**70))]


@pytest.mark.parametrize("time", [datetime(1970, 1, 2), np.datetime64("1970-01-02", "ns"), "1970-01-02", DAY])
def test_times(time):
    assert Interactions.from_columns(["a"], ["x"], [time]).time.tolist() == [DAY]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"items": ["x"]}, "2 users but 1 item"),
        ({"items": ["x", None]}, "position 1 is None"),
        ({"users": ["a", np.nan]}, "position 1 is nan"),
        ({"times": [1, np.nan]}, "position 1 is missing"),
        ({"times": ["soon", "later"]}, "datetimes or epoch"),
        ({"kinds": ["view", "stare"]}, "'stare'"),
        ({"weights": [1, 0]}, "positive"),
    ],
)
def test_bad_columns_name_their_fault(change, message):
    with pytest.raises(WrongCallError, match=message):
        Interactions.from_columns(**{"users": "ab", "items": "xy"} | change)


def test_only_interest_counts_with_the_configured_weights():
    configured = msgspec.convert(
        {"input": {"kinds": {"gift": {"acts_as": "purchase", "weight": 9}}}}, Settings
    )
    events = [
        event("a", "x", "impression"),
        event("a", kind="request"),
        event("a", kind="gift", items=("x", "y")),
    ]
    data = Interactions.from_events([events], configured)
    assert (pairs(data), data.weight.tolist(), data.kind.tolist()) == (
        [("a", "x"), ("a", "y")],
        [9, 9],
        [4, 4],
    )


def test_retries_count_once_within_the_window():
    events = [event("a", "x", id="1"), event("a", "x", id="1"), event("b", "x", id="1"), event("b", "x")]
    events += [event("b", "x"), event("a", "x", id="1", time=2 * DAY)]
    assert [user for user, _ in pairs(Interactions.from_events([events]))] == ["a", "b", "b", "b", "a"]


def test_identify_merges_once_and_forget_erases_the_linked_ids():
    events = [event("cookie", "x"), event("ann", kind="identify", previous="cookie"), event("bo", "z")]
    events += [event("bo", kind="identify", previous="cookie"), event("bo", kind="identify", previous="ann")]
    data = Interactions.from_events([events, [event("cookie", "y")]])
    assert pairs(data) == [("ann", "x"), ("bo", "z"), ("ann", "y")]
    data += Interactions.from_events([[event("ann", kind="forget", time=2)]])
    assert pairs(data) == [("bo", "z")]
    assert "ann" not in data.users and not data.links


STEPS = st.lists(
    st.tuples(st.sampled_from(["view"] * 3 + ["identify", "forget"]), st.integers(0, 2), st.booleans()),
    max_size=14,
)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(STEPS, st.integers(0, 14))
def test_two_parts_add_up_to_the_whole(steps, cut):
    events = [
        event(f"cookie{number}" if anonymous else f"user{number}", f"item{time}", time=time)
        if kind == "view"
        else event(f"user{number}", kind=kind, time=time, previous=f"cookie{number}")
        for time, (kind, number, anonymous) in enumerate(steps)
    ]
    first = Interactions.from_events([events[:cut]])
    second = Interactions.from_events([events[cut:]], links=first.links)
    assert pairs(first + second) == pairs(Interactions.from_events([events]))


def test_a_retry_in_a_later_part_counts_once():
    first = Interactions.from_events([[event("a", "x", id="1"), event("a", "x")]])
    second = Interactions.from_events([[event("a", "x", id="1"), event("a", "y", id="2"), event("a", "x")]])
    assert [item for _, item in pairs(first + second)] == ["x", "x", "y", "x"]
