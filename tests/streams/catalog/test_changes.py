import json
import random

import pytest

from clickwise.schemas import Item, Query
from clickwise.schemas.errors import ClickwiseError, WrongCallError
from clickwise.schemas.readers.catalog import decode_patch
from clickwise.schemas.readers.catalog.patch import Omission, WholeCatalog
from clickwise.streams.catalog.changes import decode_change, encode_change
from clickwise.streams.items.fallback import Fallbacks
from clickwise.streams.state.item_record import key_of
from support.embedded import DAY, Site

QUIET = {"refresh": {"per_second": 0, "per_event": 0}}


def feed(count, **attributes):
    return [
        Item(f"i{n}", title=f"Item {n}", attributes={"price": n + 1.0, **attributes}) for n in range(count)
    ]


def patch(site, **fields):
    site.engine.patch_items([fields], site.now)


def replace(site, items, **options):
    return site.engine.replace_catalog(items, now_ms=site.now, **options)


def entries(site, *filters):
    return {one.item: one for one in site.queries.catalog(filters=filters, n=1000).items}


def listed(site):
    return set(site.items("stranger", n=200))


def test_a_patch_changes_only_what_it_names_and_outlasts_a_restart(tmp_path):
    site = Site(state=str(tmp_path))
    site.list(Item("mug", False, "Mug", ("Home",), attributes={"price": 9.0, "size": "S"}))
    patch(site, item="mug", price="12.50", size=None)
    site.engine.close()
    site = Site(state=str(tmp_path))
    assert entries(site) == {"mug": Item("mug", False, "Mug", ("Home",), attributes={"price": 12.5})}
    patch(site, item="mug", available=True)
    assert site.items("u", filters=("price=12.5",)) == ["mug"]
    site.engine.close()


def test_a_whole_feed_withdraws_the_rest_and_shuts_out_unlisted_items(tmp_path):
    site = Site(state=str(tmp_path))
    site.list(*feed(6))
    site.feed([site.event("u", "postage")])
    assert "postage" in listed(site)
    assert replace(site, feed(4)) == (4, 0, 2)
    site.engine.close()
    site = Site(state=str(tmp_path))
    site.feed([site.event("u", "wrap"), site.event("u", "i5")])
    patch(site, item="i5", price=1)
    patch(site, item="unheard-of", price=1)
    assert listed(site) == set(entries(site)) == {"i0", "i1", "i2", "i3"}
    assert site.items("u", candidates=("novel", "i5", "i1")) == ["i1"]
    assert entries(site, "available=false")["i5"].title == "Item 5"
    assert replace(site, feed(5)) == (5, 1, 0) and "i4" in listed(site)
    site.engine.close()


def test_a_feed_that_is_cut_short_or_too_small_changes_nothing():
    def cut_short():
        yield from feed(3, colour="red")
        raise ClickwiseError("cut short")

    site = Site()
    site.list(*feed(10))
    before = entries(site)
    with pytest.raises(ClickwiseError, match="cut short"):
        replace(site, cut_short())
    with pytest.raises(WrongCallError, match="withdraw 6 of the 10"):
        replace(site, feed(4, colour="red"))
    assert entries(site) == before
    assert replace(site, feed(4), force=True) == (4, 0, 6)


@pytest.mark.parametrize("steps", range(1, 5))
def test_a_load_that_dies_midway_leaves_no_gap_and_is_finished_by_a_repeat(steps, tmp_path, monkeypatch):
    site, old, new = Site(state=str(tmp_path)), feed(10), feed(12, colour="red")[4:]
    site.list(*old)
    write, left = site.engine.store.write, iter(range(steps))
    monkeypatch.setattr("clickwise.streams.embedded.engine.CATALOG_STEP", 3)
    monkeypatch.setattr(site.engine.store, "write", lambda *given: (next(left), write(*given)))
    with pytest.raises(StopIteration):
        replace(site, new)
    site.engine.close()
    site = Site(state=str(tmp_path))
    assert all(one in old or one in new for one in entries(site).values())
    assert listed(site) >= {one.item for one in old} or listed(site) >= {one.item for one in new}
    replace(site, new)
    assert entries(site) == {one.item: one for one in new}
    site.engine.close()


def test_a_feed_of_variants_takes_over_from_their_product():
    site = Site()
    site.list(Item("tee"), *feed(3))
    replace(site, [Item("tee-s", group="tee"), Item("tee-m", group="tee"), *feed(3)])
    assert listed(site) == {"tee-m", "i0", "i1", "i2"}


def test_a_patch_of_a_product_that_has_no_entry_acts_on_its_variants():
    site = Site()
    replace(site, [Item("tee-s", group="tee")])
    for fields, wanted in [
        ({"price": 3}, {"tee-s"}),
        ({"available": False}, set()),
        ({"price": 4}, set()),
        ({"available": True}, {"tee-s"}),
    ]:
        patch(site, item="tee", **fields)
        assert listed(site) == wanted


def watched(site, monkeypatch):
    """What the engine writes of the catalog, and its walks over the users."""
    site.wait(4000)
    seen, store, model = [], site.engine.store, site.engine.core.model
    scan, apply = store.scan, model.apply
    monkeypatch.setattr(store, "scan", lambda *given: seen.append("sweep") or scan(*given))
    monkeypatch.setattr(
        model, "apply", lambda rows: seen.extend("row" for key, _ in rows if key[:1] == b"c") or apply(rows)
    )
    return seen


def test_an_unchanged_feed_writes_nothing_and_starts_no_sweep(monkeypatch):
    site = Site(**QUIET)
    replace(site, feed(20, a=1.0, b="x"))
    site.feed(site.event(f"u{n}", f"i{n}") for n in range(20))
    seen = watched(site, monkeypatch)
    assert replace(site, feed(20, b="x", a=1.0)) == (20, 0, 0)
    site.list(*feed(20, a=1.0, b="x"))
    site.wait(4000)
    assert seen == []


@pytest.mark.parametrize(
    ("lists", "price", "sweeps"),
    [({}, 500, False), ({"filters": ["price<100"]}, 50, False), ({"filters": ["price<100"]}, 500, True)],
)
def test_a_price_change_sweeps_only_if_it_can_make_a_list_wrong(lists, price, sweeps, monkeypatch):
    site = Site(lists=lists, placements={"cheap": {"filters": ["price<5"]}}, **QUIET)
    site.list(*feed(5))
    site.feed(site.event(f"u{n}", f"i{n}") for n in range(5))
    seen = watched(site, monkeypatch)
    patch(site, item="i1", price=price)
    site.wait(4000)
    assert ("sweep" in seen) == sweeps
    assert any(one.item == "i1" for one in site.held["u0"].items) != sweeps


@pytest.mark.parametrize("whole", [False, True])
def test_retention_frees_withdrawn_items_and_they_stay_withdrawn(whole, tmp_path):
    settings = {"state": str(tmp_path), "retention": {"item_days": 10}}
    site, kept = Site(**settings), [*feed(3), Item("cap", False), Item("cap-s", group="cap")]
    doomed = [Item(f"old{n}", attributes={"price": 1.0}) for n in range(1500)]
    site.list(*doomed, Item("tee-s", group="tee"), Item("news", expires=site.now + DAY), *kept)
    if whole:
        replace(site, kept, force=True)
    else:
        site.list(*(Item(one.item, False) for one in doomed), Item("tee-s", False))
    site.now += 9 * DAY
    site.feed([site.event("u", "i0")])
    assert len(site.engine.core.model.catalog.entries) == 1507
    site.now += 3 * DAY
    site.feed([site.event("u", "i0")])
    assert len(site.engine.core.model.catalog.entries) == 5 and site.engine.core.model.slot_count < 20
    for _ in range(2):
        site.feed(site.event("u", item) for item in ("old1", "tee", "tee-s", "news"))
        assert listed(site) == {"i0", "i1", "i2"} and site.items("u", filters=("price<2",)) == ["i0"]
        site.engine.close()
        now, site = site.now, Site(**settings)
        site.now = now
    patch(site, item="old1", price=2)
    site.list(Item("old2"), Item("tee-m", group="tee"))
    assert listed(site) == {"i0", "i1", "i2", "old2", "tee-m"}
    site.engine.close()


@pytest.mark.parametrize("seed", range(10))
def test_the_compacted_topic_gives_the_catalog_that_the_whole_topic_did(seed):
    rng, changes = random.Random(seed), [*feed(4), WholeCatalog()]
    for _ in range(60):
        name = f"i{rng.randrange(4)}"
        fields = rng.sample(['"price": %d', '"title": "t%d"', '"available": %d', '"a": {"b%d": 1}'], 2)
        text = "{" + ",".join(field % rng.randrange(3) for field in fields[: rng.randrange(1, 3)]) + "}"
        changes += rng.choices(
            [decode_patch(name.encode(), text.encode()), Omission(name), Item(name)], [8, 1, 1]
        )
    records = list(map(encode_change, changes))
    compacted = [one for at, one in enumerate(records) if one[0] not in dict(records[at + 1 :])]
    results = []
    for some in (records, compacted):
        site = Site()
        site.engine.list_items([decode_change(*one) for one in some])
        results.append((entries(site, "available=true|false"), site.engine.core.model.catalog.is_whole))
    assert results[0] == results[1] and len(compacted) < len(records)


@pytest.mark.parametrize("name", ["clickwise:whole", "clickwise:omitted:a", "clickwise:patch:0:a"])
def test_an_id_that_looks_like_one_of_our_keys_is_an_item(name):
    assert decode_change(*encode_change(Item(name, title="T"))) == Item(name, title="T")


def test_the_kernels_know_the_price_brand_and_category_of_products_and_variants():
    site, known = Site(), {"margin": 2.0, "brand": "Acme", "published": 1.6e12}
    site.list(
        Item("tee-a", False, group="tee", attributes={"price": 1.0}),
        Item("tee-b", categories=("Wear>Tees",), group="tee", attributes={"price": 7.0, **known}),
    )
    model, fields = (
        site.engine.core.model,
        ["price", "margin", "published", "brand", "category", "department"],
    )
    hashes = tuple(key_of(text) % 2**31 for text in ("Acme", "Wear > Tees", "Wear"))
    for slot in model.find(["tee", "tee-b"]):
        assert model.items.item_features[fields][slot].tolist() == (7.0, 2.0, 1.6e12, *hashes)
    patch(site, item="tee-a", available=True)
    assert model.items.item_features["price"][model.find(["tee"])] == 1.0


def test_pages_of_the_catalog_are_searched_filtered_and_in_order():
    site = Site()
    site.list(*feed(25), Item("x", title="GRÖSSE 1"))
    names, cursor = [], ""
    while cursor is not None:
        page = site.queries.catalog(cursor=cursor, n=7)
        names, cursor = names + [one.item for one in page.items], page.cursor
    assert names == sorted([*(f"i{n}" for n in range(25)), "x"]) and page.total == 26
    assert [one.item for one in site.queries.catalog("item 2", ["price>22"]).items] == ["i22", "i23", "i24"]
    assert [one.item for one in site.queries.catalog("23  item").items] == ["i23"]
    assert site.queries.catalog("größe").total == site.queries.catalog("I24").total == 1


def test_events_count_whether_they_name_the_variant_or_the_product():
    site = Site(exclude_seen=True)
    site.list(Item("tee-s", group="tee"), Item("tee-m", group="tee"), Item("mug"))
    site.feed(
        site.event(f"u{n}", item) for n, item in enumerate(["tee", "tee-s", "tee-m"] * 8 + ["mug"] * 16)
    )
    assert site.queries.trending(Query(), site.now)["items"][0]["item"] == "tee-m"
    assert site.items("u0") == site.items("u1") == ["mug"]
    assert site.queries.item("tee")["counts"] == {"view": 24}
    assert site.queries.item("tee-s")["counts"] == {"view": 8}


def test_every_level_has_a_fallback_list_and_a_wrong_one_does_not_wait_its_turn():
    site, held = Site(), {}
    site.list(*(Item(f"i{n}", categories=(f"Top {n % 2} > Leaf {n}",)) for n in range(200)))
    fallbacks = Fallbacks(site.engine.core, site.engine.core.runner.answer)

    def turn():
        site.now += 1000
        held.update((key.decode(), json.loads(made)["items"]) for key, made in fallbacks.changes(site.now))

    for _ in range(11):
        turn()
    assert len(held) == 203 and len(held["Top 1"]) == 10 and len(held["Top 1 > Leaf 1"]) == 1
    site.list(*(Item(f"i{n}", False) for n in range(50)))
    turn()
    assert min(int(entry["item"][1:]) for entries in held.values() for entry in entries) == 50
