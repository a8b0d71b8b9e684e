"""What a stage needs of its storage."""

from collections.abc import Sequence
from typing import Protocol

Row = tuple[bytes, bytes | None]
"""A key and its value. None deletes the key."""


class Store(Protocol):
    """One partition's committed records. Keys that start with a zero byte belong to the driver."""

    def get_many(self, keys: list[bytes]) -> list[bytes | None]: ...

    def scan(self, prefix: bytes, after: bytes = b"", limit: int | None = None) -> list[tuple[bytes, bytes]]:
        """In key order, the rows under `prefix` whose keys are greater than `after`."""
        ...

    def write(self, rows: Sequence[Row]) -> None:
        """All of the rows or none."""
        ...
