"""What the service says of itself, to anyone."""

from typing import Literal

from aiohttp import web
from msgspec import Struct
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from ....schemas.errors import UnavailableError
from ...metrics.exposition import registry_of
from ..routes import Answer, Routes


class Status(Struct):
    status: str


class Probes(Routes):
    def __post_init__(self) -> None:
        self._registry = registry_of(self._monitor, self._service.ready)

    async def health(self) -> Answer[Status]:
        return Status("alive")

    async def readiness(self, request: web.BaseRequest) -> Answer[Status]:
        self._service.check_ready()
        if (cause := self._monitor.stall()) and request.query.get("stalled") != "ok":
            raise UnavailableError(f"This worker is stalled: {cause}. It still gives lists.")
        return Status("ready")

    async def metrics(self) -> Answer[Literal["text/plain"]]:
        text = generate_latest(self._registry)
        return web.Response(body=text, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})
