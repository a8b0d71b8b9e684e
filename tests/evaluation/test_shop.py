from collections import Counter
from statistics import median

import pytest

from clickwise.evaluation.shop import DAY, START, Shop
from clickwise.schemas import Entry, Recommendations
from clickwise.schemas.event import lines_of


def best_for(shop, user):
    shopper = shop.shoppers[user]
    ranked = sorted(shop.products.values(), key=lambda one: -one.appeal * shopper.taste(one))
    return [product.entry.item for product in ranked[:10]]


def test_a_seed_fixes_the_log():
    assert Shop(1).log(1) == Shop(1).log(1)
    assert Shop(1).log(1) != Shop(2).log(1)


def test_a_log_is_ordered_and_has_a_funnel():
    events, catalog = Shop().log(5)
    times = [event.time for event in events]
    kinds = Counter(event.kind for event in events)
    assert times == sorted(times)
    assert 4.9 * DAY < times[-1] - START < 5.1 * DAY
    assert kinds["view"] > kinds["cart"] > kinds["purchase"] > 100
    assert {item for event in events for item in event.items or [event.item]} <= {
        entry.item for entry in catalog
    }
    assert len(catalog) > 240


def test_suitable_lists_earn_more_clicks_from_the_same_visits():
    suited, fixed = Shop(), Shop()
    good = [suited.step(lambda user: best_for(suited, user)) for _ in range(1500)]
    poor = [fixed.step(lambda user: list(fixed.products)[:10]) for _ in range(1500)]
    assert [(page.user, page.changes) for page in good] == [(page.user, page.changes) for page in poor]
    assert sum(bool(page.clicked) for page in good) > 2 * sum(bool(page.clicked) for page in poor)


def test_reactions_name_the_list():
    shop = Shop()

    def recommend(user):
        entries = [Entry(item, 1.0, "test") for item in best_for(shop, user)]
        return Recommendations(user, entries, "l-1", 1, 0, None, "default")

    page = next(page for _ in range(100) if (page := shop.step(recommend)).clicked)
    assert [event.kind for event in page.events[:3]] == ["impression", "click", "view"]
    assert page.clicked in page.events[0].items
    assert {event.list for event in page.events[:3]} == {"l-1"}


def test_the_first_places_are_clicked_more():
    def clicks(arrange):
        shop = Shop(new_items_a_day=0)
        return sum(
            bool(shop.step(lambda user: arrange(best_for(shop, user)[:1])).clicked) for _ in range(1500)
        )

    assert clicks(lambda best: best) > 1.3 * clicks(lambda best: ["none"] * 9 + best)


@pytest.fixture(scope="module")
def month():
    """The shop, its pages, and each user's purchases as (time, product)."""
    shop = Shop(shoppers=150, pages_a_day=700, new_items_a_day=0)
    pages, bought = [shop.step(lambda user: ()) for _ in range(21_000)], {}
    for event in (event for page in pages for event in page.events if event.kind == "purchase"):
        products = [shop.products[item] for item in event.items or [event.item]]
        bought.setdefault(event.user, []).extend((event.time, product) for product in products)
    return shop, pages, bought


def test_the_events_account_for_all_the_money(month):
    shop, pages, bought = month
    revenue, margin, kinds = 0, 0, Counter()
    for event in (event for page in pages for event in page.events if event.value):
        sign = 1 if event.kind == "purchase" else -1
        kinds[event.kind, bool(event.items)] += 1
        for item, money, units in zip(event.items or [event.item], *lines_of(event), strict=True):
            listed = shop.products[item].entry.attributes
            assert money == pytest.approx(listed["price"] * units)
            assert any(time <= event.time and one.entry.item == item for time, one in bought[event.user])
            revenue, margin = revenue + sign * money, margin + sign * listed["margin"] * units
    assert sum(page.revenue for page in pages) == pytest.approx(revenue)
    assert sum(page.margin for page in pages) == pytest.approx(margin)
    assert kinds["purchase", False] > kinds["purchase", True] > kinds["return", False] > 10


def test_consumables_come_round_again_and_accessories_follow(month):
    gaps, again, accessories = [], Counter(), Counter()
    for purchases in month[2].values():
        last, nouns = {}, {product.line.noun for _, product in purchases}
        for time, product in purchases:
            line, item = product.line, product.entry.item
            again[line.consumable] += item in last
            if item in last and line.consumable:
                gaps.append((time - last[item]) / DAY / line.lasts_days)
            if line.goes_with:
                accessories[line.goes_with in nouns] += 1
            last[item] = time
    assert again[True] > 40
    assert again[False] == 0
    assert 0.7 < median(gaps) < 1.5
    assert accessories[True] > accessories[False]
