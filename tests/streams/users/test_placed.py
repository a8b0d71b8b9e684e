"""Placements that are published beside the main list."""

import json
from itertools import pairwise

import pytest

from clickwise.schemas import Item
from support.commands import clickwise
from support.embedded import DAY, Site

PLACEMENTS = {"mail": {"publish": True, "purpose": "next", "n": 3, "pins": ["d9"]}, "cart": {"n": 1}}


def mailed(site):
    return {user: made and [entry.item for entry in made.items] for user, made in site.placed["mail"]}


def test_a_placement_follows_each_main_list_and_changes_none():
    unpublished = {"mail": PLACEMENTS["mail"] | {"publish": False}}
    plain, site = (Site(placements=one).learn_tastes(users=80) for one in (unpublished, PLACEMENTS))
    for one in (plain, site):
        one.do("a-0", "a1", id="e-1")
        one.do("a-0", kind="request", id="e-2")
    assert site.published == plain.published and list(site.placed) == ["mail"]
    assert [(user, one.version, one.time, one.trigger) for user, one in site.placed["mail"]] == [
        (user, one.version, one.time, one.trigger) for user, one in site.published
    ]
    _, last = site.placed["mail"][-1]
    assert last.placement == "mail" and last.list.startswith("default:mail-")
    assert [item[0] for item in mailed(site)["a-0"]] == ["d", "a", "a"]


@pytest.mark.parametrize("end", ["forget", "identify", "expire", "unpublish"])
def test_its_list_is_tombstoned(end):
    site = Site(placements=PLACEMENTS, retention={"user_days": 1})
    site.do("cookie", "mug")
    assert mailed(site)["cookie"] == site.queries.disclose("cookie")["placed"]["mail"] == ["d9", "mug"]
    if end == "forget":
        site.do("cookie", kind="forget")
    elif end == "identify":
        site.do("ann", kind="identify", previous="cookie")
        assert mailed(site)["ann"]
    elif end == "unpublish":
        site.put()
    site.wait(2 * DAY if end == "expire" else 2000)
    assert mailed(site)["cookie"] is None and not site.engine.store.get_many([b"pcookie"])[0]


def test_it_is_filled_when_it_is_first_published_and_swept_on_its_own_account():
    site = Site(lists={"n": 2}).learn_tastes(users=80)
    site.list(Item("offer", title="Old"))
    site.put(lists={"n": 2}, placements={"mail": {"publish": True, "pins": ["offer"], "fields": ["title"]}})
    site.wait(2000)
    assert len(mailed(site)) == 80 and {items[0] for items in mailed(site).values()} == {"offer"}
    site.list(Item("offer", title="New"))
    site.wait(2000)
    assert {made.items[0].fields["title"] for made in dict(site.placed["mail"]).values()} == {"New"}
    site.wait(60_000)
    site.feed([site.event(user, "a0") for user in mailed(site)])
    site.list(Item("offer", title="New", available=False))
    site.wait(2000)
    assert not any("offer" in items for items in mailed(site).values())
    versions = [made.version for user, made in site.placed["mail"] if user == "a-0"]
    assert len(versions) > 3 and all(one < later for one, later in pairwise(versions))


def test_replay_writes_them_with_their_placements_name(tmp_path):
    (config := tmp_path / "rules.toml").write_text("[placements.mail]\npublish = true\nn = 1")
    (log := tmp_path / "log.csv").write_text("user,item,time\nann,mug,1700000000\nbob,tea,1700009000\n")
    clickwise("replay", log, "--config", config, "--lists", lists := tmp_path / "lists.jsonl")
    written = [(one["user"], one.get("placement")) for one in map(json.loads, lists.read_text().splitlines())]
    assert written[:2] == [("ann", None), ("ann", "mail")] and ("bob", "mail") in written
