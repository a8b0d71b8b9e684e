"""All the lists of one page, in one request."""

from typing import Annotated, Any

import msgspec
from aiohttp import web

from ....schemas import Query
from ....schemas.errors import WrongCallError
from ....schemas.event import MAX_ID_BYTES
from ....schemas.recommendations import Page
from ...clock import wall_clock_ms
from ..replies import quick_reply
from ..requests import query_of_fields
from ..routes import Answer, Routes


class PageQuery(msgspec.Struct, forbid_unknown_fields=True):
    user: Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_ID_BYTES)] | int
    lists: list[dict[str, Any]]
    """Queries."""
    context: list[str | int] | None = None


class Pages(Routes):
    async def page(self, request: web.BaseRequest, body: PageQuery) -> Answer[Page]:
        user, context = str(body.user), [str(item) for item in body.context or ()]
        if owner := self._service.owner_url(user):
            return await self._peers.forward(request, owner)
        queries = [_query(at, fields) for at, fields in enumerate(body.lists)]
        lists = self._service.queries.page(user, queries, context, wall_clock_ms())
        return quick_reply(request, b'{"lists":[%b]}' % b",".join(lists))


def _query(at: int, fields: dict[str, Any]) -> Query:
    try:
        return query_of_fields(fields)
    except WrongCallError as error:
        raise WrongCallError(f"lists[{at}]: {error}") from error
