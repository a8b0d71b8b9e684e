import json
import socket
from http.client import parse_headers

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.waiting import wait_for
from support.web import call, items_of, metric, segment

LIST = "/v1/users/u1/recommendations"


def numbers(made):
    return [int(item.removeprefix("sku-")) for item in items_of(made)]


def test_a_list_has_the_fields_of_the_contract(shop):
    made = shop.get(LIST + "?n=&category=&exclude=")
    assert {"user", "list", "version", "time", "trigger", "variant", "items"} <= made.keys()
    assert made["user"] == "u1" and len(set(items_of(made))) == 10


@pytest.mark.parametrize("last", ["HTTP/1.0", "HTTP/1.1\r\nConnection: close"])
def test_pipelined_lists_keep_their_order_and_framing(shop, last):
    lines = [
        ("GET", "u1", "HTTP/1.1"),
        ("HEAD", "u2", "HTTP/1.1"),
        ("GET", "u3", "HTTP/1.1"),
        ("GET", "u4", last),
    ]
    with socket.create_connection(("127.0.0.1", shop.port), timeout=60) as connection:
        for method, user, rest in lines:
            connection.sendall(
                f"{method} /v1/users/{user}/recommendations {rest}\r\nHost: localhost\r\n\r\n".encode()
            )
        with connection.makefile("rb") as stream:
            for method, user, _ in lines:
                assert stream.readline().endswith(b" 200 OK\r\n")
                headers = parse_headers(stream)
                assert (headers["Content-Type"], headers["Cache-Control"]) == ("application/json", "no-store")
                if method == "GET":
                    assert json.loads(stream.read(int(headers["Content-Length"])))["user"] == user
            assert stream.read() == b""


def test_an_unknown_user_gets_a_list_and_no_state(shop):
    users = metric(shop, "clickwise_users")
    assert len(shop.get("/v1/users/stranger/recommendations")["items"]) == 10
    assert shop.request("GET", "/v1/users/stranger")[0] == 404
    assert metric(shop, "clickwise_users") == users


def test_a_user_and_an_item_show_their_counts(shop):
    user = shop.get("/v1/users/u1")
    assert user["events"] == 4
    assert {row["item"]: row["count"] for row in user["history"]} == {f"sku-{n}": 1 for n in range(4, 8)}
    assert shop.get("/v1/items/sku-39")["counts"]["view"] == 6
    assert shop.request("GET", "/v1/items/absent")[0] == 404
    assert shop.request("GET", "/v1/items/absent/similar")[0] == 404


@pytest.mark.parametrize("path", [LIST, "/v1/trending"])
def test_categories_and_filters_give_exactly_the_eligible_items(shop, path):
    made = shop.get(path + "?n=50&category=odd&filter=price>=10&filter=price%3C20")
    assert sorted(numbers(made)) == [11, 13, 15, 17, 19]
    body = {"n": 50, "categories": ["odd"], "filters": ["price>=10", "price<20"]}
    assert sorted(numbers(shop.request("POST", path, body)[1])) == [11, 13, 15, 17, 19]


def test_exclude_pages_through_everything_once(shop):
    seen = []
    for separator in (",", "%2C", "&exclude=", ","):
        seen += items_of(
            shop.get(f"{LIST}?purpose=next&category=odd&category=even&exclude={separator.join(seen)}")
        )
    assert sorted(seen) == sorted(f"sku-{n}" for n in range(40))


def test_a_placement_brings_its_rules(shop):
    made = shop.get(LIST + "?placement=cheap")
    assert len(made["items"]) == 3 and max(numbers(made)) < 10


def test_context_and_similar_give_the_items_viewed_together(shop):
    assert set(numbers(shop.get("/v1/items/sku-20/similar?n=3"))) == {21, 22, 23}
    on_its_page = items_of(shop.get("/v1/users/stranger/recommendations?context=sku-20&n=5"))
    assert "sku-20" not in on_its_page and "sku-21" in on_its_page


def test_only_the_callers_candidates_are_ranked(shop):
    assert sorted(numbers(shop.get(LIST + "?candidates=sku-30,sku-2,sku-17"))) == [2, 17, 30]
    assert sorted(numbers(shop.request("POST", LIST, {"candidates": ["sku-3", "sku-9"]})[1])) == [3, 9]
    assert shop.get(LIST + "?candidates=")["items"] == []


@pytest.mark.parametrize(
    "text",
    [
        "https://news.example/a/b.html?x=1&y=2#top",
        ".",
        "..",
        "-",
        "a/recommendations",
        "50%25 + tax",
        "Grüße 靴 🥾",
        "line\nbreak\0",
        "{user}",
        "9" * 40,
        "é" * 512,
    ],
    ids=range(11),
)
def test_any_text_is_an_id_in_a_path(shop, text):
    assert shop.request("POST", "/v1/events", {"user": text, "item": text})[0] == 200
    for name, parameter in ((segment(text), ""), ("-", f"?id={segment(text)}")):
        assert call(shop, "GET", f"/v1/users/{name}{parameter}").json()["history"][0]["item"] == text
        assert call(shop, "GET", f"/v1/users/{name}/recommendations{parameter}").json()["user"] == text
    wait_for(lambda: call(shop, "GET", f"/v1/items/{segment(text)}").json().get("item") == text)
    assert call(shop, "DELETE", f"/v1/users/{segment(text)}").status == 200
    assert call(shop, "GET", f"/v1/users/{segment(text)}").status == 404


def test_a_known_id_with_a_comma_is_not_split(shop):
    catalog = [{"item": item, "categories": ["commas"]} for item in ("a,b", "a", "b")]
    shop.request("POST", "/v1/catalog", catalog)
    wait_for(lambda: len(shop.get(LIST + "?category=commas")["items"]) == 3)
    assert sorted(items_of(shop.get(LIST + "?category=commas&exclude=a,b"))) == ["a", "b"]


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "named"),
    [
        ("GET", LIST + "?n=0", None, 400, "`n`"),
        ("GET", LIST + "?n=201", None, 400, "200"),
        ("GET", LIST + "?n=ten", None, 400, "`n`"),
        ("GET", LIST + "?window=7d%0A", None, 400, "`window`"),
        ("PUT", "/v1/rules", {"version": 1, "lists": {"window": "7d\n"}}, 400, "lists.window"),
        ("GET", LIST + "?categroy=odd", None, 400, "categroy"),
        ("GET", LIST + "?placement=nowhere", None, 400, "nowhere"),
        ("GET", LIST + "?filter=price", None, 400, "price"),
        ("GET", LIST + "?exclude=%FF", None, 400, "UTF-8"),
        ("GET", "/v1/users/%FF", None, 400, "UTF-8"),
        ("GET", "/v1/users/" + "x" * 1025, None, 400, "1024"),
        ("GET", "/v1/users/", None, 400, "1 to 1024"),
        ("GET", "/v1/users/a/b", None, 404, "%2F"),
        ("GET", "/table/users/u1/", None, 404, "route"),
        ("GET", "/console/../../pyproject.toml", None, 404, "route"),
        ("GET", "/v1/events", None, 405, "POST"),
        ("DELETE", LIST, None, 405, "GET"),
        ("GET", LIST + "?exclude=" + "x" * 70_000, None, 400, "65536"),
        ("POST", LIST, b"[1]", 400, "object"),
        ("POST", LIST, b'{"n":' + b"[" * 100_000, 400, "object"),
        ("POST", LIST, {"category": "odd"}, 400, "categories"),
        ("POST", LIST, {"exclude": ["x"] * 1001}, 400, "1000"),
        ("POST", LIST, {"filters": ["price<5"] * 101}, 400, "100"),
        ("POST", LIST + "?n=2", {"n": 3}, 400, "both"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_wrong_call_gets_a_json_error_that_names_the_cause(shop, method, path, body, status, named):
    answer = call(shop, method, path, body)
    assert answer.status == status
    assert named in answer.json()["error"]


words = st.text(max_size=8) | st.sampled_from(["sku-1", "odd", "price<5", "price=1|x", "cheap", "3"])
fields = st.sampled_from(["n", "placement", "categories", "filters", "exclude", "context", "candidates"])


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.sampled_from([LIST, "/v1/trending", "/v1/items/sku-1/similar"]),
    st.dictionaries(fields, st.none() | st.integers() | words | st.lists(words | st.integers(), max_size=3)),
)
def test_no_query_makes_the_server_fail(shop, path, query):
    assert call(shop, "POST", path, query).status in (200, 400)
