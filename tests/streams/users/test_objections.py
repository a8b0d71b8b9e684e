import msgspec
import pytest

from clickwise.schemas import CleanEvent, Item
from support.embedded import DAY, Site

PURPOSES = ["for-you", "next", "trending", "best-sellers", "recently-viewed", "buy-again", "new-arrivals"]


def test_a_dislike_removes_the_item_everywhere_and_lowers_its_like():
    site = Site(lists={"exploration": 0}).learn_tastes()
    site.feed(site.event("u", item, "purchase") for item in ("a0", "b0", "a1", "b1", "a2", "b2"))

    def share_of_a():
        return sum(entry.score for entry in site.entries("u", n=60) if entry.item[0] == "a")

    before = share_of_a()
    site.feed([site.event("u", "a3", "dislike"), site.event("u", "a0", "dislike")])
    assert share_of_a() < before / 2
    assert not {"a0", "a3"} & {entry.item for entry in site.held["u"].items}
    for purpose in PURPOSES:
        assert not {"a0", "a3"} & set(site.items("u", purpose=purpose, n=200))
    assert site.queries.item("a3")["counts"]["dislike"] == 1 and site.queries.user("u")["events"] == 6
    site.do("u", "a3", "like")
    assert "a3" in site.items("u", purpose="next", n=200)


def test_a_few_dislikes_within_a_users_taste_do_not_overturn_it():
    site = Site(lists={"exploration": 0})
    site.list(*(Item(f"{taste}{n}", categories=(taste,)) for taste in "abcd" for n in range(15)))
    site.learn_tastes()
    site.feed(site.event("u", f"a{n}", "dislike" if n % 2 else "like") for n in range(6))
    assert {item[0] for item in site.items("u", n=3)} == {"a"}


def test_a_dislike_outlasts_a_login_and_goes_with_erasure():
    site = Site().learn_tastes()
    site.do("cookie", "a0", "dislike")
    site.do("ann", kind="identify", previous="cookie")
    assert "a0" not in site.items("ann", n=200)
    assert b'"a0"' in msgspec.json.encode(site.queries.disclose("ann"))
    site.do("ann", kind="forget")
    assert "a0" in site.items("ann", n=200)


def test_a_return_takes_back_the_purchase_once():
    site = Site()
    site.feed(site.event(f"u{n}", "faulty", "purchase") for n in range(30))
    site.feed(site.event(f"v{n}", "sound", "purchase") for n in range(10))
    site.now += DAY
    site.feed(site.event(f"u{n}", "faulty", "return", id="r") for n in range(25) for _ in ("once", "retried"))
    assert site.items("x", purpose="best-sellers") == site.items("x") == ["sound", "faulty"]
    assert site.queries.item("faulty")["counts"] == {"purchase": 30, "return": 25}
    assert site.items("u0", purpose="buy-again") == [] and site.items("u0") == ["sound"]
    assert site.items("u29", purpose="buy-again") == ["faulty"]


def test_one_return_among_many_purchases_leaves_the_habit():
    site = Site()
    for _ in range(3):
        site.now += DAY
        site.feed([site.event("u", "milk", "purchase")])
    site.do("u", "milk", "return")
    assert site.items("u", purpose="buy-again") == ["milk"]


@pytest.mark.parametrize(
    ("bought", "returned", "kept"),
    [
        ([12], [1], True),
        ([12], [5, 6], True),
        ([12], [5, 7], False),
        ([12], [20], False),
        ([12], [None], False),
        ([None], [1], False),
        ([None, None], [1], True),
        ([0.3], [0.1, 0.2], False),
    ],
)
@pytest.mark.parametrize("buyer", ["u", "cookie"])
def test_a_purchase_stands_until_its_last_unit_is_returned(buyer, bought, returned, kept):
    site = Site()
    site.feed(site.event(buyer, "mug", "purchase", quantity=units) for units in bought)
    site.now += DAY
    site.do("u", "mug", "view")
    site.do("u", kind="identify", previous="cookie")
    site.feed(site.event("u", "mug", "return", quantity=units) for units in returned)
    assert site.items("u", purpose="buy-again") == ["mug"] * kept
    assert site.queries.item("mug")["counts"]["return"] == len(returned)


@pytest.mark.parametrize("kind", ["dislike", "return"])
def test_an_objection_to_an_unknown_item_is_no_interest(kind):
    site = Site()
    site.feed([CleanEvent("u", "ghost", kind, site.now, site.now)])
    assert site.items("u") == [] and site.queries.item("ghost")["counts"] == {kind: 1}


def test_excluding_a_kind_excludes_that_kind_alone():
    kinds = {"kinds": {"hide": {}, "share": {}}}
    for excluded, left in (["hide"], {"clicked", "shared"}), (["click"], {"hidden", "shared"}):
        site = Site(input=kinds, lists={"exclude_kinds": excluded, "purpose": "next"})
        site.feed(
            site.event("u", *one) for one in (("hidden", "hide"), ("clicked", "click"), ("shared", "share"))
        )
        assert set(site.items("u")) == left
    site = Site(input=kinds, exclude_seen=True)
    site.feed([site.event("u", "hidden", "hide")])
    assert site.items("u", purpose="next") == []
