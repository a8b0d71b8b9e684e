"""The client for asyncio programs."""

import asyncio
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Self

import msgspec

from ..schemas import Entry, Event, Query, Recommendations
from . import calls
from .answers import ClientError, Receipt, T
from .calls import Call, Caller, CatalogEntry, Id
from .outbox import BACKGROUND_SECONDS, FAILED_PAUSE_SECONDS, PAUSE_SECONDS, Outbox, log

if TYPE_CHECKING:
    from aiohttp import ClientSession


class AsyncClient(Caller):
    """As `Client`, within one event loop. Close it before the loop ends, or tracked events are lost."""

    def _start(self) -> None:
        self._outbox, self._sending = Outbox(self._max_waiting), asyncio.Lock()
        self._sender: asyncio.Task[None] | None = None
        self._session: ClientSession | None = None

    async def recommend(self, user: Id, query: Query | None = None) -> Recommendations:
        return await self._call(calls.recommend(user, query))

    async def page(
        self, user: Id, lists: Sequence[Query], context: Sequence[str] = ()
    ) -> list[Recommendations]:
        return (await self._call(calls.page(user, lists, context))).lists

    async def similar(self, item: Id, query: Query | None = None) -> list[Entry]:
        return (await self._call(calls.similar(item, query))).items

    async def trending(self, query: Query | None = None) -> list[Entry]:
        return (await self._call(calls.trending(query))).items

    def track(self, event: Event) -> None:
        """Not a coroutine: it never waits."""
        loop = asyncio.get_running_loop()
        self._outbox.add(event)
        if not self._sender or self._sender.done():
            self._sender = loop.create_task(self._keep_sending())

    async def flush(self) -> None:
        await self._flush(self._write_timeout)

    async def send(self, events: Iterable[Event]) -> Receipt:
        await self.flush()
        return await self._store("POST", "/v1/events", map(calls.stamped, events))

    async def list_items(self, items: Iterable[CatalogEntry]) -> Receipt:
        return await self._store("POST", "/v1/catalog", map(msgspec.json.encode, items))

    async def patch_items(self, changes: Iterable[CatalogEntry]) -> Receipt:
        return await self._store("PATCH", "/v1/catalog", map(msgspec.json.encode, changes))

    async def forget(self, user: Id) -> None:
        await self.flush()
        await self._call(calls.forget(user))

    async def close(self) -> None:
        self._outbox.is_closed = True
        if self._sender:
            self._sender.cancel()
            await asyncio.wait([self._sender])
        try:
            await self.flush()
        finally:
            if session := self._session:
                self._session = None
                await session.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: Any) -> None:
        await self.close()

    async def _keep_sending(self) -> None:
        while self._outbox:
            await asyncio.sleep(PAUSE_SECONDS)
            try:
                await self._flush(BACKGROUND_SECONDS)
            except ClientError as error:
                log.warning("%s", error)
                await asyncio.sleep(FAILED_PAUSE_SECONDS)

    async def _flush(self, seconds: float) -> None:
        outbox = self._outbox
        goal = outbox.settled + len(outbox)
        async with self._sending:
            try:
                while outbox.settled < goal:
                    outbox.settle(await self._call(outbox.next_call(), seconds))
            except ClientError as error:
                raise outbox.unsent(error) from error

    async def _store(self, method: str, path: str, records: Iterable[bytes]) -> Receipt:
        receipt, start = Receipt(), 0
        for batch in calls.batches(records):
            receipt.add(await self._call(calls.store(method, path, batch)), start)
            start += len(batch)
        return receipt

    async def _call(self, call: Call[T], seconds: float | None = None) -> T:
        import aiohttp
        from yarl import URL

        self._session = session = self._session or aiohttp.ClientSession(headers=self._headers)
        url = URL(self._url + call.path, encoded=True)
        attempts = self._attempts(call, seconds)
        for pause, allowed in attempts:
            if pause:
                await asyncio.sleep(pause)
            try:
                async with (
                    asyncio.timeout(allowed),
                    session.request(call.method, url, data=call.body, allow_redirects=False) as answer,
                ):
                    body = await answer.read()
            except (aiohttp.ClientError, TimeoutError) as error:
                attempts.unanswered(error)
                continue
            value = attempts.answered(answer.status, answer.headers.get("Retry-After", ""), body)
            if value is not None:
                return value
        raise attempts.error
