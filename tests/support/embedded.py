"""An embedded engine on a hand-wound clock, and simulated users with planted tastes."""

import random

import msgspec

from clickwise.schemas import CleanEvent, Query, Recommendations, Rulebook, Settings
from clickwise.streams.embedded import Engine

START = 1_700_000_000_000
MINUTE, HOUR, DAY = 60_000, 3_600_000, 86_400_000


def settings_of(**tree):
    return msgspec.convert(tree, Settings)


class Site:
    """`published` has every list and tombstone in order, and `held` what a consumer would hold."""

    def __init__(self, **tree):
        self.now, self.published, self.held = START, [], {}
        self.placed = {}
        self.engine = Engine(settings_of(**tree), self._collect)
        self.queries = self.engine.queries

    def _collect(self, effects):
        for placement, rows in effects.placed.items():
            self.placed.setdefault(placement, []).extend(
                (user.decode(), value and msgspec.json.decode(value, type=Recommendations))
                for user, value in rows
            )
        for user, value in effects.lists:
            made = value and msgspec.json.decode(value, type=Recommendations)
            self.published.append((user.decode(), made))
            self.held[user.decode()] = made

    def event(self, user, item="", kind="view", **fields):
        self.now += 1000
        return CleanEvent(user, item, kind, **{"time": self.now, "arrival": self.now, **fields})

    def do(self, *arguments, **fields):
        self.engine.feed([self.event(*arguments, **fields)])

    def feed(self, events):
        self.engine.feed(list(events))
        self.engine.fold()

    def list(self, *items):
        self.engine.list_items(list(items), self.now)

    def put(self, **tree):
        return self.engine.put_rules(
            msgspec.convert({"version": self.engine.rules().version, **tree}, Rulebook)
        )

    def wait(self, milliseconds, ticks=4):
        for _ in range(ticks):
            self.now += milliseconds // ticks
            self.engine.tick(self.now)

    def entries(self, user, **query):
        return self.engine.recommend(user, Query(**query), self.now).items

    def items(self, user, **query):
        return [entry.item for entry in self.entries(user, **query)]

    def learn_tastes(self, tastes="abcd", items=15, users=400, seed=0):
        """User `a-7` views five items from `a0` to `a14`, the low numbers more often."""
        rng, events = random.Random(seed), []
        for number in range(users):
            taste = tastes[number % len(tastes)]
            liked = {int(items * rng.random() ** 1.5) for _ in range(6)}
            events += [
                self.event(f"{taste}-{number}", f"{taste}{n}") for n in rng.sample(sorted(liked), len(liked))
            ]
        for start in range(0, len(events), 100):
            self.feed(events[start : start + 100])
            self.engine.tick(self.now)
        return self
