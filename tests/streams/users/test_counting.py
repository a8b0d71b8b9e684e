import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clickwise.schemas import CleanEvent
from clickwise.streams.state.user_record import MAX_HISTORY, MAX_IDS
from support.embedded import DAY, HOUR, MINUTE, START, Site
from support.tally import ORDER, differences, tally

EVENTS = st.lists(
    st.builds(
        CleanEvent,
        user=st.sampled_from("uv"),
        item=st.sampled_from("ab"),
        kind=st.sampled_from(ORDER),
        time=st.integers(0, 12).map(lambda step: START + step * 10 * MINUTE),
        arrival=st.just(START + DAY),
        id=st.none() | st.sampled_from("123456"),
    ),
    max_size=40,
)


def wrong(site, events):
    return differences(tally(events), site.queries.user, site.queries.item)


@pytest.mark.slow
@settings(max_examples=150, deadline=None, derandomize=True)
@given(EVENTS, st.integers(1, 40))
def test_counts_equal_a_literal_tally_in_any_order_and_batching(events, batch):
    site = Site()
    for start in range(0, len(events), batch):
        site.feed(events[start : start + batch])
    assert wrong(site, events) == []


def test_counts_stay_exact_over_days_as_old_events_leave_the_record():
    site, rng, events = Site(), random.Random(1), []
    for _ in range(4000):
        site.now += rng.choice([0, 0, 0, MINUTE, 20 * MINUTE, 3 * HOUR])
        events.append(site.event(rng.choice("uvw"), rng.choice("abc"), rng.choice(ORDER + ["view"] * 3)))
    site.feed(events)
    assert wrong(site, events) == []


@pytest.mark.parametrize(
    ("kinds", "opened", "acted"),
    [
        ("impression click view", (1, 1), (1, 0)),
        ("view click click", (0, 0), (1, 1)),
        ("view view view click", (0, 0), (3, 1)),
        ("click", (1, 1), (0, 0)),
        ("purchase", (0, 0), (1, 1)),
        ("impression impression", (2, 0), (0, 0)),
    ],
)
def test_trials_and_successes(kinds, opened, acted):
    site = Site()
    site.feed(site.event("u", "a", kind) for kind in kinds.split())
    beta = site.queries.item("a")["beta"]
    assert [(beta[step]["trials"], beta[step]["successes"]) for step in beta] == [opened, acted]


def test_a_retry_counts_once_and_repeats_count_twice():
    site = Site()
    site.feed([site.event("u", "a", id="1"), site.event("u", "a", id="1"), site.event("v", "a", id="1")])
    site.feed([site.event("u", "a", id="1"), site.event("u", "a", id="2"), *[site.event("u", "a")] * 2])
    assert site.queries.user("u")["events"] == 4
    site.now += 25 * HOUR
    site.feed([site.event("u", "a", id="1")])
    assert site.queries.item("a")["counts"] == {"view": 6}


def test_a_retry_of_several_items_is_dropped_whole():
    site = Site()
    order = site.event("u", "", "purchase", id="1", items=("a", "b"))
    site.feed([order, order])
    assert [site.queries.item(item)["counts"] for item in "ab"] == [{"purchase": 1}] * 2


def test_kinds_from_the_settings_count_under_their_own_names():
    site = Site(input={"kinds": {"share": {"acts_as": "like"}}})
    site.feed([site.event("u", "a", "share", id="1")] * 2 + [site.event("u", "a", "like")])
    site.feed([site.event("v", "a", "share")])
    assert site.queries.item("a")["counts"] == {"share": 2, "like": 1}


def test_a_view_can_mean_an_impression():
    site = Site(learning={"view_is_impression": True})
    site.feed([site.event("u", "a"), site.event("u", "b"), site.event("u", "a", "click")])
    assert site.queries.user("u")["events"] == 1
    assert site.queries.item("b")["beta"]["opened"]["trials"] == 1


def test_a_crawler_has_bounded_state_a_valid_list_and_little_sway():
    site = Site(exclude_seen=True).learn_tastes()
    pages = [f"page{number}" for number in range(MAX_HISTORY + 1000)]
    bait = [site.event("bot", page if n % 2 else "bait", id=str(n)) for n, page in enumerate(pages * 2)]
    site.feed(bait + [site.event("bot", page) for page in pages])
    assert len(site.queries.user("bot")["history"]) == MAX_HISTORY < MAX_IDS + 1000
    assert len(set(site.items("bot"))) == 10
    assert site.queries.item("bait")["counts"]["view"] == len(pages)
    site.feed(site.event(f"late-{n}", f"a{n % 10}") for n in range(50))
    assert all(item[1:].isdigit() for item in site.items("stranger"))


@pytest.mark.parametrize("time", [0, START + 300 * DAY])
def test_one_wrong_timestamp_harms_nothing_else(time):
    site = Site(lists={"exploration": 0}).learn_tastes()
    clock, before = site.engine.core.model.clock, site.items("stranger")
    site.feed([site.event("odd", "d14", time=time, arrival=START + 300 * DAY)])
    assert abs(site.engine.core.model.clock - clock) < MINUTE
    assert len(set(site.items("stranger")) & set(before)) >= 9


def test_live_traffic_after_a_backfill_expires_nobody():
    site = Site()
    site.feed(site.event(f"old-{n}", "a", time=START - 3000 * DAY + n) for n in range(50))
    site.feed(site.event(f"new-{n}", "b") for n in range(50))
    site.wait(2 * DAY)
    assert site.queries.user("old-0")["events"] == 1
    assert site.items("stranger") == ["b", "a"]


def test_a_fold_happens_when_traffic_stops():
    site = Site()
    site.do("u", "a")
    assert site.queries.item("a") is None
    site.wait(2000)
    assert site.queries.item("a")["counts"] == {"view": 1}


@pytest.mark.slow
def test_idle_users_and_dead_items_expire_and_give_their_room_back():
    site = Site(retention={"user_days": 1, "item_days": 1}, lists={"pins": ["kept"]})
    slots = []
    for day in range(8):
        site.feed(site.event(f"{day}-{n // 2}", f"item-{day}-{n}") for n in range(1500))
        version = site.held[f"{day}-0"].version
        site.wait(DAY, ticks=24)
        slots.append(site.engine.core.model.slot_count)
    assert site.queries.user("0-0") is site.queries.item("item-0-0") is site.held["0-0"] is None
    assert max(slots) < 4000 and site.engine.user_count < 800
    site.feed([site.event("7-0", "item-7-10")])
    assert site.held["7-0"].version > version
    assert {"kept", "item-7-11"} <= {entry.item for entry in site.held["7-0"].items}


def test_events_of_many_items_are_damped_like_single_ones():
    site = Site()
    site.feed(site.event("bot", items=tuple(f"{page}-{n}" for n in range(500))) for page in range(20))
    assert site.engine.core.model.items.statistics["visits"].sum() < 700


def test_a_past_viewer_does_not_bring_an_expired_item_back():
    site = Site(retention={"item_days": 1})
    for item in ("old", "other", "new"):
        site.feed([site.event("u" if item != "other" else "v", item)])
        site.wait(2 * DAY)
    assert site.queries.item("old") is None
