"""The console's files, and the routes that only it uses."""

import time
from collections import Counter
from contextlib import suppress
from importlib.resources import files
from pathlib import PurePath
from typing import Annotated

import msgspec
from aiohttp import web

from ....schemas import Query
from ....schemas.errors import UnavailableError, WrongCallError
from ...clock import wall_clock_ms
from ...metrics.monitor import Monitor
from ..peers import Peers
from ..replies import reply
from ..requests import read_body
from ..routes import Handler
from ..service import Service

MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
FILE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}
USERS_OFFERED = 4

ItemIds = Annotated[list[Annotated[str, msgspec.Meta(min_length=1)]], msgspec.Meta(max_length=200)]


class Console:
    def __init__(self, service: Service, monitor: Monitor, peers: Peers) -> None:
        self._service, self._monitor, self._peers = service, monitor, peers

    async def access(self, request: web.BaseRequest, _: str) -> web.Response:
        return reply({"needs_token": self._service.settings.http.is_guarded})

    async def status(self, request: web.BaseRequest, _: str) -> web.Response:
        monitor, settings = self._monitor, self._service.settings
        totals: Counter[str] = Counter()
        for key, count in monitor.tally.items():
            totals[key[0]] += count
        return reply(
            {
                "name": settings.name,
                "mode": "Kafka worker" if settings.broker else "embedded",
                "model": settings.model,
                "seconds": monitor.activity.seconds(monitor.started, time.time()),
                "totals": totals,
                "lag": sum(monitor.lag.values()),
                "users": monitor.users,
                "items": monitor.core.model.item_count,
                "coverage": float(self._service.queries.coverage()),
                "recent_users": self._recent_users(),
                "rejects": monitor.activity.rejects(),
                "ignored": monitor.activity.ignored.most_common(),
            }
        )

    def _recent_users(self) -> list[str]:
        """Looked up afresh, so that a forgotten user is not named."""
        users: list[str] = []
        for user in dict.fromkeys(key.decode() for key in reversed(self._monitor.activity.users)):
            with suppress(UnavailableError):
                if self._service.owner_url(user) is None and self._service.queries.user(user):
                    users.append(user)
            if len(users) == USERS_OFFERED:
                break
        return users

    async def items(self, request: web.BaseRequest, _: str) -> web.Response:
        try:
            items = msgspec.json.decode(await read_body(request), type=ItemIds)
        except ValueError as error:
            raise WrongCallError(f"The body must be an array of item ids: {error}") from error
        return reply([self._service.queries.item(item) for item in items])

    async def user(self, request: web.BaseRequest, user: str) -> web.Response:
        """The history and the list of one moment."""
        if owner := self._service.owner_url(user):
            return await self._peers.forward(request, owner, None)
        queries = self._service.queries
        made = msgspec.Raw(queries.recommend(user, Query(), wall_clock_ms()))
        return reply({"profile": queries.user(user), "list": made})


def console_files() -> dict[str, Handler]:
    """By path."""
    return {
        "/" if file.name == "index.html" else f"/console/{file.name}": _serving(file.name, file.read_bytes())
        for file in (files(__package__ or "") / "static").iterdir()
    }


def _serving(name: str, content: bytes) -> Handler:
    media_type = MEDIA_TYPES.get(PurePath(name).suffix, "application/octet-stream")

    async def serve(request: web.BaseRequest, _: str) -> web.Response:
        return web.Response(body=content, content_type=media_type, charset="utf-8", headers=FILE_HEADERS)

    return serve
