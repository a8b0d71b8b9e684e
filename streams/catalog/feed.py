"""A feed that is to be the whole catalog, and how the catalog differs from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import IO, Self

import numpy as np

from ...schemas import Item
from ...schemas.errors import WrongCallError
from ...schemas.readers.catalog.patch import Omission
from ..model.listings import OFF_SALE, ON_SALE
from ..model.model import Model
from ..state.catalog_record import decode_entry
from .changes import Change
from .feed_file import ROW

_FORCE = "If that is meant, add force=true, or --force."


class TooMuchWithdrawnError(WrongCallError):
    """The feed is more likely broken than meant."""


class Feed:
    """Read to its end before anything changes. Its entries wait in a file."""

    def __init__(self, file: IO[bytes], rows: bytes) -> None:
        self.file, self._rows = file, np.frombuffer(rows, ROW)
        self.keys, self.digests = self._rows["key"].copy(), self._rows["digest"]

    def entries(self, chosen: np.ndarray) -> Iterator[Item]:
        for start, size in zip(self._rows["start"][chosen], self._rows["size"][chosen], strict=True):
            self.file.seek(start)
            yield decode_entry(self.file.read(size))


@dataclass(frozen=True)
class Difference:
    feed: Feed
    changed: np.ndarray
    """The feed's entries that are new or differ."""
    omitted: list[str]
    withdrawn: int
    """Those of the omitted that were on sale."""
    was_whole: bool

    @classmethod
    def between(cls, model: Model, feed: Feed, force: bool) -> Self:
        catalog, slots = model.catalog, model.find_keys(feed.keys)
        status = catalog.statuses(model.items)
        left_out = (status == ON_SALE) | (status == OFF_SALE)
        changed = np.flatnonzero(~left_out[slots] | (catalog.digests[slots] != feed.digests))
        left_out[slots] = False
        withdrawn, listed = (int(np.count_nonzero(one == ON_SALE)) for one in (status[left_out], status))
        if not force and 2 * withdrawn > listed:
            raise TooMuchWithdrawnError(
                f"This feed of {len(slots):,} items would withdraw {withdrawn:,} of the {listed:,} on sale, "
                f"so nothing was changed. {_FORCE}"
            )
        if not force and not len(slots):
            raise WrongCallError(f"The feed has no items. {_FORCE}")
        omitted = model.names(np.flatnonzero(left_out).astype(np.int32))
        return cls(feed, changed, omitted, withdrawn, catalog.is_whole)

    def steps(self, size: int) -> Iterator[Sequence[Change]]:
        """Entries come before withdrawals, so that a load which is cut off leaves no gap in the catalog."""
        for changes in (self.feed.entries(self.changed), map(Omission, self.omitted)):
            yield from batched(changes, size, strict=False)
