"""The routes that read, change and try out the rules."""

from typing import Annotated, Any

import msgspec
from aiohttp import web

from ....schemas.errors import UnavailableError
from ....schemas.event import MAX_ID_BYTES
from ....schemas.settings.rules import Rulebook
from ...clock import until, wall_clock_ms
from ...state.rule_record import Source, as_written
from ..replies import encoded_reply, reply
from ..requests import decoded, parameters_of, query_of_body, read_body
from ..service import Routes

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


class RuleRoutes(Routes):
    async def get(self, request: web.BaseRequest, _: str) -> web.Response:
        return reply(as_written(self._service.queries.rules.latest.book()))

    async def put(self, request: web.BaseRequest, _: str) -> web.Response:
        book = decoded(await read_body(request), Rulebook)
        await self._catch_up(book.version)
        return await self._change(book, "put")

    async def history(self, request: web.BaseRequest, _: str) -> web.Response:
        before = parameters_of(request, HistoryPage).before
        return reply({"versions": self._service.queries.rules.history(before)})

    async def rollback(self, request: web.BaseRequest, _: str) -> web.Response:
        wish = decoded(await read_body(request), Rollback)
        await self._catch_up(wish.version)
        return await self._change(self._service.queries.rules.as_of(wish.to, wish.version), "rollback")

    async def preview(self, request: web.BaseRequest, _: str) -> web.Response:
        wish = decoded(body := await read_body(request), Preview)
        if owner := self._service.owner_url(wish.user):
            return await self._peers.forward(request, owner, body)
        query = query_of_body(msgspec.json.encode(wish.query))
        queries = self._service.queries
        return encoded_reply(queries.preview(wish.rules, wish.user, query, wall_clock_ms(), wish.variant))

    async def _catch_up(self, version: int) -> None:
        await until(lambda: self._service.queries.rules.latest.number >= version, TRAILING_SECONDS)

    async def _change(self, book: Rulebook, source: Source) -> web.Response:
        change = self._service.queries.rules.propose(book, source)
        await self._service.submit_rules(change)
        if not (made := await until(lambda: self._service.queries.rules.outcome(change), DECISION_SECONDS)):
            raise UnavailableError("The change is stored, but not yet decided. Read the rules again.")
        return reply(as_written(made))
