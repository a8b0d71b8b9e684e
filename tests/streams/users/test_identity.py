import random

import pytest

from clickwise.schemas import CleanEvent
from clickwise.streams.contracts.messages import pack, unpack_for_users
from clickwise.streams.intake.stage import Intake
from clickwise.streams.serving.core import Core
from clickwise.streams.serving.queries import Queries
from clickwise.streams.state.memory import MemoryStore
from clickwise.streams.users.stage import UserStage
from support.embedded import DAY, START, Site, settings_of


def history(site, user):
    answer = site.queries.user(user)
    return answer and {entry["item"]: entry["count"] for entry in answer["history"]}


def test_identify_merges_once_and_late_events_follow():
    site = Site()
    site.feed([site.event("anon", "a", id="1"), site.event("anon", "b"), site.event("ann", "a")])
    link = site.event("ann", kind="identify", previous="anon")
    site.feed([link, link, site.event("anon", "c"), site.event("anon", "a", id="1")])
    site.do("bob", kind="identify", previous="anon")
    assert history(site, "ann") == {"a": 2, "b": 1, "c": 1}
    assert history(site, "anon") is history(site, "bob") is site.held["anon"] is None
    assert site.queries.item("a")["counts"] == {"view": 2}


def test_known_users_never_merge_and_cycles_do_nothing():
    site = Site()
    site.feed(
        [site.event("anon", "a"), site.event("bob", "b"), site.event("ann", kind="identify", previous="anon")]
    )
    site.do("bob", kind="identify", previous="ann")
    site.do("anon", kind="identify", previous="ann")
    site.do("ann", kind="identify", previous="ann")
    assert (history(site, "ann"), history(site, "bob")) == ({"a": 1}, {"b": 1})


@pytest.mark.parametrize("named", ["ann-7", "anon-7"])
def test_forget_erases_the_user_and_their_links_and_drops_what_was_in_flight(named):
    site = Site()
    site.feed([site.event("anon-7", "a"), site.event("ann-7", kind="identify", previous="anon-7")])
    in_flight = [site.event("anon-7", "b"), site.event("ann-7", "b")]
    site.do(named, kind="forget")
    site.feed(in_flight)
    site.wait(DAY)
    assert site.held == {"anon-7": None, "ann-7": None} and site.engine.user_count == 0
    assert not any(b"n-7" in key + value for key, value in site.engine.store.scan(b""))
    site.do("ann-7", "c")
    assert history(site, "ann-7") == {"c": 1}
    site.wait(8 * DAY)
    assert site.engine.store.scan(b"f") == []


@pytest.mark.parametrize("seed", range(25))
def test_no_event_is_lost_or_doubled_however_identifies_cross_between_partitions(seed):
    rng, core = random.Random(seed), Core(settings_of(), user_partitions=4)
    stores = [MemoryStore() for _ in range(4)]
    stages = [UserStage(core.runner, number, store) for number, store in enumerate(stores)]
    users, travelling = [f"u{n}" for n in range(5)], []
    events = [CleanEvent(rng.choice(users), "a", "view", START + n, START + n) for n in range(30)]
    events += [
        CleanEvent(a, "", "identify", START, START, previous=b)
        for a, b in (rng.sample(users, 2) for _ in range(6))
    ]
    for partition, messages in Intake(core).route(events).to_users.items():
        travelling += [(partition, message) for message in messages]
    for _ in range(5000):
        if travelling:
            partition, message = travelling.pop(rng.randrange(len(travelling)))
            effects = stages[partition].process(unpack_for_users(pack([message])))
            stores[partition].write(effects.state)
            travelling += [(to, one) for to, sent in effects.to_users.items() for one in sent]
    queries = Queries(core, lambda user: stores[core.partition_of(user)])
    assert not travelling
    assert sum(answer["events"] for answer in map(queries.user, users) if answer) == 30


def test_an_event_right_after_forget_counts_and_its_version_still_rises():
    site = Site()
    kinds = ["view", "view", "request", "forget", "view"]
    site.feed(CleanEvent("u", "a" * (kind == "view"), kind, START, START) for kind in kinds)
    versions = [made.version for _, made in site.published if made]
    assert history(site, "u") == {"a": 1} and len(versions) == 3 and versions == sorted(set(versions))
