"""Who is most likely to want an item."""

import heapq

from msgspec import Struct

from ...schemas import Query
from ...schemas.errors import WrongCallError
from ..state.store import Store
from ..users.walk import scan_users
from .core import Core

MAX_AUDIENCE = 100_000


class Member(Struct):
    user: str
    score: float


class Audience:
    """Keeps the best `n` of the users that it is shown."""

    def __init__(self, core: Core, item: str, n: int, now_ms: int) -> None:
        if not 1 <= n <= MAX_AUDIENCE:
            raise WrongCallError(f"n must be from 1 to {MAX_AUDIENCE}, not {n}.")
        self._core, self._item, self._n, self._now = core, item, n, now_ms
        self._best: list[tuple[float, str]] = []

    def scan(self, store: Store, after: bytes = b"") -> bytes | None:
        """One step of `scan_users`."""
        core, plans, (users, records, following) = self._core, self._core.plans, scan_users(store, after, 200)
        # Slots may be renumbered between two steps.
        slot = int(core.model.items.places["product"][core.model.find([self._item])[0]])
        plan = plans.plan(plans.rules.anonymous_variant, Query())
        scores = core.runner.interest_in(slot, plan, records, self._now).tolist()
        for user, score in zip(users, scores, strict=True):
            if slot and score > 0:
                self.add(user, score)
        return following

    def add(self, user: str, score: float) -> None:
        (heapq.heappush if len(self._best) < self._n else heapq.heappushpop)(self._best, (score, user))

    def members(self) -> list[Member]:
        return [Member(user, score) for score, user in sorted(self._best, reverse=True)]
