"""The lists that are the same for everyone: what rises, what sells, and a first visit's."""

import random

import pytest

from clickwise.schemas import Item
from support.embedded import DAY, HOUR, Site


def pass_day(site, visits):
    site.now += DAY - 1000 * len(visits)
    site.feed(site.event(*visit) for visit in visits)


def grocer(days):
    """Sixty homes buy staples every other day, and one a day buys cherries."""
    site = Site()
    for day in range(days):
        staples = [
            (f"home-{n}", item, "purchase") for n in range(day % 2, 60, 2) for item in ("milk", "eggs")
        ]
        pass_day(site, [*staples, (f"home-{day}", "cherries", "purchase")])
    return site


@pytest.mark.parametrize("days", [12, 70], ids=["young", "old"])
@pytest.mark.parametrize("window", [None, "1d"])
def test_what_rises_is_trending_and_a_regulars_habit_is_not(days, window):
    site = grocer(days)
    site.feed(site.event(f"home-{n}", "cherries", "purchase") for n in range(15))
    assert site.items("x", purpose="trending", window=window)[0] == "cherries"
    assert site.items("x", purpose="best-sellers")[-1] == "cherries"


def test_a_busy_hour_for_the_whole_site_makes_no_favourite_trend():
    site, people = Site(), iter(range(10**6))

    def hour(**visitors):
        visits = [item for item, count in visitors.items() for _ in range(count)]
        random.Random(0).shuffle(visits)
        site.now += HOUR - 1000 * len(visits)
        site.feed(site.event(f"u{next(people)}", item) for item in visits)

    for _ in range(9 * 24):
        hour(first=12, second=8, third=6, umbrella=1)
    for _ in range(3):
        hour(first=48, second=32, third=24, umbrella=20)
    assert site.items("x", purpose="trending", window="2h")[0] == "umbrella"
    assert site.items("x", purpose="trending")[0] == "umbrella"


def test_where_nobody_has_bought_best_sellers_are_the_most_visited_and_do_not_claim_to_sell():
    site = Site()
    for item, visitors in {"second": 20, "first": 30, "third": 10, "sold": 1, "last": 2}.items():
        site.feed(site.event(f"{item}-{n}", item) for n in range(visitors))
    site.feed([site.event("buyer", "sold", "purchase")])
    entries = site.entries("x", purpose="best-sellers")
    assert [entry.item for entry in entries] == ["sold", "first", "second", "third", "last"]
    assert [entry.item for entry in entries if entry.reason == "best_selling"] == ["sold"]


def test_an_old_item_that_fills_up_the_new_arrivals_is_not_called_new():
    site = Site()
    ages = {"old": 90 * DAY, "new": DAY}
    site.list(*(Item(item, attributes={"published": site.now - age}) for item, age in ages.items()))
    site.feed(site.event(f"u{n}", "old") for n in range(5))
    reasons = {entry.item: entry.reason for entry in site.entries("x", purpose="new-arrivals")}
    assert reasons == {"new": "new_arrival", "old": "trending"}


def test_a_first_visit_to_a_quiet_shop_is_not_shown_the_last_customers_basket():
    site, rng = Site(), random.Random(0)
    for order in range(240):
        lines = [*(["milk", "eggs"] * (order % 2)), *(f"other-{n}" for n in rng.sample(range(20), 2))]
        site.now += 3 * HOUR
        site.feed(site.event(f"u{order}", item, "purchase") for item in lines)
    site.now += 9 * HOUR
    basket = {"bleach", "rope", "spade"}
    site.feed(site.event("night-owl", item, "purchase") for item in sorted(basket))
    assert not basket & set(site.items("stranger", n=5))
