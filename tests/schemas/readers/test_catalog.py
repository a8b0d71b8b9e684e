import json

import pyarrow as pa
import pytest
from pyarrow import parquet

from clickwise.schemas import Item
from clickwise.schemas.readers.catalog import BadRecordError, decode_item, read_catalog
from clickwise.schemas.readers.report import Findings
from support.reading import NEW_YEAR, input_settings, written

MUG = Item(
    "007", True, "Mug, blue", ("Home, Garden",), ("a", "b"), "9", NEW_YEAR, {"price": 1200.5, "ean": "0123"}
)
CUP = Item("7", False, "Café", ("x", "y"), attributes={"price": 3.0})
RECORDS = [
    {"item": "007", "title": "Mug, blue", "categories": ["Home, Garden"], "tags": ["a", "b"], "group": 9}
    | {"expires": "2026-01-01", "price": "1200.50", "ean": "0123", "available": True},
    {"item": "7", "title": "Café", "categories": ["x", "y"], "available": False, "price": "3"},
]
TABLE = """Products

SKU;Name;Category;Tags;Item Group ID;Expiry date;Availability;Price;EAN
007;Mug, blue;Home, Garden;a, b;9.0;1.1.2026;in stock;1.200,50 $;0123
;;;;;;;;
7;Café;x|y;;;;Out of stock;3;n/a
"""


def catalog(path, **input):
    rejects = []
    return list(
        read_catalog(path, input_settings(**input), findings=Findings(lambda *one: rejects.append(one)))
    ), rejects


def test_every_form_gives_the_same_items(tmp_path):
    parquet.write_table(pa.Table.from_pylist(RECORDS), tmp_path / "parquet")
    lines = "\n".join(map(json.dumps, RECORDS))
    assert [decode_item(None, line) for line in lines.encode().split(b"\n")] == [MUG, CUP]
    assert catalog(tmp_path / "parquet") == ([MUG, CUP], [])
    for content in (lines, lines.replace('"item"', '"product_id"'), json.dumps(RECORDS, indent=2), TABLE):
        assert catalog(written(tmp_path, content)) == ([MUG, CUP], [])


def test_a_file_with_no_header_in_another_encoding(tmp_path):
    path = written(tmp_path, "1|Up, up (1995)|x|0|1\n2|Café|y|1|1\n".encode("latin-1"))
    columns = ["item", "title", "-", "category:Action", "category:Drama"]
    items, rejects = catalog(path, catalog_columns=columns)
    assert items == [Item("1", title="Up, up (1995)", categories=("Drama",))]
    assert "--encoding" in rejects[0][2]
    items, _ = catalog(path, catalog_columns=columns, catalog_encoding="latin-1")
    assert items[1] == Item("2", title="Café", categories=("Action", "Drama"))


def test_named_columns_and_bad_rows(tmp_path):
    path = written(tmp_path, "ref,stock,size\na,3,S|M\nb,maybe,\n,1,\nc,0,\nTotal,3,\n")
    items, rejects = catalog(path, catalog_fields={"item": "ref", "available": "stock"})
    assert items == [Item("a", attributes={"size": ("S", "M")}), Item("c", available=False)]
    assert [(place[-1], cause) for place, cause, _ in rejects] == [
        ("3", "bad_field"),
        ("4", "missing_field"),
        ("6", "bad_row"),
    ]


def test_the_key_names_the_item_and_a_tombstone_withdraws_it():
    assert decode_item(b"k", None) == Item("k", available=False)
    assert decode_item(b"k", b'{"category": " c "}') == Item("k", categories=("c",))
    assert decode_item(b"k", b'{"item": 18446744073709551617}').item == "18446744073709551617"


def test_other_fields_become_attributes():
    record = {"item": "i", "size": {"eu": 42, "fits": ["a", None]}, "new": True, "rank": float("nan")}
    attributes = decode_item(None, json.dumps(record).encode()).attributes
    assert attributes == {"size.eu": 42.0, "size.fits": ("a",), "new": True}


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        (None, None, "missing_field"),
        (b"\xff", None, "bad_field"),
        (b"k", b"[]", "not_json"),
        (b"k", b'{"available": "soon"}', "bad_field"),
        (b"k", b'{"expires": "soon"}', "bad_field"),
        (b"k", json.dumps({"text": "x" * 70_000}).encode(), "too_large"),
        (b"k", b'{"a":' * 500, "too_deep"),
    ],
    ids=range(7),
)
def test_a_bad_entry_has_a_cause(key, value, cause):
    with pytest.raises(BadRecordError) as caught:
        decode_item(key, value)
    assert caught.value.cause == cause
