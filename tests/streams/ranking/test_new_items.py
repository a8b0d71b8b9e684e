"""New items in a simulated shop, where each user keeps to one department."""

import logging
import random
import sys

import pytest

from clickwise.schemas import Item, Query
from clickwise.schemas.errors import ClickwiseError
from support.embedded import DAY, Site

THINGS = {"a": "teapot kettle saucer", "b": "shovel trowel planter", "c": "pencil eraser notebook"}
STYLES = ("classic", "vintage", "budget", "deluxe", "compact")
TEXT_MODEL = "Xenova/all-MiniLM-L6-v2"
NEW = {"filters": ("tags=new",)}


def entry(name, department, number, **fields):
    title = f"{STYLES[number % 5]} {THINGS[department].split()[number // 5]} {department}{number}x"
    return Item(name, title=title, categories=(f"department {department}",), **fields)


CATALOG = [entry(f"{one}{number}", one, number) for one in THINGS for number in range(15)]


def shop(**settings):
    site = Site(lists={"exploration": 0}, **settings)
    site.list(*CATALOG)
    return site.learn_tastes("abc", users=600)


@pytest.fixture(scope="module")
def site():
    site = shop()
    site.list(
        *(entry(f"new-{one}{number}", one, number, tags=("new",)) for one in THINGS for number in (0, 14))
    )
    return site


def similar(site, item, **query):
    return [
        (one["item"], one["reason"]) for one in site.queries.similar(item, Query(**query), site.now)["items"]
    ]


def test_a_best_sellers_new_twin_is_among_its_first_similar_items_at_once(site):
    assert ("new-a0", "similar_content") in similar(site, "a0")[:3]


@pytest.mark.parametrize("kind", ["view", "purchase"])
def test_old_stock_that_nobody_wants_comes_after_the_alternatives_that_sell(kind):
    site, rng = Site(), random.Random(0)
    kettles = [f"kettle{n}" for n in range(12)]
    site.list(*CATALOG, *(Item(name, title="steel kettle 2 l", categories=("kettles",)) for name in kettles))
    for user in range(600):
        site.now += DAY // 20
        items = [rng.choice(kettles[:4]), *(one.item for one in rng.sample(CATALOG, 3))]
        site.engine.feed([site.event(f"u{user}", item, kind) for item in items])
    site.feed([site.event("u0", "kettle11", kind)])
    assert {item for item, _ in similar(site, "kettle0", n=3)} == {"kettle1", "kettle2", "kettle3"}
    site.list(Item("new", title="steel kettle 2 l", categories=("kettles",)))
    assert "new" in dict(similar(site, "kettle0", n=3))


def test_a_few_visitors_of_its_own_say_more_of_an_items_alternatives_than_its_lenders_do():
    site = Site()
    site.list(*(Item(f"sku-{n}", title=f"Item {n}", categories=(f"shelf {n % 2}",)) for n in range(40)))
    site.feed(
        site.event(f"u{user}", f"sku-{user % 10 * 4 + step}") for user in range(60) for step in range(4)
    )
    assert {item for item, _ in similar(site, "sku-20", n=3)} == {"sku-21", "sku-22", "sku-23"}


def test_a_new_items_similar_items_are_those_of_its_kind(site):
    found = [item for item, _ in similar(site, "new-b0", n=5)]
    assert "b0" in found[:2] and all(item.removeprefix("new-")[0] == "b" for item in found)


@pytest.mark.parametrize("department", THINGS)
def test_new_items_go_by_the_users_taste(site, department):
    users = [f"{department}-{number}" for number in range("abc".index(department), 60, 3)]
    firsts = [site.items(user, n=2, **NEW) for user in users]
    assert all(first[0].startswith(f"new-{department}") for first in firsts)


def test_a_stranger_gets_the_twins_of_best_sellers_first(site):
    assert set(site.items("stranger", n=3, **NEW)) == {"new-a0", "new-b0", "new-c0"}


@pytest.mark.parametrize("seed", range(3))
def test_an_items_own_visitors_outweigh_its_words(seed):
    site = shop(seed=seed)
    site.list(entry("odd", "a", 3, tags=("new",)), entry("plain", "b", 14, tags=("new",)))
    assert site.items("b-1", n=1, **NEW) == ["plain"]
    for number in random.Random(0).sample(range(4, 600, 3), 80):
        site.feed([site.event(f"b-{number}", "odd")])
    assert site.items("b-1", n=1, **NEW) == ["odd"]


def test_a_product_is_described_by_its_variants():
    site = shop()
    site.list(*(entry(f"twin-{size}", "a", 0, group="twin") for size in "sm"))
    assert "twin-m" in dict(similar(site, "a0", n=3))


def test_a_shops_own_embedding_counts():
    site, vectors = Site(), {"x": (1.0, 0.0, 0.2), "near": (1.0, 0.1, 0.2), "far": (-1.0, 0.5, 0.0)}
    site.list(*(Item(name, title="picture", attributes={"embedding": one}) for name, one in vectors.items()))
    assert [item for item, _ in similar(site, "x")] == ["near", "far"]


def test_lists_are_the_same_after_a_restart(tmp_path):
    site = shop(state=str(tmp_path))
    site.list(*(entry(f"new{number}", "a", number, tags=("new",)) for number in range(15)))
    before = site.entries("a-0", **NEW)
    site.engine.close()
    again = Site(lists={"exploration": 0}, state=str(tmp_path))
    again.now = site.now
    assert again.entries("a-0", **NEW) == before
    again.engine.close()


@pytest.mark.slow
def test_sentence_vectors_join_synonyms_and_serve_without_the_model(tmp_path, caplog):
    titles = {
        "sofa": "Sofa",
        "hose": "Garden hose",
        "drill": "Cordless drill",
        "couch": "Couch",
        "tea": "Green tea",
    }

    def lookalikes(**learning):
        site = Site(state=str(tmp_path), learning=learning)
        site.list(*(Item(name, title=title) for name, title in titles.items()))
        site.engine.replay([])
        found = site.queries.similar("sofa", Query(n=1), site.now)["items"]
        site.engine.close()
        return found

    with_model = lookalikes(text_model=TEXT_MODEL)
    assert (with_model[0]["item"], with_model[0]["reason"]) == ("couch", "similar_content")
    with caplog.at_level(logging.WARNING):
        assert lookalikes() == with_model
    assert "no learning.text_model" in caplog.text
    assert lookalikes(text_model="") != with_model


def test_a_text_model_that_cannot_be_loaded_stops_the_start(tmp_path, monkeypatch):
    with pytest.raises(ClickwiseError, match=r"tokenizer\.json"):
        Site(learning={"text_model": str(tmp_path)})
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ClickwiseError, match=r"clickwise\[text\]"):
        Site(learning={"text_model": str(tmp_path)})


def test_where_nobody_browses_a_new_item_is_still_like_its_original_and_not_like_other_new_ones():
    site, titles = Site(), ("rabbit night light", "jumbo storage bag", "paper chain kit", "water bottle")
    site.list(*(Item(title, title=title) for title in titles))
    site.feed(site.event(f"u{n}", titles[n % 4], "purchase") for n in range(2000))
    site.list(*(Item(f"new {title}", title=f"{title} pale purple") for title in titles))
    site.wait(1000)
    assert [similar(site, f"new {title}")[0][0] for title in titles] == list(titles)


def test_where_nobody_browses_alternatives_are_of_the_items_kind_and_not_what_its_buyers_buy_later():
    site, rng = Site(lists={"exploration": 0}), random.Random(0)
    kinds = {"grinder": "Coffee > Grinders", "beans": "Coffee > Beans", "tin": "Baking > Tins"}
    site.list(
        *(
            Item(f"{kind}{n}", title=f"{STYLES[n]} {kind}", categories=(path,))
            for kind, path in kinds.items()
            for n in range(3)
        )
    )
    for kind in ("grinder", "beans", "beans"):
        site.now += 7 * DAY
        site.feed(site.event(f"u{n}", f"{kind}{rng.randrange(3)}", "purchase") for n in range(300))
    found = similar(site, "grinder0")
    assert {item for item, _ in found[:2]} == {"grinder1", "grinder2"}
    assert "viewed_together" not in {reason for _, reason in found}


def test_among_new_items_a_favourite_of_long_ago_still_counts():
    site = shop()
    for _ in range(12):
        site.now += DAY
        site.do("ann", "b0")
    site.now += DAY
    site.feed(site.event("ann", f"plain{n}") for n in range(150))
    site.list(*(entry(f"new-{one}", one, 0, tags=("new",)) for one in THINGS))
    assert site.items("ann", **NEW)[0] == "new-b"


def test_a_site_that_sends_clicks_and_no_views_is_one_where_people_browse():
    site = Site(model="covisitation")
    visits = [(f"u{n}", f"{'abc'[n % 3]}{number}") for n in range(2000) for number in (n % 4, 4 + n % 5)]
    site.feed(site.event(user, item, "click") for user, item in visits)
    site.feed(site.event(f"buyer{n}", "gift", "purchase") for n in range(200))
    reasons = {entry.reason for entry in site.engine.recommend("u0", Query(n=5), site.now).items}
    assert "viewed_together" in reasons and "bought_together" not in reasons
