import json
import re

import msgspec
import pytest
from click.testing import CliRunner

from clickwise.cli.main import main
from clickwise.evaluation.shop import Shop
from clickwise.schemas.readers.catalog import encode_item
from clickwise.schemas.readers.decoder import encode_event
from support.browser import chromium

MARKUP = "<script>$x_$</script>"


def evaluate(*arguments, **options):
    return CliRunner().invoke(main, ["evaluate", *map(str, arguments)], **options)


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluate")
    events, catalog = Shop(items=60, shoppers=60).log(days=2)
    marked = [msgspec.structs.replace(item, title=MARKUP, categories=(MARKUP,)) for item in catalog]
    (folder / "items.jsonl").write_bytes(b"\n".join(map(encode_item, marked)))
    (folder / "<b>.jsonl").write_bytes(b"\n".join(map(encode_event, events)))
    return folder / "<b>.jsonl"


def test_the_table_and_the_report(log, tmp_path):
    state, page = tmp_path / "state", tmp_path / "report.html"
    flags = "--catalog", log.with_name("items.jsonl"), "--html", page
    result = evaluate(log, *flags, env={"CLICKWISE_STATE": str(state)})
    named = re.findall(r"^(\w+) +0\.\d+ ±", result.stdout, re.MULTILINE)
    assert sorted(named) == ["Clickwise", "als", "history", "mcc", "trending"]
    assert re.search(
        r"^history: A baseline.*^Clickwise (clearly|is) ", result.stdout, re.MULTILINE | re.DOTALL
    )
    assert not state.exists()
    html = page.read_text("utf-8")
    assert html.count("<svg") == 3
    assert "&lt;script&gt;$x_$" in html
    assert not re.search(r'<script|<b>|(src|href)="(?!#|data:)', html)


def test_the_report_fits_a_phone_and_follows_dark_mode(log, tmp_path):
    evaluate(log, "--html", tmp_path / "report.html", "--model", "blend,als:factors=4,seed=1234567890")
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 360, "height": 700}, color_scheme="dark")
        page.set_content((tmp_path / "report.html").read_text("utf-8"))
        assert page.locator("li.ours strong").inner_text() == "Clickwise"
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        fills = page.eval_on_selector_all("svg text", "all => all.map(one => getComputedStyle(one).fill)")
        assert (
            set(fills) == {page.evaluate("getComputedStyle(document.body).color")} == {"rgb(230, 235, 240)"}
        )


def test_json_is_repeatable_and_takes_lists_of_models(log):
    flags = "--json", "-n", 5, "--model", "mf,als:factors=4,seed=2,svd:factors=3"
    first = evaluate(log, *flags).stdout
    assert first == evaluate(log, *flags).stdout
    scores = json.loads(first)["scores"]
    assert [one["model"] for one in scores[2:]] == ["mf", "als:factors=4,seed=2", "svd:factors=3"]
    for one in scores:
        assert one["f1_by_n"][4] == one["f1"]
        for name in ("precision", "recall", "f1", "ndcg", "auc", "coverage"):
            assert 0 <= one[name]["low"] <= one[name]["value"] <= one[name]["high"] <= 1


def test_the_smallest_log_gets_a_report(tmp_path):
    (tmp_path / "log.csv").write_text("user,item,time\nu,a,1700000000\nu,a,1700000100\n")
    result = evaluate(tmp_path / "log.csv", "--html", tmp_path / "report.html")
    assert result.exit_code == 0
    assert "1.0000" in result.stdout


@pytest.mark.parametrize("flags", [("--model", "oracle"), ("--model", "als:size=2"), ("--html", "no/such/x")])
def test_wrong_calls(log, flags):
    assert evaluate(log, *flags).exit_code == 2
