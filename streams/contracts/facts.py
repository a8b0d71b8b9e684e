"""What a batch of events teaches about items. It names no user."""

from itertools import compress
from typing import Annotated

import msgspec
import numpy as np

from ...models.kernels.records import F4, I4, I8, Floats, Ints, Record, Table
from ...models.online.audience import AUDIENCE_WIDTH
from ...models.online.factors import STATISTIC_WIDTH
from ...models.online.people import Move
from ...models.online.sales import SALES
from ...models.online.standing import STANDINGS

CLOCK_SAMPLE = 31
"""The users whose latest event times set the stream's clock."""


class Sum(Record):
    item: I4
    counts: Annotated[Ints, 6]
    exact: Annotated[Ints, 4]
    arrival: I8
    factor: Annotated[Floats, STATISTIC_WIDTH]
    audience: Annotated[Floats, AUDIENCE_WIDTH]
    objections: Annotated[Ints, 2]
    sales: Annotated[Floats, SALES]
    paid: F4
    standings: Annotated[Floats, STANDINGS]


class Touch(Record):
    """Evidence that fades. It is not summed, because only the item stage knows which times to trust."""

    item: I4
    time: I8
    visit: F4
    returned: F4
    linked: F4
    faded: Annotated[Floats, 4]
    credited: F4  # of `visit`, what this person already gave the trends
    pause: F4  # and how long before
    moves: Annotated[Table[Move], 2]  # of the person, and of the buyer


class Link(Record):
    earlier: I4
    item: I4
    follows: F4
    together: F4
    bought: F4


class Facts(msgspec.Struct, tag=True, array_like=True):
    """Arrays of Sum, Touch and Link, whose items index `keys`. `names` has a JSON line for each key."""

    events: int
    times: list[int]
    """A sample of the latest event times, one a user."""
    keys: bytes
    names: bytes
    sums: bytes
    touches: bytes
    links: bytes

    def _tables(self) -> list[np.ndarray]:
        return [
            np.frombuffer(self.sums, Sum.dtype),
            np.frombuffer(self.touches, Touch.dtype),
            np.frombuffer(self.links, Link.dtype),
        ]

    def check(self) -> None:
        """For those that were read from outside the process. Kernels check no bounds."""
        count, (sums, touches, links) = len(np.frombuffer(self.keys, np.uint64)), self._tables()
        indexes = np.concatenate([sums["item"], touches["item"], links["item"], links["earlier"]])
        if self.names.count(b"\n") != count or (len(indexes) and indexes.view(np.uint32).max() >= count):
            raise ValueError("facts name items that they do not list")

    def by_partition(self, partitions: int) -> list[Facts]:
        if partitions == 1:
            return [self]
        owners = np.frombuffer(self.keys, np.uint64) % np.uint64(partitions)
        sums, touches, links = self._tables()
        return [
            self._with(
                self.events,
                sums[own[sums["item"]]],
                touches[own[touches["item"]]],
                links[own[links["item"]] | own[links["earlier"]]],
            )
            for own in (owners == partition for partition in range(partitions))
        ]

    def halves(self) -> list[Facts]:
        first, second = zip(*(np.array_split(table, 2) for table in self._tables()), strict=True)
        return [self._with(self.events, *first), self._with(0, *second)]

    def _with(self, events: int, sums: np.ndarray, touches: np.ndarray, links: np.ndarray) -> Facts:
        sums, touches, links = sums.copy(), touches.copy(), links.copy()
        columns = [sums["item"], touches["item"], links["item"], links["earlier"]]
        keys = np.frombuffer(self.keys, np.uint64)
        used = np.bincount(np.concatenate(columns), minlength=len(keys)) > 0
        numbers = used.cumsum() - 1
        for column in columns:
            column[:] = numbers[column]
        keys, names = keys[used], b"".join(compress(self.names.splitlines(keepends=True), used.tolist()))
        times = self.times if events else []
        return Facts(events, times, keys.tobytes(), names, sums.tobytes(), touches.tobytes(), links.tobytes())
