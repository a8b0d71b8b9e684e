import json
import shlex

import pytest
from click.testing import CliRunner

from clickwise.cli.main import main
from support.broker import unique_name
from support.data import real_data
from support.reading import NEW_YEAR, written
from support.vendors import segment

LOG = """who,sku,action,time
u,a,Buy,2026-01-01
u,b,view,2026-01-02
u,b,ping,2026-01-02
u,b,refund,2026-01-03
,b,view,2026-01-03
"""
FLAGS = ["--user-column", "who", "--alias", "buy=purchase", "--alias", "ping=ignore"]


def check(*arguments, **options):
    return CliRunner().invoke(main, ["check", *map(str, arguments)], catch_exceptions=False, **options)


def test_the_report(tmp_path):
    result = check(written(tmp_path, LOG), *FLAGS)
    assert result.exit_code == 0
    for part in (
        "item       <- sku",
        "Events: 2\n  purchase: 1\n  view: 1",
        "Time span: 2026-01-01T00:00:00.000Z to 2026-01-02T00:00:00.000Z",
        "  ping: 1",
        "log line 5: unknown kind 'refund'",
        "log line 6: no `user`",
    ):
        assert part in result.stdout


def test_events_go_alone_to_standard_output():
    result = check("-", "--events", *FLAGS, input=LOG)
    first, _ = map(json.loads, result.stdout.splitlines())
    assert first == {"user": "u", "item": "a", "kind": "purchase", "time": NEW_YEAR}
    assert "Rejected: 2" in result.stderr


def test_flags_add_to_the_settings_file(tmp_path):
    config = written(tmp_path, '[input]\naliases = {refund = "ignore"}\nfields = {user = "sku"}', "c.toml")
    result = check("-", "--config", config, *FLAGS, input=LOG)
    assert "Ignored: 2" in result.stdout and "<- who" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "Name a LOG"),
        (["-"], 2, "--user-column"),
        (["-", "--alias", "buy"], 2, "NAME=KIND"),
        (["-", "--alias", "buy=bye"], 2, "must lead to"),
        (["-", "--format", "segmnt"], 2, "no format"),
        (
            ["-", "--user-column", "who", "--kind-column", "sku", "--item-column", "action"],
            1,
            "no usable record",
        ),
    ],
)
def test_failures(arguments, status, message):
    result = check(*arguments, input=LOG)
    assert (result.exit_code, message in result.stderr) == (status, True)


def test_a_topic_is_read_and_nothing_changes(broker):
    name = unique_name()
    broker.create_topic(f"{name}.events")
    records = [segment("Product Added", {"sku": "a"}), segment("Signed Up"), "text"]
    broker.produce(f"{name}.events", [json.dumps(record).encode() for record in records])
    flags = ["--broker", broker.address, "--name", name, "--format", "segment"]
    report = check(*flags).stdout
    for part in (
        "<- userId, else anonymousId",
        "cart: 1",
        "Signed Up: 1",
        f"{name}.events partition 0 offset 2",
    ):
        assert part in report
    assert "Rejected: 0" in check(*flags, "--limit", 2).stdout
    assert [topic for topic in broker.admin.list_topics(timeout=60).topics if name in topic] == [
        f"{name}.events"
    ]
    assert not [
        group for group in broker.admin.list_consumer_groups().result().valid if name in group.group_id
    ]


def test_control_codes_do_not_reach_the_terminal():
    result = check("--catalog", "-", input="item,category\na,\x1b]0;x\x07\n", color=True)
    assert "Items: 1" in result.stdout and "\x1b" not in result.stdout


@pytest.mark.parametrize(
    ("name", "flags", "expected"),
    [
        ("as-found/globo.csv", "", ["Events: 1,883", "2017-10-01", "Rejected: 0"]),
        ("as-found/pyoptbook.csv", "", ["Events: 2,000", "2015-07-01", "Rejected: 0"]),
        ("as-found/yoochoose.txt", "", ["Events: 2,000", "2014-04-01", "Rejected: 0"]),
        (
            "as-found/online-retail.csv",
            "",
            ["Events: 1,968", "return: 26", "2010-12-01T08:26", "missing_field: 1,140"],
        ),
        (
            "as-found/tmall.csv",
            "--item-column brand_id --year 2013 --alias 0=view,1=purchase,2=like,3=cart",
            ["Events: 2,000", "purchase: 99", "2013-04-15", "Rejected: 0"],
        ),
        ("ml-100k/u.data", "--columns user,item,rating,time", ["Events: 100,000", "1997-09-20"]),
        ("ml-100k/u.item", "--catalog-columns item,title --encoding latin-1 --catalog", ["Items: 1,682"]),
    ],
)
def test_real_files_as_they_circulate(name, flags, expected):
    report = check(*shlex.split(flags), real_data(name)).stdout
    assert [part for part in expected if part not in report] == []


def test_items_that_the_catalog_lacks_are_named(tmp_path):
    feed = written(tmp_path, "id,title,item_group_id\nSKU-1,Mug,\nSKU-2,Apron,aprons\n", "feed.csv")
    log = "user,item,items\nu,SKU-1,\nu,aprons,\nu,sku1,\nv,sku1,\n"
    report = check(written(tmp_path, log), "--catalog", feed).stdout
    assert "not in the catalog: 1 of 3\n  sku1: 2\n" in report
