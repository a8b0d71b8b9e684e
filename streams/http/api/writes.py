"""The routes that change something. Each answers 2xx only once the change is durable."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import msgspec
from aiohttp import web

from ....schemas import CleanEvent
from ....schemas.errors import UnavailableError, WrongCallError
from ....schemas.event import Rejection
from ....schemas.readers.catalog import BadRecordError, decode_item, decode_patch
from ....schemas.readers.decoder import NATIVE_HEADER, Decoded, EventDecoder
from ....schemas.readers.files.json_files import split_body
from ...clock import wall_clock_ms
from ...intake.rejects import Place, encode_reject
from ..access.gate import ERASE, Gate
from ..replies import HttpError, reply
from ..requests import read_body
from ..routes import Answer, Routes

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


class Forgotten(msgspec.Struct):
    forgotten: str


class Writes(Routes):
    def __post_init__(self) -> None:
        self._gate, self._held_bytes = Gate(self._service.settings), 0
        self._decoder = EventDecoder(self._service.settings, framed=False)

    async def post_events(self, request: web.BaseRequest) -> Answer[Receipt]:
        is_native = request.headers.get(NATIVE_HEADER[0]) == NATIVE_HEADER[1].decode()
        headers = [NATIVE_HEADER] if is_native else []
        may_erase, unerased = self._gate.caller(request.headers).scopes >= ERASE, list[CleanEvent]()

        def decode(part: list[bytes]) -> Decoded:
            decoded = self._decoder.decode(part, [wall_clock_ms()] * len(part), [headers] * len(part))
            if not may_erase:
                unerased.extend(event for event in decoded.events if event.kind == "forget")
                decoded.events = [event for event in decoded.events if event.kind != "forget"]
            return decoded

        receipt = await self._store(request, decode, self._service.submit_events)
        if unerased:
            error = f"{len(unerased)} `forget` events were dropped: they need a key with the scope erase."
            return reply({"error": error, **msgspec.structs.asdict(receipt)}, 403)
        return _answer(receipt)

    async def post_catalog(self, request: web.BaseRequest) -> Answer[Receipt]:
        return _answer(await self._store(request, partial(_changes, decode_item), self._service.submit_items))

    async def patch_catalog(self, request: web.BaseRequest) -> Answer[Receipt]:
        decode = partial(_changes, decode_patch)
        return _answer(await self._store(request, decode, self._service.submit_items))

    async def forget(self, user: str) -> Answer[Forgotten]:
        now = wall_clock_ms()
        await self._service.submit_events([CleanEvent(user, "", "forget", now, now)])
        return Forgotten(user)

    async def _store(
        self, request: web.BaseRequest, decode: Callable[..., Decoded], submit: Callable[..., Awaitable[None]]
    ) -> Receipt:
        if self._held_bytes >= BODIES_HELD * request.client_max_size:
            raise UnavailableError("Too much is waiting to be stored. None of this request was.")
        body = await read_body(request)
        if not body.strip():
            raise WrongCallError("The body is empty. Send one JSON object, an array or JSON Lines.")
        records, accepted, rejected, ignored = split_body(body), 0, [], Counter()
        if len(records) > MAX_RECORDS:
            raise HttpError(413, f"The body has {len(records)} records, and the limit is {MAX_RECORDS}.")
        self._held_bytes += len(body)
        try:
            for start in range(0, len(records), SLICE):
                decoded = decode(records[start : start + SLICE])
                bad = [Rejection(start + one.index, one.cause, one.detail) for one in decoded.rejects]
                # Before the good records, so that a failure here gives no cause to count those twice.
                if bad:
                    await self._service.submit_rejects(_reject(request.path, records, one) for one in bad)
                await (submit(decoded.events) if decoded.events else asyncio.sleep(0))
                accepted += len(decoded.events)
                rejected += bad
                ignored += decoded.ignored
        finally:
            self._held_bytes -= len(body)
        self._monitor.record_refused(rejected, ignored)
        return Receipt(accepted, rejected, dict(ignored))


def _changes(decode: Callable[[None, bytes], Any], records: list[bytes]) -> Decoded:
    """The catalog's changes stand in the place of events."""
    decoded = Decoded()
    for index, record in enumerate(records):
        try:
            decoded.events.append(decode(None, record))
        except BadRecordError as error:
            decoded.rejects.append(Rejection(index, error.cause, error.detail))
    return decoded


def _reject(route: str, records: list[bytes], one: Rejection) -> bytes:
    return encode_reject(records[one.index], Place(route, -1, one.index), one.cause, one.detail)


def _answer(receipt: Receipt) -> Answer[Receipt]:
    if receipt.rejected and not receipt.accepted and not receipt.ignored:
        error = f"Every record was rejected. The first: {receipt.rejected[0].detail}"
        return reply({"error": error, **msgspec.structs.asdict(receipt)}, 400)
    return receipt
