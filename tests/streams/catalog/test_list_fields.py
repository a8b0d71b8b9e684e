from clickwise.schemas import Item
from support.embedded import Site

MUG = Item("mug", title='A "mug"', categories=("Home > Mugs",), attributes={"price": 9.5, "URL": "/mug"})


def fields(entries):
    return {entry.item: entry.fields for entry in entries}


def test_a_query_gets_the_fields_that_it_names_and_the_item_has():
    site = Site()
    site.list(MUG, *(Item(f"tee-{size}", group="tee", attributes={"price": size}) for size in (1.0, 2.0)))
    site.feed([site.event("u", "unlisted")])
    assert fields(site.entries("v", fields=("title", "price", "url", "category"))) == {
        "mug": {"title": 'A "mug"', "price": 9.5, "url": "/mug", "category": ["Home > Mugs"]},
        "tee-1.0": {"price": 1.0},
        "unlisted": {},
    }
    assert fields(site.entries("v", fields=("price",), candidates=("tee-2.0",))) == {
        "tee-2.0": {"price": 2.0}
    }
    site.engine.patch_items([{"item": "mug", "price": 7}])
    assert fields(site.entries("v", fields=("price",)))["mug"] == {"price": 7.0}
    assert set(fields(site.entries("v")).values()) == {None}


def test_a_list_with_large_fields_still_fits_in_a_kafka_record():
    site = Site()
    site.list(*(Item(f"i{n}", attributes={"notes": "x" * 60_000}) for n in range(20)))
    assert [bool(one.fields) for one in site.entries("u", n=20, fields=("notes",))] == [True] * 4 + [
        False
    ] * 16


def test_published_lists_carry_the_rules_fields_and_follow_only_those():
    quiet = {"per_second": 0, "per_event": 0}
    site = Site(
        lists={"fields": ["price"], "purpose": "next"},
        placements={"page": {"fields": ["title"]}},
        refresh=quiet,
    )
    site.list(MUG)
    site.wait(10_000)
    site.feed([site.event("u", "mug")])
    site.wait(10_000)
    assert fields(site.held["u"].items) == fields(site.entries("u")) == {"mug": {"price": 9.5}}
    assert fields(site.entries("u", placement="page")) == {"mug": {"title": 'A "mug"'}}
    assert fields(site.entries("u", fields=())) == {"mug": None}
    site.published.clear()
    for change, prices in (({"title": "Cup"}, []), ({"price": 8}, [8])):
        site.engine.patch_items([{"item": "mug", **change}], site.now)
        site.wait(4000)
        assert [made.items[0].fields["price"] for _, made in site.published] == prices
