"""What every model promises."""

import functools

import numpy as np
import pytest

from clickwise.models import MODELS, Interactions, load, make_model
from clickwise.schemas import CleanEvent, Item
from clickwise.schemas.errors import WrongCallError
from support.planted import DAY, GROUPS, group_of, planted, planted_catalog

VARIANTS = ["user-cf:similarity=pearson", "hybrid:loss=bpr", "hybrid:loss=k-os", "hybrid:loss=logistic"]
EVERY = [*MODELS, *VARIANTS]
OWN_ITEMS_ONLY = ["history", "mcc", "monotone", "emp", "rece", "freq"]
PERSONAL = [name for name in EVERY if name != "trending"]
DISCOVERING = [name for name in PERSONAL if name not in OWN_ITEMS_ONLY]
FANS = [f"{group}-fan-{number}" for group in GROUPS for number in range(5)]


def fresh(name):
    return make_model(name, factors=4, epochs=20, recency_levels=5, frequency_levels=3)


@functools.cache
def fitted(name):
    return fresh(name).fit(planted(), planted_catalog())


def groups(entries):
    return {group_of(entry.item) for entry in entries}


@pytest.mark.slow
@pytest.mark.parametrize("name", PERSONAL)
def test_recommends_from_the_users_group(name):
    for user in FANS:
        assert groups(fitted(name).recommend(user, 5)) == {group_of(user)}


@pytest.mark.parametrize("name", DISCOVERING)
def test_finds_the_groups_unseen_items(name):
    model = fitted(name)
    for user in FANS:
        found = model.recommend(user, 4, exclude_seen=True)
        assert groups(found) == {group_of(user)}
        assert not model.seen[model.users.find([user])][:, model.items.find(item for item, _ in found)].nnz


@pytest.mark.parametrize("name", EVERY)
def test_similar_items_and_arithmetic(name):
    model = fitted(name)
    for group in GROUPS:
        found = model.similar(f"{group}-0", 5)
        assert groups(found) == {group}
        assert f"{group}-0" not in dict(found)
    assert groups(model.similar(["tea-0", "books-0"], 14)) == {"tea", "books"}
    assert groups(model.similar(["tea-0", "books-0"], 3, minus=["tea-1"])) == {"books"}
    assert model.similar("tea-0", minus=["tea-0"]) == []


@pytest.mark.parametrize("name", EVERY)
def test_every_way_of_asking_agrees(name):
    model, users = fitted(name), ["tea-fan-1", "stranger", "books-fan-2"]
    scores = model.scores(users)
    assert scores.shape == (3, len(model.items)) and scores.dtype == np.float32
    assert np.isfinite(scores).all() and scores[1].std() > 0
    assert model.scores([]).shape == (0, len(model.items))
    close = functools.partial(pytest.approx, abs=1e-5)
    assert [score for _, score in model.recommend(users[0], 7)] == close(sorted(scores[0])[::-1][:7])
    assert model.predict(users[0], model.items[:3]) == close(scores[0, :3])
    assert model.predict(users, np.array(model.items[:3])) == close(scores.diagonal())
    assert len(model.recommend("stranger", 1000)) == len(model.items)
    assert "stranger" not in model.users


@pytest.mark.parametrize("name", EVERY)
def test_repeats_itself_and_survives_a_file(name, tmp_path):
    model = fresh(name).fit(planted(seed=9), planted_catalog()).fit(planted(), planted_catalog())
    assert np.array_equal(model.scores(FANS), fitted(name).scores(FANS))
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert repr(loaded) == repr(model)
    assert loaded.similar("tea-1") == model.similar("tea-1")
    assert np.array_equal(loaded.scores(FANS), model.scores(FANS))
    more = planted(seed=1, users=range(55, 65), first_day=10)
    assert np.array_equal(loaded.learn(more).scores(FANS), model.learn(more).scores(FANS))


@pytest.mark.parametrize("name", PERSONAL)
def test_learns_new_users_and_items_and_keeps_the_old(name):
    model = fresh(name).fit(planted(groups=GROUPS[:3]), planted_catalog())
    model.recommend("tools-fan-0"), model.similar("tea-0")
    model.learn(planted(groups=GROUPS[3:], first_day=2))
    for user in FANS:
        assert groups(model.recommend(user, 3)) == {group_of(user)}
    assert groups(model.similar("tools-0", 3)) == {"tools"}


@pytest.mark.parametrize("name", EVERY)
def test_a_forgotten_user_leaves_the_model_and_its_file(name, tmp_path):
    model = fresh(name).fit(planted(), planted_catalog(), {"tea-fan-59": ["student"]})
    model.learn(Interactions.from_events([[CleanEvent("tea-fan-59", "", "forget", 11 * DAY, 11 * DAY)]]))
    assert model.recommend("tea-fan-59") == model.recommend("stranger")
    model.save(tmp_path / "model")
    assert b"tea-fan-59" not in (tmp_path / "model").read_bytes()


@pytest.mark.parametrize("name", EVERY)
@pytest.mark.parametrize(("users", "items"), [([1], [7]), ([1, 1, 2], [7, "007", 7])])
def test_tiny_logs_with_default_options(name, users, items):
    catalog = [Item("7", title="Mug"), Item("gone", available=False)]
    model = make_model(name).fit(Interactions.from_columns(users, items), catalog)
    assert np.isfinite(model.scores([1, 2, 3])).all()
    assert set(dict(model.recommend(1))) == {str(item) for item in items}
    assert model.recommend(1) == model.recommend("1")
    assert model.recommend(1, exclude_seen=True) == []


@pytest.mark.parametrize("name", MODELS)
def test_wrong_calls_name_their_cause(name):
    with pytest.raises(WrongCallError, match="not been fitted"):
        fresh(name).recommend("ann")
    with pytest.raises(WrongCallError, match="no events"):
        fresh(name).fit(Interactions.from_columns([], []))
    with pytest.raises(WrongCallError, match="'nothing'"):
        fitted(name).similar("nothing")
    with pytest.raises(WrongCallError, match="no option 'colour'"):
        make_model(f"{name}:colour=red")
