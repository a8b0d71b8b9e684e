"""The routes that say what lists have led to."""

from typing import Annotated

import msgspec
from aiohttp import web

from ...clock import wall_clock_ms
from ...experiments.placements import Period
from ...experiments.report import Goal
from ..replies import reply
from ..requests import parameters_of
from ..service import Service


class ExperimentQuery(msgspec.Struct, forbid_unknown_fields=True):
    goal: Goal | None = None


class PlacementQuery(msgspec.Struct, forbid_unknown_fields=True):
    by: Period = "day"
    days: Annotated[int, msgspec.Meta(ge=1)] = 30


class Results:
    def __init__(self, service: Service) -> None:
        self._service = service

    async def experiments(self, request: web.BaseRequest, _: str) -> web.Response:
        return reply(self._service.queries.experiments(parameters_of(request, ExperimentQuery).goal))

    async def placements(self, request: web.BaseRequest, _: str) -> web.Response:
        query = parameters_of(request, PlacementQuery)
        return reply(self._service.queries.placements(query.by, query.days, wall_clock_ms()))
