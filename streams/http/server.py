"""The HTTP server, the same for both drivers."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from aiohttp import web
from yarl import URL

from ...schemas.errors import ClickwiseError
from ..metrics.monitor import Monitor
from .access.gate import Gate, check_exposure
from .openapi import DESCRIPTION
from .peers import Peers
from .replies import error_reply, explain
from .requests import read_id
from .routes import Router, Routes
from .service import Service
from .table import ROUTES

log = logging.getLogger(__name__)

MAX_URL_BYTES = 65_536
DRAIN_SECONDS = 15


@asynccontextmanager
async def serve_http(service: Service, monitor: Monitor) -> AsyncIterator[str]:
    """Listen, and yield the URL. On leaving, requests under way are answered first."""
    settings = service.settings
    check_exposure(settings)
    peers = Peers()
    server = _Server(service, monitor, peers)
    runner = web.ServerRunner(server, shutdown_timeout=DRAIN_SECONDS)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, settings.http.host, settings.port, backlog=1024).start()
        except OSError as error:
            place = f"{settings.http.host}:{settings.port}"
            raise ClickwiseError(f"Cannot listen on {place} (--port chooses another): {error}") from error
        host, port = runner.addresses[0][:2]
        yield str(URL.build(scheme="http", host=host, port=port))
    finally:
        await runner.cleanup()
        await peers.close()


class _Connection(web.RequestHandler):
    def handle_error(
        self, request: web.BaseRequest, status: int = 500, exc: Any = None, message: str | None = None
    ) -> web.StreamResponse:
        """Answer malformed HTTP in JSON too, and keep its bytes, which may hold a token, out of the log."""
        response = error_reply(status, f"This is not valid HTTP, or its URL is over {MAX_URL_BYTES} bytes.")
        response.force_close()
        return response

    def log_exception(self, *message: Any, **details: Any) -> None:
        """Our own failures are logged by `explain`. What is left is the client's, such as broken gzip."""
        log.debug(*message, **details)


class _Server(web.Server):
    """aiohttp without its Application, whose router and middleware cost as much as a list does."""

    def __init__(self, service: Service, monitor: Monitor, peers: Peers) -> None:
        self._service, self._monitor, self._gate = service, monitor, Gate(service.settings)
        groups = [group(service, monitor, peers) for group in Routes.__subclasses__()]
        self._router = Router([*ROUTES, DESCRIPTION], groups)
        limit, loop = service.settings.http.max_body_bytes, asyncio.get_running_loop()
        requests = partial(web.BaseRequest, loop=loop, client_max_size=limit)
        super().__init__(self._handle, request_factory=requests, access_log=None, max_line_size=MAX_URL_BYTES)

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        """Admit a request, hand it to its route and turn errors into JSON."""
        started = time.perf_counter()
        name = "unknown"
        try:
            path, _, query_string = request.raw_path.partition("?")
            route, handler, segment = self._router.find(request.method, path)
            name = route.path
            self._gate.admit(request.headers, route.needs)
            if route.needs:
                self._service.check_ready()
            response = await handler(request, "" if segment is None else read_id(segment, query_string))
        except Exception as error:
            response = explain(error, name)
        self._monitor.record_request(request.method, name, response.status, time.perf_counter() - started)
        return response

    def __call__(self) -> web.RequestHandler:
        return _Connection(self, loop=self._loop, **self._kwargs)
