import gzip
import json
import subprocess

import pytest

from support.waiting import wait_for
from support.web import call, items_of, metric
from support.workers import Worker


def view(user, item="sku-1", **more):
    return json.dumps({"user": user, "item": item, **more})


@pytest.mark.parametrize(
    ("user", "template", "count"),
    [
        ("one", "{0}", 1),
        ("array", "[{0},\n {0}]", 2),
        ("lines", "{0}\n{0}\n{0}\n", 3),
        ("windows", "\ufeff{0}\r\n\r\n{0}\r\n", 2),
    ],
)
def test_a_body_is_one_object_an_array_or_json_lines(shop, user, template, count):
    answer = call(shop, "POST", "/v1/events", template.format(view(user)).encode())
    assert answer.json() == {"accepted": count, "rejected": [], "ignored": {}}
    assert shop.get(f"/v1/users/{user}")["events"] == count


def test_plain_curl_works_with_small_and_large_bodies(shop, tmp_path):
    large = tmp_path / "large.jsonl"
    large.write_text("\n".join(view("curl", padding="x" * 600) for _ in range(2500)))
    for data in (view("curl"), f"@{large}"):
        # Without an answer to "Expect: 100-continue", this would wait past its limit.
        command = ["curl", "-fsS", "--noproxy", "*", "--expect100-timeout", "600", "--max-time", "120"]
        subprocess.run([*command, "--data-binary", data, f"{shop.url}/v1/events"], check=True)
    assert shop.get("/v1/users/curl")["events"] == 2501


def test_each_rejected_record_is_named_and_the_others_count(shop):
    before = metric(shop, "clickwise_rejects_total")
    lines = [view("mixed")] * 2100 + [
        "{oops",
        '{"item": "sku-1"}',
        view("mixed", kind="sneeze"),
        view("mixed"),
    ]
    answer = call(shop, "POST", "/v1/events", "\n".join(lines).encode())
    assert answer.status == 200 and answer.json()["accepted"] == 2101
    causes = [(one["index"], one["cause"]) for one in answer.json()["rejected"]]
    assert causes == [(2100, "not_json"), (2101, "missing_field"), (2102, "unknown_kind")]
    assert shop.get("/v1/users/mixed")["events"] == 2101
    assert metric(shop, "clickwise_rejects_total") == before + 3


@pytest.mark.parametrize("path", ["/v1/events", "/v1/catalog"])
@pytest.mark.parametrize(
    "body", [b"", b"{}", b"\xff\xfe", b"\0\0\0\0\1{}", b"[" * 50_000, b"[null, 3]"], ids=range(6)
)
def test_a_body_with_nothing_good_is_a_wrong_call(shop, path, body):
    answer = call(shop, "POST", path, body)
    assert answer.status == 400 and answer.json()["error"]


def test_a_retry_with_the_same_id_counts_once(shop):
    for _ in range(2):
        assert call(shop, "POST", "/v1/events", view("retry", id="e-1").encode()).status == 200
    assert shop.get("/v1/users/retry")["events"] == 1


def test_a_withdrawn_item_is_in_no_list_after_the_answer(shop):
    path = "/v1/users/u1/recommendations?category=brief"
    shop.request("POST", "/v1/catalog", {"item": "brief", "categories": ["brief"]})
    wait_for(lambda: items_of(shop.get(path)) == ["brief"])
    shop.request("POST", "/v1/catalog", {"item": "brief", "categories": ["brief"], "available": False})
    assert items_of(shop.get(path)) == []


def test_a_compressed_body_is_read_and_limited_by_its_full_size(shop):
    zipped = {"Content-Encoding": "gzip"}
    assert call(shop, "POST", "/v1/events", gzip.compress(view("zip").encode()), zipped).status == 200
    assert call(shop, "POST", "/v1/events", gzip.compress(b" " * 2**23), zipped).status == 413
    assert call(shop, "POST", "/v1/events", b"not gzip", zipped).status == 400


def test_a_body_past_the_limits_is_refused(shop):
    announced = call(shop, "POST", "/v1/events", headers={"Content-Length": str(2**30)})
    assert announced.status == 413 and "http.max_body_bytes" in announced.json()["error"]
    assert call(shop, "POST", "/v1/events", b"{}\n" * 250_001).status == 413


def test_posts_follow_the_configured_format_unless_they_name_ours(tmp_path):
    with Worker(tmp_path, settings={"format": "segment"}) as worker:
        track = {"type": "track", "userId": "u", "event": "Product Viewed", "properties": {"product_id": "p"}}
        receipt = worker.request("POST", "/v1/events", [track, track | {"event": "Signed Up"}])[1]
        assert receipt["accepted"] == 1 and list(receipt["ignored"].values()) == [1]
        call(worker, "POST", "/v1/events", view("u").encode(), {"Clickwise-Format": "clickwise"})
        assert worker.get("/v1/users/u")["events"] == 2
