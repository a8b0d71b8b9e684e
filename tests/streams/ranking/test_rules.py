from collections import Counter

import pytest

from clickwise.schemas import Item, Query
from clickwise.schemas.errors import WrongCallError
from support.embedded import HOUR, Site


def entry(taste, number, **changes):
    attributes = {"price": float(number), "market": ("de", "at") if number % 2 else "fr", "sale": number == 3}
    return Item(f"{taste}{number}", **{"categories": (taste,), "attributes": attributes, **changes})


def shop(**tree):
    site = Site(**tree)
    site.list(*(entry(taste, number) for taste in "abcd" for number in range(15)))
    return site.learn_tastes()


def on_every_path(site):
    site.do("a-0", kind="request")
    named = [
        *site.items("a-0", n=200, purpose="next"),
        *site.items("stranger", n=200),
        *site.items("a-0", candidates=("a0", "a1")),
    ]
    answers = (
        site.queries.similar("a2", Query(n=200), site.now),
        site.queries.trending(Query(n=200), site.now),
    )
    return {*named, *(one["item"] for answer in answers for one in answer["items"])} | held(site, "a-0")


def held(site, *users):
    return {one.item for user in users or site.held for one in site.held[user].items}


def test_a_withdrawn_item_leaves_every_path_and_idle_lists_until_it_is_listed_again():
    site = shop(lists={"pins": ["a0"]}, refresh={"per_second": 0, "per_event": 0})
    site.wait(4000)
    site.list(entry("a", 0, available=False))
    site.feed([site.event("a-0", "a0")])
    assert "a0" not in on_every_path(site) and "a0" in held(site)
    site.wait(4000)
    assert "a0" not in held(site) and all(len(made.items) == 10 for made in site.held.values())
    site.list(entry("a", 0))
    assert "a0" in on_every_path(site)


def test_an_expired_item_leaves_every_path_and_idle_lists():
    site = shop()
    site.list(entry("a", 0, expires=site.now + HOUR))
    site.wait(4000)
    assert "a0" in on_every_path(site)
    site.now += HOUR
    site.do("a-4", "a1")
    assert "a0" not in held(site, "a-4") | on_every_path(site)
    site.wait(4000)
    assert "a0" not in held(site)


def test_the_sweep_keeps_to_its_rate():
    site = shop(retention={"sweep_per_second": 50}, refresh={"per_second": 0, "per_event": 0})
    site.list(entry("a", 0, available=False))
    site.published.clear()
    site.wait(4000)
    assert 0 < len(site.published) < 60
    site.wait(200_000, ticks=200)
    assert "a0" not in held(site)


def test_a_new_category_holds_at_once():
    site = shop()
    assert "a0" in site.items("a-0", categories=("a",), n=20)
    site.list(entry("a", 0, categories=("b",)))
    assert "a0" not in site.items("a-0", categories=("a",), n=20)
    assert "a0" in site.items("a-0", categories=("b",), n=20)


@pytest.mark.parametrize(
    ("filters", "numbers"),
    [
        (["price<2"], [0, 1]),
        (["price>=13"], [13, 14]),
        (["Price=4|5.0"], [4, 5]),
        (["market=at", "price<=4"], [1, 3]),
        (["market!=de", "price<4"], [0, 2]),
        (["sale=true"], [3]),
    ],
)
def test_filters(filters, numbers):
    assert set(shop().items("a-0", categories=("d",), filters=tuple(filters))) == {f"d{n}" for n in numbers}


@pytest.mark.parametrize(
    "query",
    [
        {"filters": ("colour=red",)},
        {"filters": ("price",)},
        {"filters": ("price<cheap",)},
        {"n": 0},
        {"placement": "nowhere"},
    ],
)
def test_a_wrong_query_is_refused(query):
    with pytest.raises(WrongCallError):
        Site().items("u", **query)


def test_pages_never_repeat_even_as_events_arrive_and_reach_the_whole_catalog():
    site, seen = shop(), []
    site.list(*(Item(f"extra{n}") for n in range(237)))
    while page := site.items("a-0", exclude=tuple(seen)):
        assert len(page) == min(10, 297 - len(seen))
        seen += page
        site.feed([site.event("a-0", page[0])])
    assert len(seen) == len(set(seen)) == 297


def test_seen_items_stay_out_by_kind_or_by_share():
    for tree, wanted in [
        ({}, 8),
        ({"exclude_seen": True}, 0),
        ({"lists": {"exclude_kinds": ["purchase"]}}, 4),
    ]:
        site = shop(**tree)
        site.feed(site.event("u", f"a{n}", "purchase" if n % 2 else "view") for n in range(8))
        assert len({f"a{n}" for n in range(8)} & set(site.items("u", n=60, purpose="next"))) == wanted
    site = Site(model="recency-frequency", lists={"max_seen_share": 0.3, "purpose": "next"}).learn_tastes()
    site.feed(site.event("u", f"a{n}") for n in range(8))
    assert len({f"a{n}" for n in range(8)} & set(site.items("u"))) == 3


def test_two_thousand_seen_items_are_all_remembered():
    site = Site(exclude_seen=True)
    site.feed([*(site.event("u", f"i{n}") for n in range(2000)), site.event("other", "unseen")])
    assert site.items("u") == ["unseen"]


def test_allow_deny_and_catalog_only():
    assert shop(lists={"allow": ["nothing"]}).items("a-0") == shop(lists={"allow": []}).items("a-0") == []
    assert set(shop(lists={"allow": ["b1", "c2", "a0"], "deny": ["a0"]}).items("a-0", purpose="next")) == {
        "b1",
        "c2",
    }
    for catalog_only in (False, True):
        site = shop(lists={"catalog_only": catalog_only})
        site.feed(site.event(f"a-{n}", "postage") for n in range(0, 400, 4))
        assert ("postage" in site.items("a-0", n=200, purpose="next")) != catalog_only


def test_pins_boosts_and_the_cap_per_category():
    site = shop(lists={"pins": ["d9"], "max_per_category": 3})
    first, *_ = entries = site.entries("a-0")
    assert (first.item, first.reason) == ("d9", "pinned")
    assert max(Counter(one.item[0] for one in entries).values()) == 3 and len(entries) == 10
    assert len(site.items("a-0", categories=("a",))) == 10
    assert shop(lists={"boosts": [{"filter": "item=a14|d14", "by": 1e9}]}).items("a-0", n=2) in (
        ["a14", "d14"],
        ["d14", "a14"],
    )


def test_an_item_shown_often_and_ignored_sinks_until_it_is_opened():
    site = shop(exclude_seen=True)
    site.do("u", "a3")
    best = site.items("u")[0]
    for _ in range(15):
        site.do("u", best, "impression")
    assert best not in site.items("u")


def test_variants_of_a_product_share_one_place_and_their_evidence():
    site = shop()
    site.list(*(Item(f"shirt-{size}", group="shirt", attributes={"size": size}) for size in "lms"))
    site.feed(site.event(f"fan-{n}", f"shirt-{'lms'[n % 3]}") for n in range(600))
    assert [item for item in site.items("stranger") if "shirt" in item] == ["shirt-l"]
    assert site.items("stranger", filters=("size=s",)) == ["shirt-s"]
    assert "shirt-l" not in site.items("stranger", exclude=("shirt-m",))
    assert site.queries.item("shirt-m")["counts"] == {"view": 200}
    site.list(Item("shirt-l", group="shirt", available=False))
    assert site.items("stranger")[0] == "shirt-m"


def test_placements_have_their_own_rules_and_the_cart_uses_what_is_bought_together():
    cart = {"n": 2, "related_by": "bought", "deny": ["a5"]}
    site = shop(lists={"deny": ["a1"]}, placements={"cart": cart, "product": {"n": 4}})
    site.feed(site.event(f"buyer-{n}", item, "purchase") for n in range(9) for item in ("a2", "c9", "a1"))
    beside = site.items("b-1", placement="product", context=("a2",))
    assert len(beside) == 4 and "a2" not in beside and sum(item[0] == "a" for item in beside) >= 3
    best, _ = site.entries("b-1", placement="cart", context=("a2", "a3"))
    assert (best.item, best.reason, best.because) == ("c9", "bought_together", "a2")


def test_the_callers_candidates_are_ranked_and_unknown_ones_come_last():
    site = shop()
    site.do("u", "a3")
    assert site.items("u", candidates=("novel", "d14", "a0")) == ["a0", "d14", "novel"]
    assert site.items("u", candidates=()) == [] and site.queries.item("novel") is None


def test_a_boost_reaches_an_item_that_would_not_have_been_a_candidate():
    site = Site(lists={"boosts": [{"filter": "item=rare", "by": 1e6}]})
    site.list(Item("rare"))
    site.feed([site.event("first", "rare"), *(site.event(f"u{n}", f"i{n % 200}") for n in range(1000))])
    assert site.items("stranger")[0] == "rare"


def test_a_group_goes_when_its_last_variant_is_withdrawn(tmp_path):
    site = Site(state=str(tmp_path))
    site.list(Item("shirt-s", group="shirt"), Item("mug"))
    site.feed([site.event("u", "shirt-s")])
    site.list(Item("shirt-s", available=False))
    assert site.items("u") == ["mug"]
    site.engine.close()
    with Site(state=str(tmp_path)).engine as engine:
        assert [one.item for one in engine.recommend("u", now_ms=site.now).items] == ["mug"]


def test_grouping_later_or_in_a_chain_keeps_a_history_whole():
    site = Site()
    site.feed([site.event("u", "x1"), site.event("u", "x2")])
    site.list(Item("x1", group="x"), Item("x2", group="x"), Item("a", group="b"), Item("b", group="c"))
    for item in ("x1", "a", "a", "a"):
        site.feed([site.event("u", item)])
    assert [(one["item"], one["count"]) for one in site.queries.user("u")["history"]] == [("c", 3), ("x", 3)]


def test_a_given_candidate_keeps_its_own_variant():
    site = Site()
    site.list(*(Item(f"shirt-{size}", group="shirt", available=size != "s") for size in "lms"))
    assert site.items("u", candidates=("shirt-m",)) == ["shirt-m"]
    assert site.items("u", candidates=("shirt-s",)) == []
