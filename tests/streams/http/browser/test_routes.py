"""What a program can do with the public key, which anyone can read in a page."""

import time
from uuid import uuid4

import jwt
import pytest

from clickwise.client import sign_user, visitor_id
from clickwise.schemas import load_settings
from clickwise.schemas.errors import WrongCallError
from clickwise.schemas.settings.browser import PRIVATE_NETWORKS
from clickwise.streams.http.access.gate import check_exposure
from clickwise.streams.http.browser.events import BrowserEvents
from clickwise.streams.http.browser.limits import Proxies, RateLimit
from clickwise.streams.http.replies import HttpError
from support.broker import unique_name
from support.browser import SECRET
from support.waiting import wait_for
from support.web import call, items_of, metric
from support.workers import Worker

ORIGIN = "https://shop.example"
ADMITTING = {"browser.key": "public", "browser.origins": [ORIGIN], "browser.secret": SECRET}
VIEW = {"id": "1", "kind": "view", "item": "sku-1"}


def post(worker, route, headers=None, **message):
    sent = {"Origin": ORIGIN} if headers is None else headers
    return call(worker, "POST", f"/browser/{route}", {"key": "public"} | message, sent)


def key(secret):
    return jwt.Key.load(secret, "HS256")


def new_visitor(worker):
    token = post(worker, "visitor").json()["visitor"]
    return token, visitor_id(token, SECRET)


def test_a_visitor_teaches_and_reads_only_as_themselves(public):
    token, visitor = new_visitor(public)
    for _ in range(2):
        answer = post(public, "events", visitor=token, events=[VIEW | {"age": 60_000}])
        assert (answer.json()["accepted"], answer.headers["Access-Control-Allow-Origin"]) == (1, ORIGIN)
    profile = public.get(f"/v1/users/{visitor}")
    assert profile["events"] == 1 and profile["history"][0]["last"] < 1000 * (time.time() - 59)
    public.request("POST", "/v1/events", VIEW | {"user": visitor})
    assert public.get(f"/v1/users/{visitor}")["events"] == 2, "a browser's id must not shadow the server's"

    first, second = post(
        public, "lists", visitor=token, lists=[{"n": 4, "categories": ["plain"]}] * 2
    ).json()["lists"]
    assert len({*items_of(first), *items_of(second)}) == 8
    assert set(first["items"][0]) == {"item", "reason", "fields"}
    assert set(first["items"][0]["fields"]) == {"title", "price", "currency", "url"}


@pytest.mark.parametrize("origin", [None, "null", "http://shop.example", "https://shop.example.evil.test"])
def test_another_origin_is_refused(public, origin):
    for route in ("visitor", "events", "lists"):
        answer = post(public, route, {"Origin": origin} if origin else {})
        assert answer.status == 403 and "Access-Control-Allow-Origin" not in answer.headers


def test_the_public_key_opens_nothing_else(public):
    assert post(public, "visitor", key="other").status == 403
    for secret in ("public", new_visitor(public)[0], sign_user("u", SECRET)):
        assert call(public, "GET", "/v1/users/u", headers={"Authorization": f"Bearer {secret}"}).status == 401


def test_an_id_holds_only_with_the_right_signature(public):
    later, (visitor, _) = int(time.time()) + 999, new_visitor(public)
    forged = [
        {"user": "victim"},
        {"user": sign_user("victim", "x" * 32)},
        {"user": sign_user("victim", SECRET, seconds=-120)},
        {"user": jwt.encode({"sub": "victim"}, key(SECRET))},
        {"user": jwt.encode({"sub": "victim", "exp": later}, None, "none")},
        {"user": jwt.encode({"sub": "", "exp": later}, key(SECRET))},
        {"user": visitor},
        {"visitor": sign_user("victim", SECRET)},
        {"visitor": "é.é.é"},
    ]
    for tokens in forged:
        assert post(public, "events", events=[VIEW], **tokens).status == 401, tokens
        assert post(public, "lists", lists=[{}], **tokens).status == 401, tokens
    assert post(public, "events", events=[VIEW]).status == 401
    assert public.get("/v1/users/victim") is None
    former = jwt.encode({"sub": 42, "exp": later}, key("former" * 6))
    assert post(public, "events", user=former, events=[VIEW]).status == 200 and public.get("/v1/users/42")


def test_an_event_that_reaches_too_far_is_rejected_and_the_rest_count(public):
    token, visitor = new_visitor(public)
    too_far = [
        {"user": "victim"},
        {"kind": "identify", "previous": "victim"},
        {"kind": "forget"},
        {"kind": "wipe"},
        {"kind": "return"},
        {"kind": "purchase", "quantity": -1},
        {"item": "invented"},
        {"item": None, "items": ["sku-1", "sku-2"]},
    ]
    shown = {"id": "2", "kind": "impression", "items": ["invented", "sku-2"]}
    answer = post(
        public, "events", visitor=token, events=[*(VIEW | one for one in too_far), VIEW, shown]
    ).json()
    assert [one["index"] for one in answer["rejected"]] == list(range(len(too_far)))
    assert public.get(f"/v1/users/{visitor}")["events"] == 1
    wait_for(lambda: public.get("/v1/items/sku-2")["counts"].get("impression"))
    assert public.get("/v1/items/invented") is None


@pytest.mark.parametrize(
    "query", [{"filters": ["margin>3"]}, {"fields": ["margin"]}, {"objective": "margin"}]
)
def test_a_query_cannot_probe_private_fields(public, query):
    assert post(public, "lists", lists=[query]).status == 400


def test_a_large_body_is_refused(public):
    assert post(public, "events", visitor="x" * 70_000).status == 413


@pytest.mark.parametrize(("trusted", "values"), [(False, [0, 0, 0, 5]), (True, [900, None, 900, 5])])
def test_money_counts_only_when_it_is_trusted(trusted, values):
    flags = {"browser.trust_money": trusted, "input.kinds": {"rent": {"acts_as": "purchase", "weight": 2}}}
    records = [
        b'{"id": "1", "kind": "%b", "item": "mug"%b}' % pair
        for pair in [(b"purchase", b', "value": 900'), (b"purchase", b""), (b"rent", b', "value": 900')]
    ] + [b'{"id": "1", "kind": "rating", "item": "mug", "value": 5}']
    read = BrowserEvents(load_settings(flags=flags)).read(records, "u", 1_800_000_000_000, tuple)
    assert [event.value for event in read.events] == values


def test_a_visitor_and_an_address_each_have_a_budget(public):
    def statuses(route, address, times, **message):
        headers = {"Origin": ORIGIN, "X-Forwarded-For": address}
        return [post(public, route, headers, **message).status for _ in range(times)]

    # Twice the budget, in case the minute turns meanwhile.
    assert set(
        statuses("events", "203.0.113.1", 13, user=sign_user(uuid4().hex, SECRET), events=[VIEW] * 50)
    ) == {
        200,
        429,
    }
    assert set(statuses("visitor", "203.0.113.2", 200)) == {200, 429}
    assert statuses("visitor", "203.0.113.3", 1) == [200]


def test_a_budget_is_renewed_each_minute():
    now = [0]
    limit = RateLimit(2, "the setting", lambda: now[0])
    limit.spend("a", 2)
    now[0] = 45
    with pytest.raises(HttpError, match="the setting") as raised:
        limit.spend("a", 1)
    assert raised.value.headers == {"Retry-After": "15"}
    now[0] = 60
    limit.spend("a", 2)


@pytest.mark.parametrize(
    ("peer", "forwarded", "client"),
    [
        ("203.0.113.9", ["198.51.100.1"], "203.0.113.9"),
        ("10.0.0.2", ["198.51.100.1, 203.0.113.9", "10.0.0.7"], "203.0.113.9"),
        ("::ffff:10.0.0.2", ["203.0.113.9:4711"], "203.0.113.9"),
        ("::1", ["[2001:db8::1:2]:4711"], "2001:db8::"),
        ("10.0.0.2", ["unknown"], "10.0.0.2"),
        ("10.0.0.2", [], "10.0.0.2"),
    ],
)
def test_only_our_own_proxies_are_believed(peer, forwarded, client):
    assert Proxies(PRIVATE_NETWORKS).client(peer, forwarded) == client


def test_browsers_are_off_until_all_is_set(shop):
    assert post(shop, "visitor").status == 403
    with pytest.raises(WrongCallError, match=r"browser\.secret"):
        load_settings(flags={"browser.key": "public"})
    with pytest.raises(WrongCallError, match="origins"):
        load_settings(flags=ADMITTING | {"browser.origins": ["*"]})
    with pytest.raises(WrongCallError, match="other routes need a key"):
        check_exposure(load_settings(flags=ADMITTING))


def test_any_kafka_worker_serves_any_visitor(broker, tmp_path):
    name, settings = unique_name(), ADMITTING | {"http.token": "private", "browser.address_per_minute": 10**6}
    settings["browser.visitor_per_minute"] = 10**6
    with (
        Worker(tmp_path / "a", broker.address, name, settings) as first,
        Worker(tmp_path / "b", broker.address, name, settings) as second,
    ):
        first.request("POST", "/v1/catalog", [{"item": f"sku-{n}"} for n in range(5)])
        wait_for(lambda: all(one.get(f"/v1/items/sku-{n}") for one in (first, second) for n in range(5)))
        tokens = [new_visitor(first)[0] for _ in range(20)]
        for token in tokens:
            assert post(second, "events", visitor=token, events=[VIEW]).json()["accepted"] == 1
        wait_for(lambda: all(0 < metric(one, "clickwise_users") < 20 for one in (first, second)))
        asks = [(one, token) for one in (first, second) for token in tokens]
        wait_for(
            lambda: all(post(one, "lists", visitor=token, lists=[{}]).status == 200 for one, token in asks)
        )
        for number, token in enumerate(tokens):
            post(first, "events", visitor=token, user=sign_user(number, SECRET), events=[VIEW | {"id": "2"}])
        wait_for(lambda: all((second.get(f"/v1/users/{n}") or {}).get("events") == 2 for n in range(20)))
