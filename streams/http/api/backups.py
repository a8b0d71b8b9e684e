"""The route that hands out the whole state."""

import asyncio
from collections.abc import Iterator
from contextlib import closing
from typing import Literal

import msgspec
from aiohttp import web

from ....schemas.errors import ClickwiseError
from ..routes import Answer, Routes

BACKUP_TYPE = "application/msgpack"
FRAME_BYTES = 256 << 10


class Backups(Routes):
    async def backup(self, request: web.BaseRequest) -> Answer[Literal["application/msgpack"]]:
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
            except ConnectionError, ClickwiseError:  # too late for a status, so the end is left out
                response.force_close()
        return response


def _frame(rows: Iterator[tuple[bytes, bytes]]) -> bytes:
    taken, size = [], 0
    while size < FRAME_BYTES and (row := next(rows, None)):
        taken.append(row)
        size += 500 + len(row[1])
    return msgspec.msgpack.encode(taken) if taken else b""
