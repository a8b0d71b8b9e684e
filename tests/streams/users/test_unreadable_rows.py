"""A row beside a user's record that cannot be read is named, and costs only what it held."""

import pytest

from clickwise.schemas import Item
from clickwise.schemas.errors import ClickwiseError
from clickwise.streams.embedded import Engine
from support.embedded import DAY, Site, settings_of

DAMAGE = {"cut short": lambda row: row[:5], "other bytes": lambda row: b"\x07"}
ROWS = {"placed lists": b"pbo", "linked ids": b"abo", "outcomes": b"xbo"}


@pytest.fixture(params=[(what, how) for what in ROWS for how in DAMAGE], ids=str)
def site(request, caplog):
    what, how = request.param
    site = Site(
        retention={"user_days": 2}, placements={"mail": {"publish": True}}, variants={"one": {}, "two": {}}
    )
    site.feed(site.event(user, "mug") for user in ("ann", "bo", "cy"))
    site.feed(site.event("di", item) for item in ("mug", "pot", "tea"))
    site.do("bo", kind="identify", previous="cookie")
    site.do("bo", "mug")
    (row,) = site.engine.store.get_many([ROWS[what]])
    site.engine.store.write([(ROWS[what], DAMAGE[how](row))])
    site.message = f"The {what} of user 'bo' cannot be read"
    return site


def placed(site):
    return {user: made and [one.item for one in made.items] for user, made in site.placed["mail"]}


def test_the_sweep_rechecks_and_expires_everyone(site):
    assert "pot" in placed(site)["bo"]
    site.list(Item("pot", available=False))
    site.wait(4000)
    assert not any("pot" in items for items in placed(site).values())
    site.wait(3 * DAY)
    assert not any(site.held.values()) and not any(placed(site).values())
    assert not [key for key, _ in site.engine.store.scan(b"") if key[1:] == b"bo"]


def test_the_users_events_count_and_the_log_names_the_row(site, caplog):
    site.do("bo", "tea", "purchase", value=3.0)
    site.do("bo", kind="identify", previous="phone")
    site.do("bo", "pot")
    assert site.queries.user("bo")["events"] == 4 and site.message in caplog.text
    site.engine.fold()
    assert sum(one.revenue for one in site.queries.experiments().variants) == 3
    caplog.clear()
    assert "phone" in site.queries.disclose("bo")["linked_ids"] and not caplog.text


def test_an_access_request_and_erasure(site, caplog):
    assert site.queries.disclose("bo")["profile"]["events"] == 2 and site.message in caplog.text
    site.do("bo", kind="forget")
    assert site.held["bo"] is None and placed(site)["bo"] is None
    assert not [key for key, _ in site.engine.store.scan(b"") if key[1:] == b"bo"]


def test_a_link_that_is_no_text(caplog):
    site = Site()
    site.do("bo", kind="identify", previous="cookie")
    (link,) = site.engine.store.get_many([b"ucookie"])
    site.engine.store.write([(b"ucookie", link + b"\xff")])
    site.do("cookie", "mug")
    assert site.queries.user("cookie")["events"] == 1 and site.engine.user_count == 2
    assert "user 'cookie'" in caplog.text


@pytest.mark.parametrize("key", [b"wbo", b"f" + bytes(16)])
def test_a_row_that_is_read_at_the_start(tmp_path, caplog, key):
    settings = settings_of(state=str(tmp_path))
    with Engine(settings) as engine:
        engine.store.write([(key, b"\x07")])
    site = Site(state=str(tmp_path))
    with site.engine:
        site.do("bo", "mug")
        site.wait(120_000)
        assert site.queries.user("bo")["events"] == 1 and "cannot be read" in caplog.text
        site.wait(400 * DAY)
        assert site.engine.store.get_many([key]) == [None]


def test_newer_outcomes_are_never_replaced():
    site = Site(variants={"one": {}, "two": {}})
    site.engine.store.write([(b"xbo", b"[9,1]")])
    with pytest.raises(ClickwiseError, match="newer"):
        site.do("bo", "tea", "purchase", value=3.0)
    assert site.engine.store.get_many([b"xbo"]) == [b"[9,1]"]
