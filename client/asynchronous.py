"""The client for asyncio programs."""

import asyncio
from typing import Any, Self

from .calls import Answer, Calls


class AsyncClient(Calls):
    """As `Client`, within one event loop. Close it before the loop ends, or tracked events are lost."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._sending = asyncio.Lock()
        self._sender: asyncio.Task[None] | None = None
        self._session: Any = None

    async def close(self) -> None:
        self._closed = True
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

    def _start_sender(self) -> None:
        if not self._sender or self._sender.done():
            self._sender = asyncio.get_running_loop().create_task(self._keep_sending())

    async def _keep_sending(self) -> None:
        while self._waiting:
            await self._send_in_background()

    async def _flush(self, seconds: float) -> None:
        async with self._sending:
            await super()._flush(seconds)

    async def _sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def _request(self, method: str, url: str, body: bytes | None, seconds: float) -> Answer | Exception:
        import aiohttp
        from yarl import URL

        self._session = session = self._session or aiohttp.ClientSession(headers=self._headers)
        try:
            async with (
                asyncio.timeout(seconds),
                session.request(method, URL(url, encoded=True), data=body, allow_redirects=False) as answer,
            ):
                return answer.status, answer.headers, await answer.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            return error
