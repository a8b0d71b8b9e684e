"""Every route, with the scope that it needs. A route that names none needs them all."""

from ...schemas import Event, Item, Query
from .access.gate import ERASE, EVENTS, EXPORT, LISTS, MANAGE, OPEN, SIGNED_ID
from .api.audiences import AudienceQuery, Audiences
from .api.backups import Backups
from .api.catalog import CatalogRoutes
from .api.export_pages import ExportPages, ExportQuery
from .api.models import ModelRoute, ModelUpload
from .api.pages import Pages
from .api.probes import Probes
from .api.reads import Reads
from .api.rules import RuleRoutes
from .api.writes import Writes
from .browser.routes import MESSAGES, Browser
from .console.routes import FILES, Console
from .routes import Route

ROUTES = [
    Route("POST", "/v1/events", Writes.post_events, EVENTS, "Store events", [Event]),
    # Lists
    Route("GET POST", "/v1/users/{user}/recommendations", Reads.recommend, LISTS, "A list made now", Query),
    Route("GET POST", "/v1/items/{item}/similar", Reads.similar, LISTS, "Alternatives to this item", Query),
    Route("POST", "/v1/pages", Pages.page, LISTS, "Several lists, with no item twice"),
    Route("GET POST", "/v1/trending", Reads.trending, LISTS, "What is rising now", Query),
    # The catalog
    Route("GET", "/v1/catalog", CatalogRoutes.catalog, MANAGE, "A page of the catalog"),
    Route("POST", "/v1/catalog", Writes.post_catalog, MANAGE, "List, change or withdraw items", [Item]),
    Route("PATCH", "/v1/catalog", Writes.patch_catalog, MANAGE, "Change some fields", [Item]),
    Route("PUT", "/v1/catalog", CatalogRoutes.put_catalog, MANAGE, "Make a feed the whole catalog", "*/*"),
    Route("GET", "/v1/items/{item}", Reads.item, MANAGE, "An item's counts, as of the last fold"),
    # Rules, experiments and models
    Route("GET", "/v1/rules", RuleRoutes.rules, MANAGE, "The rules in force"),
    Route("PUT", "/v1/rules", RuleRoutes.put_rules, MANAGE, "Replace a version of the rules; 409 if stale"),
    Route("GET", "/v1/rules/history", RuleRoutes.rule_history, MANAGE, "Twenty versions, the newest first"),
    Route("POST", "/v1/rules/rollback", RuleRoutes.roll_back_rules, MANAGE, "Bring back an earlier version"),
    Route("POST", "/v1/rules/preview", RuleRoutes.preview_rules, MANAGE, "A list under other rules"),
    Route("GET", "/v1/experiments", Reads.experiments, MANAGE, "The running A/B test and the ended ones"),
    Route("GET", "/v1/placements", Reads.placements, MANAGE, "Clicks and revenue by placement"),
    Route("GET", "/v1/table", Reads.table, MANAGE, "The recency and frequency table"),
    Route("POST", "/v1/model", ModelRoute.post_model, MANAGE, "Publish a fitted model", ModelUpload),
    # Users' data
    Route("GET", "/v1/items/{item}/audience", Audiences.audience, MANAGE, "Its likely users", AudienceQuery),
    Route("GET", "/v1/users/{user}", Reads.user, MANAGE, "A user's history"),
    Route("DELETE", "/v1/users/{user}", Writes.forget, ERASE, "Erase a user and the ids linked to them"),
    Route("GET", "/v1/users/{user}/data", Reads.user_data, EXPORT, "Everything held about a user"),
    Route("GET", "/v1/export/{kind}", ExportPages.export, EXPORT, "Everyone's rows, by page", ExportQuery),
    Route("GET", "/v1/backup", Backups.backup, EXPORT, "The embedded state, for `clickwise backup`"),
    # Visitors' browsers
    Route("GET", "/browser/clickwise.js", Browser.script, OPEN),
    *(Route("POST", path, Browser.post, SIGNED_ID) for path in MESSAGES),
    # Probes
    Route("GET", "/healthz", Probes.health, OPEN, "Alive"),
    Route("GET", "/readyz", Probes.readiness, OPEN, "Restored and serving"),
    Route("GET", "/metrics", Probes.metrics, OPEN, "Prometheus metrics"),
    # The console
    Route("GET", "/", Console.console, OPEN, "The console"),
    *(Route("GET", path, Console.console, OPEN) for path in FILES),
    Route("GET", "/console/access", Console.access, OPEN),
    Route("GET", "/console/status", Console.status, MANAGE),
    Route("GET", "/console/worker", Console.worker, MANAGE),
    Route("POST", "/console/items", Console.items, MANAGE),
    Route("GET", "/console/users/{user}", Console.user, MANAGE),
    Route("POST DELETE", "/console/test-users/{user}", Console.test_user, MANAGE),
]
