"""The OpenAPI description. `python -m clickwise.streams.http.openapi > docs/openapi.json` renews the file."""

import functools
import re
from importlib.metadata import version
from inspect import get_annotations
from typing import Any, get_args

import msgspec

from ...schemas import Query
from ...schemas.json_schemas import for_javascript
from .access.gate import OPEN
from .requests import IN_URL
from .routes import Route
from .table import ROUTES

Json = dict[str, Any]
TEXT = {"type": "string"}


class Error(msgspec.Struct):
    error: str


def describe_api() -> Json:
    paths: dict[str, Json] = {}
    types: list[Any] = [Error]
    for route in ROUTES:
        for method in route.methods.lower().split() if route.summary else ():
            paths.setdefault(route.path, _path_item(route.path))[method] = _operation(route, method, types)
    _, schemas = msgspec.json.schema_components(types, ref_template="#/components/schemas/{name}")
    return {
        "openapi": "3.1.0",
        "info": {"title": "Clickwise", "version": version("clickwise")},
        "security": [{"token": []}, {}],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "responses": {"Error": {"description": "Retry on status 503.", "content": _content(Error, [])}},
        },
    }


def _operation(route: Route, method: str, types: list[Any]) -> Json:
    shapes = get_annotations(route.handler)
    shapes |= {"asked" if method == "get" else "body": route.takes} if route.takes else {}
    (answer,), body = get_args(shapes["return"]), shapes.get("body")
    name = re.sub("_(.)", lambda match: match[1].upper(), route.handler.__name__) + "ByBody" * (body is Query)
    answers = {
        "200": {"description": "Done.", "content": _content(next(iter(get_args(answer)), answer), types)},
        "default": {"$ref": "#/components/responses/Error"},
    }
    described: Json = {"operationId": name, "summary": route.summary, "responses": answers}
    if body:
        described["requestBody"] = {"required": body is not Query, "content": _content(body, types)}
    if asked := shapes.get("asked"):
        described["parameters"] = _parameters(asked)
    return described | ({} if route.needs else {"security": []})


def _path_item(path: str) -> Json:
    name = path.partition("{")[2].partition("}")[0]
    text = {"description": "Any text, percent-encoded.", "schema": TEXT}
    return {"parameters": [{"name": name, "in": "path", "required": True, **text}]} if name else {}


def _parameters(struct: Any) -> list[Json]:
    parameters = []
    for field, schema in msgspec.json.schema(struct)["$defs"][struct.__name__]["properties"].items():
        text = {"description": schema.pop("description")} if "description" in schema else {}
        # A URL has no null. It leaves the parameter out.
        schema = next(one for one in schema.get("anyOf", [schema]) if one != {"type": "null"})
        parameters.append({"name": IN_URL.get(field, field), "in": "query", **text, "schema": schema})
    return parameters


def _content(shape: Any, types: list[Any]) -> Json:
    """`shape` is a media type, a struct, or `[struct]` for one or many. The struct is added to `types`."""
    if isinstance(shape, str):
        return {shape: {"schema": TEXT if shape.startswith("text/") else {}}}
    types.append(struct := shape[0] if isinstance(shape, list) else shape)
    reference = {"$ref": f"#/components/schemas/{struct.__name__}"}
    if struct is shape:
        return {"application/json": {"schema": reference}}
    one_or_many = {"oneOf": [reference, {"type": "array", "items": reference}]}
    return {"application/json": {"schema": one_or_many}, "application/x-ndjson": {"schema": TEXT}}


@functools.cache
def _text() -> str:
    return for_javascript(describe_api(), indent=1)


async def _description() -> msgspec.Raw:
    return msgspec.Raw(_text())


DESCRIPTION = Route("GET", "/openapi.json", _description, OPEN)

if __name__ == "__main__":
    print(_text())
