import bz2
import csv
import gzip
import io
import json
import lzma
import random
import time

import pyarrow as pa
import pytest
from pyarrow import parquet

from clickwise.schemas import CleanEvent
from clickwise.schemas.errors import ClickwiseError, WrongCallError
from clickwise.schemas.readers.files import sources
from clickwise.schemas.readers.files.columns import Role
from clickwise.schemas.readers.files.plain_table import read_table
from clickwise.schemas.readers.values import MAX_RECORD_BYTES
from support.reading import NEW_YEAR, input_settings, read, written

ROWS = [
    {"user": "007", "item": 'mug, "blue"', "kind": "view", "time": NEW_YEAR, "value": 1200.5},
    {"user": "7", "item": "tasse-é", "kind": "cart", "time": NEW_YEAR + 1500, "value": None},
    {"user": "NA", "item": str(2**70), "kind": "purchase", "time": NEW_YEAR + 1500, "value": 3.0},
    {"user": "7", "item": None, "kind": "request", "time": NEW_YEAR + 2000, "value": None},
]
EVENTS = [
    CleanEvent(r["user"], r["item"] or "", r["kind"], r["time"], r["time"], value=r["value"]) for r in ROWS
]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)
OTHER_NAMES = ["Customer ID", "productId", "EVENT_TYPE", "Timestamp", "amount"]


def table(names=None, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(
        [names or ROWS[0], *map(dict.values, ROWS)]
    )
    return text.getvalue()


def as_parquet(content):
    data = io.BytesIO()
    parquet.write_table(content, data)
    return data.getvalue()


TYPED = pa.Table.from_pylist(ROWS)
FORMS = {
    "csv": table(),
    "tsv": table(delimiter="\t"),
    "semicolons and decimal commas": table(delimiter=";").replace("1200.5", "1.200,5"),
    "all quoted": table(quoting=csv.QUOTE_ALL),
    "spaces after commas": table(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "byte-order mark and CRLF": "\ufeff" + table(lineterminator="\r\n"),
    "CR": table(lineterminator="\r"),
    "title rows": "Clicks by user, item and time\nUser:,anna\n\n" + table(),
    "empty rows": table().replace("\n", "\n\n,,,,\n  \n"),
    "trailing separator": table().replace("\n", ",\n"),
    "other names": table(OTHER_NAMES),
    "no last line feed": table().rstrip(),
    "json lines": LINES,
    "json lines, untidy": "\ufeff// export\n" + LINES.replace("\n", "\r\n \r\n"),
    "json lines, other names": "\n".join(
        json.dumps(dict(zip(OTHER_NAMES, r.values(), strict=True))) for r in ROWS
    ),
    "json array": json.dumps(ROWS),
    "indented json": json.dumps(ROWS, indent=2),
    "indented objects": "\n".join(json.dumps(row, indent=2) for row in ROWS),
    "gzip": gzip.compress(table().encode()),
    "bzip2": bz2.compress(LINES.encode()),
    "xz": lzma.compress(table().encode()),
    "zstd": pa.compress(LINES.encode(), "zstd", asbytes=True),
    "lz4": pa.compress(table().encode(), "lz4", asbytes=True),
    "parquet": as_parquet(TYPED),
    "parquet timestamps": as_parquet(
        TYPED.set_column(3, "time", TYPED["time"].cast(pa.timestamp("ms", "CET")))
    ),
    "gzipped parquet": gzip.compress(as_parquet(TYPED)),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("piped", [False, True])
def test_every_form_gives_the_same_events(tmp_path, monkeypatch, form, piped):
    path = written(tmp_path, FORMS[form])
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    assert read("-" if piped else path) == (EVENTS, [])


@pytest.mark.parametrize(
    ("content", "input", "advice"),
    [
        (table().split("\n", 1)[1], {"columns": list(ROWS[0])}, "--columns"),
        (table(["who", "item", "kind", "time", "value"]), {"fields": {"user": "WHO"}}, "--user-column"),
        (
            table(["member_id", "item", "kind", "time", "customer_id"]),
            {"fields": {"user": "member_id", "value": "customer_id"}},
            "could be in .* --user-column",
        ),
        (table().encode("utf-16"), {"encoding": "utf-16"}, "--encoding"),
        (table(delimiter="~"), {"delimiter": "~"}, "--delimiter"),
    ],
    ids=range(5),
)
def test_the_message_names_the_flag_that_cures_it(tmp_path, content, input, advice):
    path = written(tmp_path, content)
    with pytest.raises(WrongCallError, match=advice):
        read(path)
    assert read(path, **input) == (EVENTS, [])


@pytest.mark.parametrize("mark", ["::", " ", "\t", "|"])
def test_files_with_no_header(tmp_path, mark):
    path = written(tmp_path, "1,2,5,978300760,x\n3,4,1,978300761,y\n".replace(",", mark))
    events, _ = read(path, columns=["user", "item", "-", "time"])
    assert [(e.user, e.item, e.time) for e in events] == [("1", "2", 978300760000), ("3", "4", 978300761000)]


def test_ids_that_a_spreadsheet_touched(tmp_path):
    path = written(tmp_path, "user,item,id\n17850.0,007,NULL\n 17850 ,1.10,NULL\n1.23457E+15,a,\nNULL,a,\n")
    events, rejects = read(path)
    assert [(e.user, e.item, e.id) for e in events] == [("17850", "007", None), ("17850", "1.10", None)]
    assert [cause for _, cause, _ in rejects] == ["bad_field", "missing_field"]
    floats = pa.table({"user": [17850.0, 1506825423271737.0, float("nan")], "item": [1, 2, 3]})
    assert [e.user for e in read(written(tmp_path, as_parquet(floats)))[0]] == ["17850", "1506825423271737"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (b"u,i", "bad_row"),
        (b"u,i,view,5,1,extra", "bad_row"),
        (b'u,"i,view,5,1', "bad_row"),
        (b"u,caf\xe9,view,5,1", "bad_row"),
        (b",i,view,5,1", "missing_field"),
        (b"u,i,refund,5,1", "unknown_kind"),
        (b"u,i,view,soon,1", "bad_field"),
        (b"u,i,view,1/2/2024,1", "bad_field"),
        (b"u,i,view,inf,1", "bad_field"),
        (b"u,i,view,5,inf", "bad_field"),
        (b'u,i,view,5,"1,234"', "bad_field"),
        (b"u," + b"i" * 2000 + b",view,5,1", "too_large"),
        (b"u,i,view,5," + b"1" * 3 * MAX_RECORD_BYTES, "too_large"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_row_is_named_and_costs_only_itself(tmp_path, row, cause):
    good = [b"a,i,view,1,1", b'"b","two\nlines",view,2,1']
    events, rejects = read(written(tmp_path, b"\n".join([b"user,item,kind,time,value", *good, row, *good])))
    assert [event.user for event in events] == ["a", "a", "b", "b"]
    assert [reject[:2] for reject in rejects] == [(f"{tmp_path}/log line 5", cause)]


@pytest.mark.parametrize("bad", ['[{"user": 1}]', "{", "[" * 5000, '{"x":' * 3 * MAX_RECORD_BYTES], ids=len)
@pytest.mark.parametrize("line", [1, 3])
def test_a_bad_line_is_named_and_costs_only_itself(tmp_path, bad, line):
    lines = LINES.splitlines()
    lines.insert(line - 1, bad)
    events, rejects = read(written(tmp_path, "\n".join(lines)))
    assert (events, [place for place, _, _ in rejects]) == (EVENTS, [f"{tmp_path}/log line {line}"])


@pytest.mark.parametrize("size", [40, 57, 101, 300])
def test_where_a_chunk_ends_does_not_matter(tmp_path, monkeypatch, size):
    chance = random.Random(size)
    items = ["x" + "".join(chance.choices('ab,"\n\\]{', k=chance.randrange(8))) + "y" for _ in range(200)]
    text = io.StringIO()
    csv.writer(text).writerows([("user", "item"), *enumerate(items), ("", "no user")])
    array = json.dumps([{"user": n, "item": item} for n, item in enumerate(items)] + [{}], indent=1)
    monkeypatch.setattr(sources, "CHUNK_CHARACTERS", size + 20)
    for content, line in ((text.getvalue(), text.getvalue().count("\n")), (array, array.count("\n"))):
        events, rejects = read(written(tmp_path, content))
        assert [event.item for event in events] == items
        assert [place for place, _, _ in rejects] == [f"{tmp_path}/log line {line}"]


def test_lists_of_items_links_and_returns(tmp_path):
    content = """user_id,anonymous_id,item,items,kind,quantity
,a,,x|y,impression,
u,a,,"[""x"", 2]",impression,
u,a,,,identify,
u,a,x,,purchase,-1
"""
    events, rejects = read(written(tmp_path, content))
    expected = [("a", ("x", "y"), None), ("u", ("x", "2"), None), ("u", (), "a"), ("u", (), None)]
    assert ([(e.user, e.items, e.previous) for e in events], rejects) == (expected, [])
    assert events[-1].kind == "return"
    nested = pa.table({"user": ["u"], "kind": ["impression"], "items": [["x", "y"]]})
    assert read(written(tmp_path, as_parquet(nested)))[0][0].items == ("x", "y")


def test_unknown_fields_beside_our_names_are_ignored(tmp_path):
    record = {"user": "u", "item": "i", "type": "mobile", "amount": "a lot", "timestamp": NEW_YEAR}
    assert read(written(tmp_path, json.dumps(record))) == (
        [CleanEvent("u", "i", "view", NEW_YEAR, NEW_YEAR)],
        [],
    )


def test_logs_merge_by_time_with_ties_in_file_order(tmp_path):
    first = written(tmp_path, "user,item,time\na,i,3\nb,i,1\nc,i,3\n", "first")
    second = written(tmp_path, '{"user":"d","item":1,"time":3}\n{"user":"e","item":1,"time":0}', "second")
    assert "".join(event.user for event in read([first, second])[0]) == "ebacd"
    assert (
        "".join(event.user for event in read([first, second], options={"in_time_order": False})[0]) == "abcde"
    )


def test_missing_and_far_future_times_are_repeatable_and_age_nothing(tmp_path):
    times = ["", "", NEW_YEAR, "", "9999-01-01", NEW_YEAR - 5, 10**25, NEW_YEAR + 9]
    path = written(tmp_path, "user,item,time\n" + "".join(f"u,i,{one}\n" for one in times))
    events, _ = read(path, options={"in_time_order": False})
    assert [event.time for event in events] == [0, 1, *[NEW_YEAR] * 3, NEW_YEAR - 5, NEW_YEAR, NEW_YEAR + 9]
    assert all(event.arrival == event.time for event in events)
    start = time.time() * 1000 - 1
    live = read(path, options={"in_time_order": False, "live": True})[0]
    assert [start <= event.time <= time.time() * 1000 for event in live] == [1, 1, 0, 1, 1, 0, 1, 0]


def test_a_fast_clock_is_capped_at_the_wall_clock(tmp_path):
    start = time.time()
    (event,), _ = read(written(tmp_path, f"user,item,time\nu,i,{start + 7200}"))
    assert start - 1 < event.time / 1000 <= time.time()


@pytest.mark.parametrize("form", ["gzip", "bzip2", "xz", "zstd", "parquet"])
def test_a_file_that_is_cut_short_is_an_error(tmp_path, form):
    with pytest.raises(ClickwiseError, match="log cannot be read"):
        read(written(tmp_path, FORMS[form][:-12]))


def test_empty_and_missing_files(tmp_path):
    assert read(
        [written(tmp_path, "", "a"), written(tmp_path, "user,item", "b"), written(tmp_path, "[]")]
    ) == ([], [])
    with pytest.raises(ClickwiseError, match="blank characters"):
        read(written(tmp_path, "\n" * 2**20 + LINES))
    with pytest.raises(WrongCallError, match="absent"):
        read([written(tmp_path, LINES), tmp_path / "absent"])


def test_progress_rises_to_the_total(tmp_path):
    reports = []
    read(
        written(tmp_path, table()), options={"on_progress": lambda done, total: reports.append(done / total)}
    )
    assert reports == sorted(reports) and reports[-1] == 1


@pytest.mark.parametrize("form", ["title rows", "json lines", "parquet"])
def test_any_table_can_be_read_by_roles(tmp_path, form):
    roles = {"who": Role(("user",), "--who"), "what": Role(("kind",), "--what")}
    rows = read_table(written(tmp_path, FORMS[form]), input_settings(), roles)
    assert [cells for _, cells in rows] == [{"who": row["user"], "what": row["kind"]} for row in ROWS]


@pytest.mark.parametrize("form", ["csv", "json", "parquet"])
@pytest.mark.parametrize("heading", ["id", "event_id"])
def test_an_id_that_the_lines_of_an_order_share_does_not_make_them_retries(tmp_path, form, heading):
    def ids(lines, **settings):
        table = pa.Table.from_pylist([{"customer": u, "sku": item, heading: id} for u, item, id in lines])
        content = {
            "csv": "\n".join(map(",".join, [table.column_names, *lines])),
            "json": json.dumps(table.to_pylist()),
            "parquet": as_parquet(table),
        }[form]
        return [event.id for event in read(written(tmp_path, content), **settings)[0]]

    order = [("ann", "pot", "o1"), ("ann", "tea", "o1"), ("bob", "tea", "o2")]
    assert ids(order) == [None] * 3
    assert ids(order, fields={"id": heading}) == ["o1", "o1", "o2"]
    assert ids([("ann", "pot", "e1"), ("ann", "pot", "e1"), ("bob", "tea", "e1")]) == ["e1"] * 3


def as_file(form, rows):
    """In JSON, a record has only the keys that it fills."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    full = [{name: row.get(name, "") for name in names} for row in rows]
    if form == "parquet":
        return as_parquet(pa.Table.from_pylist(full))
    lines = map(json.dumps, rows) if form == "json" else map(",".join, [names, *map(dict.values, full)])
    return gzip.compress("\n".join(lines).encode())


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("form", ["csv", "json", "parquet"])
@pytest.mark.parametrize("rare", ["order", "rating", "price"])
def test_a_log_reads_the_same_wherever_a_rare_thing_first_shows(tmp_path, monkeypatch, rare, form, piped):
    usual, telling, expected = {
        "order": ({}, {"id": "7", "customer": "c7"}, ("view", None, None)),
        "rating": ({"rating": "1"}, {"rating": "5"}, ("like", "rare", 5)),
        "price": ({"action": "view"}, {"action": "purchase", "price": "3"}, ("purchase", "rare", 3)),
    }[rare]
    rows = [{"customer": f"c{n}", "sku": "mug" * 80, "id": str(n)} | usual for n in range(2500)]
    row, found = {"customer": "ann", "sku": "pot", "id": "rare"} | telling, []
    for content in (as_file(form, [row, *rows]), as_file(form, [*rows, row])):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
        events, rejects = read("-" if piped else written(tmp_path, content))
        found.append({(one.user, one.item): (one.kind, one.id, one.value) for one in events})
        assert not rejects and len(events) == 2501 and found[-1][row["customer"], "pot"] == expected
    assert found[0] == found[1]
