"""What single methods promise beyond the contract."""

import json
import subprocess
import sys

import numpy as np
import pytest

from clickwise.models import (
    ALS,
    CB2CF,
    Hybrid,
    Incremental,
    Interactions,
    Item2Vec,
    choose_factors,
    load,
    make_model,
)
from clickwise.models.batch.factorisation.content import item_tokens
from clickwise.schemas import Item
from clickwise.schemas.errors import ClickwiseError, WrongCallError
from support.planted import DAY, GROUP_SIZE, GROUPS, group_of, planted, planted_catalog


@pytest.mark.parametrize("name", ["cb2cf", "hybrid", "hybrid:item_ids=false"])
def test_an_item_with_no_events_goes_to_its_group(name):
    model = make_model(name, factors=4).fit(planted(), planted_catalog(GROUP_SIZE + 1))
    new = [f"{group}-{GROUP_SIZE}" for group in GROUPS]
    for place, group in enumerate(GROUPS):
        assert model.predict(f"{group}-fan-0", new).argmax() == place
        assert group_of(model.similar(new[place], 1)[0].item) == group


def test_cb2cf_needs_words():
    with pytest.raises(WrongCallError, match="needs a catalog"):
        CB2CF().fit(planted())


def test_tokens():
    item = Item("1", title="BLUE mug, blue_Café 緑茶碗 x", categories=("Kitchen ware",), tags=("mug",))
    assert item_tokens(item) == ["#kitchen ware", "#mug", "blue", "mug", "café", "緑茶", "茶碗"]


def test_a_user_with_only_features_gets_their_groups_items():
    data = planted()
    features = {user: [group_of(user)] for user in data.users} | {99: ["books"]}
    model = Hybrid(factors=4).fit(data, user_features=features)
    assert {group_of(item) for item, _ in model.recommend(99)} == {"books"}
    assert model.predict([99], ["books-1"]) == pytest.approx(model.predict(99, ["books-1"]))
    rows = [model.features.index(name) for name in ("user=tea-fan-3", "user:tea")]
    user = model.users.index("tea-fan-3")
    assert model.user_vectors[user] == pytest.approx(model.embeddings[rows].sum(axis=0))
    assert model.user_biases[user] == pytest.approx(model.biases[rows].sum())


def test_item2vec_likes_ratings_from_the_mean_up_and_any_purchase():
    kinds = ["view"] * 4 + ["purchase"]
    data = Interactions.from_columns("aaaaa", "vwxyz", kinds=kinds, values=[1, 3, 5, np.nan, 0.5])
    assert Item2Vec().fit(data).liked().toarray().tolist() == [[0, 1, 1, 1, 1]]


def test_trending_prefers_the_recent_and_history_the_users_own():
    data = Interactions.from_columns("abcdd", "xxxyz", np.array([0, 0, 0, 8, 9]) * DAY)
    assert [item for item, _ in make_model("trending").fit(data).recommend("a")] == ["z", "y", "x"]
    assert [item for item, _ in make_model("history").fit(data).recommend("d", 2)] == ["z", "y"]


def test_incremental_goes_on_from_later_events_and_restarts_for_earlier_ones():
    early, late = planted(), planted(seed=1, first_day=10)
    model = Incremental().fit(early)
    before = model.item_vectors.copy()
    model._states[model.items.index("tea-0"), :32] *= -1
    model.learn(Interactions.from_columns(["new"], ["books-0"], [30 * DAY]))
    assert model.item_vectors[model.items.index("tea-0")] == pytest.approx(
        -before[model.items.index("tea-0")]
    )
    backfilled, whole = Incremental().fit(late).learn(early), Incremental().fit(late + early)
    assert np.array_equal(backfilled.item_vectors, whole.item_vectors)


def test_validation_finds_the_number_of_groups():
    model = ALS(regularization=1)
    best, results = choose_factors(model, planted())
    assert best == len(GROUPS)
    assert list(results) == [2, 4, 8, 16]
    assert model.factors == ALS().factors


@pytest.mark.parametrize(
    "description", ["als:factors=0", "als:factors=many", "hybrid:loss=l2", "als:alpha=nan"]
)
def test_bad_options_are_refused(description):
    with pytest.raises(WrongCallError, match="cannot be"):
        make_model(description)


def test_divergence_is_an_error_that_leaves_the_model_as_it_was():
    model = Item2Vec().fit(planted())
    before, model.learning_rate = model.scores(model.users), 1e6
    with pytest.raises(WrongCallError, match="diverged"):
        model.learn(planted(users=range(60, 70)), [Item("new")])
    assert np.array_equal(model.scores(model.users), before) and not model.catalog


def test_files_that_are_not_models_are_refused(tmp_path):
    ALS(factors=2).fit(planted()).save(path := tmp_path / "model.npz")
    whole, arrays = path.read_bytes(), dict(np.load(path))
    newer = json.dumps(json.loads(arrays["header"].tobytes()) | {"version": 2}).encode()
    changes = {
        "version 2": {"header": np.frombuffer(newer, np.uint8)},
        "do not match": {"events.item": arrays["events.item"] + 1},
        "allow_pickle": {"item_vectors": np.array([{}], object)},
    }
    for message, change in changes.items():
        np.savez(path, **arrays | change)
        with pytest.raises(ClickwiseError, match=message):
            load(path)
    for content in (b"", b"user,item\n", whole[:-99], whole[:5000] + b"oops" + whole[5004:]):
        path.write_bytes(content)
        with pytest.raises(ClickwiseError, match="is not a model"):
            load(path)


def test_importing_the_package_loads_no_numerics():
    code = "import sys, clickwise.models.batch.registry; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
