"""Passes a question about a user to the worker that holds the user."""

import aiohttp
from aiohttp import web
from yarl import URL

from ...schemas.errors import UnavailableError
from .replies import encoded_reply

FORWARDED = "Clickwise-Forwarded"
TIMEOUT_SECONDS = 5


class Peers:
    def __init__(self, token: str | None) -> None:
        headers = {FORWARDED: "1", **({"Authorization": f"Bearer {token}"} if token else {})}
        self._session = aiohttp.ClientSession(
            headers=headers,
            timeout=aiohttp.ClientTimeout(total=TIMEOUT_SECONDS),
            # No shared limit, or one frozen worker would hold every connection.
            connector=aiohttp.TCPConnector(limit=0, limit_per_host=100),
        )

    async def forward(self, request: web.BaseRequest, owner: str, body: bytes | None) -> web.Response:
        if FORWARDED in request.headers:
            raise UnavailableError("This user is moving between workers.")
        url = URL(owner.rstrip("/") + request.raw_path, encoded=True)
        try:
            async with self._session.request(request.method, url, data=body, allow_redirects=False) as answer:
                if answer.status in (401, 403):
                    raise UnavailableError(f"The worker at {owner} refused this one. Is http.token the same?")
                if answer.status == 503:
                    raise UnavailableError(f"The worker at {owner}, which holds this user, is not ready.")
                return encoded_reply(await answer.read(), answer.status)
        except (aiohttp.ClientError, TimeoutError) as error:
            raise UnavailableError(
                f"The worker at {owner}, which holds this user, does not answer."
            ) from error

    async def close(self) -> None:
        await self._session.close()
