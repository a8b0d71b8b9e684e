"""Asks other workers, with the key of the caller on whose behalf it asks."""

from collections.abc import Mapping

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
            timeout=aiohttp.ClientTimeout(total=TIMEOUT_SECONDS),
            # No shared limit, or one frozen worker would hold every connection.
            connector=aiohttp.TCPConnector(limit=0, limit_per_host=100),
        )

    async def forward(
        self,
        request: web.BaseRequest,
        owner: str,
        body: bytes | None,
        headers: Mapping[str, str] | None = None,
    ) -> web.Response:
        """Pass a request about a user to the worker that holds the user."""
        if FORWARDED in request.headers:
            raise UnavailableError("This user is moving between workers.")
        status, answer = await self.ask(request, owner, request.method, request.raw_path, body, headers)
        return encoded_reply(answer, status)

    async def ask(
        self,
        cause: web.BaseRequest,
        worker: str,
        method: str,
        raw_path: str,
        body: bytes | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> tuple[int, bytes]:
        url = URL(worker.rstrip("/") + raw_path, encoded=True)
        if key := cause.headers.get("Authorization"):
            headers = {"Authorization": key, **(headers or {})}
        try:
            async with self._session.request(
                method, url, data=body, headers=headers, allow_redirects=False
            ) as answer:
                if answer.status in (401, 403):
                    raise UnavailableError(f"The worker at {worker} refused the key. Are its keys the same?")
                if answer.status == 503:
                    raise UnavailableError(f"The worker at {worker} is not ready.")
                return answer.status, await answer.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            raise UnavailableError(f"The worker at {worker} does not answer.") from error

    async def close(self) -> None:
        await self._session.close()
