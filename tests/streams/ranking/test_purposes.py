"""Each purpose on a simulated shop, where the right list is planted."""

import random

import pytest

from clickwise.schemas import Item, Query
from clickwise.schemas.errors import WrongCallError
from support.embedded import DAY, HOUR, MINUTE, Site

KINDS = {"phone": 12, "case": 24, "sofa": 8, "milk": 3, "rice": 3, "book": 30}
PRICES = {"phone": 500.0, "case": 10.0, "sofa": 900.0, "milk": 1.0, "rice": 2.0, "book": 8.0}


def kinds(items):
    return [item.partition("-")[0] for item in items]


def trade(categories=True, days=70, **tree):
    """Phones are compared, and bought with their own cases. Milk is weekly, rice monthly, a sofa once."""
    site, rng = Site(**tree), random.Random(0)
    site.list(
        *(
            Item(f"{kind}-{n}", categories=(kind,) * categories, attributes={"price": PRICES[kind]})
            for kind, count in KINDS.items()
            for n in range(count)
        )
    )
    for day in range(days):
        visits = []
        for user in (f"{day}-{n}" for n in range(6)):
            *seen, phone = rng.sample(range(12), 3)
            visits += [(user, f"phone-{n}", "view") for n in (*seen, phone)]
            visits += [(user, f"phone-{phone}", "purchase")]
            visits += [(user, f"case-{2 * phone + rng.randrange(2)}", "purchase")]
        for user in (f"sitter-{day}-{n}" for n in range(2)):
            sofas = rng.sample(range(8), 3)
            visits += [(user, f"sofa-{n}", "view") for n in sofas] + [(user, f"sofa-{sofas[0]}", "purchase")]
        for n in range(56):
            needs = [f"milk-{n % 3}"] * (day % 7 == n % 7) + [f"rice-{n % 3}"] * (day % 28 == n % 28)
            visits += [(f"home-{n}", item, "purchase") for item in needs]
            if needs:
                visits += [(f"home-{n}", f"book-{rng.randrange(30)}", "view")]
        site.now += DAY - 1000 * len(visits)
        site.feed(site.event(*visit) for visit in visits)
    return site


@pytest.fixture(scope="module")
def shop():
    return trade(lists={"exploration": 0})


@pytest.fixture(scope="module")
def uncategorised():
    return trade(categories=False, days=40)


@pytest.mark.parametrize("which", ["shop", "uncategorised"])
def test_a_phone_has_cases_for_complements_and_phones_for_alternatives(which, request):
    site = request.getfixturevalue(which)
    for phone in range(12):
        context = (f"phone-{phone}",)
        cases = site.items("stranger", purpose="complements", context=context, n=2)
        assert set(cases) == {f"case-{2 * phone}", f"case-{2 * phone + 1}"}
        similar = [entry["item"] for entry in site.queries.similar(context[0], Query(n=6), site.now)["items"]]
        assert kinds(similar) == ["phone"] * 6 and context[0] not in similar


def test_complements_are_of_the_cart_and_hold_no_alternative(shop):
    shop.do("carter", "phone-3", "cart")
    entries = shop.entries("carter", purpose="complements")
    assert {entry.item for entry in entries[:2]} == {"case-6", "case-7"}
    assert (entries[0].reason, entries[0].because) == ("bought_together", "phone-3")
    assert "phone" not in kinds(entry.item for entry in entries)


@pytest.mark.parametrize("which", ["shop", "uncategorised"])
def test_the_phones_that_a_buyer_compared_are_no_complements(which, request):
    site = request.getfixturevalue(which)
    site.feed(
        [*(site.event("picky", f"phone-{n}") for n in range(4)), site.event("picky", "phone-3", "cart")]
    )
    assert kinds(site.items("picky", purpose="complements", n=4)) == ["case"] * 4


def test_for_you_leaves_out_the_sofa_just_bought_and_its_rivals(shop):
    shop.feed(shop.event("browser", f"sofa-{n}") for n in range(3))
    assert "sofa" in kinds(shop.items("browser", n=2))
    shop.do("browser", "sofa-0", "purchase")
    assert "sofa" not in kinds(shop.items("browser"))
    assert "sofa-0" not in shop.items("browser", n=200)


def test_for_you_keeps_repeats_late_and_few_and_never_the_cart_or_the_last_three(shop):
    shop.feed([shop.event("u", "book-9", "cart"), *(shop.event("u", f"phone-{n}") for n in range(10))])
    for n in (3, 10, 30):
        items = shop.items("u", n=n)
        seen = [item in {f"phone-{n}" for n in range(10)} for item in items]
        assert len(items) == n and not {"book-9", "phone-7", "phone-8", "phone-9"} & set(items)
        assert all(sum(seen[:end]) <= 0.3 * end for end in range(n + 1))
    assert any(seen)


def test_milk_comes_back_when_it_is_due_and_a_sofa_never():
    site = trade(days=42)
    site.feed(site.event("u", item, "purchase") for item in ("milk-0", "rice-0", "sofa-0"))
    owned = {"milk-0", "rice-0", "sofa-0"}
    for days, due in ((1, set()), (6, {"milk-0"}), (23, {"milk-0", "rice-0"})):
        site.now += days * DAY
        assert owned & set(site.items("u", n=200)) == due


def test_buy_again_has_only_purchases_and_the_most_due_first(shop):
    def bought(user, **days_ago):
        events = [
            shop.event(user, f"{kind}-1", "purchase", time=shop.now - day * DAY)
            for kind, days in days_ago.items()
            for day in days
        ]
        shop.feed([*sorted(events, key=lambda event: event.time), shop.event(user, "book-1")])
        return kinds(shop.items(user, purpose="buy-again"))

    assert bought("a", milk=(21, 14, 7), rice=(31, 3), sofa=(9,))[0] == "milk"
    assert bought("b", milk=(15, 8, 1), rice=(56, 28), sofa=(9,))[0] == "rice"
    assert set(kinds(shop.items("b", purpose="buy-again"))) == {"rice", "milk", "sofa"}
    assert shop.items("stranger", purpose="buy-again") == []


def test_recently_viewed_is_the_history_latest_first(shop):
    viewed = [f"book-{n}" for n in (4, 9, 1, 4, 7)]
    shop.feed(shop.event("reader", item) for item in viewed)
    assert shop.items("reader", purpose="recently-viewed") == ["book-7", "book-4", "book-1", "book-9"]
    assert shop.items("reader", purpose="recently-viewed", context=("book-7",), n=1) == ["book-4"]


@pytest.mark.parametrize(("purpose", "kind"), [("best-sellers", "purchase"), ("trending", "view")])
def test_counted_purposes_count_distinct_people_in_the_window(purpose, kind):
    site = Site()
    site.feed(site.event(f"old-{n}", "classic", kind) for n in range(200))
    site.now += 8 * DAY
    site.feed(site.event(f"new-{n}", "fresh", kind) for n in range(10))
    for _ in range(40):
        site.now += HOUR
        site.feed(site.event(f"fan-{n}", "cult", kind) for n in range(3))
    assert site.items("x", purpose=purpose, window="7d") == ["fresh", "cult", "classic"]
    assert site.items("x", purpose=purpose, window="30d") == ["classic", "fresh", "cult"]
    assert site.items("x", purpose=purpose, window="2h")[0] == "cult"


def test_new_arrivals_come_first_in_the_order_of_taste():
    site = Site()
    old, new = site.now - 200.0 * DAY, site.now - 2.0 * DAY
    site.list(
        *(
            Item(f"{taste}{n}", categories=(taste,), attributes={"published": new if n > 13 else old})
            for taste in "abcd"
            for n in range(16)
        )
    )
    site.learn_tastes()
    for taste in "ab":
        site.feed(site.event(f"new-{taste}", f"{taste}{n}") for n in range(3))
        items = site.items(f"new-{taste}", purpose="new-arrivals")
        assert {item[1:] for item in items[:8]} == {"14", "15"} and items[0][0] == taste


def test_with_a_context_a_known_users_taste_still_counts():
    site, rng = Site().learn_tastes(), random.Random(0)
    for n in range(600):
        items = [f"{'ab'[n % 2]}{number}" for number in rng.sample(range(15), 4)]
        site.engine.feed([site.event(f"v{n}", item) for item in (*items[:3], "hub", items[3])])
    for taste in "ab":
        site.feed(site.event(f"fan-{taste}", f"{taste}{n}") for n in range(4))
        assert [item[0] for item in site.items(f"fan-{taste}", context=("hub",), n=4)] == [taste] * 4


def test_money_multiplies_the_odds_of_a_purchase(shop):
    def odds(objective):
        entries = shop.entries(
            "home-3", objective=objective, candidates=("book-2", "phone-2"), purpose="next"
        )
        scores = {entry.item: entry.score for entry in entries}
        return scores["phone-2"] / scores["book-2"]

    assert odds("revenue") == pytest.approx(odds("purchases") * 500 / 8, rel=0.1)


def test_purchases_prefers_what_is_bought_to_what_is_only_looked_at_with_calibrated_odds():
    site, rng, rates = (
        Site(lists={"exploration": 0}),
        random.Random(0),
        {"lure": 0.02, "good": 0.5, "fair": 0.2},
    )
    for n in range(3000):
        (item,) = rng.choices(list(rates), (6, 2, 2))
        visit = [("door", "view"), (item, "view")] + [(item, "purchase")] * (rng.random() < rates[item])
        site.engine.feed([site.event(f"u{n}", *step) for step in visit])
    site.do("new", "door")
    assert site.items("new")[0] == "lure"
    scores = {entry.item: entry.score for entry in site.entries("new", objective="purchases")}
    assert scores == pytest.approx({"good": 1 / 1.52, "fair": 0.4 / 1.52, "lure": 0.12 / 1.52}, abs=0.15)


@pytest.mark.parametrize(("weight", "first"), [(0.2, "viewed"), (8, "shared")])
def test_a_kinds_weight_moves_lists_the_way_that_it_says(weight, first):
    site = Site(input={"kinds": {"share": {"weight": weight}}})
    for n in range(900):
        step = ("shared", "share") if n % 3 == 0 else ("viewed", "view")
        site.engine.feed([site.event(f"u{n}", "door"), site.event(f"u{n}", *step)])
    site.do("new", "door")
    assert site.items("new")[0] == first


@pytest.mark.parametrize(("weight", "leading"), [(0.1, "b"), (30, "a")])
@pytest.mark.parametrize("liked_last", [False, True])
def test_a_kinds_weight_decides_between_two_of_a_users_own_items(weight, leading, liked_last):
    site = Site(input={"kinds": {"like": {"weight": weight}}}).learn_tastes()
    steps = [("a1", "like"), ("b1", "view")]
    site.feed(site.event("u", *step) for step in steps[:: -1 if liked_last else 1])
    assert [item[0] for item in site.items("u", n=3)] == [leading] * 3


def test_a_page_holds_no_item_twice(shop):
    queries = [Query(purpose=name) for name in ("similar", "for-you", "complements", "best-sellers")]
    lists = shop.engine.page("home-1", queries, ["phone-1"], shop.now)
    items = [entry.item for one in lists for entry in one.items]
    assert len(items) == len({*items} - {"phone-1"}) == 40
    assert lists[0].items == shop.entries("home-1", purpose="similar", context=("phone-1",))


def test_an_audience_is_of_those_who_want_the_item_and_have_not_got_it():
    site = Site().learn_tastes(users=800)
    site.feed([site.event("a-0", "a3", "dislike"), site.event("a-4", "a3", "purchase")])
    site.now += MINUTE
    members = site.engine.audience("a3", 1000, site.now)
    users, scores = [member.user for member in members], [member.score for member in members]
    assert {user[0] for user in users[:150]} == {"a"} and not {"a-0", "a-4"} & set(users)
    assert scores == sorted(scores, reverse=True) and site.engine.audience("a3", 5, site.now) == members[:5]


@pytest.mark.parametrize("wrong", [{"purpose": "best"}, {"objective": "fame"}, {"window": "a week"}])
def test_an_unknown_purpose_objective_or_window_is_named(shop, wrong):
    with pytest.raises(WrongCallError, match=next(iter(wrong.values()))):
        shop.items("u", **wrong)
