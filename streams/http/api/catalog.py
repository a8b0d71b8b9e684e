"""The routes that read the catalog, and replace it with a feed."""

import asyncio
import hashlib
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from typing import IO, Annotated, NamedTuple

import msgspec
from aiohttp import ClientTimeout, web

from ....schemas.errors import WrongCallError
from ....schemas.event import about
from ....schemas.readers.catalog.patch import WholeCatalog
from ....schemas.recommendations import Conditions
from ...catalog.changes import Change
from ...catalog.feed import Difference, Feed, TooMuchWithdrawnError
from ...catalog.feed_file import FeedReject, Reading, read_feed
from ...catalog.search import MAX_PAGE, CatalogPage
from ...clock import until, wall_clock_ms
from ..replies import HttpError
from ..requests import save_body
from ..routes import Answer, Routes

STEP, STEP_SECONDS, LOAD_SECONDS = 1000, 0.5, 3600
LOADER = 0
"""The worker that holds this user partition loads every feed, one at a time, so that no two mix."""


class FeedReceipt(msgspec.Struct):
    """What became of a feed."""

    items: int
    changed: int
    """New items, and those that differed."""
    withdrawn: int
    rejected_count: int
    rejected: list[FeedReject]
    """The first hundred."""


class _Search(msgspec.Struct, forbid_unknown_fields=True):
    q: Annotated[str, about("Text in the id or the title.")] = ""
    filter: Annotated[Conditions, about("Conditions that must all hold, such as price<=20.")] = ()
    cursor: Annotated[str, about("From the page before.")] = ""
    n: Annotated[int, msgspec.Meta(ge=1, le=MAX_PAGE), about("The length of the page.")] = 50


class _Load(msgspec.Struct, forbid_unknown_fields=True):
    force: Annotated[bool, about("Even if over half is withdrawn.")] = False


class _Read(NamedTuple):
    """The last feed is kept, since reading it is most of the work when the same bytes come again."""

    digest: bytes
    feed: Feed
    reading: Reading


class CatalogRoutes(Routes):
    def __post_init__(self) -> None:
        self._loading = asyncio.Lock()
        self._last: _Read | None = None

    async def catalog(self, asked: _Search) -> Answer[CatalogPage]:
        return self._service.queries.catalog(asked.q, asked.filter, asked.cursor, asked.n, wall_clock_ms())

    async def put_catalog(self, request: web.BaseRequest, asked: _Load) -> Answer[FeedReceipt]:
        settings, digest = self._service.settings, hashlib.sha256()
        with tempfile.TemporaryFile(dir=settings.state) as body:

            def write(part: bytes) -> None:
                body.write(part)
                digest.update(part)

            await save_body(request, write, settings.http.max_feed_bytes, "http.max_feed_bytes")
            if not body.tell():
                raise WrongCallError("The body is empty. Send the whole catalog, in any of its formats.")
            if owner := self._service.partition_owner(LOADER):
                body.seek(0)
                return await self._peers.forward(
                    request, owner, data=body, timeout=ClientTimeout(LOAD_SECONDS)
                )
            async with self._loading:
                feed, reading = (await self._read(body, digest.digest()))[1:]
                difference = await self._load(feed, asked.force)
        counts = len(feed.keys), len(difference.changed), difference.withdrawn
        return FeedReceipt(*counts, reading.rejected_count, reading.rejected)

    async def _read(self, body: IO[bytes], digest: bytes) -> _Read:
        if last := self._last:
            if last.digest == digest and wall_clock_ms() < last.reading.holds_until:
                return last
            self._last = None
            last.feed.file.close()
        with ExitStack() as on_failure:
            file = on_failure.enter_context(tempfile.TemporaryFile(dir=self._service.settings.state))
            reading = await read_feed(body, file, self._service.settings)
            on_failure.pop_all()
        self._last = _Read(digest, Feed(file, reading.rows), reading)
        return self._last

    async def _load(self, feed: Feed, force: bool) -> Difference:
        service = self._service
        await service.settle_catalog()
        try:
            difference = Difference.between(service.core.model, feed, force)
        except TooMuchWithdrawnError as error:
            raise HttpError(409, str(error)) from error
        for step in difference.steps(STEP):
            service.check_held(LOADER)
            await self._send(step)
        await service.settle_catalog()
        if not difference.was_whole:
            await service.submit_items([WholeCatalog()])
            await service.settle_catalog()
        return difference

    async def _send(self, step: Sequence[Change]) -> None:
        """And wait to see it: on Kafka a backlog would hold events up, and be folded in long stalls."""
        model = self._service.core.model
        revision = model.catalog_revision
        await self._service.submit_items(step)
        await until(lambda: model.catalog_revision != revision, STEP_SECONDS, 0.002)
