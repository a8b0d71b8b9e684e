"""Asks other workers, with the key of the caller on whose behalf it asks."""

from typing import Any

import aiohttp
from aiohttp import web
from yarl import URL

from ...schemas.errors import UnavailableError
from .replies import encoded_reply

FORWARDED = "Clickwise-Forwarded"
TIMEOUT_SECONDS = 5


class Peers:
    def __init__(self) -> None:
        self._session = aiohttp.ClientSession(
            headers={FORWARDED: "1"},
            timeout=aiohttp.ClientTimeout(TIMEOUT_SECONDS),
            # No shared limit, or one frozen worker would hold every connection.
            connector=aiohttp.TCPConnector(limit=0, limit_per_host=100),
        )

    async def forward(self, request: web.BaseRequest, owner: str, **options: Any) -> web.Response:
        """Pass a request to the worker that holds its user, or its partition. A POST must have been read."""
        if FORWARDED in request.headers:
            raise UnavailableError("The state for this request is moving between workers.")
        if request.method == "POST" and "data" not in options:
            options["data"] = await request.read()
        status, answer = await self.ask(request, owner, request.method, request.raw_path, **options)
        return encoded_reply(answer, status)

    async def ask(
        self, cause: web.BaseRequest, worker: str, method: str, raw_path: str, **options: Any
    ) -> tuple[int, bytes]:
        """`options` are those of aiohttp's requests."""
        url = URL(worker.rstrip("/") + raw_path, encoded=True)
        if key := cause.headers.get("Authorization"):
            options["headers"] = {"Authorization": key, **options.get("headers", {})}
        try:
            async with self._session.request(method, url, allow_redirects=False, **options) as answer:
                if answer.status in (401, 403):
                    raise UnavailableError(f"The worker at {worker} refused the key. Are its keys the same?")
                if answer.status == 503:
                    raise UnavailableError(f"The worker at {worker} is not ready.")
                return answer.status, await answer.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            raise UnavailableError(f"The worker at {worker} does not answer.") from error

    async def close(self) -> None:
        await self._session.close()
