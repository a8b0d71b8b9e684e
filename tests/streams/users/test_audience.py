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
