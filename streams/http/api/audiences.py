"""Gathers an item's audience from every partition, in the gaps between live requests."""

import asyncio
from typing import Annotated
from urllib.parse import urlencode

import msgspec
from aiohttp import web

from ....schemas.errors import UnavailableError
from ...clock import wall_clock_ms
from ...serving.audience import MAX_AUDIENCE, Audience, Member
from ..replies import found
from ..routes import Answer, Routes

PAGE_STEPS = 250
"""Of a scan, in one answer to another worker, which must come within that worker's patience."""


class AudienceQuery(msgspec.Struct, forbid_unknown_fields=True):
    n: Annotated[int, msgspec.Meta(ge=1, le=MAX_AUDIENCE)] = 100


class Members(msgspec.Struct):
    users: list[Member]


class _PartQuery(AudienceQuery):
    partition: Annotated[int, msgspec.Meta(ge=0)] | None = None
    after: Annotated[str, msgspec.Meta(pattern=r"^([0-9a-f]{2})*\Z")] = ""


class _Part(Members):
    after: str | None


class Audiences(Routes):
    async def audience(self, request: web.BaseRequest, item: str, asked: _PartQuery) -> Answer[Members]:
        service = self._service
        audience = Audience(service.core, item, asked.n, wall_clock_ms())
        if asked.partition is not None and asked.partition < service.core.user_partitions:
            after = await self._scan(audience, asked.partition, asked.after)
            return _Part(audience.members(), after)
        found(service.queries.item(item), "item", item)
        for partition in range(service.core.user_partitions):
            after = ""
            while after is not None:
                if owner := service.partition_owner(partition):
                    part = await self._ask(request, owner, item, _PartQuery(asked.n, partition, after))
                    for member in part.users:
                        audience.add(member.user, member.score)
                    after = part.after
                else:
                    after = await self._scan(audience, partition, after)
        return Members(audience.members())

    async def _ask(self, request: web.BaseRequest, owner: str, item: str, asked: _PartQuery) -> _Part:
        path = "/v1/items/-/audience?" + urlencode({"id": item, **msgspec.structs.asdict(asked)})
        status, body = await self._peers.ask(request, owner, "GET", path)
        if status != 200:
            raise UnavailableError(f"The worker at {owner} answered {status}.")
        return msgspec.json.decode(body, type=_Part)

    async def _scan(self, audience: Audience, partition: int, start: str) -> str | None:
        after = bytes.fromhex(start)
        for _ in range(PAGE_STEPS):
            self._service.check_held(partition)
            if (after := audience.scan(self._service.user_store(partition), after)) is None:
                return None
            await asyncio.sleep(0)
        return after.hex()
