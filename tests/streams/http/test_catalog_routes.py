import gzip
import http.client
import json
import socket
from datetime import UTC, datetime, timedelta

import pytest

from support.commands import clickwise
from support.waiting import wait_for
from support.workers import Worker

ROWS = [f"sku-{n},Mug {n},{n}.50 GBP,Home > Mugs,{'new' if n < 3 else 'old'}\n" for n in range(3000)]
HEAD = "id,title,price,category,shelf\n"


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    limits = {"http.max_body_bytes": 50_000, "http.max_feed_bytes": 500_000}
    with Worker(tmp_path_factory.mktemp("catalog"), settings=limits) as worker:
        yield worker
        assert '"level": "error"' not in worker.log()


@pytest.fixture
def shop(running):
    assert put(running, HEAD + "".join(ROWS[:10]), "?force=true")[0] == 200
    return running


def put(worker, body, query="", headers=None):
    connection = http.client.HTTPConnection("127.0.0.1", worker.port, timeout=120)
    connection.request("PUT", "/v1/catalog" + query, body, headers or {})
    with connection.getresponse() as answer:
        return answer.status, json.load(answer)


def test_a_feed_larger_than_any_other_body_is_loaded_searched_and_listed(shop):
    status, receipt = put(shop, HEAD + "".join(ROWS[1:]) + ",No id,1 GBP,,\n")
    assert (status, receipt["items"], receipt["changed"], receipt["withdrawn"]) == (200, 2999, 2990, 1)
    assert [one["place"] for one in receipt["rejected"]] == ["the feed line 3001"]
    first = shop.get("/v1/catalog?q=mug+29&filter=price%3C300&n=10")
    rest = shop.get(f"/v1/catalog?q=mug+29&filter=price%3C300&cursor={first['cursor']}")
    assert (first["total"], [one["item"] for one in rest["items"]], rest["cursor"]) == (11, ["sku-299"], None)
    made = shop.get("/v1/users/u/recommendations?filter=shelf=new&fields=title,price")
    assert {one["item"]: one["fields"] for one in made["items"]} == {
        f"sku-{n}": {"title": f"Mug {n}", "price": n + 0.5} for n in (1, 2)
    }


def test_a_patch_keeps_the_other_fields_and_names_its_rejects(shop):
    patches = [
        {"item": "sku-1", "available": False},
        {"item": "sku-1", "price": 3, "shelf": None},
        {"price": 1},
    ]
    status, receipt = shop.request("PATCH", "/v1/catalog", patches)
    assert (status, receipt["accepted"], receipt["rejected"][0]["index"]) == (200, 2, 2)
    (entry,) = shop.get("/v1/catalog?q=sku-1")["items"]
    assert (entry["title"], entry["available"]) == ("Mug 1", False)
    assert entry["attributes"] == {"price": 3, "currency": "GBP"}


def test_the_same_feed_again_undoes_patches_and_starts_a_sale_that_is_due(shop):
    start = datetime.now(UTC) + timedelta(seconds=2)
    feed = f"id,price,sale_price,sale_price_effective_date\nmug,9,7,{start.isoformat()}/2999-01-01\n"

    def price():
        assert put(shop, feed, "?force=true")[0] == 200
        return shop.get("/v1/items/mug")["catalog"]["attributes"]["price"]

    assert price() == 9 or datetime.now(UTC) > start
    wait_for(lambda: price() == 7)
    shop.request("PATCH", "/v1/catalog", {"item": "mug", "price": 1})
    assert price() == 7


def test_a_bad_feed_changes_nothing(shop):
    before, whole = shop.get("/v1/catalog"), (HEAD + "".join(ROWS[:20])).encode()
    for body, query, wanted in [
        (HEAD + "".join(ROWS[:4]), "", 409),
        ("", "?force=true", 400),
        (json.dumps([{"item": f"sku-{n}"} for n in range(20)])[:-9], "?force=true", 400),
        (json.dumps([{"item": f"sku-{n}"} for n in range(9000)])[:-9], "?force=true", 400),
        (gzip.compress(whole)[:-20], "?force=true", 400),
        ("<html><body>Bad gateway</body></html>", "?force=true", 400),
        ('{"error": "quota"}', "?force=true", 400),
        (whole, "?force=yes", 400),
    ]:
        assert put(shop, body, query)[0] == wanted, body
    bomb = gzip.compress(whole + b"\n" * 600_000)
    assert put(shop, bomb, headers={"Content-Encoding": "gzip"})[0] == 413
    with socket.create_connection(("127.0.0.1", shop.port)) as cut:
        cut.sendall(b"PUT /v1/catalog HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000\r\n\r\n" + whole)
        cut.shutdown(socket.SHUT_WR)
        assert not cut.recv(100).startswith(b"HTTP/1.1 200")
    assert put(shop, HEAD + "".join(ROWS[:10]))[1]["withdrawn"] == 0 and shop.get("/v1/catalog") == before


@pytest.mark.parametrize("query", ["filter=prise<3", "cursor=zz", "n=0", "n=many", "page=2"])
def test_a_wrong_search_is_refused(shop, query):
    assert shop.request("GET", f"/v1/catalog?{query}")[0] == 400


def test_the_command_sends_a_feed_and_explains_a_refusal(shop, tmp_path):
    (file := tmp_path / "feed.csv.gz").write_bytes(gzip.compress((HEAD + "".join(ROWS[9:11])).encode()))
    assert "--force" in clickwise("catalog", file, "--url", shop.url, status=1)
    told = clickwise("catalog", file, "--url", shop.url, "--force")
    assert "2 items: 1 new or changed, 9 withdrawn, 0 rejected" in told
    file.write_bytes(b"x" * 600_000)
    assert "http.max_feed_bytes" in clickwise("catalog", file, "--url", shop.url, status=1)
