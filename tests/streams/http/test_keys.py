import re
from typing import get_args

import pytest

from clickwise.schemas import load_settings
from clickwise.schemas.errors import WrongCallError
from clickwise.schemas.settings.http import Scope
from clickwise.streams.http.access.gate import Gate, check_exposure
from clickwise.streams.http.replies import HttpError
from clickwise.streams.http.routes import Route
from clickwise.streams.http.table import ROUTES
from support.web import call
from support.workers import Worker

SCOPES = get_args(Scope)
GRANTS = {scope: [scope] for scope in SCOPES} | {"rotated": ["lists"], "privacy": ["events", "erase"]}
KEYS = {name: {"secret": f"a-long-secret-for-{name}", "scopes": scopes} for name, scopes in GRANTS.items()}


def holding(name):
    return {"Authorization": f"Bearer {KEYS[name]['secret']}"}


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    with Worker(tmp_path_factory.mktemp("keyed"), settings={"http.keys": KEYS}) as worker:
        yield worker
        assert "a-long-secret" not in worker.log()


@pytest.mark.parametrize(
    ("method", "path", "allowed"),
    [
        ("POST", "/v1/events", {"events", "privacy"}),
        ("GET", "/v1/users/u/recommendations", {"lists", "rotated", "manage"}),
        ("GET", "/v1/trending", {"lists", "rotated", "manage"}),
        ("GET", "/v1/users/u", {"manage"}),
        ("DELETE", "/v1/users/u", {"erase", "privacy"}),
        *((method, "/v1/catalog", {"manage"}) for method in ("GET", "POST", "PATCH", "PUT")),
        ("POST", "/v1/model", {"manage"}),
        ("GET", "/console/status", {"manage"}),
    ],
)
def test_a_key_opens_only_the_routes_of_its_scopes(keyed, method, path, allowed):
    statuses = {name: call(keyed, method, path, headers=holding(name)).status for name in KEYS}
    assert {name for name, status in statuses.items() if status != 403} == allowed
    assert 401 not in statuses.values()


def test_no_route_of_the_api_is_open(keyed):
    routes = [(route.methods, route.path) for route in ROUTES if route.path.startswith("/v1/")]
    assert len(routes) > 10
    for methods, path in routes:
        for method in methods.split():
            assert call(keyed, method, re.sub(r"{\w+}", "x", path)).status == 401, (method, path)


def test_sending_events_is_no_way_to_erase(keyed):
    events = [{"user": "kept", "item": "mug"}, {"user": "kept", "kind": "forget"}]
    refused = call(keyed, "POST", "/v1/events", events, holding("events"))
    assert (refused.status, refused.json()["accepted"]) == (403, 1) and "erase" in refused.json()["error"]
    assert call(keyed, "GET", "/v1/users/kept", headers=holding("manage")).json()["events"] == 1
    assert call(keyed, "POST", "/v1/events", events[1], holding("privacy")).status == 200
    assert call(keyed, "GET", "/v1/users/kept", headers=holding("manage")).status == 404


def test_a_route_that_names_no_scope_needs_them_all():
    gate = Gate(load_settings(flags={"http.keys": KEYS, "http.token": "all"}))
    needs = Route("GET", "/v1/new", handler=None).needs
    gate.admit({"Authorization": "Bearer all"}, needs)
    for name in KEYS:
        with pytest.raises(HttpError, match=f"The key '{name}' lacks"):
            gate.admit(holding(name), needs)


def test_keys_alone_allow_an_address_beyond_loopback():
    check_exposure(load_settings(flags={"http.host": "0.0.0.0", "http.keys": KEYS}))


@pytest.mark.parametrize(
    "keys",
    [
        {"a": {"secret": "hunter2", "scopes": ["lists"]}},
        {"a": {"secret": "hunter2" * 3, "scopes": []}},
        {"a": {"secret": "hunter2" * 3, "scopes": ["root"]}},
        {name: {"secret": "hunter2" * 3, "scopes": ["lists"]} for name in "ab"},
    ],
)
def test_a_weak_or_unclear_key_is_refused_without_showing_it(keys):
    with pytest.raises(WrongCallError, match="http") as raised:
        load_settings(flags={"http.keys": keys})
    assert "hunter2" not in str(raised.value)
