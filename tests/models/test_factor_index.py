import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clickwise.models.online.factor_index import QUICK, THOROUGH, FactorIndex, search
from clickwise.models.online.factors import FACTORS, STATE_WIDTH


def catalog(items, seed=0):
    """Factors around 200 topics, with lengths that have a long tail."""
    random = np.random.default_rng(seed)
    states = random.normal(size=(items, STATE_WIDTH))
    states += 2 * np.random.default_rng(0).normal(size=(200, STATE_WIDTH))[random.integers(200, size=items)]
    states /= np.linalg.norm(states[:, :FACTORS], axis=1, keepdims=True)
    return (states * (1 + random.pareto(1.5, (items, 1))) ** 0.2).astype(np.float32)


def indexed(states):
    index = FactorIndex()
    index.update(states, np.arange(len(states), dtype=np.int32), len(states))
    return index


def find(index, states, user, effort, wanted=10):
    slots, scores = np.empty(wanted, np.int32), np.empty(wanted, np.float32)
    found = search(index.arrays, states, len(states), user[:FACTORS], effort, slots, scores)
    return slots[:found], scores[:found]


def recall(index, states, effort):
    shares = []
    for user in catalog(100, seed=9):
        exact = np.argpartition(-(states[:, :FACTORS] @ user[:FACTORS]), 10)[:10]
        shares.append(np.isin(exact, find(index, states, user, effort, 16)[0]).mean())
    return np.mean(shares)


@pytest.mark.parametrize("items", [300, 2000, 20_000, 100_000])
def test_recall(items):
    states = catalog(items)
    index = indexed(states)
    assert recall(index, states, THOROUGH) == 1
    assert recall(index, states, QUICK) > 0.85


def test_recall_holds_while_the_catalog_grows_and_all_of_it_moves():
    random, states, index = np.random.default_rng(1), catalog(0), FactorIndex()
    for step in range(150):
        old = len(states)
        states = np.concatenate([states, catalog(40, seed=1000 + step)])
        changed = np.union1d(random.integers(len(states), size=100), np.arange(old, len(states)))
        states[changed] += 0.3 * catalog(len(changed), seed=2000 + step)
        index.update(states, changed.astype(np.int32), len(states))
    assert recall(index, states, THOROUGH) == 1
    assert recall(index, states, QUICK) > 0.8


def test_an_item_is_found_as_soon_as_it_rises_and_lost_as_soon_as_it_is_emptied():
    states = catalog(40_000)
    index, user = indexed(states), catalog(1, seed=5)[0]
    shortest = np.argmin(np.linalg.norm(states[:, :FACTORS], axis=1), keepdims=True).astype(np.int32)
    for scale in (20, 0):
        states[shortest] = scale * user
        index.update(states, shortest, len(states))
        for effort in (QUICK, THOROUGH):
            assert (shortest in find(index, states, user, effort)[0]) == (scale > 0)


@settings(max_examples=80, deadline=None, derandomize=True)
@given(
    items=st.sampled_from([0, 1, 9, 384, 385, 500, 1300]),
    wanted=st.sampled_from([0, 1, 16, 64, 65, 200]),
    empty_share=st.sampled_from([0, 0.5, 0.99, 1]),
    alike=st.booleans(),
    user_scale=st.sampled_from([0, 1e-9, 1, -1, 1e9]),
)
def test_answers_are_distinct_ordered_and_exactly_scored(items, wanted, empty_share, alike, user_scale):
    states = catalog(items)
    if alike:
        states[:] = states[:1]
    states[np.random.default_rng(0).random(items) < empty_share] = 0
    index, user = indexed(states), catalog(1)[0] * np.float32(user_scale)
    exact, valid = states[:, :FACTORS] @ user[:FACTORS], states.any(axis=1)
    for effort in (QUICK, THOROUGH):
        slots, scores = find(index, states, user, effort, wanted)
        assert len(set(slots)) == len(slots) and valid[slots].all() and (np.diff(scores) <= 0).all()
        np.testing.assert_allclose(scores, exact[slots], atol=1e-5 * abs(user_scale))
    np.testing.assert_allclose(scores, -np.sort(-exact[valid])[:wanted], atol=1e-5 * abs(user_scale))


def test_a_user_or_item_that_is_not_finite_is_left_out():
    states = catalog(1000)
    states[3], states[4] = np.nan, np.inf
    index = indexed(states)
    for effort in (QUICK, THOROUGH):
        assert len(find(index, states, states[3], effort)[0]) == 0
        assert np.isfinite(find(index, states, states[5], effort)[1]).sum() == 10
