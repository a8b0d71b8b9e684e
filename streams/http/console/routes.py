"""The console's files, and the routes that only it uses."""

import asyncio
import re
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from aiohttp import web

from ....schemas import CleanEvent
from ....schemas.errors import UnavailableError
from ...clock import wall_clock_ms
from ..replies import HttpError, found
from ..requests import decoded, read_body
from ..routes import Answer, Routes
from .status import WorkerStatus, deployment_status, own_status

PEER_SECONDS = 2
TEST_USER = re.compile(r"console-[a-z0-9]{6}")

ItemId = Annotated[str, msgspec.Meta(min_length=1)]
ItemIds = Annotated[list[ItemId], msgspec.Meta(max_length=200)]

_STATIC = Path(__file__).with_name("static")
FILES = {f"/console/{file.relative_to(_STATIC)}": file for file in _STATIC.rglob("*.*")}
"""The scripts and styles, by path. The page itself is at the root."""
_PAGE = FILES.pop("/console/index.html")
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
HEADERS = {
    # Products' pictures are wherever the shop keeps them.
    "Content-Security-Policy": "default-src 'self'; img-src *; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


class Console(Routes):
    def __post_init__(self) -> None:
        self._files = {
            path: (file.read_bytes(), file.suffix) for path, file in (FILES | {"/": _PAGE}).items()
        }

    async def console(self, request: web.BaseRequest) -> Answer[Literal["text/html"]]:
        content, suffix = self._files[request.path]
        media_type = MEDIA_TYPES.get(suffix, "text/plain")
        return web.Response(body=content, content_type=media_type, charset="utf-8", headers=HEADERS)

    async def access(self) -> Any:
        return {"needs_token": self._service.settings.http.is_guarded}

    async def worker(self) -> WorkerStatus:
        return own_status(self._service, self._monitor)

    async def status(self, request: web.BaseRequest) -> Any:
        service, settings = self._service, self._service.settings
        about = {
            "name": settings.name,
            "mode": "Kafka" if settings.broker else "embedded",
            "site": next(iter(settings.browser.origins), None),
            "items": self._monitor.core.model.item_count,
            "coverage": float(service.queries.coverage()),
        }
        own, urls = own_status(service, self._monitor), service.worker_urls()
        others = await asyncio.gather(*(self._status_of(url, request) for url in sorted(urls)))
        return about | deployment_status([own, *others])

    async def items(self, body: ItemIds) -> Any:
        return [self._service.queries.item(item) for item in body]

    async def user(self, request: web.BaseRequest, user: str) -> Any:
        """Null for an unknown user, where a 404 would be logged by the browser as an error."""
        if owner := self._service.owner_url(user):
            return await self._peers.forward(request, owner)
        return self._service.queries.user(user)

    async def test_user(self, request: web.BaseRequest, user: str) -> Any:
        """A view by a test user, or their erasure. The console's key may do neither to anyone else."""
        if not TEST_USER.fullmatch(user):
            raise HttpError(403, "That is not one of the console's test users.")
        item = decoded(await read_body(request), ItemId, "item id") if request.method == "POST" else ""
        if item:
            found(self._service.queries.item(item), "item", item)
        now = wall_clock_ms()
        await self._service.submit_events([CleanEvent(user, item, "view" if item else "forget", now, now)])
        return {"user": user}

    async def _status_of(self, url: str, request: web.BaseRequest) -> WorkerStatus:
        try:
            async with asyncio.timeout(PEER_SECONDS):
                _, body = await self._peers.ask(request, url, "GET", "/console/worker")
            return msgspec.structs.replace(msgspec.json.decode(body, type=WorkerStatus), url=url)
        except (UnavailableError, TimeoutError, ValueError) as error:
            return WorkerStatus(url, str(error) or f"The worker at {url} does not answer.", answers=False)
