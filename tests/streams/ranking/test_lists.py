import math
import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clickwise.models.online.features import TABLE
from clickwise.schemas import Item, Query
from clickwise.schemas.settings.engine import Signal
from support.embedded import HOUR, MINUTE, Site


@pytest.mark.parametrize("model", ["blend", "mf", "covisitation"])
def test_distinct_tastes_get_distinct_right_lists(model):
    site = Site(model=model, exclude_seen=True).learn_tastes(users=1200)
    for taste in "abcd":
        site.feed([site.event(f"new-{taste}", f"{taste}1"), site.event(f"new-{taste}", f"{taste}4")])
        assert sum(item[0] == taste for item in site.items(f"new-{taste}")) >= 8
    assert site.queries.coverage() > 0.9


def test_a_new_user_gets_the_fallback_and_one_click_changes_the_next_list():
    site = Site().learn_tastes()
    assert site.items("new") == site.items("other") and len(site.items("new")) == 10
    assert site.queries.user("new") is None
    assert {entry.reason for entry in site.entries("new")} <= {"trending", "often_chosen"}
    site.do("new", "c3", id="e-1")
    made = site.held["new"]
    assert sum(entry.item[0] == "c" for entry in made.items) >= 8 and made.trigger == "e-1"
    assert any((entry.reason, entry.because) == ("viewed_together", "c3") for entry in made.items)


def test_reasons_name_the_signal_that_put_the_item_there():
    site = Site()
    site.feed(site.event(f"crowd-{n}", "hit") for n in range(300))
    site.feed(site.event(f"pair-{n}", item) for n in range(8) for item in ("tea", "pot"))
    site.do("u", "tea")
    reasons = {entry.item: entry.reason for entry in site.entries("u")}
    assert (reasons["hit"], reasons["pot"]) == ("trending", "viewed_together")
    site.feed(site.event("loner", "rare") for _ in range(4))
    assert {entry.item: entry.reason for entry in site.entries("loner", purpose="next")}[
        "rare"
    ] == "seen_before"


@pytest.mark.slow
@pytest.mark.parametrize("repeats", [True, False])
def test_the_blend_learns_whether_this_site_repeats(repeats):
    site, rng = Site(), random.Random(0)
    for user in range(1500):
        own = [f"i{n}" for n in rng.sample(range(60), 6)]
        viewed = own[:2] + rng.choices(own[:2], k=4) if repeats else own
        site.engine.feed([site.event(f"u{user}", item) for item in viewed])
    site.feed([site.event("new", "i1"), site.event("new", "i2")])
    assert len({"i1", "i2"} & set(site.items("new", n=3, purpose="next"))) == 2 * repeats


@pytest.mark.slow
def test_a_new_item_that_is_clicked_often_rises_among_ten_thousand_untried():
    site, rng = Site(), random.Random(0)
    site.list(*(Item(f"untried-{n}") for n in range(10_000)), *(Item(f"old-{n}") for n in range(30)))
    site.feed(site.event(f"first-{n}", f"old-{n % 30}") for n in range(600))
    site.list(Item("gem"))
    shown = Counter()
    for page in range(6000):
        user = f"u{page // 3}"
        site.do(user, f"old-{rng.randrange(30)}") if page % 3 == 0 else None
        items = site.items(user)
        shown[page // 1000] += "gem" in items
        clicked = [item for item in items if rng.random() < (0.3 if item == "gem" else 0.02)]
        clicks = [site.event(user, item, "click") for item in clicked]
        site.engine.feed(
            [site.event(user, kind="impression", items=tuple(items), time=site.now - 20_000), *clicks]
        )
    assert shown[5] > 600


def test_exploration_is_bounded_marked_and_its_propensities_are_true():
    site = Site(lists={"exploration": 0.1}).learn_tastes()
    site.feed(site.event(f"u{n}", "a0") for n in range(6000))
    weight, drawable = Counter(), 0
    for n in range(6000):
        *chosen, last = site.entries(f"u{n}")
        drawable += (45 - sum(entry.item[0] != "a" for entry in chosen)) / 6000
        assert all(entry.reason != "exploring" and entry.propensity is None for entry in chosen)
        if last.reason == "exploring" and last.item[0] != "a":
            weight[last.item] += 1 / last.propensity / 6000
    # Inverse propensities sum to 1 for each item that could have been drawn.
    assert sum(weight.values()) / drawable == pytest.approx(1, abs=0.15)


def test_a_site_explores_more_once_it_sends_impressions():
    site = Site().learn_tastes()

    def exploring():
        return sum(site.entries(f"a-{n}")[-1].reason == "exploring" for n in range(0, 400, 4))

    assert 5 < exploring() < 40
    site.feed(site.event(f"b-{n}", "b0", "impression") for n in range(200))
    assert exploring() > 85


def test_similar_items_are_not_merely_popular():
    site = Site().learn_tastes()
    site.feed(site.event(f"{'abcd'[n % 4]}-{n}", "bag") for n in range(400))
    similar = [entry["item"] for entry in site.queries.similar("b5", Query(n=5), site.now)["items"]]
    assert all(item[0] == "b" and item not in ("b5", "bag") for item in similar)
    assert site.queries.trending(Query(), site.now)["items"][0]["item"] == "bag"
    assert site.queries.similar("nothing", Query(), site.now) is None


def test_an_idle_users_list_is_refreshed_when_the_model_moves_within_the_budget():
    site = Site(model="trending", refresh={"per_second": 0, "per_event": 0.02}).learn_tastes(users=40)
    version = site.held["a-0"].version
    site.now += 20 * MINUTE
    site.feed(site.event(f"reader-{n}", "breaking") for n in range(500))
    site.published.clear()
    site.wait(4000)
    assert 0 < len(site.published) <= 0.02 * 740
    assert site.held["a-0"].version > version and site.held["a-0"].trigger is None
    assert "breaking" in [entry.item for entry in site.held["a-0"].items]


def test_owed_lists_come_before_a_request_and_requests_are_never_merged():
    site = Site().learn_tastes(users=40)
    site.published.clear()
    ask = [site.event("u", kind="request", id=name) for name in ("r1", "r2")]
    site.feed([site.event("u", "a1", id="e1"), *ask, site.event("u", "b1", id="e2")])
    assert [made.trigger for _, made in site.published] == ["e1", "r1", "r2", "e2"]
    versions = [made.version for _, made in site.published]
    assert versions == sorted(set(versions)) and len({made.list for _, made in site.published}) == 4


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(st.text(min_size=1, max_size=300), min_size=1, max_size=14, unique=True),
    st.sampled_from([1e-9, 1, 1e9]),
    st.sampled_from(["blend", "mf", "trending", "covisitation", "recency-frequency", "published"]),
)
def test_any_ids_and_weights_give_a_full_valid_list(ids, weight, model):
    site = Site(model=model, lists={"purpose": "next"}, input={"kinds": {"view": {"weight": weight}}})
    for _ in range(3):
        site.now += HOUR
        site.feed(site.event(user, item) for user in ids for item in ids)
    site.do(ids[0], kind="request", id=ids[-1])
    made = site.held[ids[0]]
    scores, items = [entry.score for entry in made.items], {entry.item for entry in made.items}
    assert (made.user, made.trigger) == (ids[0], ids[-1])
    assert len(items) == len(made.items) == min(len(ids), 10) and items <= set(ids)
    assert all(map(math.isfinite, scores)) and scores == sorted(scores, reverse=True)


def test_a_flash_crowd_on_one_item_leaves_other_users_their_taste():
    site = Site(lists={"exploration": 0}).learn_tastes()
    site.feed(site.event(f"u{n}", "a0") for n in range(6000))
    for taste in "abcd":
        site.do(f"new-{taste}", f"{taste}3")
        assert sum(item[0] == taste for item in site.items(f"new-{taste}")) >= 7


@pytest.mark.parametrize("signal", Signal.__args__)
def test_a_signal_that_is_left_out_has_no_features(signal):
    site = Site(learning={"without": [signal]}).learn_tastes(users=100)
    site.entries("a-0")
    work = site.engine.core.runner.work
    x = work["x"][: work["candidate_count"]]
    assert x.any() and not x[:, [feature.signal == signal for feature in TABLE]].any()
