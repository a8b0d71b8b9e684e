from collections import Counter
from datetime import datetime

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clickwise.models import Interactions
from clickwise.schemas import CleanEvent, Settings, counting
from clickwise.schemas.errors import WrongCallError
from clickwise.streams.embedded import Engine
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


@pytest.mark.parametrize("cut", range(9))
def test_a_return_takes_back_one_purchase_and_a_dislike_all_interest(cut):
    steps = [("x", "view"), ("x", "purchase"), ("x", "purchase"), ("y", "like"), ("y", "view")]
    steps += [("x", "return"), ("y", "dislike"), ("z", "return"), ("z", "purchase")]
    events = [event("b", "y"), *(event("a", *step, time=time) for time, step in enumerate(steps, 2))]
    data = Interactions.from_events([events[:cut]]) + Interactions.from_events([events[cut:]])
    assert pairs(data) == [("b", "y"), ("a", "x"), ("a", "x"), ("a", "z")]
    assert data.time.tolist() == [1, 2, 3, 10]


PEOPLE = st.sampled_from("abcd")
ANY_STEPS = st.lists(
    st.tuples(
        st.sampled_from(
            ["view", "view", "cart", "gift", "impression", "request", "identify", "identify", "forget"]
        ),
        PEOPLE,
        PEOPLE,
        st.sampled_from([None, "1", "2"]),
        st.sampled_from([0, 1, 1000, DAY // 2, DAY]),
        st.sampled_from([0, 0, 0, DAY]),
    ),
    max_size=25,
)


@pytest.mark.slow
@settings(max_examples=300, deadline=None, derandomize=True)
@given(ANY_STEPS, st.booleans(), st.sampled_from([1, 2, counting.MAX_ALIASES]))
def test_the_stream_counts_the_same_events_and_links_the_same_ids(steps, view_is_impression, most_aliases):
    tree = {
        "input": {"kinds": {"gift": {"acts_as": "view"}}},
        "learning": {"view_is_impression": view_is_impression},
    }
    configured, events, now = msgspec.convert(tree, Settings), [], 10 * DAY
    for kind, user, previous, name, pause, delay in steps:
        now += pause
        item = "" if kind in ("request", "identify", "forget") else f"item{len(events) % 3}"
        previous = previous if kind == "identify" else None
        # The stream links an id to the name that it was given, so a chain of links breaks at the limit.
        user = "d" if previous and most_aliases < 3 else user
        events.append(CleanEvent(user, item, kind, now - delay, now, name, previous=previous))
    with pytest.MonkeyPatch.context() as patch, Engine(configured) as engine:
        patch.setattr(counting, "MAX_ALIASES", most_aliases)
        data = Interactions.from_events([events], configured)
        engine.feed(events)
        engine.fold()
        links = {user: (engine.queries.disclose(user) or {}).get("merged_into") for user in "abcd"}

        def last(user):
            return last(links[user]) if links[user] else user

        assert {one: last(user) for one, user in links.items() if user} == data.links
        for user in set("abcd") - data.links.keys():
            history = (engine.queries.user(user) or {"history": []})["history"]
            expected = Counter(item for one, item in pairs(data) if one == user)
            assert {entry["item"]: entry["count"] for entry in history} == expected


@pytest.mark.parametrize("cut", [1, 2, 300, 402, 403])
def test_the_oldest_link_goes_as_in_the_stream_and_its_events_stay(cut):
    events = []
    for number in range(counting.MAX_ALIASES + 1):
        events += [event("ann", kind="identify", previous=f"id{number}"), event(f"id{number}", "x")]
    events += [event("id0", "y"), event("id1", "y")]
    first = Interactions.from_events([events[:cut]])
    data = first + Interactions.from_events([events[cut:]], links=first.links)
    assert Counter(pairs(data)) == {("ann", "x"): 201, ("id0", "y"): 1, ("ann", "y"): 1}
    assert len(data.links) == 200
