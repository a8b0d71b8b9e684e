"""The routes that read, change and try out the rules."""

from typing import Annotated, Any

import msgspec
from aiohttp import web

from ....schemas import Recommendations, Rulebook
from ....schemas.errors import UnavailableError
from ....schemas.event import MAX_ID_BYTES
from ...clock import until, wall_clock_ms
from ...state.rule_record import Source, as_written
from ..replies import encoded_reply
from ..requests import query_of_fields
from ..routes import Answer, Routes

TRAILING_SECONDS = 2
"""How far this worker may trail the one from which the caller read the rules."""
DECISION_SECONDS = 30

Version = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]


class Rollback(msgspec.Struct, forbid_unknown_fields=True):
    """Makes the rules of version `to` the next after `version`."""

    version: Version
    to: Version


class Draft(Rulebook, frozen=True):
    version: Version = 0


class Preview(msgspec.Struct, forbid_unknown_fields=True):
    """Asks for the list that a user would get under rules that are not in force."""

    rules: Draft
    user: Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_ID_BYTES)]
    variant: str | None = None
    query: dict[str, Any] = {}


class HistoryPage(msgspec.Struct, forbid_unknown_fields=True):
    before: Version | None = None


class PastRules(Rulebook, frozen=True, kw_only=True):
    time: int
    source: Source


class RuleHistory(msgspec.Struct):
    versions: list[PastRules]


class RuleRoutes(Routes):
    async def rules(self) -> Answer[Rulebook]:
        return as_written(self._service.queries.rules.latest.book())

    async def put_rules(self, body: Rulebook) -> Answer[Rulebook]:
        await self._catch_up(body.version)
        return await self._change(body, "put")

    async def rule_history(self, asked: HistoryPage) -> Answer[RuleHistory]:
        return {"versions": self._service.queries.rules.history(asked.before)}

    async def roll_back_rules(self, body: Rollback) -> Answer[Rulebook]:
        await self._catch_up(body.version)
        return await self._change(self._service.queries.rules.as_of(body.to, body.version), "rollback")

    async def preview_rules(self, request: web.BaseRequest, body: Preview) -> Answer[Recommendations]:
        if owner := self._service.owner_url(body.user):
            return await self._peers.forward(request, owner)
        queries, query = self._service.queries, query_of_fields(body.query)
        return encoded_reply(queries.preview(body.rules, body.user, query, wall_clock_ms(), body.variant))

    async def _catch_up(self, version: int) -> None:
        await until(lambda: self._service.queries.rules.latest.number >= version, TRAILING_SECONDS)

    async def _change(self, book: Rulebook, source: Source) -> Answer[Rulebook]:
        change = self._service.queries.rules.propose(book, source)
        await self._service.submit_rules(change)
        if not (made := await until(lambda: self._service.queries.rules.outcome(change), DECISION_SECONDS)):
            raise UnavailableError("The change is stored, but not yet decided. Read the rules again.")
        return as_written(made)
