"""The routes that change something. Each answers 2xx only once the change is durable."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import msgspec
from aiohttp import web

from ....schemas import CleanEvent
from ....schemas.errors import UnavailableError, WrongCallError
from ....schemas.readers.catalog import BadRecordError, decode_item, decode_patch
from ....schemas.readers.decoder import NATIVE_HEADER, EventDecoder, Rejection
from ....schemas.readers.files.json_files import split_body
from ...catalog.changes import Change
from ...clock import wall_clock_ms
from ...intake.rejects import Place, encode_reject
from ...metrics.monitor import Monitor
from ..access.gate import Gate
from ..access.scopes import ERASE
from ..replies import HttpError, reply
from ..requests import read_body
from ..service import Service

MAX_RECORDS = 250_000
BODIES_HELD = 4
"""The bodies under way may add up to this many of the largest."""
SLICE = 2000


class Receipt(msgspec.Struct):
    """What became of a POST. The records around a rejected one still count."""

    accepted: int
    rejected: list[Rejection]
    """`index` counts the body's records from 0."""
    ignored: dict[str, int]
    """Event names that map to no kind."""


class Writes:
    def __init__(self, service: Service, monitor: Monitor, gate: Gate) -> None:
        self._service, self._monitor, self._gate = service, monitor, gate
        # A body is never in the registry's framing, and a look-up there would block the event loop.
        unframed = msgspec.structs.replace(service.settings.input, registry_url=None)
        self._decoder = EventDecoder(msgspec.structs.replace(service.settings, input=unframed))
        self._held_bytes = 0

    async def events(self, request: web.BaseRequest, _: str) -> web.Response:
        is_native = request.headers.get(NATIVE_HEADER[0]) == NATIVE_HEADER[1].decode()
        headers = [NATIVE_HEADER] if is_native else []
        accepted, rejected, ignored = 0, [], Counter()
        may_erase, unerased = self._gate.caller(request.headers).scopes >= ERASE, 0
        async with self._records(request) as records:
            for start in range(0, len(records), SLICE):
                part = records[start : start + SLICE]
                decoded = self._decoder.decode(part, [wall_clock_ms()] * len(part), [headers] * len(part))
                bad = [Rejection(start + one.index, one.cause, one.detail) for one in decoded.rejects]
                await self._pass_on(request, records, bad)
                events = decoded.events if may_erase else [e for e in decoded.events if e.kind != "forget"]
                await (self._service.submit_events(events) if events else asyncio.sleep(0))
                accepted += len(events)
                unerased += len(decoded.events) - len(events)
                rejected += bad
                ignored += decoded.ignored
        answer = self._answer(receipt := Receipt(accepted, rejected, dict(ignored)))
        if unerased:
            error = f"{unerased} `forget` events were dropped: they need a key with the scope erase."
            return reply({"error": error, **msgspec.structs.asdict(receipt)}, 403)
        return answer

    async def catalog(self, request: web.BaseRequest, _: str) -> web.Response:
        accepted, rejected, decode = 0, [], decode_patch if request.method == "PATCH" else decode_item
        async with self._records(request) as records:
            for start in range(0, len(records), SLICE):
                items, bad = list[Change](), list[Rejection]()
                for index, record in enumerate(records[start : start + SLICE], start):
                    try:
                        items.append(decode(None, record))
                    except BadRecordError as error:
                        bad.append(Rejection(index, error.cause, error.detail))
                await self._pass_on(request, records, bad)
                await (self._service.submit_items(items) if items else asyncio.sleep(0))
                accepted += len(items)
                rejected += bad
        return self._answer(Receipt(accepted, rejected, {}))

    async def forget(self, request: web.BaseRequest, user: str) -> web.Response:
        now = wall_clock_ms()
        await self._service.submit_events([CleanEvent(user, "", "forget", now, now)])
        return reply({"forgotten": user})

    @asynccontextmanager
    async def _records(self, request: web.BaseRequest) -> AsyncIterator[list[bytes]]:
        if self._held_bytes >= BODIES_HELD * request.client_max_size:
            raise UnavailableError("Too much is waiting to be stored. None of this request was.")
        body = await read_body(request)
        if not body.strip():
            raise WrongCallError("The body is empty. Send one JSON object, an array or JSON Lines.")
        records = split_body(body)
        if len(records) > MAX_RECORDS:
            raise HttpError(413, f"The body has {len(records)} records, and the limit is {MAX_RECORDS}.")
        self._held_bytes += len(body)
        try:
            yield records
        finally:
            self._held_bytes -= len(body)

    async def _pass_on(self, request: web.BaseRequest, records: list[bytes], bad: list[Rejection]) -> None:
        """Before the good records around them, so that a failure here gives no cause to count those twice."""
        if bad:
            await self._service.submit_rejects(
                encode_reject(records[one.index], Place(request.path, -1, one.index), one.cause, one.detail)
                for one in bad
            )

    def _answer(self, receipt: Receipt) -> web.Response:
        self._monitor.record_refused(receipt.rejected, receipt.ignored)
        if receipt.rejected and not receipt.accepted and not receipt.ignored:
            error = f"Every record was rejected. The first: {receipt.rejected[0].detail}"
            return reply({"error": error, **msgspec.structs.asdict(receipt)}, 400)
        return reply(receipt)
