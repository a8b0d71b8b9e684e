"""The routes that face the public. Each checks the origin, the rate, the public key and the signed id."""

import gzip
from importlib.resources import files
from typing import Any

import msgspec
from aiohttp import web
from msgspec.structs import replace
from yarl import URL

from ....schemas import CleanEvent
from ....schemas.tokens import new_visitor, user_id, visitor_id
from ...clock import wall_clock_ms
from ..replies import HttpError, explain, reply
from ..requests import decoded, query_of_fields, read_body
from ..routes import Routes
from .events import BrowserEvents
from .limits import Proxies, RateLimit
from .messages import MAX_BODY_BYTES, EventsMessage, ListsMessage, Message

MESSAGES = {"/browser/visitor": Message, "/browser/events": EventsMessage, "/browser/lists": ListsMessage}
NEW_VISITOR_COST = 20
HEADERS = {
    "Content-Type": "text/javascript; charset=utf-8",
    "Cache-Control": "public, max-age=3600",
    "Access-Control-Allow-Origin": "*",
    "Cross-Origin-Resource-Policy": "cross-origin",
    "X-Content-Type-Options": "nosniff",
    "Vary": "Accept-Encoding",
}


class Browser(Routes):
    def __post_init__(self) -> None:
        self._settings = settings = self._service.settings.browser
        self._origins = {str(URL(origin).origin()) for origin in settings.origins}
        self._secrets = [one for one in (settings.secret, *settings.former_secrets) if one]
        self._proxies = Proxies(settings.proxies)
        self._by_address = RateLimit(settings.address_per_minute, "browser.address_per_minute")
        self._by_visitor = RateLimit(settings.visitor_per_minute, "browser.visitor_per_minute")
        self._reader = BrowserEvents(self._service.settings)
        self._script = (files(__package__ or "") / "clickwise.js").read_bytes()
        self._packed_script = gzip.compress(self._script)

    async def script(self, request: web.BaseRequest) -> web.Response:
        packed = {"Content-Encoding": "gzip"} if "gzip" in request.headers.get("Accept-Encoding", "") else {}
        return web.Response(body=self._packed_script if packed else self._script, headers=HEADERS | packed)

    async def post(self, request: web.BaseRequest) -> web.Response:
        """The script sends plain POSTs with no header of its own, so browsers need no preflight."""
        if not self._settings.key:
            raise HttpError(403, "Browsers are not admitted. Set browser.key, origins and secret.")
        if (origin := request.headers.get("Origin", "")) not in self._origins:
            raise HttpError(403, f"The origin {origin[:200]!r} is not in browser.origins.")
        try:
            response = await self._answer(request)
        except Exception as error:
            response = explain(error, request.path)
        response.headers["Access-Control-Allow-Origin"] = origin
        response.headers["Access-Control-Expose-Headers"] = "Retry-After"
        return response

    async def _answer(self, request: web.BaseRequest) -> web.Response:
        address = self._proxies.client(request.remote or "", request.headers.getall("X-Forwarded-For", []))
        self._by_address.spend(address, 1)
        body = await read_body(request.clone(client_max_size=MAX_BODY_BYTES), "a browser's limit")
        message = decoded(body, MESSAGES[request.path], "message")
        if message.key != self._settings.key:
            raise HttpError(403, "The key is not browser.key.")
        self._service.check_ready()
        if isinstance(message, EventsMessage):
            return await self._events(message, address)
        if isinstance(message, ListsMessage):
            return await self._lists(request, message, address)
        self._by_address.spend(address, NEW_VISITOR_COST)
        return reply({"visitor": new_visitor(self._secrets[0])})

    def _speaker(self, message: Message, address: str, cost: int) -> str:
        """The user that the message is from, who pays for it. Empty if it has no token."""
        self._by_address.spend(address, cost)
        if message.user is None and message.visitor is None:
            return ""
        read = user_id if message.user else visitor_id
        if (user := read(message.user or message.visitor, *self._secrets)) is None:
            kind = "user" if message.user else "visitor"
            raise HttpError(401, f"The {kind}'s token has expired, or was not signed with browser.secret.")
        self._by_visitor.spend(user, cost)
        return user

    async def _events(self, message: EventsMessage, address: str) -> web.Response:
        if not (user := self._speaker(message, address, max(len(message.events), 1))):
            raise HttpError(401, "Events need a visitor's or a user's token.")
        now = wall_clock_ms()
        read = self._reader.read(message.events, user, now, self._service.queries.known)
        events = read.events
        if message.user and (visitor := visitor_id(message.visitor, *self._secrets)):
            events = [CleanEvent(user, "", "identify", now, now, previous=visitor), *events]
        if events:
            await self._service.submit_events(events)
        # Counted, but kept off the rejects topic, which anyone could fill otherwise.
        self._monitor.record_refused(read.rejects, read.ignored)
        return reply({"accepted": len(read.events), "rejected": read.rejects})

    async def _lists(self, request: web.BaseRequest, message: ListsMessage, address: str) -> web.Response:
        user = self._speaker(message, address, len(message.lists))
        if owner := self._service.owner_url(user):
            visit = {"Origin": request.headers["Origin"], "X-Forwarded-For": address}
            return await self._peers.forward(request, owner, data=msgspec.json.encode(message), headers=visit)
        queries, fields = self._service.queries, self._settings.fields
        asked = [replace(query_of_fields(msgspec.to_builtins(one)), fields=fields) for one in message.lists]
        page = map(msgspec.json.decode, queries.page(user, asked, (), wall_clock_ms()))
        lists = [{"list": made["list"], "items": [*map(_public, made["items"])]} for made in page]
        return reply({"lists": lists, "enrol": bool(queries.rules.latest.test.held_out)})


def _public(entry: dict[str, Any]) -> dict[str, Any]:
    """With no score, which can betray a margin."""
    return {"item": entry["item"], "reason": entry["reason"], "fields": entry.get("fields", {})}
