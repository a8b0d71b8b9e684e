"""The routes that ask for lists, users, items, and what lists have led to."""

import asyncio
from typing import Annotated, Any

import msgspec
from aiohttp import web

from ....schemas import Query
from ...clock import wall_clock_ms
from ...experiments.placements import Period
from ...experiments.report import Goal
from ..replies import HttpError, quick_reply, reply
from ..requests import parameters_of, query_of_body, query_of_url, read_body
from ..service import Routes


class ExperimentQuery(msgspec.Struct, forbid_unknown_fields=True):
    goal: Goal | None = None


class PlacementQuery(msgspec.Struct, forbid_unknown_fields=True):
    by: Period = "day"
    days: Annotated[int, msgspec.Meta(ge=1)] = 30


class Reads(Routes):
    async def recommendations(self, request: web.BaseRequest, user: str) -> web.Response:
        body = await _body(request)
        # Nothing may be awaited between this check and the read: the user could move meanwhile.
        if owner := self._service.owner_url(user):
            return await self._peers.forward(request, owner, body)
        made = self._service.queries.recommend(user, self._query(request, body), wall_clock_ms())
        # The other waiting lists are made before any is sent, while the ranking code is in the CPU's cache.
        await asyncio.sleep(0)
        return quick_reply(request, made)

    async def user(self, request: web.BaseRequest, user: str) -> web.Response:
        if owner := self._service.owner_url(user):
            return await self._peers.forward(request, owner, None)
        return _found(self._service.queries.user(user), "user", user)

    async def user_data(self, request: web.BaseRequest, user: str) -> web.Response:
        if owner := self._service.owner_url(user):
            return await self._peers.forward(request, owner, None)
        return _found(self._service.queries.disclose(user), "user", user)

    async def item(self, request: web.BaseRequest, item: str) -> web.Response:
        return _found(self._service.queries.item(item), "item", item)

    async def similar(self, request: web.BaseRequest, item: str) -> web.Response:
        query = self._query(request, await _body(request))
        return _found(self._service.queries.similar(item, query, wall_clock_ms()), "item", item)

    async def trending(self, request: web.BaseRequest, _: str) -> web.Response:
        query = self._query(request, await _body(request))
        return reply(self._service.queries.trending(query, wall_clock_ms()))

    async def table(self, request: web.BaseRequest, _: str) -> web.Response:
        return reply(self._service.queries.table())

    async def experiments(self, request: web.BaseRequest, _: str) -> web.Response:
        return reply(self._service.queries.experiments(parameters_of(request, ExperimentQuery).goal))

    async def placements(self, request: web.BaseRequest, _: str) -> web.Response:
        query = parameters_of(request, PlacementQuery)
        return reply(self._service.queries.placements(query.by, query.days, wall_clock_ms()))

    def _query(self, request: web.BaseRequest, body: bytes | None) -> Query:
        query_string = request.raw_path.partition("?")[2]
        in_url = query_of_url(query_string, self._service.queries.item)
        if not body:
            return in_url
        if in_url != Query():
            raise HttpError(400, "Put the query in the URL or in the body, not in both.")
        return query_of_body(body)


async def _body(request: web.BaseRequest) -> bytes | None:
    return await read_body(request) if request.method == "POST" else None


def _found(value: Any, what: str, name: str) -> web.Response:
    if value is None:
        raise HttpError(404, f"No {what} {name!r} is known.")
    return reply(value)
