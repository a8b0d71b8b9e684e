"""A store that keeps nothing once the process ends."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import islice

from .store import Row


class MemoryStore:
    def __init__(self) -> None:
        self._rows: dict[bytes, bytes] = {}
        self._order: list[bytes] = []

    def get_many(self, keys: list[bytes]) -> list[bytes | None]:
        return list(map(self._rows.get, keys))

    def scan(self, prefix: bytes, after: bytes = b"", limit: int | None = None) -> list[tuple[bytes, bytes]]:
        """A scan that resumes with `after` sees the keys that there were when it began."""
        if not after:
            self._order = sorted(self._rows)
        places = range(bisect_right(self._order, max(after, prefix)), len(self._order))
        keys = (key for key in map(self._order.__getitem__, places) if key.startswith(prefix))
        return list(islice(((key, self._rows[key]) for key in keys if key in self._rows), limit))

    def write(self, rows: Sequence[Row], sync: bool = False) -> None:
        stored = self._rows
        for key, value in rows:
            if value is None:
                stored.pop(key, None)
            else:
                stored[key] = value
