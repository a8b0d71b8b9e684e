"""The routes that hand data out: a backup, and all that is held about one user."""

import asyncio
from collections.abc import Iterator
from contextlib import closing

import msgspec
from aiohttp import web

from ....schemas.errors import ClickwiseError
from ..peers import Peers
from ..replies import HttpError, reply
from ..service import Service

BACKUP_TYPE = "application/msgpack"
FRAME_BYTES = 256 << 10


class Exports:
    def __init__(self, service: Service, peers: Peers) -> None:
        self._service, self._peers = service, peers

    async def user(self, request: web.BaseRequest, user: str) -> web.Response:
        if owner := self._service.owner_url(user):
            return await self._peers.forward(request, owner, None)
        if held := self._service.queries.disclose(user):
            return reply(held)
        raise HttpError(404, f"Nothing is held about {user!r}.")

    async def backup(self, request: web.BaseRequest, _: str) -> web.StreamResponse:
        """Frames of rows, each after its size in four bytes. Only a whole backup ends with size 0."""
        response = web.StreamResponse(headers={"Content-Type": BACKUP_TYPE, "Cache-Control": "no-store"})
        with closing(self._service.all_rows()) as rows:
            await response.prepare(request)
            if request.method == "HEAD":
                return response
            try:
                while frame := _frame(rows):
                    await response.write(len(frame).to_bytes(4) + frame)
                    await asyncio.sleep(0)
                await response.write(bytes(4))
            except (ConnectionError, ClickwiseError):  # too late for a status, so the end is left out
                response.force_close()
        return response


def _frame(rows: Iterator[tuple[bytes, bytes]]) -> bytes:
    taken, size = [], 0
    while size < FRAME_BYTES and (row := next(rows, None)):
        taken.append(row)
        size += 500 + len(row[1])
    return msgspec.msgpack.encode(taken) if taken else b""
