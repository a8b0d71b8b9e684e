"""Chooses the idle users whose lists are worth making again, within a budget."""

import heapq
import math
from collections import deque
from typing import NamedTuple

import numpy as np

from ...schemas.durations import HOUR, MINUTE
from ...schemas.settings.engine import RefreshSettings
from ..model.model import Model
from ..state import user_record
from .kernel.batch import VERSIONS_A_MILLISECOND

MAX_WAITING = 100_000
MAX_CREDIT = 500
SPACING = 4
"""Each refresh of a user comes this many times later than the one before."""


class Group(NamedTuple):
    arrival: int
    model_events: int
    users: list[str]


class RefreshQueue:
    """It is in memory. The users' records say who is owed what, so `resume` restores it after a restart."""

    def __init__(self, settings: RefreshSettings) -> None:
        self._settings, self._credit, self._waiting = settings, 0.0, 0
        self._rounds: list[tuple[float, deque[Group]]] = []
        self._resumed: list[tuple[float, int, Group]] = []
        """A heap by due time, with each one's round. These come in no order."""
        self.resuming = True
        """Until the first walk over the users has ended."""
        self._first_added = math.inf
        """Users who came at this time or later are queued already."""
        idle = settings.after_minutes * MINUTE
        while idle <= settings.active_hours * HOUR:
            self._rounds.append((idle, deque()))
            idle *= SPACING

    def earn(self, events: int) -> None:
        self.grant(events * self._settings.per_event)

    def add(self, group: Group) -> None:
        if self._rounds and group.users and self._waiting < MAX_WAITING:
            self._rounds[0][1].append(group)
            self._first_added = min(self._first_added, group.arrival)
            self._waiting += len(group.users)

    def resume(self, user: str, record: bytes, model: Model, now: int) -> None:
        """Queue the first refresh that is due after the user's last list, while they count as active."""
        if not self.resuming or len(self._resumed) >= MAX_WAITING:
            return
        arrival = user_record.arrival_of(record)
        if now - self._settings.active_hours * HOUR <= arrival < self._first_added:
            header = np.frombuffer(record, user_record.Header.dtype, 1)[0]
            listed_at = (int(header["version"]) + 1) // VERSIONS_A_MILLISECOND
            done = self._rounds_before(arrival, listed_at)
            model_events = -1 if model.folded_at >= listed_at else model.site.events
            if header["events"]:
                self._push(done, Group(arrival, model_events, [user]))

    def grant(self, lists: float) -> None:
        self._credit = min(self._credit + lists, MAX_CREDIT)

    def due(self, now: int, model_events: int) -> list[Group]:
        """The most recently active come first. Those beyond the budget are dropped."""
        chosen = []
        for number, (idle, groups) in enumerate(self._rounds):
            while groups and groups[0].arrival + idle <= now and groups[0].model_events != model_events:
                group = groups.popleft()
                self._waiting -= len(group.users)
                if not (users := group.users[: int(self._credit)]):
                    continue
                self._credit -= len(users)
                chosen.append(Group(group.arrival, model_events, users))
                if number + 1 < len(self._rounds):
                    self._rounds[number + 1][1].append(chosen[-1])
                    self._waiting += len(users)
        resumed = self._resumed
        while resumed and resumed[0][0] <= now and resumed[0][2].model_events != model_events:
            if self._credit < 1:
                break  # all that fell due during a stop come at once, so they wait for the budget
            _, number, group = heapq.heappop(resumed)
            self._credit -= 1
            chosen.append(group._replace(model_events=model_events))
            # One refresh stands for all the rounds that a stop has passed over.
            self._push(max(number + 1, self._rounds_before(group.arrival, now)), chosen[-1])
        return chosen

    def _rounds_before(self, arrival: int, time: int) -> int:
        return sum(arrival + idle <= time for idle, _ in self._rounds)

    def _push(self, number: int, group: Group) -> None:
        if number < len(self._rounds):
            heapq.heappush(self._resumed, (group.arrival + self._rounds[number][0], number, group))
