import json
import re

import jsonschema
import pytest

from clickwise.streams.http.openapi import describe_api
from clickwise.streams.http.table import ROUTES
from support.data import ROOT
from support.web import call
from support.workers import Worker

MODEL = {"name": "described", "items": ["described"], "factors": 1, "vectors": "AACAPw=="}
BODIES = {
    "/v1/model": MODEL,
    "/v1/events": {"user": "described", "item": "sku-2"},
    "/v1/catalog": {"item": "sku-2"},
}


def test_the_file_and_the_route_are_current(shop):
    assert json.loads((ROOT / "docs/openapi.json").read_text()) == shop.get("/openapi.json")


def test_its_patterns_are_javascripts(shop):
    patterns = re.findall(r'"pattern": (".*")', json.dumps(shop.get("/openapi.json"), indent=1))
    assert patterns and not any("\\Z" in json.loads(pattern) for pattern in patterns)


def test_every_public_route_is_described():
    public = [route for route in ROUTES if route.path.startswith("/v1/")]
    routed = {(method.lower(), route.path) for route in public for method in route.methods.split()}
    paths = {path: one for path, one in describe_api()["paths"].items() if path.startswith("/v1/")}
    assert routed == {(method, path) for path, one in paths.items() for method in one.keys() - {"parameters"}}


@pytest.fixture
def own_shop(tmp_path):
    """A whole feed would change the shared one for good."""
    with Worker(tmp_path) as worker:
        worker.request("POST", "/v1/catalog", BODIES["/v1/catalog"])
        yield worker


def test_every_described_operation_answers_as_described(own_shop):
    api, shop = describe_api(), own_shop
    shown = {"user": "described", "kind": "impression", "item": "sku-2"}
    shop.request("POST", "/v1/events", [BODIES["/v1/events"], shown])
    for template, operations in api["paths"].items():
        for method in sorted(operations.keys() - {"parameters"}, reverse=True):
            path = template.format(user="described", item="sku-2", kind="lists")
            rules = shop.get("/v1/rules")
            bodies = BODIES | {
                "/v1/rules": rules,
                "/v1/pages": {"user": "described", "lists": [{}]},
                "/v1/rules/rollback": {"version": rules["version"], "to": rules["version"]},
                "/v1/rules/preview": {"rules": rules, "user": "described"},
            }
            answer = call(shop, method.upper(), path, bodies.get(path))
            assert answer.status == 200, (method, path, answer.body)
            content = operations[method]["responses"]["200"]["content"][answer.headers.get_content_type()]
            if "$ref" in content["schema"]:
                jsonschema.validate(answer.json(), content["schema"] | {"components": api["components"]})
