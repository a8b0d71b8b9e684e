"""A return takes back what was paid, from where that was counted, and no more."""

import pytest

from clickwise.schemas import Item, Query
from clickwise.streams.experiments.outcomes import MOST_BOUGHT
from clickwise.streams.state.item_record import key_of
from support.embedded import Site
from support.reading import decode

RULES = {"variants": {"only": {}}, "placements": {"home": {}, "cart": {}}}


@pytest.fixture
def site():
    return Site(**RULES)


def revenue(site):
    site.engine.fold()
    (only,) = site.queries.experiments().variants
    return only.revenue


def by_placement(site):
    site.engine.fold()
    return {one.placement: one.revenue for one in site.queries.placements("day", 30, site.now).placements}


def buy(site, item, value, placement=None):
    made = placement and site.engine.recommend("ann", Query(placement=placement), site.now).list
    site.do("ann", item, "purchase", value=value, list=made)


def test_an_order_that_is_cancelled_and_refunded_is_taken_back_once(site):
    products = [{"product_id": "mug", "price": 10, "quantity": 2}, {"product_id": "pot", "price": 30}]
    order = {"type": "track", "userId": "ann", "properties": {"total": 55, "products": products}}
    buy(site, "tea", 4.0)
    for name, expected in (("Completed", 59), ("Cancelled", 4), ("Refunded", 4)):
        site.feed(decode([order | {"event": f"Order {name}", "messageId": name}], "segment").events)
        assert revenue(site) == expected


def test_a_return_takes_no_more_than_was_paid(site):
    buy(site, "tea", 4.0)
    buy(site, "mug", 30.0, "home")
    for value, left in ((10.0, 20), (500.0, 0), (10.0, 0)):
        site.do("ann", "mug", "return", value=value)
        assert (revenue(site), by_placement(site)) == (4 + left, {"home": left})


def test_a_refund_with_only_a_total_is_taken_back_whole(site):
    site.do("ann", "", "purchase", items=("sofa", "mug"), amounts=(90.0, 10.0))
    site.do("ann", "", "return", items=("sofa", "mug"), value=100.0)
    assert revenue(site) == 0


@pytest.mark.parametrize("sofa", [{"price": 300}, {}])
def test_an_order_with_only_a_total_is_shared_by_the_catalogs_prices(site, sofa):
    site.list(Item("mug", attributes={"price": 10}), Item("sofa", attributes=sofa))
    site.do("ann", "mug", "click", list=site.engine.recommend("ann", Query(placement="home"), site.now).list)
    site.do("ann", "", "purchase", items=("sofa", "mug"), quantities=(1.0, 2.0), value=320.0)
    assert (revenue(site), by_placement(site)) == (320, {"home": 20})
    site.do("ann", "sofa", "return", value=300.0)
    assert (revenue(site), by_placement(site)) == (20, {"home": 20})


def test_each_purchase_goes_back_to_where_it_was_counted():
    site = Site(placements=RULES["placements"])
    buy(site, "mug", 10.0, "home")
    buy(site, "sofa", 900.0)
    site.put(**RULES)
    buy(site, "mug", 12.0, "cart")
    site.do("ann", "sofa", "return", value=900.0)
    assert revenue(site) == 12
    site.do("ann", "mug", "return", value=22.0)
    assert (revenue(site), by_placement(site)) == (0, {"home": 0, "cart": 0})


def test_purchases_too_old_to_be_listed_give_back_only_their_money(site):
    site.feed(site.event("ann", f"i{n}", "purchase", value=1.0) for n in range(MOST_BOUGHT + 3))
    for value, left in ((1.0, 2), (900.0, 0)):
        site.do("ann", "i0", "return", value=value)
        assert revenue(site) == MOST_BOUGHT + left


def test_a_purchase_that_was_stored_with_only_its_unit_price(site):
    buy(site, "mug", 30.0)
    row = b'[1,1,"only",{"":{"purchases":1,"revenue":300000}},[],{"%d":[1,null,100000]}]' % key_of("mug")
    site.engine.store.write([(b"xann", row)])
    site.do("ann", "mug", "return", quantity=2.0)
    assert revenue(site) == 10
