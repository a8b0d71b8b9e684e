import json
import random

import numpy as np
import pytest

from clickwise.schemas import CleanEvent, Item
from clickwise.schemas.errors import ClickwiseError
from clickwise.streams.contracts import messages
from clickwise.streams.intake.stage import Intake
from clickwise.streams.items.stage import ItemStage
from clickwise.streams.serving.core import Core
from clickwise.streams.serving.queries import Queries
from clickwise.streams.state.memory import MemoryStore
from clickwise.streams.users.stage import UserStage
from support.embedded import START, Site, settings_of
from support.tally import ORDER, differences, tally


def traffic(count):
    rng = random.Random(0)
    return [
        CleanEvent(f"u{rng.randrange(80)}", f"i{rng.randrange(40)}", rng.choice(ORDER), START + n, START + n)
        for n in range(count)
    ]


def folded(events, partitions):
    """The look-ups of a second worker, which has only read the model's rows."""
    core, other, store = Core(settings_of(), 1, partitions), Core(settings_of(), 1, partitions), MemoryStore()
    effects = UserStage(core.runner, 0, store).process(events)
    store.write(effects.state)
    for partition, sent in effects.to_items.items():
        stage = ItemStage(other, partition)
        for packed in messages.pack(sent):
            assert len(packed) <= messages.MAX_BYTES
            stage.add(messages.unpack_for_items(packed), START)
        other.model.apply(stage.fold(START).state)
    return Queries(other, lambda _: store), other.model


def links_of(model, item):
    place = model.items.places[model.find([item])[0]]
    row = model.items.neighbours[place["first_neighbour"] :][: place["neighbours"]]
    return dict(zip(model.names(row["slot"].copy()), row["together"].tolist(), strict=True))


def test_partitions_and_split_messages_give_the_same_rows(monkeypatch):
    events = traffic(3000)
    _, whole = folded(events, 1)
    monkeypatch.setattr(messages, "MAX_BYTES", 40_000)
    queries, split = folded(events, 3)
    assert differences(tally(events), queries.user, queries.item) == []
    assert links_of(split, "i3") == pytest.approx(links_of(whole, "i3"), rel=1e-4)


def test_records_of_a_newer_format_are_refused():
    core, store = Core(settings_of()), MemoryStore()
    effects = UserStage(core.runner, 0, store).process(traffic(1))
    stage = ItemStage(core, 0, core.runner.answer)
    stage.add(effects.to_items[0], START)
    for key, value in stage.fold(START).state:
        with pytest.raises(ClickwiseError, match="newer"):
            core.model.apply([(key, b"\x09" + value[1:])])
    store.write([(key, b"\x09" + value[1:]) for key, value in effects.state if key.startswith(b"u")])
    with pytest.raises(ClickwiseError, match="newer"):
        UserStage(core.runner, 0, store).process(traffic(1))
    with pytest.raises(ClickwiseError, match="newer"):
        messages.unpack_for_items(b"\x09\x90")


def test_fallback_lists_follow_the_catalog():
    core, held, now = Core(settings_of()), {}, START
    stage = ItemStage(core, 0, core.runner.answer)

    def settle(*items):
        nonlocal now
        stage.add(Intake(core).route_items(list(items)).to_items[0], now)
        while stage.due(now := now + 1000):
            effects = stage.fold(now)
            core.model.apply(effects.state)
            held.update(
                {key: {one["item"] for one in json.loads(value)["items"]} for key, value in effects.fallback}
            )

    settle(Item("mug", categories=("kitchen",)), Item("hat", categories=("wear",)))
    assert held == {b"all": {"mug", "hat"}, b"kitchen": {"mug"}, b"wear": {"hat"}}
    settle(Item("mug", available=False))
    assert held == {b"all": {"hat"}, b"kitchen": set(), b"wear": {"hat"}}


def test_the_table_learns_that_recent_items_return():
    site, rng, events = Site(), random.Random(0), []
    for user in range(300):
        seen = []
        for _ in range(12):
            seen.append(seen[-1] if seen and rng.random() < 0.4 else f"i{rng.randrange(500)}")
            events.append(site.event(f"u{user}", seen[-1]))
    site.feed(events)
    table = np.array(site.queries.table()["probability"])
    assert table[0, 0] == pytest.approx(0.4, abs=0.05) and table[2, 0] < 0.03
    assert (np.diff(table, axis=0) <= 1e-5).all() and (np.diff(table, axis=1) >= -1e-5).all()


def test_a_catalog_item_with_no_events_goes_to_users_who_like_such_items():
    site = Site(model="mf")
    site.list(*(Item(f"{taste}{n}", tags=(f"tag-{taste}",)) for taste in "abcd" for n in range(15)))
    site.learn_tastes(users=1200)
    site.list(Item("new", tags=("tag-a",)))
    site.wait(4000)
    found = {entry.item: entry.reason for entry in site.entries("a-1196", n=16)}
    assert found["new"] == "similar_content" and "new" not in site.items("b-1197", n=10)


@pytest.mark.parametrize(("use", "model"), [("serve", "published"), ("warm-start", "mf")])
def test_a_published_model_serves_at_once_and_the_next_replaces_it(use, model):
    site = Site(model=model, exclude_seen=True)
    site.engine.publish("first", ["a", "b", "c", "old"], np.array([[1, 0], [1, 0.1], [0, 1], [1, 0.0]]), use)
    site.do("u", "a")
    assert set(site.items("u", n=2)) == {"b", "old"}
    site.engine.publish("second", ["a", "b", "c"], np.array([[0, 1], [1, 0.0], [0.1, 1]]), use)
    assert site.items("u", n=1) == ["c"]
    assert len(site.engine.core.model.published_by) == 3 * (use == "serve")
