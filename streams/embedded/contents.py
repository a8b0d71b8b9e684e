"""An engine's state, as the rows of a Kafka deployment's topics."""

from collections.abc import Iterator

from ...schemas import CleanEvent
from ..clock import wall_clock_ms
from ..state import user_record
from ..state.store import Row, pages
from ..users.kinds import MERGED_KIND
from ..users.remake import MIXED, SHAPED_BY
from .engine import MODEL, Engine


def fresh_lists(engine: Engine, published: list[Row]) -> Iterator[Row]:
    """Each user's list, which the engine must add to `published`. Their records note what is in it."""
    for page in pages(engine.store, user_record.PREFIX):
        users, now = [key[1:].decode() for key, row in page if user_record.is_record(row)], wall_clock_ms()
        engine.feed([CleanEvent(user, "", MERGED_KIND, now, now) for user in users])
        yield from published
        published.clear()


def user_rows(engine: Engine) -> Iterator[Row]:
    for page in pages(engine.store, b"", after=b"\0\xff"):
        yield from page
    if engine.core.plans.rules.published:
        yield SHAPED_BY, MIXED  # so the workers fill the placements' topics


def model_rows(engine: Engine) -> Iterator[Row]:
    """The engine folded on opening, so no facts are left waiting."""
    for page in pages(engine.store, MODEL):
        yield from ((key.removeprefix(MODEL), row) for key, row in page)
