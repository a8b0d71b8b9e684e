"""The simulated shop in real time, against a service in this process or one reached over HTTP."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator

import aiohttp
import msgspec

from ...client import AsyncClient
from ...client.calls import RETRIED, Answer
from ...schemas import CleanEvent, Event, Item, Query, Recommendations
from ...schemas.errors import ClickwiseError
from ...schemas.readers.decoder import encode_event
from ...streams.clock import wall_clock_ms
from ...streams.http.service import Service
from . import Page, Shop

log = logging.getLogger(__name__)

ROUND_SECONDS = 0.05
MOST_PAGES_A_ROUND = 50


class Local:
    def __init__(self, service: Service) -> None:
        self._service = service
        self.submit_events, self.submit_items = service.submit_events, service.submit_items

    async def recommend(self, user: str) -> Recommendations:
        answer = self._service.queries.recommend(user, Query(), wall_clock_ms())
        return msgspec.json.decode(answer, type=Recommendations)


class Remote(AsyncClient):
    """Waits while the service is down or restoring, and says so."""

    trouble: str | None = None
    """Why the present request has not been answered yet."""

    async def submit_events(self, events: list[CleanEvent]) -> None:
        await self.send(msgspec.json.decode(encode_event(event), type=Event) for event in events)

    async def submit_items(self, items: list[Item]) -> None:
        await self.list_items(items)

    async def _request(self, method: str, url: str, body: bytes | None, seconds: float) -> Answer | Exception:
        answer = await super()._request(method, url, body, seconds)
        if isinstance(answer, aiohttp.ClientSSLError | aiohttp.InvalidURL):
            raise ClickwiseError(f"Cannot call {self.url}: {answer}")
        if isinstance(answer, Exception):
            trouble = str(answer) or "no answer in time"
        elif answer[0] == 401:
            raise ClickwiseError(f"{method} {url} was refused. Set CLICKWISE_KEY.")
        else:
            trouble = f"status {answer[0]}" if answer[0] in RETRIED else None
        if trouble and not self.trouble:
            log.warning("Waiting for %s: %s", self.url, trouble)
        self.trouble = trouble
        return answer


Target = Local | Remote


async def visits(shop: Shop, target: Target, rate: float) -> AsyncIterator[tuple[Recommendations, Page]]:
    """Each list and the reaction to it, without end, at `rate` pages a second or as near as can be."""
    await target.submit_items(shop.catalog)
    owed, last = 1.0, time.monotonic()
    while True:
        answers = []
        for _ in range(int(owed)):
            # A page's events take a millisecond each, and none may be dated in the future.
            user = shop.next_user(wall_clock_ms() - 10)
            shown = await target.recommend(user)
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
