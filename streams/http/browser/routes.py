"""The routes that face the public. Each checks the origin, the rate, the public key and the signed id."""

import gzip
from collections.abc import Awaitable, Callable
from importlib.resources import files
from typing import Any

import msgspec
from aiohttp import web
from msgspec.structs import replace
from yarl import URL

from ....schemas import CleanEvent
from ....schemas.tokens import new_visitor, user_id, visitor_id
from ...clock import wall_clock_ms
from ...metrics.monitor import Monitor
from ..api.probes import check_ready
from ..peers import Peers
from ..replies import HttpError, explain, reply
from ..requests import decoded, query_of_body, read_body
from ..routes import Handler
from ..service import Service
from .events import BrowserEvents
from .limits import Proxies, RateLimit
from .messages import MAX_BODY_BYTES, EventsMessage, ListsMessage, Message

NEW_VISITOR_COST = 20
SCRIPT_HEADERS = {
    "Content-Type": "text/javascript; charset=utf-8",
    "Cache-Control": "public, max-age=3600",
    "Access-Control-Allow-Origin": "*",
    "Cross-Origin-Resource-Policy": "cross-origin",
    "X-Content-Type-Options": "nosniff",
    "Vary": "Accept-Encoding",
}


class Browser:
    def __init__(self, service: Service, monitor: Monitor, peers: Peers) -> None:
        self._service, self._monitor, self._peers = service, monitor, peers
        self._settings = settings = service.settings.browser
        self._origins = {str(URL(origin).origin()) for origin in settings.origins}
        self._secrets = [one for one in (settings.secret, *settings.former_secrets) if one]
        self._proxies = Proxies(settings.proxies)
        self._by_address = RateLimit(settings.address_per_minute, "browser.address_per_minute")
        self._by_visitor = RateLimit(settings.visitor_per_minute, "browser.visitor_per_minute")
        self._reader = BrowserEvents(service.settings)
        self._script = (files(__package__ or "") / "clickwise.js").read_bytes()
        self._packed_script = gzip.compress(self._script)
        self.visitor = self._admitting(Message, self._visitor)
        self.events = self._admitting(EventsMessage, self._events)
        self.lists = self._admitting(ListsMessage, self._lists)

    async def script(self, request: web.BaseRequest, _: str) -> web.Response:
        if "gzip" in request.headers.get("Accept-Encoding", ""):
            return web.Response(
                body=self._packed_script, headers=SCRIPT_HEADERS | {"Content-Encoding": "gzip"}
            )
        return web.Response(body=self._script, headers=SCRIPT_HEADERS)

    def _admitting[M: Message](
        self, shape: type[M], answer: Callable[[web.BaseRequest, M, str], Awaitable[web.Response]]
    ) -> Handler:
        """The script sends plain POSTs with no header of its own, so browsers need no preflight."""

        async def handle(request: web.BaseRequest, _: str) -> web.Response:
            if not self._settings.key:
                raise HttpError(403, "Browsers are not admitted. Set browser.key, origins and secret.")
            if (origin := request.headers.get("Origin", "")) not in self._origins:
                raise HttpError(403, f"The origin {origin[:200]!r} is not in browser.origins.")
            try:
                address = self._proxies.client(
                    request.remote or "", request.headers.getall("X-Forwarded-For", [])
                )
                self._by_address.spend(address, 1)
                response = await answer(request, await self._message(request, shape), address)
            except Exception as error:
                response = explain(error, request.path)
            response.headers["Access-Control-Allow-Origin"] = origin
            response.headers["Access-Control-Expose-Headers"] = "Retry-After"
            return response

        return handle

    async def _message[M: Message](self, request: web.BaseRequest, shape: type[M]) -> M:
        body = await read_body(request.clone(client_max_size=MAX_BODY_BYTES), "a browser's limit")
        message = decoded(body, shape, "message")
        if message.key != self._settings.key:
            raise HttpError(403, "The key is not browser.key.")
        check_ready(self._service)
        return message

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

    async def _visitor(self, request: web.BaseRequest, message: Message, address: str) -> web.Response:
        self._by_address.spend(address, NEW_VISITOR_COST)
        return reply({"visitor": new_visitor(self._secrets[0])})

    async def _events(self, request: web.BaseRequest, message: EventsMessage, address: str) -> web.Response:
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
            return await self._peers.forward(request, owner, msgspec.json.encode(message), visit)
        queries, fields = self._service.queries, self._settings.fields
        asked = [replace(query_of_body(msgspec.json.encode(one)), fields=fields) for one in message.lists]
        page = map(msgspec.json.decode, queries.page(user, asked, (), wall_clock_ms()))
        lists = [{"list": made["list"], "items": [*map(_public, made["items"])]} for made in page]
        return reply({"lists": lists, "enrol": bool(queries.rules.latest.test.held_out)})


def _public(entry: dict[str, Any]) -> dict[str, Any]:
    """With no score, which can betray a margin."""
    return {"item": entry["item"], "reason": entry["reason"], "fields": entry.get("fields", {})}
