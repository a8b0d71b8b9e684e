"""What one visitor, a few fresh cookies or a silence may do to a simulated site's lists."""

import random

import pytest

from clickwise.models.online.features import column
from clickwise.schemas import Query
from support.embedded import DAY, HOUR, MINUTE, START, Site

REGULARS = [f"{'abcd'[n % 4]}-{n}" for n in range(200)]


def established(start=START):
    """Regulars who come back over ten days, among passers-by. `a0` leads, and nobody wants `junk`."""
    site, rng = Site(lists={"exploration": 0}), random.Random(0)
    site.now = start
    site.feed([site.event("once", "junk")])
    for hour in range(240):
        site.now += HOUR
        users = [*rng.sample(REGULARS, 4), f"a-passing-{hour}"]
        picks = [(user, int(40 * rng.random() ** 2)) for user in users for _ in range(3)]
        site.feed(site.event(user, f"{user[0]}{number}") for user, number in picks)
    return site


def trending(site):
    return [entry["item"] for entry in site.queries.trending(Query(), site.now)["items"]]


def planted(site):
    """Where the junk shows."""
    similar = [entry["item"] for entry in site.queries.similar("a0", Query(n=3), site.now)["items"]]
    lists = sum("junk" in site.items(user) for user in REGULARS)
    return "junk" in similar, "junk" in trending(site), "junk" in site.items("stranger"), lists


@pytest.mark.parametrize("pause", [0, 20_000])
def test_alternating_views_plant_nothing(pause):
    site = established()
    for _ in range(20):
        site.now += 100 * pause
        site.feed(site.event("planter", item) for item in ("a0", "junk") * 50)
    assert planted(site) == (False, False, False, 0)
    assert site.queries.item("junk")["counts"] == {"view": 1001}


def test_many_sessions_of_one_user_plant_nothing():
    site = established()
    for n in range(300):
        site.now += 15_000
        site.feed([site.event("planter", "junk", session=f"s{n}")])
    assert planted(site) == (False, False, False, 0)


@pytest.mark.parametrize(
    "visit", [["junk"], ["a0", "junk"], ["junk", "a0"], ["a1", "a2", "a3", "a0", "junk"]]
)
@pytest.mark.parametrize("at_once", [True, False])
def test_fresh_cookies_plant_nothing(visit, at_once):
    site = established()
    visits = [[site.event(f"cookie-{n}", item) for item in visit] for n in range(50)]
    for events in [[event for one in visits for event in one]] if at_once else visits:
        site.feed(events)
    assert planted(site) == (False, False, False, 0)


def test_one_customers_basket_is_no_trend():
    site = established()
    site.now += 3 * HOUR
    site.feed(site.event(user, f"bulk-{n}", "purchase") for user in ("a-0", "b-1") for n in range(20))
    assert not any(item.startswith("bulk") for item in trending(site))


def test_a_breaking_story_leads_within_minutes():
    site = established()
    for n in range(30):
        site.now += 5000
        site.feed([site.event(REGULARS[n], "story"), site.event(f"newcomer-{n}", "story")])
    assert trending(site)[0] == site.items("stranger")[0] == "story"


def test_a_site_that_was_silent_serves_as_it_did():
    site = established()
    before = [site.items(user) for user in REGULARS], trending(site)

    def kept():
        lists = [site.items(user) for user in REGULARS]
        return sum(len({*old} & {*new}) for old, new in zip(before[0], lists, strict=True)) / 2000

    site.now += 300 * DAY
    assert kept() > 0.95 and len({*trending(site)} & {*before[1]}) >= 8
    for n in range(40):
        site.now += MINUTE
        site.feed([site.event(f"back-{n}", f"{'abcd'[n % 4]}{n % 5}")])
    model = site.engine.core.model
    assert model.clock > site.now - HOUR and kept() > 0.8
    assert model.items.statistics["trend"][model.find(["a0"])[0], -1] > 50


def test_the_first_items_touched_after_a_silence_keep_their_visitors_of_the_week_before_it():
    def people(pause):
        site = established()
        site.now += pause
        for n in range(40):
            site.now += MINUTE
            site.feed([site.event(f"back-{n}", "a0")])
        site.items("a-8", candidates=("a0", "a1"), purpose="next")
        return site.engine.core.runner.work["x"][:2, column("people_week")].tolist()

    # Spans of time merge, so the count is within a tenth or so.
    assert people(300 * DAY) == pytest.approx(people(HOUR), abs=0.05)
