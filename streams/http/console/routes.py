"""The routes that only the console uses."""

import asyncio
import re
from typing import Annotated

import msgspec
from aiohttp import web

from ....schemas import CleanEvent
from ....schemas.errors import UnavailableError
from ...clock import wall_clock_ms
from ..replies import HttpError, reply
from ..requests import decoded, read_body
from ..service import Routes
from .status import WorkerStatus, deployment_status, own_status

PEER_SECONDS = 2
TEST_USER = re.compile(r"console-[a-z0-9]{6}")

ItemId = Annotated[str, msgspec.Meta(min_length=1)]
ItemIds = Annotated[list[ItemId], msgspec.Meta(max_length=200)]


class Console(Routes):
    async def access(self, request: web.BaseRequest, _: str) -> web.Response:
        return reply({"needs_token": self._service.settings.http.is_guarded})

    async def worker(self, request: web.BaseRequest, _: str) -> web.Response:
        return reply(own_status(self._service, self._monitor))

    async def status(self, request: web.BaseRequest, _: str) -> web.Response:
        service, settings = self._service, self._service.settings
        about = {
            "name": settings.name,
            "mode": "Kafka" if settings.broker else "embedded",
            "site": next(iter(settings.browser.origins), None),
            "items": self._monitor.core.model.item_count,
            "coverage": float(service.queries.coverage()),
        }
        own = own_status(service, self._monitor)
        others = await asyncio.gather(
            *(self._status_of(url, request) for url in sorted(service.worker_urls()))
        )
        return reply(about | deployment_status([own, *others]))

    async def items(self, request: web.BaseRequest, _: str) -> web.Response:
        items = decoded(await read_body(request), ItemIds, "array of item ids")
        return reply([self._service.queries.item(item) for item in items])

    async def user(self, request: web.BaseRequest, user: str) -> web.Response:
        """Null for an unknown user, where a 404 would be logged by the browser as an error."""
        if owner := self._service.owner_url(user):
            return await self._peers.forward(request, owner, None)
        return reply(self._service.queries.user(user))

    async def test_user(self, request: web.BaseRequest, user: str) -> web.Response:
        """A view by a test user, or their erasure. The console's key may do neither to anyone else."""
        if not TEST_USER.fullmatch(user):
            raise HttpError(403, "That is not one of the console's test users.")
        item = decoded(await read_body(request), ItemId, "item id") if request.method == "POST" else ""
        if item and not self._service.queries.item(item):
            raise HttpError(404, f"No item {item!r} is known.")
        now = wall_clock_ms()
        await self._service.submit_events([CleanEvent(user, item, "view" if item else "forget", now, now)])
        return reply({"user": user})

    async def _status_of(self, url: str, request: web.BaseRequest) -> WorkerStatus:
        try:
            async with asyncio.timeout(PEER_SECONDS):
                _, body = await self._peers.ask(request, url, "GET", "/console/worker")
            return msgspec.structs.replace(msgspec.json.decode(body, type=WorkerStatus), url=url)
        except (UnavailableError, TimeoutError, ValueError) as error:
            return WorkerStatus(url, str(error) or f"The worker at {url} does not answer.", answers=False)
