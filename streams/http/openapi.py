"""The OpenAPI description. `python -m clickwise.streams.http.openapi > docs/openapi.json` renews the file."""

import json
from importlib.metadata import version
from typing import Any, NamedTuple, get_args

import msgspec
from aiohttp import web
from msgspec import Struct

from ...schemas import Event, Item, Query, Recommendations, Rulebook
from ...schemas.recommendations import MAX_LIST_LENGTH, Entries, Objective, Page, PurposeName
from ..catalog.search import MAX_PAGE, CatalogPage
from ..experiments.placements import Placements
from ..experiments.results import Experiments
from ..state.rule_record import Source
from .api.audiences import AudienceQuery, Members
from .api.catalog import FeedReceipt
from .api.pages import PageQuery
from .api.reads import ExperimentQuery, PlacementQuery
from .api.rules import HistoryPage, Preview, Rollback
from .api.writes import Receipt
from .model_route import ModelReceipt, ModelUpload
from .replies import reply

Json = dict[str, Any]


class Error(Struct):
    error: str


class Status(Struct):
    status: str


class ExportPage(Struct):
    rows: list[dict[str, Any]]
    cursor: str | None


class UserData(Struct):
    """It has further fields for whatever is held."""

    user: str


class Forgotten(Struct):
    forgotten: str


class Visit(Struct):
    item: str
    count: int
    last: int


class User(Struct):
    user: str
    events: int
    history: list[Visit]


class Posterior(Struct):
    """Exact totals, beside the faded Beta distribution that is sampled."""

    trials: int
    successes: int
    alpha: float
    beta: float


class ItemState(Struct):
    item: str
    counts: dict[str, int]
    beta: dict[str, Posterior]
    catalog: dict[str, Any] | None


class PastRules(Rulebook, frozen=True, kw_only=True):
    time: int
    source: Source


class RuleHistory(Struct):
    versions: list[PastRules]


class Table(Struct):
    """Rows are `recency`, most recent first, and columns are `frequency`."""

    choice: str
    recency: list[str]
    frequency: list[str]
    fitted: bool
    probability: list[list[float]]
    pairs: list[list[float]]


TEXT = {"type": "string"}
TEXTS = {"type": "array", "items": TEXT}
QUERY_PARAMETERS = {
    "n": ({"type": "integer", "minimum": 1, "maximum": MAX_LIST_LENGTH}, "The length of the list."),
    "placement": (TEXT, "A placement from the settings, whose rules apply."),
    "purpose": ({"enum": [*get_args(PurposeName)]}, "What the list is for."),
    "objective": ({"enum": [*get_args(Objective)]}, "What its order should earn."),
    "window": (TEXT, "For trending, best-sellers and new-arrivals, such as 7d."),
    "category": (TEXTS, "Items must be in one of these."),
    "filter": (TEXTS, "Conditions that must all hold, such as price<=20."),
    "exclude": (TEXTS, "Items to leave out, such as those of earlier pages."),
    "context": (TEXTS, "The item on the page, or those in the cart."),
    "candidates": (TEXTS, "Rank only these."),
    "fields": (TEXTS, "Catalog fields to copy into each entry, such as title,price."),
}
CATALOG_PARAMETERS = {
    "q": (TEXT, "Text in the id or the title."),
    "filter": QUERY_PARAMETERS["filter"],
    "cursor": (TEXT, "From the page before."),
    "n": ({"type": "integer", "minimum": 1, "maximum": MAX_PAGE}, "The length of the page."),
}

FORCE = {"force": ({"type": "boolean"}, "Even if over half is withdrawn.")}
EXPORTING = {"cursor": (TEXT, "That of the page before."), **QUERY_PARAMETERS}
ANY_FILE = "*/*"


class Operation(NamedTuple):
    """`answer` and `body` are a struct or a media type. A body of `[struct]` is one or many records."""

    name: str
    summary: str
    answer: Any
    body: Any = None
    parameters: Any = {}
    """A struct, or each one's schema and description."""


LISTS = {
    "/v1/users/{user}/recommendations": Operation("recommend", "A list made now", Recommendations),
    "/v1/items/{item}/similar": Operation("similar", "Alternatives to this item", Entries),
    "/v1/trending": Operation("trending", "What is rising now", Entries),
}
OPERATIONS = {
    **{f"get {path}": one._replace(parameters=QUERY_PARAMETERS) for path, one in LISTS.items()},
    **{f"post {path}": one._replace(name=f"{one.name}ByBody", body=Query) for path, one in LISTS.items()},
    "post /v1/pages": Operation("page", "Several lists, with no item twice", Page, PageQuery),
    "post /v1/events": Operation("postEvents", "Store events", Receipt, [Event]),
    "get /v1/catalog": Operation("catalog", "A page of the catalog", CatalogPage, None, CATALOG_PARAMETERS),
    "post /v1/catalog": Operation("postCatalog", "List, change or withdraw items", Receipt, [Item]),
    "patch /v1/catalog": Operation("patchCatalog", "Change some fields", Receipt, [Item]),
    "put /v1/catalog": Operation("putCatalog", "Make a feed the whole catalog", FeedReceipt, ANY_FILE, FORCE),
    "get /v1/items/{item}": Operation("item", "An item's counts, as of the last fold", ItemState),
    "get /v1/items/{item}/audience": Operation(
        "audience", "Who is most likely to want an item", Members, None, AudienceQuery
    ),
    "get /v1/users/{user}": Operation("user", "A user's history", User),
    "get /v1/users/{user}/data": Operation("userData", "Everything held about a user", UserData),
    "delete /v1/users/{user}": Operation("forget", "Erase a user and the ids linked to them", Forgotten),
    "get /v1/rules": Operation("rules", "The rules in force", Rulebook),
    "put /v1/rules": Operation(
        "putRules", "Replace a version of the rules; 409 if it is stale", Rulebook, Rulebook
    ),
    "get /v1/rules/history": Operation(
        "ruleHistory", "Twenty versions, the newest first", RuleHistory, None, HistoryPage
    ),
    "post /v1/rules/rollback": Operation(
        "rollBackRules", "Bring back an earlier version", Rulebook, Rollback
    ),
    "post /v1/rules/preview": Operation("previewRules", "A list under other rules", Recommendations, Preview),
    "get /v1/experiments": Operation(
        "experiments", "The running A/B test and the ended ones", Experiments, None, ExperimentQuery
    ),
    "get /v1/placements": Operation(
        "placements", "Clicks and revenue by placement", Placements, None, PlacementQuery
    ),
    "get /v1/table": Operation("table", "The recency and frequency table", Table),
    "post /v1/model": Operation("postModel", "Publish a fitted model", ModelReceipt, ModelUpload),
    "get /v1/export/{kind}": Operation(
        "export", "A page of everyone's lists, similar items or users", ExportPage, None, EXPORTING
    ),
    "get /v1/backup": Operation(
        "backup", "The embedded state, for `clickwise backup`", "application/msgpack"
    ),
    "get /healthz": Operation("health", "Alive", Status),
    "get /readyz": Operation("readiness", "Restored and serving", Status),
    "get /metrics": Operation("metrics", "Prometheus metrics", "text/plain"),
    "get /": Operation("console", "The console", "text/html"),
}


def describe_api() -> Json:
    paths: dict[str, Json] = {}
    types: list[Any] = [Error]
    for call, one in OPERATIONS.items():
        method, path = call.split()
        answers = {
            "200": {"description": "Done.", "content": _content(one.answer, types)},
            "default": {"$ref": "#/components/responses/Error"},
        }
        described: Json = {"operationId": one.name, "summary": one.summary, "responses": answers}
        if one.body:
            described["requestBody"] = {
                "required": one.body is not Query,
                "content": _content(one.body, types),
            }
        if one.parameters:
            described["parameters"] = _parameters(one.parameters)
        if not path.startswith("/v1/"):
            described["security"] = []
        paths.setdefault(path, _path_item(path))[method] = described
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


def _path_item(path: str) -> Json:
    name = path.partition("{")[2].partition("}")[0]
    return {"parameters": [_parameter(name, "path", TEXT, "Any text, percent-encoded.")]} if name else {}


def _parameter(name: str, place: str, schema: Json, text: str) -> Json:
    return {"name": name, "in": place, "required": place == "path", "description": text, "schema": schema}


def _parameters(given: Any) -> list[Json]:
    if isinstance(given, dict):
        return [_parameter(name, "query", *rest) for name, rest in given.items()]
    members = msgspec.json.schema(given)["$defs"][given.__name__]["properties"]
    return [{"name": name, "in": "query", "schema": one} for name, one in members.items()]


def _content(shape: Any, types: list[Any]) -> Json:
    """Adds the struct that it refers to to `types`."""
    if isinstance(shape, str):
        return {shape: {"schema": TEXT if shape.startswith("text/") else {}}}
    types.append(struct := shape[0] if isinstance(shape, list) else shape)
    reference = {"$ref": f"#/components/schemas/{struct.__name__}"}
    if struct is shape:
        return {"application/json": {"schema": reference}}
    one_or_many = {"oneOf": [reference, {"type": "array", "items": reference}]}
    return {"application/json": {"schema": one_or_many}, "application/x-ndjson": {"schema": TEXT}}


async def serve_description(request: web.BaseRequest, _: str) -> web.Response:
    return reply(describe_api())


if __name__ == "__main__":
    print(json.dumps(describe_api(), indent=1))
