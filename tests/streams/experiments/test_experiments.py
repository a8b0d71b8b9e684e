import random
from itertools import count

import pytest
from msgspec.structs import astuple

from clickwise.schemas import Item, Query
from clickwise.streams.embedded import contents
from support.embedded import DAY, HOUR, Site

TWO = {"control": {}, "new": {}}
PLACEMENTS = {"home": {}, "cart": {}}


def results(site, **goal):
    site.engine.fold()
    return site.queries.experiments(**goal)


def by_name(site):
    return {one.variant: one for one in results(site).variants}


def placements(site, by="day"):
    site.engine.fold()
    return {one.placement: one for one in site.queries.placements(by, 30, site.now).placements}


def list_id(site, user, placement=None):
    return site.engine.recommend(user, Query(placement=placement), site.now).list


def user_in(site, variant, prefix="u"):
    return next(user for n in count() if site.engine.recommend(user := f"{prefix}{n}").variant == variant)


def test_users_are_split_stably_by_the_shares():
    site = Site(variants={"control": {"share": 3}, "short": {"n": 3, "model": "trending"}}).learn_tastes()
    assert all(len(made.items) <= 3 for made in site.held.values() if made.variant == "short")
    assert all(site.engine.recommend(user).variant == made.variant for user, made in site.held.items())
    control, short = results(site).variants
    assert control.users + short.users == 400 and 70 < short.users < 130
    assert control.rate == 0 < control.high < 0.02


def test_one_click_counts_once_and_its_purchase_is_money_not_a_click():
    site = Site(variants={"only": {}}, placements=PLACEMENTS)
    site.do("ann", "tea")
    home = list_id(site, "ann", "home")
    site.do("ann", kind="impression", items=("mug", "pot"), list=home)
    site.do("ann", "mug", "click")
    for kind in ("click", "view", "cart", "purchase"):
        site.do("ann", "mug", kind, list=home, value=12.5)
    site.do("bob", "pot", "purchase", list=list_id(site, "bob"), value=30.0)
    site.do("cy", "pot", "purchase", value=5.0)
    site.do("di", kind="request")
    only = by_name(site)["only"]
    assert (only.users, only.clicking_users, only.shown, only.clicks) == (4, 1, 1, 1)
    assert (only.buyers, only.purchases, only.conversion.value, only.revenue_per_user.value) == (
        3,
        3,
        0.75,
        47.5 / 4,
    )
    expected = {"home": (1, 1, 1, 12.5), "default": (0, 0, 1, 30.0)}
    assert {name: astuple(one) for name, one in only.placements.items()} == expected
    assert {name: astuple(one)[:4] for name, one in placements(site).items()} == expected


def test_revenue_is_priced_by_the_catalog_and_is_net_of_returns_and_retries():
    site = Site()
    site.list(Item("mug", attributes={"price": 10.0}), Item("shirt-s", group="shirt"))
    site.do("ann", "sofa", "purchase", value=900.0)
    site.put(variants={"only": {}}, placements=PLACEMENTS)
    site.do("ann", "shirt", "click", list=list_id(site, "ann", "cart"))
    for _ in "once", "again":
        site.do("ann", "mug", "purchase", quantity=3.0, id="order-1")
        site.do(
            "ann",
            "",
            "purchase",
            items=("shirt-s", "pot"),
            amounts=(40.0, 7.0),
            quantities=(2.0, 1.0),
            id="order-2",
        )
        site.do("ann", "mug", "return", id="return-1")
        site.do("ann", "shirt-s", "return", id="return-2")
    site.do("ann", "mug", "purchase", value=0.0)
    site.do("ann", "sofa", "return", value=900.0)
    only = by_name(site)["only"]
    assert (only.purchases, only.revenue) == (3, 30 + 47 - 10 - 20)
    assert astuple(only.placements["cart"]) == (0, 1, 1, 20.0)


def test_placements_are_counted_over_time_with_no_test_and_credit_lasts_a_week():
    site = Site(placements=PLACEMENTS)
    for user in ("ann", "bob"):
        site.do(user, "mug", list=list_id(site, user, "home"))
    site.do("cy", "mug", list="default:invented-1")
    for user, wait in (("ann", 2 * DAY), ("bob", 6 * DAY)):
        site.now += wait
        site.do(user, "mug", "purchase", value=8.0)
    ((name, home),) = placements(site, "hour").items()
    assert name == "home" and [astuple(point)[:4] for point in home.series] == [(0, 2, 0, 0), (0, 0, 1, 8)]
    assert [point.time for point in home.series] == [472_222 * HOUR, 472_270 * HOUR]
    assert results(site).test is None and not results(site).variants


def test_with_no_test_and_no_list_nothing_more_is_stored():
    site = Site()
    site.feed([site.event("ann", "mug", kind, value=3.0) for kind in ("view", "click", "purchase")])
    assert not site.engine.store.scan(b"x")


@pytest.mark.parametrize("known_before", [False, True])
def test_a_user_who_logs_in_counts_once_with_all_they_did(known_before):
    site = Site(variants=TWO, placements=PLACEMENTS)
    cookie, ann = user_in(site, "control", "cookie"), user_in(site, "new")
    site.do(cookie, "mug", list=list_id(site, cookie, "home"))
    site.do(cookie, "tea", "purchase", value=3.0)
    if known_before:
        site.do(ann, "pot", "purchase", value=0.0)
    site.do(ann, kind="identify", previous=cookie)
    site.do(cookie, "mug", "purchase", value=10.0)
    counted = by_name(site)
    first, other = counted.pop("new" if known_before else "control"), *counted.values()
    assert (other.users, other.clicks, other.buyers, other.revenue) == (0, 0, 0, 0)
    assert (first.users, first.clicking_users, first.buyers, first.revenue) == (1, 1, 1, 13)
    assert first.placements["home"].revenue == 10
    served = site.held[ann], site.engine.recommend(ann), *site.engine.page(ann, [Query()])
    assert {made.variant for made in served} == {first.variant} == {site.queries.disclose(ann)["variant"]}
    assert [key for key, _ in site.engine.store.scan(b"x")] == [b"x" + ann.encode()]


def test_a_lift_is_found_where_buyers_log_in_to_pay():
    site, rng, events = Site(variants=TWO), random.Random(0), []
    for number in range(2000):
        cookie, user = f"cookie{number}", f"u{number}"
        events.append(site.event(cookie, "mug"))
        if rng.random() < {"control": 0.1, "new": 0.25}[site.engine.recommend(cookie).variant]:
            events.append(site.event(user, kind="identify", previous=cookie))
            events.append(site.event(user, "mug", "purchase", value=10.0))
    site.feed(events)
    found = results(site)
    assert (
        found.winner == "new" and found.sample_ratio.ok and sum(one.users for one in found.variants) == 2000
    )


@pytest.mark.parametrize("end", ["forget", "expire"])
def test_a_users_row_goes_with_them_and_the_totals_stay(end):
    site = Site(variants={"only": {}}, retention={"user_days": 1})
    site.do("ann", "mug", "purchase", value=3.0, list=list_id(site, "ann"))
    assert site.queries.disclose("ann")["outcomes"]["bought"] == [
        {"test": 1, "placement": "default", "unit_price": 3, "unreturned": 3, "item": "mug"}
    ]
    site.do("ann", kind="forget") if end == "forget" else site.wait(2 * DAY)
    assert not [key for key, _ in site.engine.store.scan(b"") if b"ann" in key]
    assert by_name(site)["only"].revenue == 3


def test_shares_that_are_rolled_back_start_a_new_test_and_the_ended_ones_are_kept(tmp_path):
    """Users who click only after the roll-back must not count as clickers of a test without users."""
    for share, users, kind in ((1, 100, "impression"), (3, 3, "click"), (1, 97, "click")):
        site = Site(state=str(tmp_path), variants={"control": {"share": share}, "new": {}})
        with site.engine:
            site.feed([site.event(f"u{n}", "mug", kind, list=list_id(site, f"u{n}")) for n in range(users)])
            now = results(site)
    counts = [
        (test.test, sum(one.users for one in test.variants), sum(one.clicking_users for one in test.variants))
        for test in (now, *now.earlier)
    ]
    assert counts == [(3, 97, 97), (2, 3, 3), (1, 100, 0)]
    assert (now.ended, now.earlier[0].ended) == (None, now.started)


def test_a_test_outlasts_other_changes_and_ends_with_its_variants():
    site = Site(variants=TWO).learn_tastes(users=40)
    split = {user: made.variant for user, made in site.held.items()}
    site.put(variants=dict(reversed(TWO.items())), lists={"n": 5})
    assert split == {user: site.engine.recommend(user).variant for user in split}
    assert results(site).test == 1
    site.put()
    site.do("late", "a0", "purchase", value=1.0)
    site.do("a-0", "a0", "purchase", value=1.0)
    site.wait(2000)
    (ended,) = results(site).earlier
    assert [sum(one.users for one in ended.variants), sum(one.revenue for one in ended.variants)] == [40, 0]
    assert {made.variant for made in site.held.values()} == {"default"}


def test_a_hold_out_does_not_lose_for_having_no_list_to_click():
    site = Site(variants={"none": {"hold_out": True}, "shown": {}})
    site.feed([site.event(f"u{n}", f"i{n % 20}") for n in range(600)])
    site.wait(2000)
    shown = [made for made in site.held.values() if made.items]
    site.feed([site.event(made.user, "i1", "click", list=made.list) for made in shown[::2]])
    assert (results(site).goal, results(site).winner) == ("conversion", None)


@pytest.mark.parametrize(("others", "winner"), [({"new": {}}, None), (TWO, "control")])
def test_a_hold_out_is_not_compared_on_clicks(others, winner):
    site = Site(variants={"none": {"hold_out": True}, **others})
    lists = [site.engine.recommend(f"u{n}") for n in range(900)]
    site.feed(site.event(made.user, "mug") for made in lists)
    for at, made in enumerate(lists):
        if at % {"control": 2, "new": 5, "none": 50}[made.variant] == 0:
            site.do(made.user, "mug", "click")
    found = results(site, goal="clicks")
    assert found.winner == winner and ("hold-out" in found.verdict) == (not winner)
    lifts = {one.variant: one.lift["clicks"].value for one in found.variants if one.lift}
    assert [name for name, lift in lifts.items() if lift is not None] == ["new"] * bool(winner)


def test_lists_that_are_made_at_one_moment_are_told_apart():
    site = Site().learn_tastes(users=40)
    page = site.engine.page("a-0", [Query(n=3), Query(n=3), Query(purpose="trending")], now_ms=site.now)
    lists = [*page, site.engine.recommend("a-0", Query(context=("b1",)), site.now)]
    assert len({made.list for made in lists}) == 4
    site.feed(site.event("a-0", "a1", "click", list=made.list) for made in lists)
    assert placements(site)["default"].clicks == 4


def test_a_hold_out_is_shown_nothing_and_a_planted_lift_over_it_is_found():
    site, rng = (
        Site(variants={"none": {"hold_out": True}, "shown": {}}, lists={"pins": ["i1"]}),
        random.Random(0),
    )
    site.feed([site.event(f"u{n}", f"i{n % 20}") for n in range(1500)])
    site.wait(2000)
    assert {(made.variant, len(made.items)) for made in site.held.values()} == {("none", 0), ("shown", 10)}
    assert not site.items(user_in(site, "none"), n=3, candidates=("i1", "unknown"))
    assert len(site.queries.trending(Query(), site.now)["items"]) == 10
    assert results(site).verdict.startswith("No winner yet")
    buyers = [user for user, made in site.held.items() if rng.random() < (0.4 if made.items else 0.2)]
    site.feed([site.event(user, "i0", "purchase", value=rng.uniform(10, 50)) for user in buyers])
    found = results(site)
    assert (found.control, found.goal, found.winner, found.sample_ratio.ok) == (
        "none",
        "revenue",
        "shown",
        True,
    )
    assert 0 < found.variants[1].lift["revenue"].low < 1 < found.variants[1].lift["revenue"].high
    assert (
        found.verdict.startswith("shown beats none on revenue a user")
        and not results(site, goal="clicks").winner
    )


def test_a_lopsided_split_names_no_winner():
    site = Site(variants=TWO)
    variants = {f"u{n}": site.engine.recommend(f"u{n}").variant for n in range(1200)}
    kept = [user for at, (user, variant) in enumerate(variants.items()) if variant == "new" or at % 2]
    site.feed([site.event(user, "mug", "click" if variants[user] == "new" else "view") for user in kept])
    found = results(site)
    assert not found.sample_ratio.ok and not found.winner and found.verdict.startswith("Do not trust")


def test_a_trending_control_takes_no_hint_from_the_context_item():
    site = Site(variants={"control": {"model": "trending"}}).learn_tastes()
    assert site.items("a-0", context=("b3",)) == site.items("a-0", exclude=("b3",))
    assert {one["item"][0] for one in site.queries.similar("b3", Query(n=5), site.now)["items"]} == {"b"}


@pytest.mark.parametrize("seed", range(3))
def test_totals_match_a_literal_count_however_events_are_batched(seed):
    rng, site, events = random.Random(seed), Site(variants=TWO, placements=PLACEMENTS), []
    spent, clicked, shown, paid = {}, set(), [], {}
    for _ in range(600):
        user, item, placement = f"u{rng.randrange(40)}", f"i{rng.randrange(6)}", rng.choice([*PLACEMENTS])
        kind, money = (
            rng.choice(["impression", "view", "cart", "purchase", "return"]),
            rng.randrange(9999) / 100,
        )
        named = rng.choice([None, f"new:{placement}-{rng.randrange(3)}"])
        events.append(site.event(user, item, kind, list=named, value=money))
        if kind != "return":
            spent[user] = spent.get(user, 0) + money * (kind == "purchase")
        if kind == "purchase":
            paid[user, item] = paid.get((user, item), 0) + money
        elif kind == "return" and (user, item) in paid:
            taken = min(money, paid[user, item])
            spent[user], paid[user, item] = spent[user] - taken, paid[user, item] - taken
        elif kind == "impression" and named:
            shown.append(user)
        elif kind != "return" and named:
            clicked.add((user, item, named))
    while events:
        size = rng.choice([1, 7, 200])
        site.engine.feed(events[:size])
        events = events[size:]
    for name, result in by_name(site).items():
        own = {user for user in spent if site.engine.recommend(user).variant == name}
        assert (result.users, result.shown) == (len(own), sum(user in own for user in shown))
        assert result.clicks == sum(user in own for user, _, _ in clicked)
        assert result.clicks == sum(one.clicks for one in result.placements.values())
        assert result.revenue == pytest.approx(sum(spent[user] for user in own), abs=1e-6)


def test_the_lists_that_a_move_makes_enrol_nobody():
    site = Site().learn_tastes(users=8)
    site.put(variants=TWO)
    before = len(site.published)
    assert len(list(contents.fresh_lists(site.engine, site.published))) == before + 8
    assert [one.users for one in results(site).variants] == [0, 0]
