"""What a driver tells of its work. The cost is by the batch, never by the event."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec

from ...schemas.event import Rejection
from ..contracts.effects import Effects
from .activity import REJECTS_KEPT, Activity, Reject
from .timings import Timings

STAGES: tuple[str, ...] = ("intake", "user", "item")

_decode_reject = msgspec.json.Decoder(Reject).decode


class Monitor:
    """One process's counts. Call it from the thread that runs the stages."""

    def __init__(self) -> None:
        self.started = time.time()
        self.tally: Counter[tuple[str, ...]] = Counter()
        self.batch_seconds = {stage: Timings() for stage in STAGES}
        self.event_to_list = Timings()
        self.requests: Counter[tuple[str, int]] = Counter()
        self.request_seconds: defaultdict[str, Timings] = defaultdict(Timings)
        self.lag = dict.fromkeys(STAGES, 0)
        self.rebalances = 0
        self.weak_topics: set[tuple[str, str]] = set()
        """Each with what it lacks."""
        self.restore_remaining = 0
        self.users = 0
        """A driver says how many it holds. Later batches keep the number current."""
        self._deadline, self._stall = math.inf, ""
        self.activity = Activity()
        self.core: Any = None
        self.queries: Any = None
        self.disk_bytes: Callable[[], int] = lambda: 0

    def record(self, stage: str, effects: Effects, seconds: float) -> None:
        """Count a batch that is committed. For the item stage, a batch is a fold."""
        now = time.time()
        second = self.activity.at(now)
        self.batch_seconds[stage].observe(seconds)
        for key, count in effects.tally.items():
            if key[0] == "events":
                second.events += count
            elif key[0] == "lists":
                second.lists += count
            elif key[0] == "users":
                self.users += count if key[1] == "added" else -count
            elif key[0] == "ignored":
                self._ignore(key[1], count)
                continue
            self.tally[key] += count
        if effects.lists and effects.oldest_arrival is not None:
            waited = max(0.0, now - effects.oldest_arrival / 1000)
            self.event_to_list.observe(waited)
            second.latency_ms = max(second.latency_ms or 0.0, waited * 1000)
            self.activity.users.append(effects.lists[-1][0])
        if effects.rejects:
            self.activity.reject(map(_decode_reject, effects.rejects[-REJECTS_KEPT:]), now)

    def record_refused(self, rejects: Sequence[Rejection], ignored: Mapping[str, int]) -> None:
        """Count what a POST held that no stage will see."""
        self.tally.update(("rejects", reject.cause) for reject in rejects)
        self.activity.reject((Reject(one.cause, one.detail) for one in rejects[-REJECTS_KEPT:]), time.time())
        for name, count in ignored.items():
            self._ignore(name, count)

    def record_request(self, method: str, route: str, status: int, seconds: float) -> None:
        self.requests[route, status] += 1
        self.request_seconds[route].observe(seconds)
        # A feed that changes nothing reaches no stage, and yet shows that the feed is alive.
        if route == "/v1/catalog" and status == 200 and method not in ("GET", "HEAD"):
            self.tally["catalog",] += 1

    def expect_progress(self, deadline: float, cause: str) -> None:
        """Unless called again by this monotonic time, the process counts as stalled, for this cause."""
        self._deadline, self._stall = deadline, cause

    def stall(self) -> str | None:
        return self._stall if time.monotonic() > self._deadline else None

    def watch(self, core: Any, queries: Any, disk_bytes: Callable[[], int]) -> None:
        """Name what is read at each scrape."""
        self.core, self.queries, self.disk_bytes = core, queries, disk_bytes

    def _ignore(self, name: str, count: int) -> None:
        # Producers choose these names, so as labels they would be unbounded and could hold user data.
        self.tally["ignored",] += count
        self.activity.ignore(name, count)
