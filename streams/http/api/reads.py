"""The routes that ask for lists, users, items, and what lists have led to."""

import asyncio
from typing import Annotated, Any

from aiohttp import web
from msgspec import Meta, Struct

from ....schemas import Query, Recommendations
from ....schemas.recommendations import Entries
from ...clock import wall_clock_ms
from ...experiments.placements import Period, Placements
from ...experiments.report import Goal
from ...experiments.results import Experiments
from ..replies import HttpError, found, quick_reply
from ..requests import decoded, query_of_fields, query_of_url, read_body
from ..routes import Answer, Routes


class ExperimentQuery(Struct, forbid_unknown_fields=True):
    goal: Goal | None = None


class PlacementQuery(Struct, forbid_unknown_fields=True):
    by: Period = "day"
    days: Annotated[int, Meta(ge=1)] = 30


class UserData(Struct):
    """It has further fields for whatever is held."""

    user: str


class Visit(Struct):
    item: str
    count: int
    last: int


class User(Struct):
    user: str
    events: int
    history: list[Visit]


class Posterior(Struct):
    """Exact totals, beside the faded Beta distribution that is sampled."""

    trials: int
    successes: int
    alpha: float
    beta: float


class ItemState(Struct):
    item: str
    counts: dict[str, int]
    beta: dict[str, Posterior]
    catalog: dict[str, Any] | None


class Table(Struct):
    """Rows are `recency`, most recent first, and columns are `frequency`."""

    choice: str
    recency: list[str]
    frequency: list[str]
    fitted: bool
    probability: list[list[float]]
    pairs: list[list[float]]


class Reads(Routes):
    async def recommend(self, request: web.BaseRequest, user: str) -> Answer[Recommendations]:
        query = await self._query(request)
        # Nothing may be awaited between this check and the read: the user could move meanwhile.
        if owner := self._service.owner_url(user):
            return await self._peers.forward(request, owner)
        made = self._service.queries.recommend(user, query, wall_clock_ms())
        # The other waiting lists are made before any is sent, while the ranking code is in the CPU's cache.
        await asyncio.sleep(0)
        return quick_reply(request, made)

    async def user(self, request: web.BaseRequest, user: str) -> Answer[User]:
        if owner := self._service.owner_url(user):
            return await self._peers.forward(request, owner)
        return found(self._service.queries.user(user), "user", user)

    async def user_data(self, request: web.BaseRequest, user: str) -> Answer[UserData]:
        if owner := self._service.owner_url(user):
            return await self._peers.forward(request, owner)
        return found(self._service.queries.disclose(user), "user", user)

    async def item(self, item: str) -> Answer[ItemState]:
        return found(self._service.queries.item(item), "item", item)

    async def similar(self, request: web.BaseRequest, item: str) -> Answer[Entries]:
        query = await self._query(request)
        return found(self._service.queries.similar(item, query, wall_clock_ms()), "item", item)

    async def trending(self, request: web.BaseRequest) -> Answer[Entries]:
        query = await self._query(request)
        return self._service.queries.trending(query, wall_clock_ms())

    async def table(self) -> Answer[Table]:
        return self._service.queries.table()

    async def experiments(self, asked: ExperimentQuery) -> Answer[Experiments]:
        return self._service.queries.experiments(asked.goal)

    async def placements(self, asked: PlacementQuery) -> Answer[Placements]:
        return self._service.queries.placements(asked.by, asked.days, wall_clock_ms())

    async def _query(self, request: web.BaseRequest) -> Query:
        in_url = query_of_url(request, self._service.queries.item)
        if request.method != "POST" or not (body := await read_body(request)):
            return in_url
        if in_url != Query():
            raise HttpError(400, "Put the query in the URL or in the body, not in both.")
        return query_of_fields(decoded(body, dict[str, Any]))
