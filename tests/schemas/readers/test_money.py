import io
import json
import random

import pyarrow as pa
import pytest
from pyarrow import parquet

from clickwise.schemas.event import lines_of
from clickwise.schemas.readers.report import Findings
from support.reading import NEW_YEAR, decode, read, written
from support.vendors import IGLU, ga4, segment, snowplow

LINES = [{"id": "kettle", "price": 30, "quantity": 1}, {"id": "mug", "price": 5, "quantity": 2}]


def outcomes(events):
    return [(e.kind, e.items or (e.item,), *lines_of(e)) for e in events if e.kind != "identify"]


def vendor_order(format, refund, lines, total):
    if format == "segment":
        return segment("Order Refunded" if refund else "Order Completed", {"total": total, "products": lines})
    if format == "ga4":
        items = [line | {"item_id": line["id"]} for line in lines]
        money = {"purchase_revenue": None, "refund_value" if refund else "purchase_revenue": total}
        return ga4("refund" if refund else "purchase", []) | {"items": items, "ecommerce": money}
    entity = {"refund": {"refund_amount": total}} if refund else {"transaction": {"revenue": total}}
    return snowplow(
        *entity, lines, entities={f"{IGLU}.ecommerce/{name}": data for name, data in entity.items()}
    )


@pytest.mark.parametrize("format", ["segment", "snowplow", "ga4"])
def test_each_line_of_a_vendors_order_keeps_its_money(format):
    orders = [(False, LINES, 20), (False, LINES, None), (True, LINES[1:], 9), (True, LINES[1:], None)]
    assert outcomes(decode([vendor_order(format, *order) for order in orders], format).events) == [
        ("purchase", ("kettle", "mug"), (15, 5), (1, 2)),
        ("purchase", ("kettle", "mug"), (30, 10), (1, 2)),
        ("return", ("mug",), (9,), (2,)),
        ("return", ("mug",), (10,), (2,)),
    ]


@pytest.mark.parametrize(
    ("name", "lists", "expected"),
    [
        ("purchase", ["home-1", "(not set)"], None),
        ("purchase", ["home-1", "cart-2"], None),
        ("purchase", ["home-1", "home-1"], "home-1"),
        ("purchase", ["home-1"], "home-1"),
        ("view_item_list", ["home-1", None], "home-1"),
    ],
)
def test_an_order_names_a_list_only_if_all_its_lines_do(name, lists, expected):
    items = [{"item_id": f"i{at}", "item_list_id": one} for at, one in enumerate(lists)]
    (event,) = decode([ga4(name, []) | {"items": items}], "ga4").events
    assert event.list == expected


def test_lines_with_gaps_stay_in_line():
    products = [{"product_id": "a"}, {"price": 99}, {"sku": "c", "price": "$3.00", "quantity": 2}]
    events = decode([segment("Order Completed", {"products": products})], "segment").events
    assert outcomes(events) == [("purchase", ("a", "c"), (None, 6), (None, 2))]


def test_a_segment_batch_on_the_wire_and_in_a_file(tmp_path):
    viewed = segment("Product Viewed", {"sku": "a", "rating": 4.5, "price": "ask"})
    batch = {
        "batch": [viewed, segment("Order Refunded"), segment("Product Reviewed", {"sku": "a", "rating": "1"})]
    }
    decoded = decode([batch], "segment")
    in_file, rejects = read(written(tmp_path, json.dumps(batch, indent=1)), "segment")
    for events in (decoded.events, in_file):
        assert [(event.kind, event.value) for event in events] == [("view", None), ("dislike", 1)]
    assert [one.cause for one in decoded.rejects] == [one[1] for one in rejects] == ["missing_field"]


def test_snowplow_apps_and_older_tracking():
    def app(user):
        return {f"{IGLU}/client_session": {"userId": user, "sessionId": "s"}}

    cart = {"schema": f"{IGLU}/add_to_cart/jsonschema/1-0-0", "data": {"sku": "mug", "quantity": 1}}
    records = [
        snowplow("product_view", ["mug"], entities=app("phone"), cells={15: ""}),
        snowplow("product_view", ["mug"], "ann", entities=app("phone"), cells={15: ""}),
        snowplow("", [], cells={58: json.dumps({"data": cart}), 126: "add_to_cart"}),
        snowplow("", [], cells={5: "transaction", 58: "", 126: "transaction"}),
        snowplow("", [], cells={5: "transaction_item", 58: "", 68: "mug", 71: "2.5", 72: "2"}),
        snowplow(
            "product_view", ["mug"], entities=app("00000000-0000-0000-0000-000000000000"), cells={15: ""}
        ),
    ]
    decoded = decode(records, "snowplow")
    assert [(e.kind, e.user, e.item, e.previous, e.value) for e in decoded.events] == [
        ("view", "phone", "mug", None, None),
        ("identify", "ann", "", "phone", None),
        ("view", "ann", "mug", None, None),
        ("cart", "anon", "mug", None, None),
        ("purchase", "anon", "mug", None, 5),
    ]
    assert ([one.index for one in decoded.rejects], decoded.ignored.total()) == ([5], 1)


def in_each_form(tmp_path, rows, **input):
    """The events, which must be the same from CSV, JSON and Parquet."""
    table = [
        ",".join(rows[0]),
        *(",".join("" if v is None else str(v) for v in row.values()) for row in rows),
    ]
    parquet.write_table(pa.Table.from_pylist(rows), columns := io.BytesIO())
    forms = [
        "\n".join(table),
        "\n".join(map(json.dumps, rows)),
        json.dumps({"log": rows}),
        columns.getvalue(),
    ]
    first, *others = (read(written(tmp_path, form), **input) for form in forms)
    assert [(events, len(rejects)) for events, rejects in others] == [(first[0], len(first[1]))] * 3
    return first[0]


def test_a_table_of_sales(tmp_path):
    rows = [{"CustomerID": 1, "SKU": "a", "Qty": qty, "UnitPrice": 2.55, "Total": 99} for qty in (6, -1)]
    sales = in_each_form(tmp_path, rows, default_kind="purchase")
    assert [(e.kind, e.value, e.quantity) for e in sales] == [("purchase", 15.3, 6), ("return", 2.55, 1)]
    assert [(e.kind, e.value) for e in in_each_form(tmp_path, rows)] == [("view", None), ("return", 2.55)]


def test_numbers_and_kinds_as_people_type_them(tmp_path):
    table = "user;item;kind;quantity;price\nu;a;Purchase.;1-;(2,50 €)\nu;a;purchase;２;1.200,00 EUR\n"
    assert [(e.kind, e.value) for e in read(written(tmp_path, table))[0]] == [
        ("return", 2.5),
        ("purchase", 2400),
    ]


def test_columns_and_records_agree_on_any_mix(tmp_path):
    pick = random.Random(0).choice
    rows = [
        {"user_id": 1, "sku": "a", "action": pick(["purchase", "return", "rating", "view", "dislike"])}
        | {"rating": pick([None, 1, 3, 5, 9]), "amount": pick([None, 0, 4]), "price": pick([None, 0.1, 7.0])}
        | {"quantity": pick([None, 0, 3, -2])}
        for _ in range(300)
    ]
    assert len({event.kind for event in in_each_form(tmp_path, rows)}) == 5


def test_a_rating_is_never_money(tmp_path):
    rows = [{"user_id": 1, "sku": "a", "action": "purchase", "rating": 5}]
    assert in_each_form(tmp_path, rows)[0].value is None


def test_a_rating_column_with_no_kinds(tmp_path):
    def kinds(scores, **input):
        rows = [{"userId": 1, "movieId": 2, "rating": score} for score in scores]
        return [event.kind for event in in_each_form(tmp_path, rows, **input)]

    assert kinds([1, 3, 5]) == ["dislike", "view", "like"]
    assert kinds([1, 9], rating_scale=[1, 10]) == ["dislike", "like"]
    assert kinds([1, 1]) == kinds([1, 9]) == kinds([1, 5], default_kind="view") == ["view", "view"]
    read(written(tmp_path, "user,item,rating\nu,i,9\n"), options={"findings": (findings := Findings())})
    assert "--rating-scale" in next(iter(findings.notes))


def test_kinds_are_found_under_any_name(tmp_path):
    rows = [{"UserId": 1, "ItemId": 2, "What": kind} for kind in ("Like", "dislike")]
    assert [event.kind for event in in_each_form(tmp_path, rows)] == ["like", "dislike"]


@pytest.mark.parametrize(
    "date",
    [
        {"year": 2026, "month": 1, "day": 2, "hour": 3},
        {"Day": 2, "Month": "January", "Year": 2026, "Time": "03:00"},
        {"day": 9, "month": 9, "year": 1999, "timestamp": "2026-01-02T03:00:00Z"},
    ],
)
def test_a_date_in_several_columns(tmp_path, date):
    [event] = in_each_form(tmp_path, [{"user_id": 1, "sku": "a"} | date])
    assert event.time == NEW_YEAR + 27 * 3_600_000


def test_a_row_with_no_user_goes_by_its_session(tmp_path):
    def users(*cells):
        table = "session_id,user_id,item\n" + "".join(f"7,{cell},a\n" for cell in cells)
        return [event.user for event in read(written(tmp_path, table))[0]]

    assert users(" NA", "7", "", "null") == ["session:7", "7", "session:7", "session:7"]
    assert users("NA", "ann") == ["NA", "ann"]
