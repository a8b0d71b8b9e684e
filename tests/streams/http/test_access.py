import pytest

from clickwise.schemas import load_settings
from clickwise.schemas.errors import WrongCallError
from clickwise.streams.http.access.gate import check_exposure
from support.web import call
from support.workers import Worker

TOKEN = "a-token-for-tests"
EVENT = {"user": "private-user", "item": "private-item"}
GUARDED = [
    ("POST", "/v1/events"),
    ("POST", "/v1/catalog"),
    ("POST", "/v1/model"),
    ("DELETE", "/v1/users/u1"),
    ("GET", "/v1/users/u1"),
    ("GET", "/v1/users/u1/recommendations"),
    ("GET", "/v1/items/sku-1"),
    ("GET", "/v1/items/sku-1/similar"),
    ("GET", "/v1/trending"),
    ("GET", "/v1/experiments"),
    ("GET", "/console/status"),
    ("GET", "/console/users/u1"),
]


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "shop.example"])
def test_an_address_beyond_loopback_needs_a_token(host):
    with pytest.raises(WrongCallError, match="CLICKWISE_HTTP_TOKEN"):
        check_exposure(load_settings(flags={"http.host": host}))
    check_exposure(load_settings(flags={"http.host": host, "http.token": TOKEN}))


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "rebound.example", "Origin": "http://rebound.example"},
        {"Host": "127.0.0.1.rebound.example"},
        {"Host": "["},
    ],
    ids=str,
)
def test_the_headers_of_a_foreign_page_are_refused(shop, headers):
    for method, path in GUARDED:
        answer = call(shop, method, path, EVENT if method == "POST" else None, headers)
        assert answer.status == 403 and "Access-Control-Allow-Origin" not in answer.headers
    assert shop.get("/v1/users/private-user") is None and shop.get("/v1/users/u1")


def test_a_rebound_name_cannot_read_the_metrics_either(shop):
    assert call(shop, "GET", "/metrics", headers={"Host": "rebound.example"}).status == 403


@pytest.mark.parametrize("host", ["localhost:80", "LOCALHOST", "127.0.0.1", "[::1]:8080", "proxy.test:443"])
def test_our_own_page_and_names_are_admitted(shop, host):
    headers = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
    assert call(shop, "GET", "/v1/users/u1", headers=headers).status == 200


def test_a_token_guards_all_but_health_and_metrics_which_hold_no_user_data(tmp_path):
    with Worker(
        tmp_path, settings={"http.token": TOKEN, "input.aliases": {"private-name": "ignore"}}
    ) as worker:
        for method, path in GUARDED:
            for given in ("", "Bearer", "Bearer wrong", f"Basic {TOKEN}", f"Bearer {TOKEN}x", "Bearer é"):
                assert call(worker, method, path, headers={"Authorization": given}).status == 401
        events = [EVENT, EVENT | {"kind": "private-name"}, EVENT | {"kind": "private-kind"}]
        assert worker.request("POST", "/v1/events", events)[1]["accepted"] == 1
        assert worker.get("/v1/users/private-user")["events"] == 1
        assert worker.request("GET", "/private-path")[0] == 404
        for path in ("/healthz", "/readyz", "/metrics", "/", "/openapi.json", "/console/access"):
            answer = call(worker, "GET", path)
            assert answer.status == 200 and b"private" not in answer.body
        assert worker.stop() == 0
        assert TOKEN not in worker.log() and "private" not in worker.log()
