"""Postponed batches end where the same batches would have, with fewer lists."""

import json
import random
from itertools import pairwise

import pytest

from clickwise.schemas import CleanEvent
from clickwise.streams.contracts.facts import Facts
from clickwise.streams.intake.stage import Intake
from clickwise.streams.serving.core import Core
from clickwise.streams.serving.queries import Queries
from clickwise.streams.state.memory import MemoryStore
from clickwise.streams.users.stage import UserStage
from support.embedded import START, settings_of

USERS = [f"u{number}" for number in range(12)]
KINDS = {"view": 40, "purchase": 5, "impression": 10, "request": 3, "identify": 1, "forget": 1}


def random_batches(seed):
    rng, events = random.Random(seed), []
    for number, kind in enumerate(rng.choices(list(KINDS), list(KINDS.values()), k=300)):
        user, other = rng.sample(USERS, 2)
        item = f"i{rng.randrange(9)}" if kind in ("view", "purchase", "impression") else ""
        time, previous = START + number, other if kind == "identify" else None
        events.append(CleanEvent(user, item, kind, time, time, f"{kind}-{number}", previous=previous))
    return [events[start : start + 10] for start in range(0, len(events), 10)]


def run(batches, postponing, **settings):
    """The lists in order, the events taught, and what is then known of each user."""
    core, store = Core(settings_of(**settings)), MemoryStore()
    stage, results = UserStage(core.runner, 0, store), []
    for number, events in enumerate(batches, 1):
        messages = Intake(core).route(events).to_users[0]
        results.append(stage.postpone(messages) if postponing else stage.process(messages))
        if postponing:
            assert not (results[-1].state or results[-1].lists or results[-1].to_users)
            if number % 15 == 0:
                stage.pay(3)
                results.append(stage.settle())
        store.write(results[-1].state)
    lists = [(user, value and json.loads(value)) for one in results for user, value in one.lists]
    facts = [one for effects in results for one in effects.to_items.get(0, ()) if isinstance(one, Facts)]
    known = [Queries(core, lambda _: store).user(user) for user in USERS]
    return lists, sum(one.events for one in facts), (known, stage.user_count)


def of_user(lists, user):
    return [one and (one["trigger"], one["version"]) for key, one in lists if key == user.encode()]


@pytest.mark.parametrize("seed", range(20))
def test_only_outdated_lists_are_left_out(seed):
    settings = {"variants": {"a": {}, "b": {"n": 3}}} if seed % 2 else {}
    (every, *expected), (merged, *found) = (run(random_batches(seed), flag, **settings) for flag in (0, 1))
    assert found == expected
    assert len(merged) < len(every)
    for user in USERS:
        full, kept = of_user(every, user), of_user(merged, user)
        assert kept[-1:] == full[-1:]
        assert all(a[1] < b[1] for a, b in pairwise(kept) if a and b)
        for at, one in enumerate(full):
            if one and one[0] and one[0].startswith("request"):
                # Each is answered, right after the list that was owed before it.
                assert kept[: kept.index(one)][-1:] == full[:at][-1:]
