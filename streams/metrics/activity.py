"""The last few minutes of one process, for the console. It names users, so it is never a metric."""

import re
import time
from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

SECONDS_KEPT = 120
REJECTS_KEPT = 50
IGNORED_NAMES_KEPT = 50
TEXT_KEPT = 300
IGNORED_SECONDS = 3600
_VALUE = re.compile(r"""((?<![a-z])b?["']|[\[{(]|(?<=, not )|(?<=kind )-?\d|\d{5}).*""", re.DOTALL)
"""A message from the first value that it quotes. Any may be a user's id, and no erasure reaches here."""


@dataclass(slots=True)
class Second:
    second: int
    events: int = 0
    lists: int = 0
    latency_ms: float | None = None
    """The longest wait from an event to its list."""


class Reject(Struct):
    """Where and why a record was rejected, without the record."""

    cause: str
    detail: str = ""
    topic: str | None = None
    partition: int | None = None
    offset: int | None = None


class Activity:
    def __init__(self) -> None:
        self.users: deque[bytes] = deque(maxlen=24)
        self._ignored: Counter[str] = Counter()
        self._ignored_since = time.monotonic()
        self._seconds: deque[Second] = deque(maxlen=SECONDS_KEPT + 1)
        self._rejects: deque[dict[str, Any]] = deque(maxlen=REJECTS_KEPT)

    @property
    def ignored(self) -> Counter[str]:
        """Event names, counted afresh each hour: a producer may put anything in one."""
        if time.monotonic() > self._ignored_since + IGNORED_SECONDS:
            self._ignored, self._ignored_since = Counter(), time.monotonic()
        return self._ignored

    def at(self, now: float) -> Second:
        if not self._seconds or self._seconds[-1].second != int(now):
            self._seconds.append(Second(int(now)))
        return self._seconds[-1]

    def reject(self, rejects: Iterable[Reject], now: float) -> None:
        for reject in rejects:
            detail = _VALUE.sub("…", reject.detail[:TEXT_KEPT])
            self._rejects.appendleft(asdict(reject) | {"time": int(now * 1000), "detail": detail})

    def ignore(self, name: str, count: int) -> None:
        name = name[:TEXT_KEPT]
        has_room = name in self.ignored or len(self.ignored) < IGNORED_NAMES_KEPT
        self.ignored[name if has_room else "(others)"] += count

    def seconds(self, since: float, now: float) -> list[Second]:
        """Every whole second up to now, idle ones too, oldest first."""
        busy = {one.second: one for one in self._seconds}
        first = max(int(since), int(now) - SECONDS_KEPT)
        return [busy.get(second) or Second(second) for second in range(first, int(now))]

    def rejects(self) -> list[dict[str, Any]]:
        """Newest first."""
        return list(self._rejects)
