"""What a stage needs of its storage."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any, Protocol

Row = tuple[bytes, bytes | None]
"""A key and its value. None deletes the key."""


def read_through(
    nearer: Mapping[bytes, bytes | None], keys: list[bytes], read: Callable[[list[bytes]], list[bytes | None]]
) -> list[bytes | None]:
    """Each key's value in `nearer`, or else the one that `read` gives."""
    if not nearer:
        return read(keys)
    values: list[Any] = list(map(nearer.get, keys, repeat(...)))
    if missing := [at for at, value in enumerate(values) if value is ...]:
        for at, value in zip(missing, read([keys[at] for at in missing]), strict=True):
            values[at] = value
    return values


class Store(Protocol):
    """One partition's committed records. Keys that start with a zero byte belong to the driver."""

    def get_many(self, keys: list[bytes]) -> list[bytes | None]: ...

    def scan(self, prefix: bytes, after: bytes = b"", limit: int | None = None) -> list[tuple[bytes, bytes]]:
        """In key order, the rows under `prefix` whose keys are greater than `after`."""
        ...

    def write(self, rows: Sequence[Row]) -> None:
        """All of the rows or none."""
        ...


def pages(store: Store, prefix: bytes, after: bytes = b"") -> Iterator[list[tuple[bytes, bytes]]]:
    """All the rows under `prefix`. The store may change between two pages."""
    while rows := store.scan(prefix, after, 2000):
        yield rows
        after = rows[-1][0]
