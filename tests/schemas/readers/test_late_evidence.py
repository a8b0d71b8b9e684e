"""A file whose first rows leave a doubt, which later rows settle."""

import cProfile
import io
import json

import pyarrow as pa
import pytest
from pyarrow import parquet

from clickwise.schemas import Settings
from clickwise.schemas.errors import WrongCallError
from clickwise.schemas.readers.catalog import read_catalog
from clickwise.schemas.readers.files import sources
from clickwise.schemas.readers.report import Findings
from clickwise.schemas.readers.times import clean_time
from clickwise.schemas.readers.values import parse_object
from support.reading import read, written

MANY = 9000


def content_of(form, rows):
    """In JSON, a record has only the keys that it fills."""
    if form == "json":
        return "\n".join(
            json.dumps({key: text for key, text in row.items() if text}) for row in rows
        ).encode()
    if form == "csv":
        return "\n".join(map(";".join, [rows[0], *map(dict.values, rows)])).encode()
    parquet.write_table(pa.Table.from_pylist(rows), data := io.BytesIO(), row_group_size=1000)
    return data.getvalue()


@pytest.fixture(params=["csv", "json", "parquet"])
def form(request, monkeypatch):
    monkeypatch.setattr(sources, "CHUNK_CHARACTERS", 1 << 15)
    return request.param


@pytest.fixture
def log(form, tmp_path):
    def log(column, texts, user="customer", findings=None, **input):
        rows = [{user: f"c{n}", "item": "mug", column: text} for n, text in enumerate(texts)]
        options = {"in_time_order": False} | ({"findings": findings} if findings else {})
        return read(written(tmp_path, content_of(form, rows)), options=options, **input)

    return log


@pytest.mark.parametrize(
    ("first", "later", "expected"),
    [
        ("03/04/2024", "25/04/2024", "2024-04-03"),
        ("03/04/2024", "04/25/2024", "2024-03-04"),
        ("03.04.2024", "04.25.2024", "2024-03-04"),
        ("03.04.2024", "05.04.2024", "2024-04-03"),
    ],
)
def test_the_order_of_day_and_month(log, first, later, expected):
    events, rejects = log("date", ["Jan 5, 2024", *[first] * MANY, later])
    assert (len(events), rejects) == (MANY + 2, [])
    assert {event.time for event in events[1:-1]} == {clean_time(expected)}


def test_dates_in_both_orders_stop_the_run(log):
    with pytest.raises(WrongCallError, match="has both '25/04/2024' and '04/25/2024'"):
        log("date", ["25/04/2024", *["03/04/2024"] * MANY, "04/25/2024"])


def test_dates_as_numbers_after_rows_with_none(log):
    assert log("date", [*[""] * MANY, "20240403"])[0][-1].time == clean_time("2024-04-03")
    with pytest.raises(WrongCallError, match="--date-format excel"):
        log("date", [*[""] * MANY, "45385"])


def test_a_whole_date_as_a_json_number(tmp_path):
    (event,), _ = read(written(tmp_path, '{"user": "u", "item": "i", "time": 20240403120000}'))
    assert event.time == clean_time("2024-04-03 12:00")


@pytest.mark.parametrize("column", ["price", "value"])
@pytest.mark.parametrize(
    ("first", "later", "expected"),
    [("1.200", "12,50", 1200), ("1,200", "12,50", 1.2), ("1,200", "12.50", 1200)],
)
def test_the_decimal_mark(log, column, first, later, expected):
    events, rejects = log(column, [*[first] * MANY, later], default_kind="purchase")
    assert ([event.value for event in events], rejects) == ([*[expected] * MANY, 12.5], [])


def test_a_number_between_both_marks_needs_the_flag(log):
    texts = ["1.200", "12.50", *["3"] * MANY, "12,50"]
    events, [(_, _, detail)] = log("price", texts, default_kind="purchase")
    assert len(events) == MANY + 2 and "'1.200'" in detail and "--decimal" in detail
    assert log("price", texts, default_kind="purchase", decimal=",")[0][0].value == 1200


def test_a_typed_number_has_no_decimal_mark(tmp_path):
    rows = [{"customer": "c", "item": "mug", "quantity": 1.125, "price": "1.200"}]
    rows.append(rows[0] | {"quantity": 0.5, "price": "2,50"})
    for form in ("json", "parquet"):
        events, _ = read(written(tmp_path, content_of(form, rows)), default_kind="purchase")
        assert [event.value for event in events] == [1350, 1.25]


def test_the_column_of_kinds(log):
    events, rejects = log("what", [*[""] * 2000, *["purchase"] * MANY])
    assert ([event.kind for event in events], rejects) == (["view"] * 2000 + ["purchase"] * MANY, [])


def test_a_column_in_which_few_rows_name_a_kind_is_pointed_out(log):
    events, _ = log("what", [*["click"] * 2000, *["email"] * MANY], findings=(findings := Findings()))
    assert {event.kind for event in events} == {"view"}
    assert "2,000 of 11,000 rows name a kind under 'what'" in findings.notes[0]


def test_kinds_under_another_name_beside_our_own(log):
    assert log("event_type", [*[""] * MANY, "cart"], user="user")[0][-1].kind == "cart"
    events, rejects = log("event_type", [*["seen"] * MANY, "cart"], user="user")
    assert ([event.kind for event in events], len(rejects)) == (["cart"], MANY)


@pytest.mark.parametrize("beside", ["", ', "a\\"b": 1', ', "more": {"a": [1]}', ', "more": NaN'])
def test_late_json_keys_and_values_are_found_among_odd_records(tmp_path, monkeypatch, beside):
    monkeypatch.setattr(sources, "CHUNK_CHARACTERS", 1 << 12)
    start = '{"customer": "c", "item": "mug"' + beside
    early = start + ', "date": "03/04/2024 9:05"}\n'
    late = start + ', "date": "25/04/2024 10:00:30", "action": "cart"}'
    events, rejects = read(written(tmp_path, early * 900 + "{broken\n" + early * 400 + late))
    assert (len(events), len(rejects), events[-1].kind) == (1301, 1, "cart")
    assert events[0].time == clean_time("2024-04-03 09:05")


def test_json_records_are_parsed_one_by_one_only_where_a_key_is_new(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "CHUNK_CHARACTERS", 1 << 12)
    log = written(tmp_path, '{"customer": "c", "item": "mug", "country": "BR"}\n' * MANY)
    events, _ = (profile := cProfile.Profile()).runcall(read, log)
    (parsed,) = (one.callcount for one in profile.getstats() if one.code is parse_object.__code__)
    assert len(events) == MANY and parsed < 500


def test_a_clean_file_is_read_once(tmp_path, monkeypatch):
    monkeypatch.delattr(sources.Source, "again")
    content = "user,item,kind,time,price\nu,i,purchase,1767225600,12.50\nu,i,purchase,2026-01-01,3"
    assert [event.value for event in read(written(tmp_path, content))[0]] == [12.5, 3]


def test_a_catalog(form):
    rows = [{"id": f"i{n}", "price": "1.200", "published": "03/04/2024"} for n in range(MANY)]
    rows.append({"id": "last", "price": "12,50", "published": "25/04/2024"})
    first, *others = read_catalog(content_of(form, rows), Settings())
    assert len(others) == MANY and first.attributes == {"price": 1200, "published": clean_time("2024-04-03")}


def test_a_catalogs_other_columns(monkeypatch):
    monkeypatch.setattr(sources, "CHUNK_CHARACTERS", 1 << 15)
    rows = [{"id": f"i{n}", "litres": "1.200" if n < MANY else "0,5"} for n in range(MANY + 1)]
    assert next(read_catalog(content_of("csv", rows), Settings())).attributes == {"litres": 1200}
