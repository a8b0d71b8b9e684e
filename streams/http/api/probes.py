"""What the service says of itself, to anyone."""

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from ....schemas.errors import UnavailableError
from ...metrics.exposition import registry_of
from ...metrics.monitor import Monitor
from ..replies import reply
from ..service import Service


def check_ready(service: Service) -> None:
    if not service.ready():
        raise UnavailableError("The service is starting, restoring its state or stopping.")


class Probes:
    def __init__(self, service: Service, monitor: Monitor) -> None:
        self._service, self._monitor, self._registry = service, monitor, registry_of(monitor, service.ready)

    async def health(self, request: web.BaseRequest, _: str) -> web.Response:
        return reply({"status": "alive"})

    async def readiness(self, request: web.BaseRequest, _: str) -> web.Response:
        check_ready(self._service)
        if (cause := self._monitor.stall()) and request.query.get("stalled") != "ok":
            raise UnavailableError(f"This worker is stalled: {cause}. It still gives lists.")
        return reply({"status": "ready"})

    async def metrics(self, request: web.BaseRequest, _: str) -> web.Response:
        text = generate_latest(self._registry)
        return web.Response(body=text, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})
