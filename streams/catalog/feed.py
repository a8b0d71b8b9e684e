"""A feed that is to be the whole catalog, and how the catalog differs from it."""

import tempfile
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np

from ...schemas import Item
from ...schemas.errors import WrongCallError
from ..model.listings import OFF_SALE, ON_SALE
from ..model.model import Model
from ..state.catalog_record import decode_entry, digest_of, encode_entry
from ..state.item_record import key_of
from .changes import Change, Omitted

_FORCE = "If that is meant, add force=true, or --force."


class TooMuchWithdrawnError(WrongCallError):
    """The feed is more likely broken than meant."""


class Feed:
    """Read to its end before anything changes. Its entries wait in a file with no name."""

    def __init__(self, items: Iterable[Item], folder: str | None = None) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        keys, digests, ends = array("Q"), array("Q"), array("q", [0])
        try:
            for item in items:
                keys.append(key_of(item.item))
                digests.append(digest_of(packed := encode_entry(item)))
                ends.append(ends[-1] + self._file.write(packed))
        except BaseException:
            self.close()
            raise
        # Of several rows with one id, the last counts.
        from_end = np.unique(np.array(keys, np.uint64)[::-1], return_index=True)[1]
        self._rows, self._ends = np.sort(len(keys) - 1 - from_end), ends
        self.keys, self.digests = (np.array(one, np.uint64)[self._rows] for one in (keys, digests))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._file.close()

    def entries(self, chosen: np.ndarray) -> Iterator[Item]:
        for row in self._rows[chosen]:
            self._file.seek(self._ends[row])
            yield decode_entry(self._file.read(self._ends[row + 1] - self._ends[row]))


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

    def steps(self, size: int) -> Iterator[list[Change]]:
        """Entries come before withdrawals, so that a load which is cut off leaves no gap in the catalog."""
        for changes in (self.feed.entries(self.changed), map(Omitted, self.omitted)):
            while step := list[Change](islice(changes, size)):
                yield step
