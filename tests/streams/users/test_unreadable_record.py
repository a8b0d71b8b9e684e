"""A record that cannot be read costs only its own user."""

import cProfile

import pytest

from clickwise.schemas import Item, Query
from clickwise.schemas.errors import ClickwiseError
from clickwise.streams.serving.exports import Export
from clickwise.streams.state.user_rows import PATCH
from support.embedded import DAY, HOUR, Site

DAMAGE = {
    "cut short": lambda record: record[:-5],
    "half a header": lambda record: record[:50],
    "too long": lambda record: record + b"x",
    "newer": lambda record: b"\x09" + record[1:],
    "a patch with no base": lambda record: PATCH + b"x" * 200,
}


@pytest.fixture(params=DAMAGE)
def site(request):
    site = Site(retention={"user_days": 2})
    site.feed(site.event(user, "mug") for user in ("ann", "bo", "cy"))
    site.feed(site.event("di", item) for item in ("mug", "pot", "tea"))
    site.wait(4000)
    (record,) = site.engine.store.get_many([b"ubo"])
    site.engine.store.write([(b"ubo", DAMAGE[request.param](record))])
    return site


def test_timed_work_reaches_the_other_users_and_names_this_one(site, caplog):
    site.wait(HOUR)
    assert "pot" in [entry.item for entry in site.held["cy"].items]
    site.list(Item("pot", available=False))
    site.wait(4000)
    assert [entry.item for entry in site.held["cy"].items] == ["tea", "mug"]
    site.put(lists={"deny": ["tea"], "n": 3})
    site.wait(4000)
    assert [entry.item for entry in site.held["cy"].items] == ["mug"]
    site.wait(3 * DAY)
    assert [user for user, made in site.held.items() if made] == ["bo"]
    assert "user 'bo' is damaged" in caplog.text and not site.engine.core.chores.failing


def test_audiences_and_exports_hold_the_other_users(site):
    assert {one.user for one in site.engine.audience("pot", now_ms=site.now)} == {"ann", "cy", "di"}
    export = Export(site.engine.core, site.queries, site.engine.store, Query())
    assert export.step(b"") == (["ann", "cy", "di"], None)


def test_a_question_about_the_user_names_the_fault(site):
    for ask in (site.queries.user, site.queries.disclose, site.items):
        with pytest.raises(ClickwiseError, match="'bo' is damaged"):
            ask("bo")


def test_erasure_removes_it(site):
    site.do("bo", kind="forget")
    assert site.held["bo"] is None and site.engine.user_count == 3
    site.do("bo", "tea")
    assert site.queries.user("bo")["events"] == 1


@pytest.mark.parametrize("site", ["newer"], indirect=True)
@pytest.mark.parametrize("kind", ["view", "identify"])
def test_a_newer_record_is_never_replaced(site, kind):
    site.do("cookie", "tea")
    stored = site.engine.store.get_many([b"ubo"])
    with pytest.raises(ClickwiseError, match="newer"):
        site.do("bo", "tea") if kind == "view" else site.do("bo", kind=kind, previous="cookie")
    assert site.engine.store.get_many([b"ubo"]) == stored


@pytest.mark.parametrize("site", [how for how in DAMAGE if how != "newer"], indirect=True)
@pytest.mark.parametrize("by", ["own id", "linked id", "log-in"])
def test_an_event_starts_the_user_anew_and_none_is_lost(site, caplog, by):
    events = [site.event("ann", "tea"), site.event("bo" if by == "own id" else "cookie", "tea")]
    if by != "own id":
        events.insert(1 if by == "linked id" else 2, site.event("bo", kind="identify", previous="cookie"))
    site.feed([*events, site.event("cy", "tea")])
    assert [site.queries.user(user)["events"] for user in ("ann", "bo", "cy")] == [2, 1, 2]
    assert caplog.text.count("user 'bo' is damaged") == 1 and site.engine.user_count == 4
    assert site.held["bo"].items


@pytest.mark.parametrize("site", ["cut short"], indirect=True)
def test_the_users_around_a_damaged_one_teach_once(site):
    site.feed(site.event(user, "jug") for user in ("ann", "bo", "cy"))
    assert site.queries.item("jug")["counts"] == {"view": 3}


@pytest.mark.parametrize("beside", ["view", "identify"])
def test_a_sound_record_is_left_to_the_kernel_and_upgraded_once(beside):
    site, profile = Site(), cProfile.Profile()
    site.engine.store.write([(b"uann", b"\2".ljust(116, b"\0"))])  # an empty one of format 2
    other = site.event("bo", "mug") if beside == "view" else site.event("bo", kind=beside, previous="bo")
    profile.runcall(site.engine.feed, [site.event("ann", "pot"), site.event("ann", "tea"), other])
    calls = {getattr(one.code, "co_name", ""): one.callcount for one in profile.getstats()}
    assert calls["upgraded"] == 1 and "is_readable" not in calls
