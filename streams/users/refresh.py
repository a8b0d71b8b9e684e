"""Chooses the idle users whose lists are worth making again, within a budget."""

from collections import deque
from typing import NamedTuple

from ...schemas.durations import HOUR, MINUTE
from ...schemas.settings.engine import RefreshSettings

MAX_WAITING = 100_000
MAX_CREDIT = 500
SPACING = 4
"""Each refresh of a user comes this many times later than the one before."""


class Group(NamedTuple):
    arrival: int
    model_events: int
    users: list[str]


class RefreshQueue:
    """In memory only: a restart loses some refreshes, and nothing else."""

    def __init__(self, settings: RefreshSettings) -> None:
        self._settings, self._credit, self._waiting = settings, 0.0, 0
        self._rounds: list[tuple[float, deque[Group]]] = []
        idle = settings.after_minutes * MINUTE
        while idle <= settings.active_hours * HOUR:
            self._rounds.append((idle, deque()))
            idle *= SPACING

    def earn(self, events: int) -> None:
        self.grant(events * self._settings.per_event)

    def add(self, group: Group) -> None:
        if self._rounds and group.users and self._waiting < MAX_WAITING:
            self._rounds[0][1].append(group)
            self._waiting += len(group.users)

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
        return chosen
