"""The lists for users who have none: one for the whole site, and one for each category."""

from collections import deque
from collections.abc import Callable

from ...schemas import Query
from ..ranking.plans import Plan
from ..shared import Shared
from ..state.store import Row

ALL = "all"
PERIOD_MS = 1000
CATEGORIES_A_PERIOD = 20

Answer = Callable[[Plan, str, bytes | None, int], bytes]
"""Makes one list from a plan, a user, their record and the time."""


class Fallbacks:
    def __init__(self, shared: Shared, answer: Answer) -> None:
        self._shared, self._answer = shared, answer
        self._published: dict[str, bytes] = {}
        self._waiting: deque[str] = deque()
        self._made_at, self._made_for, self._round_for = 0, (0, 0, 0), (0, 0, 0)

    def _state(self) -> tuple[int, int, int]:
        model = self._shared.model
        return model.site.events, model.catalog_revision, len(model.published_by)

    def due(self, now: int) -> bool:
        behind = self._waiting or not self._state() == self._made_for == self._round_for
        return bool(behind) and abs(now - self._made_at) >= PERIOD_MS

    def changes(self, now: int) -> list[Row]:
        """The categories take turns, so that a large catalog causes no stall."""
        if not self.due(now):
            return []
        shared = self._shared
        self._made_at, self._made_for = now, self._state()
        if not self._waiting:
            self._waiting.extend(shared.model.catalog.categories - {ALL})
            self._round_for = self._made_for
        turns = [self._waiting.popleft() for _ in range(min(len(self._waiting), CATEGORIES_A_PERIOD))]
        rows: list[Row] = []
        for name in (ALL, *turns):
            plan = shared.plans.plan(
                shared.plans.rules.anonymous_variant, Query(categories=() if name == ALL else (name,))
            )
            made = self._answer(plan, name, None, now)
            items = made.partition(b',"items":')[2]
            if self._published.get(name) != items:
                self._published[name] = items
                rows.append((name.encode(), made))
        return rows
