"""Lists for a product page or a cart, on simulated shops."""

import random

import pytest

from clickwise.models.online.labels import PAGE
from clickwise.schemas import Item
from support.embedded import DAY, HOUR, MINUTE, Site


@pytest.fixture(scope="module")
def quiet_shop():
    """A visit stays in one department, and hours pass between visits. Most are for books."""
    site, rng = Site(), random.Random(0)
    for _ in range(2500):
        user, (department,) = f"u{rng.randrange(700)}", rng.choices(("sofa", "book"), (1, 4))
        site.now += rng.randrange(HOUR, 2 * HOUR)
        for n in rng.sample(range(12), 3):
            site.engine.feed([site.event(user, f"{department}-{n}")])
    site.feed(site.event("reader", f"book-{n}") for n in range(3))
    site.now += 2 * HOUR
    return site


@pytest.mark.parametrize("user", ["stranger", "reader"])
def test_the_first_page_after_a_lull_gets_a_list_about_that_page(quiet_shop, user):
    for n in range(12):
        items = quiet_shop.items(user, context=(f"sofa-{n}",), n=5)
        assert all(item.startswith("sofa") for item in items), items


def test_a_strangers_reasons_come_from_the_ranker_that_chose_the_items(quiet_shop):
    def lists():
        return [quiet_shop.entries("stranger", context=(f"sofa-{n}",)) for n in range(12)]

    before, weights = lists(), quiet_shop.engine.core.model.items.site["weights"][0]
    weights[PAGE] *= -1
    after = lists()
    weights[PAGE] *= -1
    assert after == before


@pytest.mark.parametrize("purpose", ["for-you", "complements"])
def test_a_new_item_borrows_what_is_bought_with_items_like_it(purpose):
    site, rng = Site(), random.Random(0)
    goes_with = {"phone": "case", "tent": "lantern", "printer": "toner", "guitar": "strings"}

    def entry(kind, n):
        return Item(f"{kind}-{n}", title=f"{kind} model {n}", categories=(kind,))

    site.list(*(entry(kind, n) for kind in (*goes_with, *goes_with.values(), "snack") for n in range(4)))
    for user in range(800):
        kind, time = rng.choice([*goes_with]), site.now + HOUR
        order, site.now = [f"{one}-{rng.randrange(4)}" for one in (kind, goes_with[kind])], time
        order += [f"snack-{rng.randrange(2)}"] * (rng.random() < 0.4)
        site.engine.feed([site.event(f"u{user % 300}", item, "purchase", time=time) for item in order])
    site.list(*(entry(kind, 9) for kind in goes_with))
    for kind, wanted in goes_with.items():
        entries = site.entries("stranger", purpose=purpose, context=(f"{kind}-9",), n=4)
        assert sum(one.item.startswith(wanted) for one in entries) >= 3, entries
        assert {one.because for one in entries} <= {None, f"{kind}-9"}


@pytest.fixture(scope="module")
def grocer():
    """Each home has its own sauce with pasta. Most fill up with fuel on the way out, at another till."""
    site, rng = Site(), random.Random(0)
    for _ in range(40):
        for home in rng.sample(range(60), 20):
            order = ["pasta", f"sauce-{home % 6}", *(f"snack-{n}" for n in rng.sample(range(30), 3))]
            site.now += 50 * MINUTE
            time = site.now
            site.engine.feed([site.event(f"home-{home}", item, "purchase", time=time) for item in order])
            site.now += 10 * MINUTE
            if rng.random() < 0.7:
                site.do(f"home-{home}", "fuel", "purchase")
    site.engine.fold()
    site.now += DAY
    return site


def test_a_later_order_of_the_same_visit_is_no_complement(grocer):
    items = grocer.items("stranger", purpose="complements", context=("pasta",), n=5)
    assert all(item.startswith("sauce") for item in items), items


@pytest.mark.parametrize(
    ("kind", "purpose"), [("purchase", "for-you"), ("view", "for-you"), ("view", "similar")]
)
def test_a_page_learns_from_events_that_share_one_time(kind, purpose):
    """As in a log of orders, or of whole days. Whatever is touched alone is followed by fuel."""
    site, rng = Site(), random.Random(0)
    for _ in range(1500):
        user, hobby = f"u{rng.randrange(300)}", rng.randrange(8)
        together = [f"hobby{hobby}-{n}" for n in rng.sample(range(8), 3)]
        time = site.now = site.now + HOUR
        items = together if rng.random() < 0.5 else [rng.choice(("fuel", "fuel", together[0]))]
        site.engine.feed([site.event(user, item, kind, time=time) for item in items])
    site.engine.fold()
    for hobby in range(8):
        items = site.items("stranger", purpose=purpose, context=(f"hobby{hobby}-0",), n=5)
        assert all(item.startswith(f"hobby{hobby}") for item in items), items


def test_a_regulars_complement_is_their_usual_one_unless_they_have_just_bought_it(grocer):
    def complements(home):
        return grocer.items(f"home-{home}", purpose="complements", context=("pasta",))

    assert [complements(home)[0] for home in range(6)] == [f"sauce-{n}" for n in range(6)]
    grocer.do("home-7", "sauce-1", "purchase")
    assert "sauce-1" not in complements(7)


@pytest.mark.parametrize("place", [0, 20])
def test_a_pair_in_a_small_order_counts_for_more_than_one_anywhere_in_a_large_one(place):
    site = Site()
    for n in range(30):
        filler = [f"other-{n}-{line}" for line in range(20)]
        order = ["tea", "cup"] if n % 3 == 0 else [*filler[:place], "tea", "soap", *filler[place:]]
        time = site.now = site.now + HOUR
        site.feed(site.event(f"u{n}", item) for item in ("a", "b", "c"))
        site.feed(
            site.event(f"u{n}", item, "purchase", time=time + MINUTE, arrival=time + MINUTE) for item in order
        )
    site.now += HOUR
    assert site.items("stranger", purpose="complements", context=("tea",), n=2) == ["cup", "soap"]


@pytest.mark.parametrize(("kind", "first"), [("purchase", "habit"), ("cart", "tried")])
def test_a_weekly_habit_makes_a_complement_only_if_it_is_paid_for(kind, first):
    site = Site()
    for week in range(20):
        site.now += 7 * DAY
        for user, item in [("regular", "habit")] + [(f"u{week}", "tried")] * (week >= 8):
            site.feed([site.event(user, f"other-{week}-{n}") for n in range(3)])
            site.feed([site.event(user, "tea", kind), site.event(user, item, kind)])
    assert site.items("stranger", purpose="complements", context=("tea",))[0] == first


def test_where_people_order_several_of_a_range_its_other_items_are_still_the_alternatives():
    site, rng = Site(), random.Random(0)
    warmers = [f"hand warmer {look}" for look in ("love heart", "owl design", "scotty dog", "union jack")]
    hearts = [f"love heart {thing}" for thing in ("tin bucket", "egg cup", "mini ladle")]
    others = [f"{thing}{n}" for n, thing in enumerate(["lamp", "rug", "clock", "vase"] * 10)]
    site.list(*(Item(title, title=title) for title in (*warmers, *hearts, *others)))
    for order in range(900):
        lines = rng.sample(others + hearts, 3) if order % 4 else [*rng.sample(warmers, 3), rng.choice(others)]
        site.now += HOUR
        site.feed(site.event(f"u{order}", item, "purchase") for item in lines)
    assert set(site.items("x", purpose="similar", context=(warmers[0],), n=3)) == set(warmers[1:])


@pytest.mark.parametrize("known", ["category", "price"])
def test_accessories_that_share_a_phones_name_and_orders_are_not_of_its_range(known):
    site, rng, prices = Site(), random.Random(0), {"phone": 500.0, "case": 15.0, "charger": 20.0}
    models = ["aurora", "breeze", "comet", "dune", "ember", "fjord"]
    for kind, price in prices.items():
        facts = {"categories": (kind,)} if known == "category" else {"attributes": {"price": price}}
        site.list(*(Item(f"{model} {kind}", title=f"Acme {model} {kind}", **facts) for model in models))
    for order in range(600):
        model, extras = rng.choice(models), rng.sample(["case", "charger"], 1 + order % 2)
        site.now += HOUR
        site.feed(site.event(f"u{order}", f"{model} {kind}", "purchase") for kind in ("phone", *extras))
    for model in models:
        similar = site.items("x", purpose="similar", context=(f"{model} phone",), n=3)
        assert [item.split()[1] for item in similar] == ["phone"] * 3


@pytest.mark.parametrize("catalog", [False, True], ids=["no catalog", "catalog"])
def test_where_people_view_a_case_before_they_cart_it_a_shoppers_complements_are_still_their_phones(catalog):
    site, rng = Site(), random.Random(0)
    for kind, count in {"phone": 12, "case": 24}.items() if catalog else ():
        site.list(*(Item(f"{kind}-{n}", title=f"{kind} {n}", categories=(kind,)) for n in range(count)))

    def choose_phone(user, compared):
        steps = [*((f"phone-{n}", "view") for n in compared), (f"phone-{compared[-1]}", "cart")]
        return [site.event(user, *step) for step in steps]

    for user in map(str, range(900)):
        site.now += HOUR
        compared = rng.sample(range(12), 3)
        case = f"case-{2 * compared[-1] + rng.randrange(2)}"
        steps = [(case, "view"), (case, "cart"), (f"phone-{compared[-1]}", "purchase"), (case, "purchase")]
        site.feed([*choose_phone(user, compared), *(site.event(user, *step) for step in steps)])
    for n in range(12):
        site.engine.feed(
            [*choose_phone(f"shopper-{n}", [(n + 5) % 12, n]), site.event(f"browser-{n}", f"phone-{n}")]
        )
        for user in (f"shopper-{n}", f"browser-{n}"):
            assert set(site.items(user, purpose="complements", n=2)) == {f"case-{2 * n}", f"case-{2 * n + 1}"}


def test_an_alternative_that_the_user_has_seen_is_as_alike_as_one_that_they_have_not():
    site = Site()
    titles = {
        "mug": "blue enamel mug",
        "seen": "large blue enamel mug",
        "other": "blue plate",
        "far": "oak table",
    }
    site.list(*(Item(item, title=title) for item, title in titles.items()))
    site.feed(site.event(f"{item}-{n}", item, "purchase") for item in titles for n in range(30))
    assert site.items("seen-0", purpose="similar", context=("mug",))[0] == "seen"


def test_the_alternatives_to_what_is_only_ordered_are_not_the_latest_articles():
    site, rng, foods = (
        Site(),
        random.Random(0),
        ["milk", "eggs", "rice", "soap", "tea", "jam", "oats", "salt", "oil"],
    )
    site.list(*(Item(food, title=food, categories=(f"Groceries > {food}",)) for food in foods))
    for day in range(60):
        site.now += DAY
        site.list(Item(f"story-{day}", title=f"Story {day}", categories=("News",)))
        latest = [f"story-{n}" for n in range(max(day - 3, 0), day + 1)]
        site.feed(
            site.event(f"r{day}-{n}", story)
            for n in range(12)
            for story in rng.sample(latest, len(latest))[:2]
        )
        site.feed(
            site.event(f"home-{n}", food, "purchase") for n in range(6) for food in rng.sample(foods, 2)
        )
    assert set(site.items("x", purpose="similar", context=("milk",), n=3)) < set(foods)
