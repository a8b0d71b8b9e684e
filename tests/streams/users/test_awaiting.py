"""A request behind an identify waits for the history that is on another partition."""

import json

import pytest

from clickwise.schemas import CleanEvent
from clickwise.streams.contracts.messages import pack, unpack_for_users
from clickwise.streams.intake.stage import Intake
from clickwise.streams.items.stage import ItemStage
from clickwise.streams.serving.core import Core
from clickwise.streams.serving.queries import Queries
from clickwise.streams.state.memory import MemoryStore
from clickwise.streams.users.awaiting import AWAITING, MOST_BYTES, PATIENCE
from clickwise.streams.users.stage import UserStage
from support.embedded import START, settings_of

USER, ANONYMOUS, OTHER = "ann", "anon", "bob"


class Partitions:
    """Stages whose messages wait until the test delivers them."""

    def __init__(self):
        self.core = Core(
            settings_of(model="recency-frequency", lists={"purpose": "next"}), user_partitions=64
        )
        self.stores, self.stages, self.waiting, self.lists, self.now = {}, {}, {}, [], START
        assert len({self.core.partition_of(user) for user in (USER, ANONYMOUS, OTHER)}) == 3
        self.send(*(("crowd", "view", item) for item in "abc"))
        items = ItemStage(self.core, 0)
        items.add(self.deliver("crowd").to_items[0], START)
        self.core.model.apply(items.fold(START).state)

    def send(self, *steps):
        for user, kind, detail in steps:
            self.now += 1
            field = {"request": "id", "identify": "previous"}.get(kind)
            extra = {field: detail} if field else {}
            event = CleanEvent(user, "" if field else detail, kind, self.now, self.now, **extra)
            self.post(Intake(self.core).route([event]))

    def post(self, effects):
        for number, messages in effects.to_users.items():
            self.waiting.setdefault(number, []).extend(pack(messages))

    def deliver(self, user, tick=None):
        number = self.core.partition_of(user)
        store = self.stores.setdefault(number, MemoryStore())
        stage = self.stages[number] = self.stages.get(number) or UserStage(self.core.runner, number, store)
        effects = stage.tick(tick) if tick else stage.process(unpack_for_users(self.waiting.pop(number, [])))
        store.write(effects.state)
        self.post(effects)
        self.lists += [json.loads(value) for _, value in effects.lists if value]
        return effects

    def answers(self):
        return {
            one["trigger"]: [entry["item"] for entry in one["items"]] for one in self.lists if one["trigger"]
        }

    def events(self):
        return Queries(self.core, lambda user: self.stores[self.core.partition_of(user)]).user(USER)["events"]

    def rows(self):
        return self.stores[self.core.partition_of(USER)].scan(AWAITING)


@pytest.fixture
def site():
    site = Partitions()
    site.send((ANONYMOUS, "view", "b"))
    return site


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize(("seen", "later"), ["bc", "cb"])
def test_the_answer_has_the_anonymous_history_and_no_later_event(restart, seen, later):
    site = Partitions()
    site.send((ANONYMOUS, "view", seen), (USER, "identify", ANONYMOUS), (USER, "request", "r"))
    site.send(*[(USER, "view", later)] * 3, (USER, "request", "s"))
    site.deliver(USER)
    assert not site.answers()
    if restart:
        site.stages.clear()
    site.deliver(ANONYMOUS)
    site.deliver(USER)
    assert [items[0] for items in site.answers().values()] == [seen, later]
    assert site.events() == 4 and not site.rows()


def test_an_id_that_belongs_to_another_user_ends_the_wait_too(site):
    site.send((OTHER, "identify", ANONYMOUS), (USER, "identify", ANONYMOUS), (USER, "request", "r"))
    for user in (USER, ANONYMOUS, USER):
        site.deliver(user)
    assert "r" in site.answers() and not site.rows()


def test_a_repeated_identify_makes_nothing_wait(site):
    site.send((USER, "identify", ANONYMOUS))
    site.deliver(ANONYMOUS)
    site.send((USER, "identify", ANONYMOUS), (USER, "request", "r"))
    site.deliver(USER)
    assert "r" in site.answers() and not site.deliver(ANONYMOUS).to_users


def test_the_wait_is_bounded_in_time(site):
    site.send((USER, "identify", ANONYMOUS), (USER, "request", "r"), (USER, "view", "c"))
    for tick in (None, START, START + PATIENCE):
        site.deliver(USER, tick)
    assert not site.answers()
    site.deliver(USER, START + PATIENCE + 1)
    assert "r" in site.answers() and site.events() == 1 and not site.rows()


def test_the_wait_is_bounded_in_size(site):
    count = MOST_BYTES // 1000 + 1
    site.send((USER, "identify", ANONYMOUS), (USER, "request", "r"), *[(USER, "view", "c" * 1000)] * count)
    site.deliver(USER)
    assert "r" in site.answers() and site.events() == count and not site.rows()


def test_forgetting_a_user_who_waits_leaves_no_row(site):
    site.send((USER, "identify", ANONYMOUS), (USER, "forget", ""))
    site.deliver(USER)
    assert not site.rows()
