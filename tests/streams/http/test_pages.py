import pytest

from support.web import items_of


def test_a_page_has_each_list_by_its_own_rules_and_no_item_twice(shop):
    lists = [{"purpose": "recently-viewed", "n": 2}, {"placement": "cheap"}, {"fields": ["title"]}, {}]
    status, page = shop.request("POST", "/v1/pages", {"user": "u5", "context": ["sku-23"], "lists": lists})
    recent, cheap, titled, _ = page["lists"]
    assert status == 200 and items_of(recent) == ["sku-22", "sku-21"]
    assert len(cheap["items"]) == 3 and titled["items"][0]["fields"]["title"]
    items = [item for one in page["lists"] for item in items_of(one)]
    assert len(items) == len({*items} - {"sku-23"}) == 25


@pytest.mark.parametrize(
    ("page", "named"),
    [
        ({"lists": []}, "user"),
        ({"user": "u1", "lists": [{}, {"purpose": "best"}]}, "lists[1]"),
        ({"user": "u1", "lists": [{"size": 3}]}, "size"),
        ({"user": "u1", "lists": [{}] * 21}, "at most 20"),
    ],
)
def test_a_wrong_page_is_refused_with_its_cause(shop, page, named):
    status, answer = shop.request("POST", "/v1/pages", page)
    assert status == 400 and named in str(answer)


def test_a_query_takes_a_purpose_an_objective_and_a_window(shop):
    path = "/v1/users/u5/recommendations?"
    assert items_of(shop.get(path + "purpose=recently-viewed")) == [f"sku-{n}" for n in (23, 22, 21, 20)]
    assert len(shop.get(path + "purpose=best-sellers&window=7d&objective=revenue")["items"]) == 10
    assert shop.request("GET", path + "window=7")[0] == 400


def test_an_audience_is_of_the_items_own_crowd(shop):
    users = shop.get("/v1/items/sku-21/audience?n=6")["users"]
    assert {one["user"] for one in users} == {f"u{n}" for n in range(5, 60, 10)}
    assert shop.request("GET", "/v1/items/nothing/audience")[0] == 404
    assert shop.request("GET", "/v1/items/sku-21/audience?n=0")[0] == 400


def test_an_audience_does_not_pass_over_a_filter_that_it_lacks(shop):
    status, answer = shop.request("GET", "/v1/items/sku-21/audience?filter=market=de")
    assert status == 400 and "`filter`" in answer["error"]
    assert shop.get("/v1/items/-/audience?id=sku-21&n=2")["users"]


@pytest.mark.parametrize(
    ("path", "choices"),
    [
        ("experiments?goal=money", "revenue, conversion, clicks."),
        ("placements?by=week", "hour, day."),
        ("trending?purpose=simlar", "for-you, next, similar"),
    ],
)
def test_a_wrong_choice_is_answered_with_the_right_ones(shop, path, choices):
    status, answer = shop.request("GET", f"/v1/{path}")
    assert status == 400 and f"Choose from {choices}" in answer["error"]
