"""Every route, with the scope that it needs. A route that names none needs them all."""

from ..metrics.monitor import Monitor
from .access.gate import Gate
from .access.scopes import ERASE, EVENTS, EXPORT, LISTS, MANAGE, OPEN, SIGNED_ID
from .api.audiences import Audiences
from .api.backups import Backups
from .api.catalog import CatalogRoutes
from .api.export_pages import ExportPages
from .api.pages import Pages
from .api.probes import Probes
from .api.reads import Reads
from .api.rules import RuleRoutes
from .api.writes import Writes
from .browser.routes import Browser
from .console.files import console_files
from .console.routes import Console
from .model_route import ModelRoute
from .openapi import serve_description
from .peers import Peers
from .routes import Route
from .service import Service


def route_table(service: Service, monitor: Monitor, peers: Peers, gate: Gate) -> list[Route]:
    given = service, monitor, peers
    reads, rules, console = Reads(*given), RuleRoutes(*given), Console(*given)
    writes, catalog = Writes(service, monitor, gate), CatalogRoutes(service, peers)
    probes, browser = Probes(service, monitor), Browser(*given)
    return [
        Route("POST", "/v1/events", writes.events, EVENTS),
        # Lists
        Route("GET POST", "/v1/users/{user}/recommendations", reads.recommendations, LISTS),
        Route("GET POST", "/v1/items/{item}/similar", reads.similar, LISTS),
        Route("POST", "/v1/pages", Pages(*given).post, LISTS),
        Route("GET POST", "/v1/trending", reads.trending, LISTS),
        # The catalog
        Route("GET", "/v1/catalog", catalog.page, MANAGE),
        Route("POST PATCH", "/v1/catalog", writes.catalog, MANAGE),
        Route("PUT", "/v1/catalog", catalog.replace, MANAGE),
        Route("GET", "/v1/items/{item}", reads.item, MANAGE),
        # Rules, experiments and models
        Route("GET", "/v1/rules", rules.get, MANAGE),
        Route("PUT", "/v1/rules", rules.put, MANAGE),
        Route("GET", "/v1/rules/history", rules.history, MANAGE),
        Route("POST", "/v1/rules/rollback", rules.rollback, MANAGE),
        Route("POST", "/v1/rules/preview", rules.preview, MANAGE),
        Route("GET", "/v1/experiments", reads.experiments, MANAGE),
        Route("GET", "/v1/placements", reads.placements, MANAGE),
        Route("GET", "/v1/table", reads.table, MANAGE),
        Route("POST", "/v1/model", ModelRoute(*given).post, MANAGE),
        # Users' data
        Route("GET", "/v1/items/{item}/audience", Audiences(*given).get, MANAGE),
        Route("GET", "/v1/users/{user}", reads.user, MANAGE),
        Route("DELETE", "/v1/users/{user}", writes.forget, ERASE),
        # Visitors' browsers
        Route("GET", "/browser/clickwise.js", browser.script, OPEN),
        Route("POST", "/browser/visitor", browser.visitor, SIGNED_ID),
        Route("POST", "/browser/events", browser.events, SIGNED_ID),
        Route("POST", "/browser/lists", browser.lists, SIGNED_ID),
        Route("GET", "/v1/users/{user}/data", reads.user_data, EXPORT),
        Route("GET", "/v1/export/{kind}", ExportPages(*given).page, EXPORT),
        Route("GET", "/v1/backup", Backups(*given).get, EXPORT),
        # Probes
        Route("GET", "/healthz", probes.health, OPEN),
        Route("GET", "/readyz", probes.readiness, OPEN),
        Route("GET", "/metrics", probes.metrics, OPEN),
        Route("GET", "/openapi.json", serve_description, OPEN),
        # The console
        *(Route("GET", path, serve, OPEN) for path, serve in console_files().items()),
        Route("GET", "/console/access", console.access, OPEN),
        Route("GET", "/console/status", console.status, MANAGE),
        Route("GET", "/console/worker", console.worker, MANAGE),
        Route("POST", "/console/items", console.items, MANAGE),
        Route("GET", "/console/users/{user}", console.user, MANAGE),
        Route("POST DELETE", "/console/test-users/{user}", console.test_user, MANAGE),
    ]
