"""Timed work that keeps raising is put off, and all else goes on."""

import pytest

from clickwise.streams.items.stage import ItemStage
from clickwise.streams.metrics.exposition import registry_of
from clickwise.streams.metrics.monitor import Monitor
from clickwise.streams.users.stage import UserStage
from support.embedded import DAY, HOUR, Site


def failing(site, chore):
    (monitor := Monitor()).watch(site.engine.core, site.queries, lambda: 0)
    return registry_of(monitor, lambda: True).get_sample_value("clickwise_failing_chores", {"chore": chore})


@pytest.mark.parametrize(
    ("stage", "method", "chore"),
    [(UserStage, "_sweep", "sweep"), (UserStage, "_refresh", "refresh"), (ItemStage, "_expired", "expiry")],
)
def test_events_count_meanwhile_and_the_work_is_made_up_for(monkeypatch, caplog, stage, method, chore):
    site, work = Site(retention={"user_days": 1, "item_days": 1}), getattr(stage, method)
    site.feed([site.event("idle", "old")])
    site.now += 2 * DAY
    monkeypatch.setattr(stage, method, lambda *given: (work(*given), 1 / 0))
    for _ in range(20):
        site.feed([site.event("ann", "mug")])
        site.wait(1000)
    assert site.queries.user("ann")["events"] == site.queries.item("mug")["counts"]["view"] == 20
    assert bool(site.queries.user("idle")) == (chore == "sweep") == bool(site.held["idle"])
    assert failing(site, chore) == 1 and caplog.text.count(f"The {chore} of partition 0 failed") == 1
    caplog.clear()

    monkeypatch.undo()
    site.wait(3 * HOUR)
    site.feed([site.event("ann", "mug")])
    assert not (site.queries.user("idle") or site.queries.item("old") or failing(site, chore))
    assert site.engine.user_count == 1
