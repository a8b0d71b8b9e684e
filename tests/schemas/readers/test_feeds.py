import gzip
import io
import json

import pytest

from clickwise.schemas import Item
from clickwise.schemas.errors import ClickwiseError
from clickwise.schemas.readers.catalog import BadRecordError, decode_item, decode_patch, read_catalog
from clickwise.schemas.readers.files import sources
from clickwise.schemas.readers.report import Findings
from support import feeds
from support.reading import NEW_YEAR, input_settings, written


def items(content, **input):
    def refuse(*reject):
        raise AssertionError(reject)

    body = content.encode() if isinstance(content, str) else content
    return list(read_catalog(body, input_settings(**input), findings=Findings(refuse)))


def item(**fields):
    return decode_item(b"i", json.dumps(fields).encode())


def merchant(id, sku, **prices):
    return {
        "sku": sku,
        "currency": "USD",
        "url": f"https://shop.test/{id}",
        "image": f"{id[0]}.jpg",
        **prices,
    }


@pytest.mark.parametrize("form", ["TSV", "RSS", "ATOM"])
def test_a_merchant_feed_from_a_body_a_file_or_an_archive(form, tmp_path):
    feed, on_sale = getattr(feeds, form), merchant("pan", "X1", price=999, sale_price=999, regular_price=1200)
    expected = [
        Item("pan", True, '12" pan', ("Home > Pots, Pans & Lids",), attributes=on_sale),
        Item("lid", False, "Lid", ("Home > Lids", "Sale > Small"), attributes=merchant("lid", "X2", price=8)),
    ]
    for input in (feed, written(tmp_path, feed), io.BytesIO(gzip.compress(feed.encode()))):
        assert items(input) == expected


def test_a_news_feed_in_its_declared_encoding():
    feed = """<?xml version="1.0" encoding="ISO-8859-1"?><rss><channel>
    <item><title>Café</title><guid>a-1</guid>
    <pubDate>Wed, 31 Dec 2025 19:00:00 EST</pubDate><shipping><price>3</price></shipping>
    </item></channel></rss>"""
    attributes = {"published": NEW_YEAR, "shipping.price": 3}
    [found] = items(feed.encode("latin-1"))
    assert (found.item, found.title, found.attributes.items() >= attributes.items()) == ("a-1", "Café", True)
    assert "price" not in found.attributes


@pytest.mark.parametrize("newer", [False, True])
def test_shopify_variants_take_after_their_product(newer):
    header = "URL handle,Title,Description,Vendor,Type,Tags,Published on online store,"
    header += "Option1 name,Option1 value,SKU,"
    header += (
        "Inventory tracker,Inventory quantity,Continue selling when out of stock,Price,Product image URL,"
    )
    text = header + feeds.SHOPIFY[feeds.SHOPIFY.index("Cost per") :] if newer else feeds.SHOPIFY
    small, large, sock, cap = items(text)
    shared = {
        "brand": "Acme",
        "description": "Dry feet, all & day",
        "url": "/products/boot",
        "image": "b.jpg",
    }
    own = {"price": 50, "cost": 20, "margin": 30, "size": "Small"}
    assert small == Item("007", True, "Boot", ("Shoes",), ("rain", "mud"), "boot", attributes=shared | own)
    assert (large.item, large.available, large.title) == ("boot/Large", False, "Boot")
    assert (sock.item, sock.available, sock.group, cap.available) == ("sock", True, None, False)


def test_woocommerce_variations_take_after_their_product_in_any_order():
    found = {one.item: one for one in items(feeds.WOOCOMMERCE)}
    attributes = {"price": 4.5, "description": "Deep. Wide.", "image": "a.jpg", "colour": "Red"}
    categories = ("Pots, Pans & Lids", "Home > Sale")
    assert found["8"] == Item("8", True, "Pot - Red", categories, group="7", attributes=attributes)
    assert {id: one.available for id, one in found.items()} == {"8": True, "jar-s": False, "tray": False}
    by_number = items(feeds.WOOCOMMERCE, catalog_fields={"item": "ID"})
    assert {one.item: one.group for one in by_number} == {"8": "7", "10": "9", "11": None}


PRODUCTS = [{"id": number, "name": 'a "[{" \\', "images": [{"src": "x"}]} for number in range(40)]


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize(
    "wrapped",
    [
        {"products": PRODUCTS, "total": 40},
        {"links": [{"next": None}], "count": 40, "data": {"hits": PRODUCTS}},
        {"items": PRODUCTS},
    ],
)
def test_wrapped_json_of_any_size(wrapped, indent, monkeypatch):
    expected = items(json.dumps(PRODUCTS))
    assert len(expected) == 40
    for size in (1 << 19, 151, 157):
        monkeypatch.setattr(sources, "CHUNK_CHARACTERS", size)
        assert items(json.dumps(wrapped, indent=indent)) == expected


def test_comments_and_fences_around_json():
    text = json.dumps({"products": PRODUCTS}, indent=1)
    assert items(f"```json\n// Exported today\n{text}\n```\n") == items(text)


def test_a_product_with_an_array_is_no_wrapper_and_its_variants_are_items():
    assert [one.item for one in items(json.dumps(PRODUCTS[3], indent=1))] == ["3"]
    variants = [
        {"id": 5, "sku": "s", "title": "S", "price": "2.00", "available": False},
        {"id": 6, "sku": ""},
    ]
    first, second = items(json.dumps({"id": 1, "title": "Hat", "handle": "hat", "variants": variants}))
    assert (first.item, first.title, first.group, first.available) == ("s", "Hat", "hat", False)
    assert (first.attributes["price"], second.item, second.available) == (2, "6", True)


@pytest.mark.parametrize(
    "feed",
    [
        feeds.RSS[:-20],
        feeds.ATOM[: feeds.ATOM.rindex("<entry>")],
        feeds.TSV[:-40],
        feeds.SHOPIFY[: feeds.SHOPIFY.index("<p>all")],
        'id,title\na,"Mug"\nb,"Cu',
        json.dumps(PRODUCTS)[:-1],
        json.dumps({"products": PRODUCTS})[:-1],
        json.dumps({"products": PRODUCTS}, indent=1)[:-30],
        "\n".join(map(json.dumps, PRODUCTS))[:-5],
        gzip.compress(feeds.TSV.encode())[:-9],
        "<html><body>Bad gateway</body></html>",
        "<error>No such feed</error>",
        '{"error": "no such feed"}',
        "id,available\na,maybe\n",
    ],
    ids=range(14),
)
def test_a_feed_that_is_cut_short_or_unreadable_raises(feed):
    with pytest.raises(ClickwiseError):
        list(read_catalog(feed.encode() if isinstance(feed, str) else feed, input_settings()))


def test_entities_are_refused(tmp_path):
    for entity in ('"text"', f'SYSTEM "{written(tmp_path, "secret").as_uri()}"'):
        with pytest.raises(ClickwiseError, match="entities"):
            items(f"<!DOCTYPE rss [<!ENTITY e {entity}>]><rss><item><id>&e;</id></item></rss>")


@pytest.mark.parametrize(
    ("column", "cells", "first"),
    [
        ("genres", ["Crime, Sci-Fi & Fantasy"], ("Crime", "Sci-Fi & Fantasy")),
        ("category", ["Toys, Gifts", "Gifts", "Books, Toys"], ("Toys", "Gifts")),
        ("category", ["Pots, Pans & Lids", "Pots", "Toys, Pots"], ("Pots, Pans & Lids",)),
        ("category", ["Paris, France", "Rome"], ("Paris, France",)),
    ],
)
def test_a_comma_parts_categories_only_in_a_column_of_lists(column, cells, first):
    table = f"id,{column}\n" + "".join(f'{at},"{cell}"\n' for at, cell in enumerate(cells))
    records = json.dumps([{"id": at, column: cell} for at, cell in enumerate(cells)])
    assert items(table)[0].categories == items(records)[0].categories == first


def test_fields_with_a_meaning_have_one_name_and_type_on_the_wire_too():
    found = item(price="12.50 GBP", margin="20%", published="2026-01-01", link="/m", category="Home>Kitchen ")
    assert found.categories == ("Home > Kitchen",)
    assert found.attributes == {
        "price": 12.5,
        "currency": "GBP",
        "margin": 2.5,
        "published": NEW_YEAR,
        "url": "/m",
    }
    spellings = ["€1.299,00", "EUR 1 299", "1'299.-", "$1,299", {"value": "1299", "currency": "eur"}]
    assert {item(price=price).attributes["price"] for price in spellings} == {1299}
    assert item(price="On request").attributes == {"price_text": "On request"}
    assert not item(published=False).available
    for price in ("1.299 EUR", "10-20"):
        with pytest.raises(BadRecordError):
            item(price=price)


def test_a_patch_changes_only_what_it_names():
    def patched(old, **fields):
        return decode_patch(b"i", json.dumps(fields).encode()).apply(old)

    kept = {"available": False, "title": "Mug", "categories": ["a"], "cost": 4}
    old = item(**kept, price=10, tags=["t"], size={"eu": 1, "us": 2})
    assert patched(old, price="12", tags=None, size=None) == item(**kept, price=12)
    assert patched(old, size={"us": None}).attributes.keys() == old.attributes.keys() - {"size.us"}
    on_sale = patched(old, sale_price=7)
    assert (on_sale.attributes["price"], on_sale.attributes["margin"]) == (7, 3)
    assert patched(on_sale, sale_price=None) == old
    assert patched(None, title="Cup") == item(title="Cup")
