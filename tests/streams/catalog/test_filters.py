import random
from collections import Counter

import numpy as np
import pytest

from clickwise.schemas import Item, Query, Rulebook
from clickwise.schemas.errors import WrongCallError
from clickwise.schemas.settings.rules import Rules
from clickwise.streams.catalog import eligible_items, shortlist
from clickwise.streams.catalog.eligible_items import Eligibility, EligibleCache
from clickwise.streams.catalog.filters import Condition
from support.embedded import DAY, HOUR, START, Site


def mug(name, path, price, **attributes):
    return Item(name, title=name.title(), categories=(path,), attributes={"price": price, **attributes})


def shop(**tree):
    site = Site(**tree)
    site.list(
        mug("blue", "Home > Kitchen > Mugs", 5.0, brand="Acme", published=float(START - HOUR)),
        mug("red", "Home>Kitchen>Mugs", 9.0, brand="Bolt", published=float(START - 3 * DAY)),
        mug("pan", "Home > Kitchen > Pans", 30.0, brand="Acme", released="2023-11-01", code="007"),
        mug("rug", "Home > Floor", 80.0, shelf="new"),
        mug("rake", "Garden > Kitchen", 20.0, brand="Acme"),
    )
    return site


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("category=Home", "blue red pan rug"),
        ("category=Home > Kitchen", "blue red pan"),
        ("category=Home>Kitchen>Mugs|Garden", "blue red rake"),
        ("category!=Home > Kitchen", "rug rake"),
        ("category=Kitchen", ""),
        ("shelf=new", "rug"),
        ("shelf=old", ""),
        ("code=007", "pan"),
        ("code=7", ""),
        ("code<8", "pan"),
        ("published>=now-24h", "blue"),
        ("published<now-90m", "red"),
        ("published>=now-3.5d", "blue red"),
        ("published<2023-11-13", "red"),
        (f"published>{START // 1000 - 7200}", "blue"),
        ("released>=now-30d", "pan"),
        ("released<=now 1h", "pan"),
    ],
)
def test_a_filter_selects(text, wanted):
    assert set(shop().items("u", filters=(text,))) == set(wanted.split())


@pytest.mark.parametrize(
    ("text", "context", "wanted"),
    [
        ("brand=context.brand", "blue", "pan rake"),
        ("price>context.price", "rake", "pan rug"),
        ("price>context.price", "blue pan", "rug"),
        ("price<=context.price*2", "blue", "red"),
        ("category!=context.category", "blue", "pan rug rake"),
        ("published>context.published", "red", "blue"),
        ("brand=context.brand", "rug", ""),
    ],
)
def test_a_filter_against_the_context_selects_in_a_query_and_in_a_placement(text, context, wanted):
    site, context = shop(placements={"page": {"filters": [text]}}), tuple(context.split())
    assert set(site.items("u", filters=(text,), context=context)) == set(wanted.split())
    assert set(site.items("u", placement="page", context=context)) == set(wanted.split())
    assert len(site.items("u", placement="page")) == 5


def test_a_product_without_an_entry_is_a_context_through_its_variant():
    site = shop()
    site.list(Item("tee-s", group="tee", attributes={"brand": "Bolt"}))
    similar = site.queries.similar("tee", Query(filters=("brand=context.brand",)), site.now)
    assert [one["item"] for one in similar["items"]] == ["red"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("prise<5", "no item has the field 'prise'. Perhaps 'price'"),
        ("colour!=red", "no item has the field 'colour'"),
        ("brand<5", "'brand' is text in every item"),
        ("price=cheap", "'price' is a number"),
        ("price>=now-1d", "in no item is 'price' a time"),
        ("published=2023-11-14", "a time"),
        ("published>=now-2w", "now-24h"),
        ("price=<5", "two signs"),
        ("brand=context.brand", "needs context"),
    ],
)
def test_a_filter_that_cannot_be_meant_names_its_cause(text, cause):
    with pytest.raises(WrongCallError, match=cause):
        shop().items("u", filters=(text,))


def test_a_rule_may_name_a_field_before_any_item_has_it(caplog):
    site = Site(lists={"filters": ["shelf=new", "adult!=true"]})
    site.feed([site.event("u", "mug")])
    site.wait(1000)
    assert site.items("u") == []
    with pytest.raises(WrongCallError, match="none is loaded"):
        site.items("u", filters=("price<5",))
    site.list(Item("mug"))
    site.feed([site.event("u", "mug")])
    site.wait(1000)
    assert "no item has the field 'shelf'" in caplog.text
    with pytest.raises(WrongCallError, match="no item has the field 'shelf'"):
        site.items("u")
    site.list(Item("mug", attributes={"shelf": "new"}))
    assert site.items("v") == ["mug"]


def test_a_replay_says_why_its_lists_will_be_empty(caplog):
    site = Site(lists={"filters": ["price<5"]})
    site.engine.replay([[site.event("u", "mug")]])
    assert "'price<5' cannot work: filters read the catalog, and none is loaded" in caplog.text


def test_new_rules_are_checked_against_the_catalog_once_there_is_one():
    book = Rulebook(1, Rules(filters=("prise<5",)))
    assert Site().queries.rules.propose(book)
    with pytest.raises(WrongCallError, match="Perhaps 'price'"):
        shop().queries.rules.propose(book)


def test_an_item_ages_out_of_answers_and_of_published_lists():
    site = shop(lists={"filters": ["published>=now-2h"]}, refresh={"per_second": 0, "per_event": 0})
    site.feed([site.event("u", "rug")])
    site.wait(2000)
    assert [one.item for one in site.held["u"].items] == site.items("u") == ["blue"]
    site.now += HOUR
    site.wait(2000)
    assert site.held["u"].items == site.items("u") == []


def test_in_a_replay_each_request_sees_the_filter_at_its_own_time():
    site = shop(lists={"filters": ["published>=now-2h"]})
    times = (START + 1000, START + HOUR - 5000, START + HOUR + 5000)
    site.engine.replay([[site.event("u", kind="request", time=at, arrival=at) for at in times]])
    assert [len(made.items) for _, made in site.published] == [1, 1, 0]


def test_queries_with_new_bounds_leave_the_rules_views_alone(monkeypatch):
    site = shop(placements={"cheap": {"filters": ["price<10"]}, "new": {"filters": ["published>now-1d"]}})
    built, rebuild = [], eligible_items.EligibleItems._rebuild
    monkeypatch.setattr(eligible_items, "CACHE_BYTES", 0)
    monkeypatch.setattr(
        eligible_items.EligibleItems, "_rebuild", lambda self: built.append(self.rules) or rebuild(self)
    )
    for turn in range(3):
        site.items("u", placement="cheap")
        site.items("u", placement="new")
        site.now += 5000
        for bound in range(40):
            site.items("u", filters=(f"price<{turn}.{bound}", "brand=context.brand"), context=("blue",))
    assert sum(not rules.passing for rules in built) == 2


FILTERS = ["price<5", "price>=3", "price=2|3", "tag=x", "tag!=y|z", "category=a", "category!=a > b"]
FILTERS += ["size>4", "size=03|m", "new=true", "published>=now-1m", "published<now", "group!=g1"]


def any_entry(rng, name):
    attributes = {
        "price": float(rng.randrange(8)),
        rng.choice(["size", "Size"]): rng.choice(["03", "m", "7", 5.0, ("m", 9.0)]),
        "new": rng.random() < 0.5,
        "published": float(START + rng.randrange(-60, 200) * 1000),
    }
    return Item(
        name,
        rng.random() < 0.8,
        categories=tuple(rng.sample(["a > b", "a > c", "d"], rng.randrange(3))),
        tags=tuple(rng.sample("xyz", rng.randrange(3))),
        group=rng.choice([None, None, "g1", "g2", "i1"]),
        expires=rng.choice([None, None, START + rng.randrange(200) * 1000]),
        attributes={key: value for key, value in attributes.items() if rng.random() < 0.8},
    )


def literally_shown(entries, unlisted, rules, now):
    """Each product's name, and the name under which a list holds it."""
    groups = {one.group for one in entries.values()} - {None}
    shown = {name: name for name in unlisted - entries.keys() - groups if rules.admits(name, None)}
    selling = {name for name, one in entries.items() if one.available and (one.expires or now + 1) > now}
    for name, one in sorted(
        entries.items(), key=lambda pair: (pair[1].group not in (None, pair[0]), pair[0])
    ):
        product = one.group or name
        own = entries.get(product)
        held_back = own and (product not in selling or own.group not in (None, product))
        if name in selling and not held_back and rules.admits(name, one, now):
            shown.setdefault(product, name)
    return shown


@pytest.mark.parametrize("seed", range(4))
def test_columns_and_updates_agree_with_reading_each_entry(seed):
    rng, site = random.Random(seed), Site()
    model, unlisted = site.engine.core.model, {f"i{n}" for n in range(25, 40)}
    site.feed(site.event("u", name) for name in unlisted)
    every_rules = [
        Eligibility(
            tuple(map(Condition.parse, rng.sample(FILTERS, rng.randrange(3)))),
            rng.choice([None, None, frozenset(["g1", "i26", "i27"])]),
            frozenset(rng.sample(["g2", "i28"], rng.randrange(2))),
            rng.random() < 0.3,
            ((Condition.parse(rng.choice(FILTERS)), 2.0),),
        )
        for _ in range(6)
    ]
    model.claim(["g1", "g2"])
    kept = EligibleCache(model)
    for step in range(70):
        site.now += 2000
        site.list(*(any_entry(rng, f"i{rng.randrange(30)}") for _ in range(2 if step % 2 else 300)))
        entries = {one.item: one for one in model.catalog.entries.values()}
        for rules in every_rules:
            wanted = literally_shown(entries, unlisted, rules, site.now)
            for view in (kept.under(rules), EligibleCache(model).under(rules)):
                products = np.flatnonzero(view.shown_as[: model.slot_count]).astype(np.int32)
                names = model.names(view.shown_as[products])
                assert dict(zip(model.names(products), names, strict=True)) == wanted
                boosted = [rules.boosts[0][0].holds(entries.get(name), site.now) for name in names]
                assert (view.boosts[products] > 0).tolist() == boosted


@pytest.mark.parametrize("text", ["price<900", "price<40", "price<1"])
def test_the_shortlist_gives_the_top_items_that_reading_every_row_does(text, monkeypatch):
    rng, site = random.Random(1), Site()
    site.list(*(Item(f"i{n}", attributes={"price": float(n * 7 % 1000)}) for n in range(5000)))
    model = site.engine.core.model
    rules = Eligibility((Condition.parse(text),), boosts=((Condition.parse("price<20"), 30.0),), passing=True)
    monkeypatch.setattr(shortlist, "RATE_DRIFT", 0)
    quick = shortlist.Shortlist(model)
    for _ in range(3):
        site.feed(site.event(f"u{n}", f"i{int(5000 * rng.random() ** 3)}") for n in range(500))
        found = eligible_items.EligibleItems(model, rules, quick).top_items
        with monkeypatch.context() as patch:
            patch.setattr(shortlist, "FEW", 10**9)
            wanted = eligible_items.EligibleItems(model, rules, quick).top_items
        assert found["slots"].tolist() == wanted["slots"].tolist()
        assert found["overflowed"] == wanted["overflowed"]


def test_caps_count_a_whole_path_or_its_top():
    site = Site(lists={"n": 6, "max_per_category": 2, "max_per_department": 3, "exploration": 0.3})
    site.list(
        *(Item(f"{a}{b}{n}", categories=(f"{a} > {b}",)) for a in "ab" for b in "xyz" for n in range(9))
    )
    site.feed(site.event(f"u{user}", f"a{b}{n}") for user in range(9) for b in "xy" for n in range(user, 9))
    for user in ("stranger", "u7", "u8"):
        items = site.items(user)
        assert sorted(item[0] for item in items) == list("aaabbb")
        assert max(Counter(item[:2] for item in items).values()) <= 2
