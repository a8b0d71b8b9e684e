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
