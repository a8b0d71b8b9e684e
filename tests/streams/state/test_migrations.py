"""State that release 0.1.0 wrote opens whole.

`format_1.msgpack.gz` holds the rows of its embedded store for a simulated site, unfolded facts and ranker
weights among them, and the answers that it gave after opening them.
"""

import gzip
from pathlib import Path

import msgspec
import numpy as np
import pytest

from clickwise.models.online import ranker
from clickwise.models.online.features import NAMES, SITUATIONS
from clickwise.streams.serving.core import Core
from clickwise.streams.state import item_record, item_row, user_record
from clickwise.streams.state.migrations import named
from clickwise.streams.state.rocks import StateFolder
from support.embedded import Site, settings_of

RELEASED = msgspec.msgpack.decode(
    gzip.decompress(Path(__file__).with_name("format_1.msgpack.gz").read_bytes())
)


def as_stored(view):
    return msgspec.msgpack.decode(msgspec.msgpack.encode(view))


def opened(folder):
    site = Site(state=str(folder), **RELEASED["settings"])
    site.now = RELEASED["now"]
    return site


@pytest.fixture
def folder(tmp_path):
    state = StateFolder(tmp_path, settings_of())
    state.open("embedded").write(RELEASED["rows"])
    state.close()
    return tmp_path


def test_counts_histories_and_scores_are_those_of_the_release(folder):
    for _ in ("with rows of format 1 alone", "with the rows that the first fold rewrote"):
        site = opened(folder)
        with site.engine:
            for item, view in RELEASED["items"].items():
                found = as_stored(site.queries.item(item))
                # The release rounded an item's evidence whenever it was linked to.
                assert found["beta"] == {step: pytest.approx(one, 1e-7) for step, one in view["beta"].items()}
                assert found | {"beta": view["beta"]} == view
            for user, scores in RELEASED["scores"].items():
                assert as_stored(site.queries.user(user)) == RELEASED["users"][user]
                entries = site.entries(user, purpose="next", candidates=tuple(RELEASED["items"]))
                # The sources of a list are weighed a little differently now, which is no part of the state.
                assert {entry.item: entry.score for entry in entries} == pytest.approx(scores, abs=0.02)


def test_a_user_record_of_format_2_gains_its_units_and_keeps_the_rest():
    site = Site()
    site.feed([site.event("u", "tea", "purchase", id="1"), site.event("u", "mug", "dislike")])
    site.feed([site.event("u", "cup", "view")])
    (record,) = site.engine.store.get_many([user_record.PREFIX + b"u"])
    header, tables = user_record.parse(record)
    history = tables.pop("history").copy()
    history["units"], header["format"] = 0, 2
    entries = b"".join(entry.tobytes()[:61] for entry in history)
    rest = b"".join(table.tobytes() for table in tables.values())
    old = header.tobytes()[:116] + entries + rest
    assert user_record.upgraded(old) == record[:116] + history.tobytes() + rest


def test_migrated_weights_give_the_same_scores_whatever_the_new_features_are():
    rng, hidden = np.random.default_rng(0), ranker.HIDDEN
    old = msgspec.msgpack.decode(dict(RELEASED["rows"])[b"\0ms"][2:], type=item_record.Site).weights
    first, output, linear = np.split(np.frombuffer(old, "f4"), [52 * hidden, 53 * hidden])
    x, context = rng.random((8, ranker.FEATURES), "f4"), rng.random(SITUATIONS, "f4")
    old_x = x[:, [NAMES.index(name) for name in named(old, 0).features]]
    before_relu = np.hstack([old_x, np.tile(context[:16], (8, 1))]) @ first.reshape(-1, hidden)
    migrated, scores = named(old, 0).network, np.zeros(8, "f4")
    ranker.score(migrated, x, context, 8, np.zeros((8, hidden), "f4"), scores)
    assert scores == pytest.approx(old_x @ linear + np.maximum(before_relu, 0) @ output, abs=1e-4)


def test_every_neighbour_and_factor_survives():
    model = Core(settings_of()).model
    rows = [(key[2:], value) for key, value in RELEASED["rows"] if key.startswith(b"\0mi")]
    model.apply(rows)
    for key, value in rows:
        (slot,) = model.find_keys(np.frombuffer(key[1:], "u8").copy())
        place, after_state = model.items.places[slot], 184 + item_row.STATE_BYTES
        stored = np.frombuffer(
            value, item_row.StoredNeighbour.dtype, int.from_bytes(value[2:4], "little"), after_state
        )
        held = model.items.neighbours[place["first_neighbour"] :][: place["neighbours"]]
        weights = ["follows", "together", "bought"]
        assert len(stored) and held[weights].tolist() == stored[weights].tolist()
        assert model.items.places["key"][held["slot"]].tolist() == stored["key"].tolist()
        assert model.items.states[slot].tobytes() == value[184:after_state]


def test_a_migrated_model_goes_on_learning(folder):
    site = opened(folder)
    with site.engine:
        site.learn_tastes("abc", 8, 300, seed=1)
        site.feed([site.event("late", "c1"), site.event("late", "c2")])
        assert site.queries.item("a0")["counts"]["view"] > RELEASED["items"]["a0"]["counts"]["view"]
        assert all(item.startswith("c") for item in site.items("late", n=4))


def test_the_releases_counts_by_variant_stay_as_an_ended_test(folder):
    stored = msgspec.msgpack.decode(dict(RELEASED["rows"])[b"\0ms"][2:], type=item_record.Site).variants
    site = opened(folder)
    with site.engine:
        site.feed([site.event("late", "c1")])
        ((default,),) = [test.variants for test in site.queries.experiments().earlier]
    # The users of the facts that it had not yet folded come on top.
    assert (
        default.variant == "default"
        and 0 < stored["default"][0] <= default.users == site.engine.user_count - 1
    )
