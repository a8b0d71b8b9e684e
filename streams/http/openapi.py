"""The OpenAPI description. `python -m clickwise.streams.http.openapi > docs/openapi.json` renews the file."""

import json
from importlib.metadata import version
from typing import Any, get_args

import msgspec
from aiohttp import web
from msgspec import Struct

from ...schemas import Entry, Event, Item, Query, Recommendations, Rulebook
from ...schemas.recommendations import MAX_LIST_LENGTH, Objective, PurposeName
from ..catalog.search import MAX_PAGE, CatalogPage
from ..experiments.placements import Placements
from ..experiments.results import Experiments
from ..state.rule_record import Source
from .api.audiences import AudienceQuery, Members
from .api.catalog import FeedReceipt
from .api.pages import Page, PageQuery
from .api.results import ExperimentQuery, PlacementQuery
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


class Entries(Struct):
    items: list[Entry]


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

# The path, the operation's id, its summary and its answer.
ASKS = [
    ("/v1/users/{user}/recommendations", "recommend", "A list made now", Recommendations),
    ("/v1/items/{item}/similar", "similar", "Alternatives to this item", Entries),
    ("/v1/trending", "trending", "What is rising now", Entries),
]
LOOKUPS = [
    ("/v1/users/{user}/data", "userData", "Everything held about a user", UserData),
    ("/v1/users/{user}", "user", "A user's history", User),
    ("/v1/items/{item}", "item", "An item's counts, as of the last fold", ItemState),
    ("/v1/rules", "rules", "The rules in force", Rulebook),
    ("/v1/table", "table", "The recency and frequency table", Table),
]
POSTS = [
    ("/v1/events", "postEvents", "Store events", Event),
    ("/v1/catalog", "postCatalog", "List, change or withdraw items", Item),
]
# The method, then as above, then the body.
CALLS = [
    ("post", "/v1/pages", "page", "Several lists, with no item twice", Page, PageQuery),
    (
        "put",
        "/v1/rules",
        "putRules",
        "Replace a version of the rules; 409 if it is stale",
        Rulebook,
        Rulebook,
    ),
    ("post", "/v1/rules/rollback", "rollBackRules", "Bring back an earlier version", Rulebook, Rollback),
    ("post", "/v1/rules/preview", "previewRules", "A list under other rules", Recommendations, Preview),
]
# As a look-up, then its parameters.
REPORTS = [
    ("/v1/items/{item}/audience", "audience", "Who is most likely to want an item", Members, AudienceQuery),
    ("/v1/rules/history", "ruleHistory", "Twenty versions, the newest first", RuleHistory, HistoryPage),
    (
        "/v1/experiments",
        "experiments",
        "The running A/B test and the ended ones",
        Experiments,
        ExperimentQuery,
    ),
    ("/v1/placements", "placements", "Clicks and revenue by placement", Placements, PlacementQuery),
]
PROBES = [("/healthz", "health", "Alive", Status), ("/readyz", "readiness", "Restored and serving", Status)]
TEXT_PAGES = [
    ("/metrics", "metrics", "Prometheus metrics", "text/plain"),
    ("/", "console", "The console", "text/html"),
]


def describe_api() -> Json:
    paths: dict[str, Json] = {}
    types: list[Any] = [Error, Query, ModelUpload]

    def add(method: str, path: str, name: str, summary: str, answer: Any, **more: Any) -> None:
        types.append(answer)
        paths.setdefault(path, _path_item(path))[method] = _operation(name, summary, _json(answer)) | more

    in_url = [_parameter(name, "query", *rest) for name, rest in QUERY_PARAMETERS.items()]
    for path, name, summary, answer in ASKS:
        add("get", path, name, summary, answer, parameters=in_url)
        add("post", path, f"{name}ByBody", summary, answer, requestBody={"content": _json(Query)})
    for lookup in LOOKUPS:
        add("get", *lookup)
    for path, name, summary, record in POSTS:
        types.append(record)
        add("post", path, name, summary, Receipt, requestBody=_records(record))
    for *call, body in CALLS:
        types.append(body)
        add(*call, requestBody={"required": True, "content": _json(body)})
    for *report, query in REPORTS:
        members = msgspec.json.schema(query)["$defs"][query.__name__]["properties"]
        add(
            "get",
            *report,
            parameters=[{"name": name, "in": "query", "schema": one} for name, one in members.items()],
        )
    searching = [_parameter(name, "query", *rest) for name, rest in CATALOG_PARAMETERS.items()]
    add("get", "/v1/catalog", "catalog", "A page of the catalog", CatalogPage, parameters=searching)
    add("patch", "/v1/catalog", "patchCatalog", "Change some fields", Receipt, requestBody=_records(Item))
    force = _parameter("force", "query", {"type": "boolean"}, "Even if over half is withdrawn.")
    feed = {"requestBody": {"required": True, "content": {"*/*": {}}}, "parameters": [force]}
    add("put", "/v1/catalog", "putCatalog", "Make a feed the whole catalog", FeedReceipt, **feed)
    upload = {"required": True, "content": _json(ModelUpload)}
    add("post", "/v1/model", "postModel", "Publish a fitted model", ModelReceipt, requestBody=upload)
    add("delete", "/v1/users/{user}", "forget", "Erase a user and the ids linked to them", Forgotten)
    cursor = _parameter("cursor", "query", TEXT, "That of the page before.")
    summary = "A page of everyone's lists, similar items or users"
    add("get", "/v1/export/{kind}", "export", summary, ExportPage, parameters=[cursor, *in_url])
    backup = _operation(
        "backup", "The embedded state, for `clickwise backup`", {"application/msgpack": {"schema": {}}}
    )
    paths["/v1/backup"] = {"get": backup}
    for probe in PROBES:
        add("get", *probe, security=[])
    for path, name, summary, media_type in TEXT_PAGES:
        paths[path] = {"get": _operation(name, summary, {media_type: {"schema": TEXT}}) | {"security": []}}

    _, schemas = msgspec.json.schema_components(types, ref_template="#/components/schemas/{name}")
    return {
        "openapi": "3.1.0",
        "info": {"title": "Clickwise", "version": version("clickwise")},
        "security": [{"token": []}, {}],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "responses": {"Error": {"description": "Retry on status 503.", "content": _json(Error)}},
        },
    }


def _operation(name: str, summary: str, content: Json) -> Json:
    answers = {
        "200": {"description": "Done.", "content": content},
        "default": {"$ref": "#/components/responses/Error"},
    }
    return {"operationId": name, "summary": summary, "responses": answers}


def _path_item(path: str) -> Json:
    name = path.partition("{")[2].partition("}")[0]
    return {"parameters": [_parameter(name, "path", TEXT, "Any text, percent-encoded.")]} if name else {}


def _parameter(name: str, place: str, schema: Json, text: str) -> Json:
    return {"name": name, "in": place, "required": place == "path", "description": text, "schema": schema}


def _reference(struct: type) -> Json:
    return {"$ref": f"#/components/schemas/{struct.__name__}"}


def _json(struct: type) -> Json:
    return {"application/json": {"schema": _reference(struct)}}


def _records(struct: type) -> Json:
    one_or_many = {"oneOf": [_reference(struct), {"type": "array", "items": _reference(struct)}]}
    content = {"application/json": {"schema": one_or_many}, "application/x-ndjson": {"schema": TEXT}}
    return {"required": True, "content": content}


async def serve_description(request: web.BaseRequest, _: str) -> web.Response:
    return reply(describe_api())


if __name__ == "__main__":
    print(json.dumps(describe_api(), indent=1))
