"""The same events give the same lists, in whatever form they come."""

import gzip
import json
import random

import pyarrow as pa
import pytest
from click.testing import CliRunner
from pyarrow import parquet

from clickwise.cli.main import main
from clickwise.schemas.readers.times import iso
from support.reading import NEW_YEAR, written
from support.vendors import ga4, segment, snowplow

CHANCE = random.Random(0)
ROWS = [
    {"user": str(user), "item": str(user % 3 * 10 + CHANCE.randrange(10)), "time": NEW_YEAR + step * 5000}
    for step in range(300)
    for user in [CHANCE.randrange(1, 30)]
]


def lines(records):
    return "\n".join(map(json.dumps, records))


def lists(path, *flags):
    result = CliRunner().invoke(main, ["replay", str(path), *flags], catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return [(one["user"], one["time"], one["items"]) for one in map(json.loads, result.stdout.splitlines())]


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    found = lists(written(tmp_path_factory.mktemp("forms"), lines(ROWS)))
    assert len({json.dumps(items) for _, _, items in found}) > 100
    return found


def as_snowplow(row):
    cells = snowplow("product_view", [row["item"]]).decode().split("\t")
    cells[6], cells[15], cells[124] = f"e{row['time']}", row["user"], iso(row["time"])[:-1].replace("T", " ")
    return "\t".join(cells)


def as_segment(row):
    fields = {"userId": row["user"], "messageId": row["time"], "timestamp": iso(row["time"])}
    return segment("Product Viewed", {"product_id": int(row["item"])}, **fields)


def as_ga4(row):
    fields = {"user_pseudo_id": row["user"], "event_timestamp": row["time"] * 1000, "event_params": []}
    return ga4("view_item", [row["item"]]) | fields


SHEET = "".join(f"{row['user']}.0;{row['item']};{iso(row['time'])}\r\n" for row in ROWS)
FORMS = {
    "spreadsheet": ("Customer ID;SKU;Date\r\n" + SHEET, ""),
    "no header, gzipped": (gzip.compress(SHEET.encode()), "--columns user,item,time"),
    "seconds, reversed": (lines(row | {"time": row["time"] // 1000} for row in reversed(ROWS)), ""),
    "nested": (
        lines({"who": {"id": row["user"]}, "what": [row["item"]], "at": row["time"]} for row in ROWS),
        "--user-column who.id --item-column what[0] --time-column at",
    ),
    "segment": (lines(map(as_segment, ROWS)), "--format segment"),
    "snowplow": ("\n".join(map(as_snowplow, ROWS)), "--format snowplow"),
    "ga4": (lines(map(as_ga4, ROWS)), "--format ga4"),
}


@pytest.mark.parametrize("form", FORMS)
def test_text_forms(tmp_path, expected, form):
    content, flags = FORMS[form]
    assert lists(written(tmp_path, content), *flags.split()) == expected


def test_parquet(tmp_path, expected):
    parquet.write_table(pa.Table.from_pylist(ROWS), tmp_path / "log")
    assert lists(tmp_path / "log") == expected


def test_a_far_future_event_ages_nothing(tmp_path):
    def with_stray(time):
        return lists(
            written(tmp_path, lines([*ROWS[:100], {"user": "x", "item": "y", "time": time}, *ROWS[100:]]))
        )

    assert with_stray("2999-01-01") == with_stray(ROWS[99]["time"])
