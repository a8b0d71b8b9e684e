"""The simulated shop in real time, against a service in this process or one reached over HTTP."""

import asyncio
import logging
import secrets
import time
from collections.abc import AsyncIterator
from typing import Protocol

import aiohttp
import msgspec

from ...schemas import CleanEvent, Item, Query, Recommendations
from ...schemas.errors import ClickwiseError
from ...schemas.readers.catalog import encode_item
from ...schemas.readers.decoder import NATIVE_HEADER, encode_event
from ...streams.clock import wall_clock_ms
from ...streams.http.service import Service
from . import Page, Shop

log = logging.getLogger(__name__)

ROUND_SECONDS = 0.05
MOST_PAGES_A_ROUND = 50


class Target(Protocol):
    async def recommend(self, user: str) -> bytes: ...

    async def submit_events(self, events: list[CleanEvent]) -> None: ...

    async def submit_items(self, items: list[Item]) -> None: ...


class Local:
    def __init__(self, service: Service) -> None:
        self._service = service
        self.submit_events, self.submit_items = service.submit_events, service.submit_items

    async def recommend(self, user: str) -> bytes:
        return self._service.queries.recommend(user, Query(), wall_clock_ms())


class Remote:
    """Waits while the service is down or restoring. Events carry ids, so a retry counts once."""

    def __init__(self, session: aiohttp.ClientSession, url: str, token: str | None) -> None:
        self._session, self._url = session, url.rstrip("/")
        self._headers = {NATIVE_HEADER[0]: NATIVE_HEADER[1].decode(), "Content-Type": "application/x-ndjson"}
        if token:
            self._headers["Authorization"] = f"Bearer {token}"
        self.trouble: str | None = None
        """Why the present request has not been answered yet."""

    async def recommend(self, user: str) -> bytes:
        return await self._call("GET", f"/v1/users/{user}/recommendations")

    async def submit_events(self, events: list[CleanEvent]) -> None:
        for event in events:
            event.id = secrets.token_hex(8)
        await self._call("POST", "/v1/events", b"\n".join(map(encode_event, events)))

    async def submit_items(self, items: list[Item]) -> None:
        await self._call("POST", "/v1/catalog", b"\n".join(map(encode_item, items)))

    async def _call(self, method: str, path: str, body: bytes | None = None) -> bytes:
        while True:
            try:
                async with self._session.request(
                    method, self._url + path, data=body, headers=self._headers, allow_redirects=False
                ) as response:
                    answer = await response.read()
                if response.status < 300:
                    self.trouble = None
                    return answer
                trouble = f"status {response.status}, {answer[:300].decode(errors='replace')!r}"
                if response.status not in (429, 502, 503, 504):
                    advice = " Set CLICKWISE_KEY." if response.status == 401 else ""
                    raise ClickwiseError(f"{method} {self._url}{path} was refused: {trouble}.{advice}")
            except (aiohttp.ClientSSLError, aiohttp.InvalidURL) as error:
                raise ClickwiseError(f"Cannot call {self._url}: {error}") from error
            except (aiohttp.ClientError, TimeoutError) as error:
                trouble = str(error) or "no answer in time"
            if self.trouble is None:
                log.warning("Waiting for %s: %s", self._url, trouble)
            self.trouble = trouble
            await asyncio.sleep(0.5)


async def visits(shop: Shop, target: Target, rate: float) -> AsyncIterator[tuple[Recommendations, Page]]:
    """Each list and the reaction to it, without end, at `rate` pages a second or as near as can be."""
    await target.submit_items(shop.catalog)
    owed, last = 1.0, time.monotonic()
    while True:
        answers = []
        for _ in range(int(owed)):
            # A page's events take a millisecond each, and none may be dated in the future.
            user = shop.next_user(wall_clock_ms() - 10)
            try:
                shown = msgspec.json.decode(await target.recommend(user), type=Recommendations)
            except msgspec.DecodeError as error:
                raise ClickwiseError(f"The service's answer is not a list of Clickwise: {error}") from error
            answers.append((shown, shop.show(user, shown)))
        if events := [event for _, page in answers for event in page.events]:
            await target.submit_events(events)
        if changes := [entry for _, page in answers for entry in page.changes]:
            await target.submit_items(changes)
        for answer in answers:
            yield answer
        await asyncio.sleep(max(0, last + ROUND_SECONDS - time.monotonic()))
        earlier, last = last, time.monotonic()
        owed = min(owed % 1 + (last - earlier) * rate, MOST_PAGES_A_ROUND)
