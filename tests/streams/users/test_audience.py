import pytest

from clickwise.models.online.audience import COMPANY, OPENS_SESSION, PAUSE, SENIORITY, mean_trait
from support.embedded import DAY, Site


def test_an_item_knows_who_touches_it_and_when():
    site = Site()
    for user in map(str, range(20)):
        site.feed([site.event(user, "door"), site.event(user, "hall")])
        site.now += DAY
        basket = site.event(user, "bread")
        site.feed([basket, site.event(user, "butter", time=basket.time)])
    model = site.engine.core.model

    def trait(which):
        names = ["door", "hall", "bread", "butter"]
        return [mean_trait(row, which) for row in model.items.statistics["audience"][model.find(names)]]

    assert [round(share) for share in trait(OPENS_SESSION)] == [1, 0, 1, 1]
    door, hall, bread, butter = trait(SENIORITY)
    assert 0 == door < hall < bread == butter
    door, hall, bread, butter = trait(PAUSE)
    assert hall < door < bread == butter
    assert [mean > 0 for mean in trait(COMPANY)] == [False, False, False, True]


def test_a_members_score_is_below_one_however_keen_they_are():
    site = Site()
    for user, days in (("keen", 30), ("less", 10), ("once", 1)):
        for _ in range(days):
            site.feed(site.event(user, item) for item in ("mug", "pot", "tea"))
    members = site.engine.audience("mug", now_ms=site.now)
    assert [one.user for one in members] == ["keen", "less", "once"]
    assert 1 > members[0].score > members[1].score > members[2].score > 0


def test_buyers_who_are_due_come_before_those_who_buy_only_what_goes_with_it():
    site = Site()
    for day in range(25):
        for n in range(12):
            basket = ["bread", "milk"] * (day % 4 == 0 and (day < 24 or n == 0)) if n < 6 else ["bread"]
            time = site.now
            site.feed(site.event(f"u{n}", item, "purchase", time=time) for item in basket)
        site.now += DAY
    users = [one.user for one in site.engine.audience("milk", now_ms=site.now)]
    assert set(users[:5]) == {f"u{n}" for n in range(1, 6)} and len(users) == 11


@pytest.mark.parametrize("shop", [False, True])
def test_an_articles_audience_starts_with_those_who_have_not_read_it(shop):
    site = Site()
    for n in range(200):
        read = [f"story{at}" for at in range(8)] + ["scoop"] * (n >= 160)
        site.feed(site.event(f"u{n}", item) for item in read)
        if shop:
            kinds = ("view", "cart", "purchase") if n else ("view",)
            site.feed(site.event(f"c{n}", item, kind) for kind in kinds for item in ("sofa", "cushion"))
    assert {one.user for one in site.engine.audience("scoop", 160, site.now)} == {f"u{n}" for n in range(160)}
    if shop:
        (browser,) = site.engine.audience("sofa", 1, site.now)
        assert browser.user == "c0" and browser.score > 0.5
