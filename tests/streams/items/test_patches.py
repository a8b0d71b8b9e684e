"""An item's rows are a snapshot and patches. Whoever reads them, and however compacted, gets one model."""

import random

import numpy as np
import pytest

from clickwise.schemas import CleanEvent
from clickwise.schemas.errors import ClickwiseError
from clickwise.streams.items.stage import ItemStage
from clickwise.streams.items.writing import MOST_PATCHES
from clickwise.streams.serving.core import Core
from clickwise.streams.serving.queries import Queries
from clickwise.streams.state.memory import MemoryStore
from clickwise.streams.users.stage import UserStage
from support.embedded import DAY, MINUTE, START, Site, settings_of
from support.tally import ORDER, differences, tally

NAMES = [f"i{number}" for number in range(150)]
rng = random.Random(0)
EVENTS = [
    CleanEvent(f"u{n // 25}", rng.choice(NAMES), rng.choice(ORDER), START + n * MINUTE, START + n * MINUTE)
    for n in range(1200)
]


def learn(snapshots_only=False):
    """A quiet site, where the last events are folded one by one. Gives each fold's rows too."""
    core, store, folds = Core(settings_of()), MemoryStore(), []
    users, items = UserStage(core.runner, 0, store), ItemStage(core, 0)
    for events in [EVENTS[:600], *([one] for one in EVENTS[600:])]:
        effects = users.process(events)
        store.write(effects.state)
        items.add(effects.to_items.get(0, []), now := events[-1].time)
        if snapshots_only:
            core.model.items.statistics["patches"] = MOST_PATCHES
        folds.append(items.fold(now).state)
        core.model.apply(folds[-1])
    return core.model, Queries(core, lambda _: store), folds


@pytest.fixture(scope="module")
def learned():
    return learn()


def read(*batches):
    model = Core(settings_of()).model
    for rows in batches:
        model.apply(rows)
    return model


def neighbours(model, slot):
    place = model.items.places[slot]
    row = model.items.neighbours[place["first_neighbour"] :][: place["neighbours"]]
    keys = model.items.places["key"][row["slot"]].tolist()
    return list(zip(keys, row[["follows", "together", "bought"]].tolist(), strict=True))


def contents(model):
    slots, items = model.find(NAMES), model.items
    tables = items.statistics[slots], items.states[slots], items.site["factors"]
    return [table.tobytes() for table in tables], [neighbours(model, slot) for slot in slots]


def compacted(rows):
    latest = {key: at for at, (key, _) in enumerate(rows)}
    return [row for at, row in enumerate(rows) if latest[row[0]] == at]


def test_counts_are_exact_and_an_event_writes_little(learned):
    _, queries, folds = learned
    assert differences(tally(EVENTS), queries.user, queries.item) == []
    rows = [row for fold in folds[1:] for row in fold if row[0][:1] == b"i"]
    assert {len(key) for key, _ in rows} == {9, 10}
    assert sum(len(value) for _, value in rows) / len(folds) < 3000


def test_patches_give_what_snapshots_alone_would(learned):
    (model, *_), (exact, *_) = learned, learn(snapshots_only=True)
    for slot, other in zip(model.find(NAMES), exact.find(NAMES), strict=True):
        weights = dict(neighbours(model, slot))
        assert weights == {key: pytest.approx(one, 0.005) for key, one in neighbours(exact, other)}
        np.testing.assert_allclose(model.items.states[slot], exact.items.states[other], rtol=0.01, atol=0.02)


def test_a_store_a_log_and_a_repeated_log_give_the_same_model(learned):
    model, _, folds = learned
    log, wanted = [row for fold in folds for row in fold], contents(model)
    stored = sorted(dict(log).items())
    assert contents(read(log)) == wanted
    assert contents(read(*(stored[at : at + 77] for at in range(0, len(stored), 77)))) == wanted
    assert contents(read(*(fold for fold in folds for _ in range(2)))) == wanted


@pytest.mark.parametrize("seed", range(8))
def test_a_reader_that_compaction_overtakes_catches_up(learned, seed):
    model, _, folds = learned
    log = [row for fold in folds for row in fold]
    read_to, cleaned_to = sorted(random.Random(seed).sample(range(len(log)), 2))
    assert contents(read(log[:read_to], compacted(log[read_to:cleaned_to]), log[cleaned_to:])) == contents(
        model
    )
    assert contents(read(log[:read_to], compacted(log[read_to:]))) == contents(model)


def test_a_damaged_patch_is_refused(learned):
    model = read(learned[2][0])
    key, patch = next(row for fold in learned[2] for row in fold if len(row[0]) == 10)
    for damaged in (
        patch[:-1],
        patch + b"\0",
        patch[:20],
        b"\x09" + patch[1:],
        patch[:2] + b"\xff\xff" + patch[4:],
    ):
        with pytest.raises(ClickwiseError, match="damaged"):
            model.apply([(key, damaged)])


def test_an_expired_item_leaves_no_row_and_can_come_back(tmp_path):
    site = Site(state=str(tmp_path), retention={"item_days": 2})
    with site.engine:
        for number in range(60):
            site.feed([site.event(f"u{number // 6}", f"old{number % 7}")])
        assert len(site.engine.store.scan(b"\0mi")) > 14
        for _ in range(8):
            site.now += DAY // 2
            site.feed([site.event(f"v{site.now}", "new")])
        assert len({key[:11] for key, _ in site.engine.store.scan(b"\0mi")}) == 1
        for user in "ab":
            site.feed([site.event(user, "old1")])
    site = Site(state=str(tmp_path), retention={"item_days": 2})
    with site.engine:
        assert site.queries.item("old1")["counts"]["view"] == 2
