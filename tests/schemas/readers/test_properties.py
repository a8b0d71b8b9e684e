"""Properties that hold for any input, and a bounded fuzzing run. CLICKWISE_FUZZ_RECORDS lengthens that."""

import contextlib
import json
import math
import os
import random
from typing import get_args

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clickwise.schemas import CleanEvent, Item
from clickwise.schemas.errors import ClickwiseError
from clickwise.schemas.event import KINDS, MAX_ID_BYTES, MAX_ITEMS
from clickwise.schemas.readers.catalog import (
    BadRecordError,
    decode_item,
    decode_patch,
    encode_item,
    encode_patch,
    read_catalog,
)
from clickwise.schemas.readers.decoder import Decoded, RecordReader, encode_event
from clickwise.schemas.readers.files.json_files import split_body
from clickwise.schemas.readers.records.format import NATIVE
from clickwise.schemas.readers.report import Findings
from clickwise.schemas.readers.values import Cause
from support import feeds
from support.fuzzing import mutated
from support.reading import ARRIVAL, NEW_YEAR, decode, input_settings, read, written
from support.vendors import ga4, segment, snowplow

quick = settings(max_examples=300, derandomize=True, deadline=None, database=None)
FUZZ_RECORDS = int(os.environ.get("CLICKWISE_FUZZ_RECORDS", 20_000))

any_text = st.text(st.characters(exclude_categories=()), max_size=8)
scalars = st.none() | st.booleans() | st.integers() | st.floats() | any_text | st.just(10**400)
values = scalars | st.lists(scalars, max_size=3) | st.dictionaries(any_text, scalars, max_size=2)
ids = st.text(min_size=1, max_size=8) | st.integers()
records = st.builds(
    lambda usual, unusual: usual | unusual,
    st.fixed_dictionaries(
        {"user": ids, "item": ids},
        optional={
            "kind": st.sampled_from(KINDS),
            "time": st.integers(0, 10**19) | st.floats(0, 10**13) | st.datetimes().map(str),
            "items": st.lists(ids, max_size=3),
            "previous": ids,
        },
    ),
    st.dictionaries(st.sampled_from([*NATIVE.paths, "other"]), values, max_size=2),
)


def assert_clean(event):
    ids = [event.user, event.item or None, event.id, event.list, event.session, event.previous, *event.items]
    assert event.user and all(0 < len(id.encode()) <= MAX_ID_BYTES for id in ids if id is not None)
    assert event.kind in KINDS
    assert type(event.time) is int and 0 <= event.time <= event.arrival
    assert event.value is None or math.isfinite(event.value)
    assert bool(event.item) + bool(event.items) == (event.kind not in ("request", "identify", "forget"))
    assert len(event.items) <= MAX_ITEMS
    assert {len(event.amounts), len(event.quantities)} <= {0, len(event.items)}
    assert all(0 <= units < math.inf for units in (event.quantity, *event.quantities) if units is not None)
    assert (event.previous is not None) == (event.kind == "identify")
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(event), type=CleanEvent) == event


def assert_accounted_for(decoded, count):
    for event in decoded.events:
        assert_clean(event)
    for reject in decoded.rejects:
        assert reject.cause in get_args(Cause) and 0 < len(reject.detail.encode()) < 500
    assert len(decoded.events) + len(decoded.rejects) + decoded.ignored.total() >= count


@pytest.mark.slow
@quick
@given(st.lists(records | st.binary(max_size=30), max_size=4))
def test_each_record_is_one_clean_event_or_one_reject_whatever_its_neighbours(batch):
    decoded = decode(batch)
    assert_accounted_for(decoded, len(batch))
    # A negative quantity makes two events of an exchange, and is ignored by name on anything but a purchase.
    exchanges = sum([event.kind for event in decode([one]).events] == ["return", "purchase"] for one in batch)
    taken_back = decoded.ignored["negative quantity"]
    assert len(decoded.events) - exchanges + len(decoded.rejects) + taken_back == len(batch)
    assert decoded.events == [event for record in batch for event in decode([record]).events]


@quick
@given(records)
def test_the_fast_path_agrees_with_the_general_one(record):
    general = Decoded()
    RecordReader(NATIVE, None).read_one(json.dumps(record).encode(), ARRIVAL, None, general, 0)
    assert decode([record]) == general


@quick
@given(records)
def test_a_written_event_reads_back_the_same(record):
    events = decode([record]).events
    assert decode(list(map(encode_event, events))).events == events


@pytest.mark.slow
@quick
@given(st.lists(records, min_size=2, max_size=4), st.sampled_from([None, 1]))
def test_a_body_splits_into_its_records(batch, indent):
    expected = decode(batch)
    for body in (json.dumps(batch, indent=indent), "\n".join(map(json.dumps, batch))):
        assert decode(split_body(body.encode())) == expected


@quick
@given(
    ids,
    st.dictionaries(st.sampled_from([*Item.__struct_fields__[1:], "other"]), values),
)
def test_a_catalog_entry_is_refused_or_reads_back_the_same(id, fields):
    try:
        item = decode_item(None, json.dumps({"item": id} | fields).encode())
    except BadRecordError as error:
        assert error.cause in get_args(Cause)
    else:
        assert decode_item(None, encode_item(item)) == item


SEEDS = {
    "clickwise": [
        {"user": "u", "item": 7, "kind": "cart", "time": NEW_YEAR, "id": "e", "value": 1.5, "session": 2},
        {
            "user": 1,
            "kind": "impression",
            "items": ["a", 2],
            "time": "2026-01-01T00:00:00+01:00",
            "list": "l",
        },
        {"user": "u", "kind": "identify", "previous": "p", "time": "1767225600.5"},
        {"user": "u", "kind": "rating", "item": "i", "value": 4},
        {
            "user": "u",
            "kind": "purchase",
            "items": [1, 2],
            "amounts": [2.5, 3],
            "quantities": [1, 2],
            "value": 5,
        },
    ],
    "segment": [
        segment(
            "Order Completed",
            {"total": 3, "products": [{"product_id": 1, "price": "2"}, {"sku": 2, "quantity": -1}]},
        ),
        segment(None, type="alias"),
        {"batch": [segment("Product Reviewed", {"sku": 1, "rating": 5})]},
    ],
    "snowplow": [snowplow("product_view", ["a"], "u"), snowplow("refund", ["a", "b"])],
    "ga4": [ga4("view_item_list", ["a", "b"], "u"), ga4("purchase", ["a"])],
}


@pytest.mark.parametrize("format", SEEDS)
def test_fuzzed_records(format):
    chance = random.Random(format)
    seeds = [seed if isinstance(seed, bytes) else json.dumps(seed).encode() for seed in SEEDS[format]]
    accepted = 0
    for _ in range(FUZZ_RECORDS // 1000):
        decoded = decode([mutated(chance.choice(seeds), chance) for _ in range(1000)], format)
        assert_accounted_for(decoded, 1000)
        accepted += 1000 - len(decoded.rejects)
    assert 0.05 < accepted / FUZZ_RECORDS < 0.95


CATALOG = {"item": "i", "available": 1, "title": "t", "categories": ["a > b"], "expires": 5, "price": "9 GBP"}
CATALOG |= {"sale_price": 1.5, "sale_price_effective_date": "2020-01-01/2099-01-01", "cost": {"value": "1"}}
CATALOG |= {"margin": "5%", "published": "2026-01-01", "description": "<p>d</p>", "attributes": {"size": 1}}


def test_fuzzed_items_and_patches():
    chance, seed, count = random.Random(0), json.dumps(CATALOG).encode(), 0
    old = decode_item(None, seed)
    for _ in range(FUZZ_RECORDS // 4):
        value = mutated(seed, chance)
        try:
            item, patch = decode_item(None, value), decode_patch(None, value)
        except BadRecordError:
            continue
        count += 1
        assert decode_item(None, encode_item(item)) == item == patch.apply(None)
        assert decode_patch(None, encode_patch(patch)).apply(old) == patch.apply(old)
    assert count > FUZZ_RECORDS // 100


@pytest.mark.parametrize(
    "odd", [-(10**400), 10**400, 1e308, "9" * 400, "²", [[]], {"value": {}}, True], ids=range(8)
)
def test_no_value_of_any_field_raises_anything_else(odd):
    for field in CATALOG:
        with contextlib.suppress(BadRecordError):
            item = decode_item(None, json.dumps(CATALOG | {field: odd}).encode())
            assert decode_item(None, encode_item(item)) == item
    orders = [SEEDS["clickwise"][-1] | {field: odd} for field in NATIVE.paths]
    orders += [SEEDS["clickwise"][-1] | {field: [odd, odd]} for field in NATIVE.paths]
    assert_accounted_for(decode(orders), len(orders))


FILES = [
    b'user,item,kind,time,value,items\nu,7,cart,1767225600,"1,200.5",\nv,,impression,1767225601,,"[1, 2]"\n',
    b"User ID;SKU;Date;Time;Qty;Available;Tags;Expires\n1;a;31/01/2024;10:00 pm;1;yes;a|b;5 Jan 2030\n",
    "\n".join(map(json.dumps, SEEDS["clickwise"])).encode(),
    json.dumps(SEEDS["clickwise"], indent=1).encode(),
    b"session,user,item,rating,year,month,day,hour,price,qty\n1,NA,2,5,2026,3,4,5,1.5,-1\n1,7,2,1,2026,3,4,5,2,1\n",
    json.dumps(
        {"data": {"products": [CATALOG, {"id": 1, "variants": [{"sku": "s", "price": "1"}]}]}}
    ).encode(),
    *(feed.encode() for feed in (feeds.RSS, feeds.ATOM, feeds.SHOPIFY, feeds.WOOCOMMERCE)),
]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(len(FILES)))
def test_fuzzed_files_give_events_or_a_message(tmp_path, seed):
    chance, count = random.Random(seed), 0
    for _ in range(FUZZ_RECORDS // 200):
        path = written(tmp_path, mutated(FILES[seed], chance))
        with contextlib.suppress(ClickwiseError):
            for event in read(path)[0]:
                assert_clean(event)
                count += 1
        with contextlib.suppress(ClickwiseError):
            for item in read_catalog(path, input_settings(), findings=Findings()):
                assert decode_item(None, encode_item(item)) == item
                count += 1
    assert count
