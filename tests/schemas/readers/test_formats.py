import json

import pyarrow as pa
import pytest
from pyarrow import parquet

from clickwise.schemas import CleanEvent
from clickwise.schemas.errors import WrongCallError
from clickwise.schemas.readers.files.json_files import split_body
from support.reading import ARRIVAL, NEW_YEAR, decode, read, written
from support.vendors import ga4, segment, snowplow


def brief(events):
    return [(one.user, one.kind, one.item or one.items or one.previous) for one in events]


def test_segment():
    decoded = decode(
        [
            segment("Product Viewed", {"product_id": 7, "sku": "s"}, userId=None),
            segment("Product List Viewed", {"products": [{"product_id": "a"}, {"product_id": "b"}]}),
            segment("completed order", {"id": "order-1", "products": [{"sku": "s"}]}),
            segment(None, type="identify"),
            segment(None, type="alias", previousId="old"),
        ],
        "segment",
    )
    assert decoded.events[0] == CleanEvent("anon", "7", "view", NEW_YEAR, ARRIVAL, "m-1")
    assert brief(decoded.events[1:]) == [
        ("u", "impression", ("a", "b")),
        ("u", "purchase", "s"),
        ("u", "identify", "anon"),
        ("u", "identify", "old"),
    ]


def test_unmapped_names_are_counted_and_named():
    records = [
        segment("Coupon Entered"),
        segment("Coupon Entered"),
        segment("forget"),
        segment(None, type="page"),
        segment(None, type="identify", userId=None),
        segment("Product Viewed"),
    ]
    decoded = decode(records, "segment")
    assert decoded.ignored == {"Coupon Entered": 2, "forget": 1, "page": 1, "identify": 1}
    assert not decoded.events
    assert [(one.index, "properties.product_id" in one.detail) for one in decoded.rejects] == [(5, True)]


def test_a_news_site_maps_segment_pages():
    page = segment(None, {"url": "https://news.example/1"}, type="page")
    decoded = decode([page], "segment", aliases={"page": "view"}, fields={"item": "properties.url"})
    assert brief(decoded.events) == [("u", "view", "https://news.example/1")]


def test_snowplow():
    lines = [
        snowplow("list_view", ["a", "b"]),
        snowplow("add_to_cart", ["a"], "u"),
        snowplow("checkout_step", ["a"]),
    ]
    decoded = decode(split_body(b"\n".join([*lines, b"a\tb", lines[0]])), "snowplow")
    assert brief(decoded.events[:3]) == [
        ("anon", "impression", ("a", "b")),
        ("u", "identify", "anon"),
        ("u", "cart", "a"),
    ]
    assert [(event.id, event.time) for event in decoded.events[1:3]] == [(None, NEW_YEAR), ("e-1", NEW_YEAR)]
    assert decoded.ignored == {"checkout_step": 1}
    assert [(reject.index, reject.cause) for reject in decoded.rejects] == [(3, "bad_row")]


def test_ga4():
    records = [ga4("view_item", ["a", "(not set)"]), ga4("login", [], "u"), ga4("purchase", ["a", "b"], "u")]
    decoded = decode(records, "ga4")
    assert decoded.events[0] == CleanEvent("anon", "a", "view", NEW_YEAR, ARRIVAL, session="55")
    assert brief(decoded.events[1:]) == [("u", "identify", "anon")] * 2 + [("u", "purchase", ("a", "b"))]
    assert decoded.ignored == {"login": 1}


def test_vendors_files_give_the_same_events(tmp_path):
    record = ga4("add_to_cart", ["a"])
    parquet.write_table(pa.Table.from_pylist([record]), tmp_path / "ga4.parquet")
    files = [
        ("ga4", tmp_path / "ga4.parquet"),
        ("ga4", written(tmp_path, json.dumps(record), "ga4")),
        (
            "segment",
            written(tmp_path, json.dumps(segment("Product Added", {"sku": "a"}, userId=None)), "segment"),
        ),
        ("snowplow", written(tmp_path, snowplow("add_to_cart", ["a"]), "snowplow")),
    ]
    for format, path in files:
        events, rejects = read(path, format)
        assert (brief(events), events[0].time, rejects) == ([("anon", "cart", "a")], NEW_YEAR, [])
        if path.name == format:
            with pytest.raises(WrongCallError, match=f"--format {format}"):
                read(path)


def test_a_mapping_takes_any_shape():
    fields = {
        "user": ["who.member", "who.device"],
        "item": ["order.lines[].sku", "seen[0]"],
        "kind": "attrs[name=action].value",
        "time": "meta.at",
        "previous": "who.device",
    }
    action = {"attrs": [{"name": "os", "value": "x"}, {"name": "action", "value": "Bought"}]}
    records = [
        action | {"who": {"member": 5, "device": "d"}, "order": {"lines": [{"sku": "a"}, 3, {"sku": "b"}]}},
        {"who": {"member": "", "device": "d"}, "seen": ["c", "x"], "meta.at": NEW_YEAR},
    ]
    events = decode(records, fields=fields, aliases={"bought": "purchase"}, link_ids=True).events
    assert brief(events) == [("5", "identify", "d"), ("5", "purchase", ("a", "b")), ("d", "view", "c")]
    assert events[2].time == NEW_YEAR


@pytest.mark.parametrize("input", [{"format": "amplitude"}, {"fields": {"user": "a[b"}}])
def test_a_wrong_format_or_path_is_refused(input):
    with pytest.raises(WrongCallError):
        decode([], **input)
