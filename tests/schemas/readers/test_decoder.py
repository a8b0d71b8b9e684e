import json

import pytest

from clickwise.schemas import CleanEvent
from clickwise.schemas.readers.decoder import NATIVE_HEADER, encode_event
from clickwise.schemas.readers.files.json_files import split_body
from clickwise.schemas.readers.values import MAX_DEPTH, MAX_RECORD_BYTES
from support.reading import ARRIVAL, NEW_YEAR, decode

GOOD = {"user": "u", "item": "i"}


def only(record, **input):
    decoded = decode([record], **input)
    assert not decoded.rejects
    (event,) = decoded.events
    return event


def with_raw(field, text):
    return json.dumps(GOOD | {field: "@"}).replace('"@"', text).encode()


def test_every_field_is_read():
    record = GOOD | {
        "kind": "cart",
        "time": NEW_YEAR,
        "id": 5,
        "list": "l",
        "session": 9,
        "value": 2,
        "x": {},
    }
    assert only(record) == CleanEvent("u", "i", "cart", NEW_YEAR, ARRIVAL, "5", "l", "9", 2.0)
    assert only(GOOD) == CleanEvent("u", "i", "view", ARRIVAL, ARRIVAL)


@pytest.mark.parametrize(
    ("sent", "kept"),
    [
        (7, "7"),
        ("007", "007"),
        (0, "0"),
        (-3, "-3"),
        (2**64 + 1, "18446744073709551617"),
        (10**400, "1" + "0" * 400),
        (17850.0, "17850"),
        ("17850.0", "17850.0"),
        ("3f2504e0-4f89-11d3-9a0c-0305e82c3301",) * 2,
        ("https://news.example/a/b?c=d#é",) * 2,
        (" null ",) * 2,
        ("猫" * 341,) * 2,
    ],
)
def test_any_text_or_integer_is_an_id(sent, kept):
    event = only({"user": sent, "item": sent, "id": sent})
    assert (event.user, event.item, event.id) == (kept, kept, kept)


@pytest.mark.parametrize(
    "time",
    [
        1767225600.123,
        1767225600123,
        1767225600123456,
        1767225600123456789,
        "1767225600123",
        "1767225600.123",
        "2026-01-01T00:00:00.123Z",
        "2026-01-01 00:00:00.123456789",
        "2026-01-01 00:00:00.123 UTC",
        "2026-01-01T05:30:00.123+05:30",
        "2025-12-31T19:00:00.123-0500",
    ],
)
def test_seconds_are_never_read_as_milliseconds(time):
    assert only(GOOD | {"time": time}).time == NEW_YEAR + 123


@pytest.mark.parametrize("time", [253402300799, 253402300799999, 10**30, 1e300, "9999-12-31T23:59:59-12:00"])
def test_a_future_time_is_capped_at_arrival(time):
    assert only(GOOD | {"time": time}).time == ARRIVAL


@pytest.mark.parametrize("time", [0, -1, -(10**30), "0001-01-01T00:00:00+12:00"])
def test_an_early_time_is_capped_at_zero(time):
    assert only(GOOD | {"time": time}).time == 0


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (None, "not_json"),
        (b"", "not_json"),
        (b"click!", "not_json"),
        (b'{"user": "u", "item": "i"', "not_json"),
        (b'{"user": "u", "item": "i"} {}', "not_json"),
        (b'{"user": "\xff", "item": "i"}', "not_json"),
        ([GOOD], "not_json"),
        ({"item": "i"}, "missing_field"),
        ({"user": "", "item": "i"}, "missing_field"),
        ({"user": "u"}, "missing_field"),
        ({"user": "u", "kind": "impression", "items": []}, "missing_field"),
        ({"user": "u", "kind": "identify"}, "missing_field"),
        (GOOD | {"kind": "refund"}, "unknown_kind"),
        (GOOD | {"user": True}, "bad_field"),
        (GOOD | {"user": 1.5}, "bad_field"),
        (GOOD | {"user": 2.0**60}, "bad_field"),
        (GOOD | {"item": {"id": 1}}, "bad_field"),
        (GOOD | {"item": "\ud83d"}, "bad_field"),
        (GOOD | {"time": "yesterday"}, "bad_field"),
        (GOOD | {"time": True}, "bad_field"),
        (GOOD | {"time": float("nan")}, "bad_field"),
        (GOOD | {"value": float("nan")}, "bad_field"),
        (GOOD | {"value": 10**400}, "bad_field"),
        (with_raw("value", "1e999"), "bad_field"),
        (with_raw("user", "9" * 5000), "too_large"),
        (GOOD | {"user": "猫" * 342}, "too_large"),
        (GOOD | {"padding": "x" * MAX_RECORD_BYTES}, "too_large"),
        ({"user": "u", "kind": "impression", "items": list(range(501))}, "too_large"),
        (with_raw("extra", "[" * MAX_DEPTH + "]" * MAX_DEPTH), "too_deep"),
        (b"[" * 200_000, "too_deep"),
        (b"\0\0\0", "bad_schema"),
        (b"\0\0\0\0\x07\x02u", "bad_schema"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_a_bad_record_costs_only_itself(record, cause):
    decoded = decode([GOOD | {"id": "before"}, record, GOOD | {"id": "after"}])
    assert [event.id for event in decoded.events] == ["before", "after"]
    assert [(reject.index, reject.cause) for reject in decoded.rejects] == [(1, cause)]
    assert 0 < len(decoded.rejects[0].detail.encode()) < 300


@pytest.mark.parametrize("text", ['"\\ud83d"', "NaN", '"' + "[" * 999 + '"', "[" * 127 + "]" * 127])
def test_a_field_that_is_not_read_does_no_harm(text):
    assert only(with_raw("title", text)).item == "i"
    assert only(with_raw("title", text).replace(b'"u"', b"1.0")).item == "i"


def test_each_kind_keeps_only_its_own_fields():
    everything = GOOD | {"items": ["a", 2], "previous": "p"}
    shapes = {
        kind: (event.item, event.items, event.previous)
        for kind in ("click", "impression", "request", "identify", "forget")
        for event in [only(everything | {"kind": kind})]
    }
    assert shapes == {
        "click": ("i", (), None),
        "impression": ("", ("a", "2"), None),
        "request": ("", (), None),
        "identify": ("", (), "p"),
        "forget": ("", (), None),
    }


def test_settings_add_kinds_and_aliases():
    names = ["share", "BUY", " View ", "ping", "refund", 3]
    aliases = {"Buy": "purchase", "ping": "ignore", "3": "share"}
    decoded = decode([GOOD | {"kind": name} for name in names], kinds={"share": {}}, aliases=aliases)
    assert [event.kind for event in decoded.events] == ["share", "purchase", "view", "share"]
    assert decoded.ignored == {"ping": 1}
    assert "'refund'" in decoded.rejects[0].detail


def test_our_own_records_are_not_mapped_twice():
    records = [GOOD | {"kind": "click"}, b"?", GOOD | {"kind": "click"}]
    decoded = decode(records, headers=[[], [("trace", b"1")], [NATIVE_HEADER]], aliases={"click": "view"})
    assert [event.kind for event in decoded.events] == ["view", "click"]
    assert [reject.index for reject in decoded.rejects] == [1]
    assert decode([GOOD], "snowplow", [[NATIVE_HEADER]]).events


def test_the_default_kind_is_written_out():
    assert json.loads(encode_event(only(GOOD))) == GOOD | {"kind": "view", "time": ARRIVAL}


@pytest.mark.parametrize(
    ("body", "count"),
    [
        (json.dumps(GOOD), 1),
        (json.dumps(GOOD, indent=2), 1),
        ("\ufeff" + json.dumps([GOOD] * 3, indent=1), 3),
        (f"{json.dumps(GOOD)}\r\n\r\n{json.dumps(GOOD)}\r\n", 2),
        ("[]", 0),
        (" ", 0),
    ],
)
def test_a_body_is_an_object_an_array_or_lines(body, count):
    decoded = decode(split_body(body.encode()))
    assert (len(decoded.events), decoded.rejects) == (count, [])


@pytest.mark.parametrize(
    "bad", ['{"user": NaN}', '{"user": "\\ud800]"}', "[" * 9000 + "]" * 9000, "oops"], ids=len
)
@pytest.mark.parametrize(
    "layout", ["[{good}, {bad}, {good}]", "{good}\n{bad}\n{good}", "{bad}\n{good}\n{good}"]
)
def test_a_bad_part_of_a_body_costs_only_itself(layout, bad):
    decoded = decode(split_body(layout.format(good=json.dumps(GOOD), bad=bad).encode()))
    assert (len(decoded.events), len(decoded.rejects)) == (2, 1)
