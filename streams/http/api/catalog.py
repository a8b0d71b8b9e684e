"""The routes that read the catalog, and replace it with a feed."""

import asyncio
import hashlib
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, BinaryIO, NamedTuple, cast

import msgspec
from aiohttp import web

from ....schemas import Item
from ....schemas.errors import ClickwiseError, WrongCallError
from ....schemas.readers.catalog import read_catalog
from ....schemas.readers.report import Findings
from ...catalog.changes import Change, Whole
from ...catalog.feed import Feed, TooMuchWithdrawnError
from ...clock import wall_clock_ms
from ..replies import HttpError, reply
from ..requests import MAX_CONDITIONS, parameters_of, save_body
from ..service import Service

STEP, STEP_SECONDS = 1000, 0.5
REJECTS_NAMED = 100
SWITCH_SECONDS = 0.0005


class FeedReject(msgspec.Struct):
    place: str
    cause: str
    detail: str


class FeedReceipt(msgspec.Struct):
    """What became of a feed."""

    items: int = 0
    changed: int = 0
    """New items, and those that differed."""
    withdrawn: int = 0
    rejected_count: int = 0
    rejected: list[FeedReject] = []
    """The first hundred."""

    def reject(self, place: str, cause: str, detail: str) -> None:
        self.rejected_count += 1
        if len(self.rejected) < REJECTS_NAMED:
            self.rejected.append(FeedReject(place, cause, detail))


class _Search(msgspec.Struct, forbid_unknown_fields=True):
    filter: Annotated[list[str], msgspec.Meta(max_length=MAX_CONDITIONS)]
    q: str = ""
    cursor: str = ""
    n: int = 50


class _Load(msgspec.Struct, forbid_unknown_fields=True):
    force: bool = False


class _Read(NamedTuple):
    """The last feed is kept, since reading it is most of the work when the same bytes come again."""

    digest: bytes
    holds_until: float
    feed: Feed
    receipt: FeedReceipt


class CatalogRoutes:
    def __init__(self, service: Service) -> None:
        self._service, self._loading = service, asyncio.Lock()
        self._last: _Read | None = None

    async def page(self, request: web.BaseRequest, _: str) -> web.Response:
        asked = parameters_of(request, _Search, repeated="filter")
        return reply(
            self._service.queries.catalog(asked.q, asked.filter, asked.cursor, asked.n, wall_clock_ms())
        )

    async def replace(self, request: web.BaseRequest, _: str) -> web.Response:
        force = parameters_of(request, _Load).force
        settings, digest = self._service.settings, hashlib.sha256()
        with tempfile.TemporaryFile(dir=settings.state) as body:

            def write(part: bytes) -> None:
                body.write(part)
                digest.update(part)

            await save_body(request, write, settings.http.max_feed_bytes, "http.max_feed_bytes")
            if not body.tell():
                raise WrongCallError("The body is empty. Send the whole catalog, in any of its formats.")
            body.seek(0)
            async with self._loading:
                last = self._last
                if not (last and last.digest == digest.digest() and wall_clock_ms() < last.holds_until):
                    self._last = None
                    if last:
                        last.feed.close()
                    with _switching_often():
                        last = await asyncio.to_thread(self._read, cast(BinaryIO, body), digest.digest())
                    self._last = last
                return reply(await self._load(last.feed, force, last.receipt))

    def _read(self, body: BinaryIO, digest: bytes) -> _Read:
        settings, receipt, findings = self._service.settings, FeedReceipt(), Findings()

        def items() -> Iterator[Item]:
            try:
                yield from read_catalog(
                    body, settings, on_reject=receipt.reject, findings=findings, name="the feed"
                )
            except ClickwiseError as error:
                raise WrongCallError(f"{error} Nothing was changed.") from error

        feed = Feed(items(), settings.state)
        return _Read(digest, findings.holds_until, feed, receipt)

    async def _load(self, feed: Feed, force: bool, receipt: FeedReceipt) -> FeedReceipt:
        service = self._service
        await service.settle_catalog()
        try:
            difference = service.queries.difference_from(feed, force)
        except TooMuchWithdrawnError as error:
            raise HttpError(409, str(error)) from error
        for step in difference.steps(STEP):
            await self._send(step)
        await service.settle_catalog()
        if not difference.was_whole:
            await service.submit_items([Whole()])
            await service.settle_catalog()
        counts = {
            "items": len(feed.keys),
            "changed": len(difference.changed),
            "withdrawn": difference.withdrawn,
        }
        return msgspec.structs.replace(receipt, **counts)

    async def _send(self, step: list[Change]) -> None:
        """And wait to see it: on Kafka a backlog would hold events up, and be folded in long stalls."""
        model = self._service.core.model
        revision = model.catalog_revision
        await self._service.submit_items(step)
        deadline = time.monotonic() + STEP_SECONDS
        while model.catalog_revision == revision and time.monotonic() < deadline:
            await asyncio.sleep(0.002)


@contextmanager
def _switching_often() -> Iterator[None]:
    """Beside a busy thread, each system call of the event loop costs it one wait for the interpreter."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(SWITCH_SECONDS)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)
