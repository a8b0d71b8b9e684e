import json

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clickwise.schemas import CleanEvent, Settings
from clickwise.schemas.event import lines_of
from clickwise.schemas.event_batch import EventBatch
from clickwise.schemas.readers.decoder import NATIVE_HEADER, EventDecoder, encode_event
from clickwise.schemas.readers.logs import read_events
from clickwise.streams.embedded import Engine

NOW = 1_767_225_600_000


def decoded(*records, **input):
    decoder = EventDecoder(msgspec.convert({"input": input}, Settings))
    values = [json.dumps({"user": "ann", "item": "mug"} | record).encode() for record in records]
    result = decoder.decode(values, [NOW] * len(values))
    again = [encode_event(event) for event in result.events]
    assert decoder.decode(again, [NOW] * len(again), [[NATIVE_HEADER]] * len(again)).events == result.events
    return result


def test_a_rating_is_a_like_a_view_or_a_dislike_on_the_scale_that_is_set():
    def kinds(scores, **input):
        return [e.kind for e in decoded(*({"kind": "rating", "value": s} for s in scores), **input).events]

    assert kinds([0.5, 2, 3, 3.5, 4, 5]) == ["dislike", "dislike", "view", "view", "like", "like"]
    assert kinds([1, 5, 7], rating_scale=[1, 10]) == ["dislike", "view", "like"]
    assert kinds([0, 1], rating_scale=[0, 1]) == ["dislike", "like"]
    off, bare = decoded({"kind": "rating", "value": 8}, {"kind": "rating"}).rejects
    assert "rating_scale" in off.detail
    assert bare.cause == "missing_field"


def read_as(form, rows, tmp_path):
    """Rows of kind, quantity and value, as they come out."""
    records = [{"user": "ann", "item": "mug", "kind": k, "quantity": q, "value": v} for k, q, v in rows]
    if form == "records":
        events = decoded(*records).events
    else:
        table = ["user,item,kind,quantity,value", *(f"ann,mug,{k},{q or ''},{v}" for k, q, v in rows)]
        (tmp_path / "log").write_text("\n".join(table if form == "csv" else map(json.dumps, records)))
        events = [event for batch in read_events([tmp_path / "log"], Settings()) for event in batch]
    return [(event.kind, event.quantity, event.value) for event in events]


@pytest.mark.parametrize("form", ["records", "csv", "jsonl"])
def test_a_negative_quantity_makes_a_purchase_a_return(form, tmp_path):
    rows = [("purchase", 2, 9), ("purchase", -2, -9), ("return", 1, -4), ("cart", -1, 0), ("view", "few", 0)]
    found = read_as(form, rows, tmp_path)
    assert found == [("purchase", 2, 9), ("return", 2, 9), ("return", 1, 4), ("view", None, 0)]


@pytest.mark.parametrize("form", ["records", "csv", "jsonl"])
def test_negative_money_makes_a_purchase_a_return(form, tmp_path):
    rows = [("purchase", None, -9), ("purchase", 2, -9), ("purchase", None, 0), ("view", None, -1)]
    found = read_as(form, rows, tmp_path)
    assert found == [("return", None, 9), ("return", 2, 9), ("purchase", None, 0), ("view", None, -1)]


@pytest.mark.parametrize(
    ("money", "expected"),
    [
        ({"value": -30, "amounts": [20, 10]}, [("return", (20, 10))]),
        ({"amounts": [-20, -10], "quantities": [1, 1]}, [("return", (20, 10))]),
        ({"amounts": [-20, 15]}, [("return", (20,)), ("purchase", (15,))]),
        ({"amounts": [20, -5]}, [("purchase", (20, -5))]),
    ],
)
def test_an_order_is_a_refund_only_if_its_whole_is_negative(money, expected):
    events = decoded({"kind": "purchase", "item": None, "items": ["s", "m"]} | money).events
    assert [(event.kind, lines_of(event)[0]) for event in events] == expected


def test_an_exchange_is_a_return_and_a_purchase_with_ids_of_their_own():
    order = {"item": None, "items": ["s", "m"], "quantities": [-1, 1], "amounts": [-20, 25], "value": 5}
    back, bought = decoded(order | {"kind": "purchase", "id": "o-1"}).events
    assert (back.kind, back.items, lines_of(back)) == ("return", ("s",), ((20,), (1,)))
    assert (bought.kind, bought.items, lines_of(bought)) == ("purchase", ("m",), ((25,), (1,)))
    assert back.id not in (None, bought.id)
    assert decoded(order | {"kind": "purchase", "amounts": [1]}).rejects[0].cause == "bad_field"


_NUMBER = st.none() | st.integers(0, 500).map(float)


@given(st.lists(st.tuples(_NUMBER, _NUMBER), min_size=1, max_size=5), st.integers(0, 900))
def test_the_rows_of_an_order_add_up_to_its_value(lines, value):
    amounts, quantities = zip(*lines, strict=True)
    items = tuple(map(str, range(len(lines))))
    order = CleanEvent(
        "ann", "", "purchase", 1, 1, value=value, items=items, amounts=amounts, quantities=quantities
    )
    sent = EventBatch.of([CleanEvent("bo", "mug", "purchase", 1, 1, quantity=3.0), order])
    assert EventBatch.unpack(sent.pack()) == sent
    rows, continues = sent.an_item_each()
    assert rows.item.tolist() == ["mug", *items]
    assert continues.tolist() == [False, False] + [True] * (len(items) - 1)
    assert [row.quantity for row in rows] == [3, *quantities]
    assert np.isnan(rows.numbers("value")[0])
    assert rows.numbers("value")[1:].sum() == pytest.approx(value)


def test_events_that_were_stored_without_quantities_still_decode():
    stored = msgspec.msgpack.encode(["ann", "", "purchase", 1, 2, "e", None, None, 9.0, ["a", "b"], None])
    assert lines_of(msgspec.msgpack.decode(stored, type=CleanEvent)) == ((4.5, 4.5), (None, None))


@pytest.mark.parametrize("kind", ["dislike", "return"])
def test_a_dislike_or_return_is_not_interest(kind):
    with Engine(Settings()) as engine:
        engine.feed([CleanEvent("ann", "mug", "view", 1, 1), CleanEvent("ann", "lid", kind, 2, 2)])
        assert engine.queries.user("ann")["events"] == 1
