"""Everyone's rows, a page at a time, made in the gaps between live requests."""

import asyncio
import re
import time
from typing import Annotated, Any

from aiohttp import web
from msgspec import Struct

from ....schemas import Query
from ....schemas.errors import WrongCallError
from ....schemas.event import about
from ...serving.exports import Export
from ..replies import HttpError
from ..requests import query_of_url
from ..routes import Answer, Routes

ROW_MAKERS = {"lists": Export.list_of, "similar": Export.similar_to, "users": Export.summary_of}
PAGE_ROWS, PAGE_SECONDS = 1000, 0.5
SLICE_SECONDS, TURNS = 0.0005, 4
"""After this much work, others get as many turns of the event loop as a whole request takes."""
_CURSOR = re.compile(r"(\d{1,9})-((?:[0-9a-f]{2})*)")


class ExportQuery(Query, frozen=True):
    cursor: Annotated[str, about("That of the page before.")] = ""


class ExportPage(Struct):
    rows: list[dict[str, Any]]
    cursor: str | None


class ExportPages(Routes):
    async def export(self, request: web.BaseRequest, kind: str) -> Answer[ExportPage]:
        """A cursor is a partition, and a place in it. Any worker can go on from it."""
        service, make_row = self._service, ROW_MAKERS.get(kind)
        if not make_row:
            raise HttpError(404, f"The exports are {', '.join(ROW_MAKERS)}.")
        partitions = 1 if kind == "similar" else service.core.user_partitions
        cursor = _CURSOR.fullmatch(request.query.get("cursor") or "0-")
        if not cursor or int(cursor[1]) >= partitions:
            raise WrongCallError("`cursor` must be that of the page before.")
        number, after = int(cursor[1]), bytes.fromhex(cursor[2])
        if kind != "similar" and (owner := service.partition_owner(number)):
            return await self._peers.forward(request, owner)
        query = query_of_url(request, service.queries.item, beside="cursor")
        store = None if kind == "similar" else service.user_store(number)
        export = Export(service.core, service.queries, store, query)

        rows, deadline, pause_at = [], time.monotonic() + PAGE_SECONDS, 0.0
        while after is not None and len(rows) < PAGE_ROWS and time.monotonic() < deadline:
            ids, after = export.step(after)
            for one in ids:
                if row := make_row(export, one):
                    rows.append(row)
                if time.monotonic() > pause_at:
                    for _ in range(TURNS):
                        await asyncio.sleep(0)
                    service.check_held(number if store else None)
                    pause_at = time.monotonic() + SLICE_SECONDS
        following = f"{number + 1}-" if number + 1 < partitions else None
        return ExportPage(rows, following if after is None else f"{number}-{after.hex()}")
