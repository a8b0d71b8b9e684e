from collections import Counter

from clickwise.evaluation.shop import DAY, START, Shop
from clickwise.schemas import Entry, Recommendations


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
    assert {event.item for event in events} <= {entry.item for entry in catalog}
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
    assert {event.list for event in page.events} == {"l-1"}
