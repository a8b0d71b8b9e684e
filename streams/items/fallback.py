"""The lists for users who have none: one for the whole site, and one for each category."""

from collections import deque
from collections.abc import Callable

import msgspec
import numpy as np

from ...schemas import Query, Recommendations
from ..model.model import keys_of
from ..ranking.planning.plans import Plan
from ..shared import Shared
from ..state.store import Row

ALL = "all"
PERIOD_MS = 1000
CATEGORIES_A_PERIOD, URGENT_A_PERIOD = 20, 60
MOST_EVENTS_BETWEEN_ROUNDS = 64
HELD = np.dtype([("key", "u8"), ("digest", "u8")])

Answer = Callable[[Plan, str, bytes | None, int], bytes]
"""Makes one list from a plan, a user, their record and the time."""


class Fallbacks:
    def __init__(self, shared: Shared, answer: Answer) -> None:
        self._shared, self._answer = shared, answer
        self._published: dict[str, bytes] = {}
        self._held: dict[str, np.ndarray] = {}
        """Each list's items, with their entries' digests."""
        self._checked_at = -1
        self._waiting: deque[str] = deque()
        self._made_at = 0
        self._made_for = self._round_for = (0, 0, 0, shared.signature)

    def _state(self) -> tuple[int, int, int, bytes]:
        model = self._shared.model
        return model.site.events, model.catalog_revision, len(model.published_by), self._shared.signature

    def due(self, now: int) -> bool:
        behind = self._waiting or self._state() != self._made_for or self._round_is_due()
        return bool(behind) and abs(now - self._made_at) >= PERIOD_MS

    def _round_is_due(self) -> bool:
        """One event does little to a mature model, and is not worth a new list for every category."""
        (events, *others), (events_then, *others_then) = self._state(), self._round_for
        return others != others_then or events - events_then > min(events // 128, MOST_EVENTS_BETWEEN_ROUNDS)

    def changes(self, now: int) -> list[Row]:
        """The categories take turns, so that a large catalog causes no stall. Wrong lists do not wait."""
        if not self.due(now):
            return []
        shared = self._shared
        self._made_at, self._made_for = now, self._state()
        if not self._waiting and self._round_is_due():
            self._waiting.extend(shared.model.catalog.categories - {ALL})
            self._round_for = self._made_for
        turns = [self._waiting.popleft() for _ in range(min(len(self._waiting), CATEGORIES_A_PERIOD))]
        rows, changed = list[Row](), dict[str, bytes]()
        for name in dict.fromkeys((ALL, *self._urgent(), *turns)):
            plan = shared.plans.plan(
                shared.plans.rules.anonymous_variant, Query(categories=() if name == ALL else (name,))
            )
            made = self._answer(plan, name, None, now)
            keys = keys_of([entry.item for entry in msgspec.json.decode(made, type=Recommendations).items])
            self._held[name] = held = np.zeros(len(keys), HELD)
            held["key"], held["digest"] = keys, shared.model.catalog.digests[shared.model.find_keys(keys)]
            items = made.partition(b',"items":')[2]
            if self._published.get(name) != items:
                changed[name] = items
                rows.append((name.encode(), made))
        self._published |= changed  # only now, since an error would lose the rows
        return rows

    def _urgent(self) -> list[str]:
        """The lists with an item that is no longer eligible, and then those with one that has changed."""
        model, plans = self._shared.model, self._shared.plans
        if not self._held or self._checked_at == model.catalog_revision:
            return []
        held, names = np.concatenate(list(self._held.values())), list(self._held)
        owners = np.repeat(np.arange(len(names)), list(map(len, self._held.values())))
        eligible = plans.eligible.under(plans.plan(plans.rules.anonymous_variant, Query()).eligibility)
        slots = model.find_keys(held["key"])
        barred = eligible.shown_as[model.catalog.products[slots]] == 0
        changed = model.catalog.digests[slots] != held["digest"]
        urgent = list(dict.fromkeys([*owners[barred].tolist(), *owners[changed].tolist()]))
        if len(urgent) <= URGENT_A_PERIOD:
            self._checked_at = model.catalog_revision
        return [names[at] for at in urgent[:URGENT_A_PERIOD]]
