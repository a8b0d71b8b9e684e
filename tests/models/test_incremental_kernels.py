import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clickwise.models.kernels.simd import store
from clickwise.models.online import factors as model
from clickwise.models.online.factors import FACTORS


class Site:
    """The engine's use of the kernels, at its simplest: each slot is its own statistics row."""

    def __init__(self, items):
        self.states = np.zeros((items, model.STATE_WIDTH), np.float32)
        for slot in range(items):
            model.initial_state(np.uint64(slot), self.states[slot])
        self.shared = np.empty(model.SHARED_WIDTH, np.float32)
        model.initial_shared(self.shared)
        self.statistics = np.zeros((items, model.STATISTIC_WIDTH), np.float32)
        self.summed = np.zeros(model.SHARED_STATISTIC_WIDTH, np.float32)
        self.scratch = np.full(model.SCRATCH_WIDTH, np.nan, np.float32)

    @property
    def factors(self):
        return self.states[:, :FACTORS].astype(np.float64)

    def history(self, slots, confidences):
        if confidences is None:
            confidences = (1.0 + np.arange(len(slots))) ** -1.5
        return self.states, np.array(slots, np.int32), np.array(confidences, np.float32), len(slots)

    def observe(self, slots, target, weight=1.0, confidences=None):
        history = self.history(slots, confidences)
        sums = self.statistics, int(target), history[1], min(len(slots), 8), self.summed
        event = int(target), np.float32(weight), self.scratch
        model.observe(*history, *event, *sums)

    def visit(self, slots):
        for at, slot in enumerate(slots):
            self.observe(slots[:at][::-1], slot)

    def fold(self):
        model.fold_shared(self.shared, self.summed)
        for state, statistic in zip(self.states, self.statistics, strict=True):
            model.fold_item(state, statistic, self.shared)
        self.statistics[:], self.summed[:] = 0, 0

    def user(self, slots, confidences=None):
        user = np.full(FACTORS, np.nan, np.float32)
        model.solve_user(*self.history(slots, confidences), self.shared, self.scratch, user)
        return user

    def best(self, slots, confidences=None):
        order = np.argsort(-self.factors @ self.user(slots, confidences))
        return order[~np.isin(order, slots)][:10]

    def matrices(self):
        """M, the flow and the mean, from the moments alone."""
        moments = self.shared[: FACTORS**2].reshape(FACTORS, FACTORS).astype(np.float64)
        gram = (moments + moments.T) * FACTORS / 2
        ridged = (gram + model._RIDGE * np.eye(FACTORS)) / (1 + model._RIDGE)
        return ridged, (moments.T - moments) * FACTORS / 2, self.shared[model._MEAN : model._CLOCK]


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def with_tastes(tastes=20, size=20, visits=3000, visits_a_fold=100, spare=0):
    """Item i belongs to taste i // size. A tenth of all views are of any item at all."""
    site, random = Site(tastes * size + spare), np.random.default_rng(0)
    for number in range(1, visits + 1):
        own = random.integers(tastes) * size + random.choice(size, 5, replace=False)
        site.visit(np.where(random.random(5) < 0.1, random.integers(tastes * size, size=5), own))
        if number % visits_a_fold == 0:
            site.fold()
    return site


def precision(site, tastes=20, size=20):
    return np.mean([site.best([t * size, t * size + 1]) // size == t for t in range(tastes)])


@pytest.fixture(scope="module")
def learned():
    return with_tastes()


def test_users_get_unseen_items_of_their_own_taste(learned):
    assert precision(Site(400)) < 0.15
    assert precision(learned) > 0.97


def test_a_backlog_in_huge_folds_learns_the_same_tastes():
    assert precision(with_tastes(visits=8000, visits_a_fold=2000)) > 0.95


def test_tastes_stay_apart_when_they_outnumber_the_factors():
    assert precision(with_tastes(100, 12, 6000, 200), 100, 12) > 0.9


def test_one_click_changes_the_list(learned):
    assert np.mean(learned.best([0, 1]) // 20 == 0) > 0.8
    assert np.mean(learned.best([100, 0, 1]) // 20 == 5) > 0.5


def test_the_rating_decides_between_equally_recent_items(learned):
    high, low = (model.confidence(np.float32(rating), 0, 1) for rating in (0.9, 0.2))
    assert np.mean(learned.best([0, 100], [high, low]) // 20 == 0) > 0.8
    assert np.mean(learned.best([0, 100], [low, high]) // 20 == 5) > 0.8


def test_a_new_item_joins_the_taste_of_its_visitors_in_one_fold():
    site = with_tastes(visits=1500, spare=1)
    for other in range(60, 66):
        site.visit([other, 400])
    site.fold()
    assert np.argmax(unit(site.factors[:400]) @ site.factors[400]) // 20 == 3


def test_a_crawler_moves_an_item_far_less_than_a_visitor():
    def moved(weight):
        site = Site(2)
        before = site.factors[1]
        site.observe([0], 1, weight)
        site.fold()
        return np.linalg.norm(site.factors[1] - before)

    assert moved(0.001) < 0.02 * moved(1) < 0.02 * moved(3)


@pytest.mark.parametrize("length", [0, 1, 2, 7, model.HISTORY, 64])
def test_the_solve_matches_exact_least_squares(learned, length):
    random = np.random.default_rng(length)
    slots, confidences = random.choice(400, length, replace=False), random.random(length) ** 3
    found = learned.user(slots, confidences)

    items, weights = learned.factors[slots[: model.HISTORY]], confidences[: model.HISTORY]
    ridged, flow, mean = learned.matrices()
    pull, curvature = model._MEAN_PULL * mean, ridged
    if length:
        energy = weights @ (items**2).sum(axis=1)
        history = weights @ items / np.sqrt(energy * weights.sum())
        pull = pull + history + model._FLOW_PULL * flow @ np.linalg.solve(ridged, history)
        curvature = ridged + model._FIT / energy * items.T @ (weights[:, None] * items)
    exact = unit(np.linalg.solve(curvature, pull))
    if length:
        echoes = np.maximum(items @ exact, 0) ** 2
        echo = echoes @ items / (echoes @ np.linalg.norm(items, axis=1))
        exact = unit(exact - model._ECHO * np.linalg.solve(ridged, echo))
    assert found @ exact == pytest.approx(1, abs=2e-3)


def test_an_event_and_its_fold_match_the_equations():
    site = with_tastes(visits=200)
    before, shared = site.states.astype(np.float64), site.shared.copy()
    slots, confidences, target = np.arange(20, 50), np.linspace(1, 0.1, 30), 7
    site.observe(slots, target, 3, confidences)

    directions, weight = unit(site.factors), 2 * 3 / (1 + 3)
    read = np.sqrt(confidences[: model.TEACHING_HISTORY])
    history = unit(read @ directions[slots[: len(read)]])
    added, sums = np.zeros(400), np.zeros((400, FACTORS))
    added[slots[:8]] = weight * read[:8] / read[:8].sum()
    sums += np.outer(added, directions[target])
    confirmed = model._AGREEMENT * (history @ directions[target]) * directions[target]
    added[target], sums[target] = weight, weight * (history + confirmed)
    np.testing.assert_allclose(site.statistics[:, :FACTORS], sums, atol=1e-6)
    site.fold()

    flow = np.outer(history, directions[target])
    gained = weight * (np.outer(directions[target], directions[target]) + flow - flow.T)
    moments = (model._SHARED_MEMORY * shared[: FACTORS**2] + gained.ravel()) / (model._SHARED_MEMORY + weight)
    np.testing.assert_allclose(site.shared[: FACTORS**2], moments, atol=1e-7)
    for slot in (target, 20, 27):
        idle = site.shared[model._CLOCK] - before[slot, model._FOLDED]
        count = before[slot, model._COUNT] / (1 + idle / model._COUNT_MEMORY) + weight * (slot == target)
        total = directions[slot] * before[slot, model._EVIDENCE]
        total += np.linalg.solve(site.matrices()[0], sums[slot])
        length = (1 + count / model._COUNT_SCALE) ** model._LENGTH_POWER
        np.testing.assert_allclose(site.factors[slot], unit(total) * length, atol=1e-4)
    np.testing.assert_array_equal(site.states[added == 0], before[added == 0])


def test_the_clock_wraps_without_a_jump():
    def count_after(start):
        site = Site(2)
        site.shared[model._CLOCK] = start
        for _ in range(2):
            site.visit([0, 1])
            site.summed[model._CLOCK] = 5000
            site.fold()
        return site.states[1, model._COUNT]

    assert 1 < count_after(2**24 - 7000) == count_after(0) < 2


extremes = st.sampled_from([0, 1e-44, 1e-30, 1e-18, 1e-9, 0.3, 1, 1e9, 3e38, np.inf])
entries = st.lists(st.tuples(st.integers(0, 5), extremes), max_size=64)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.tuples(entries, st.integers(0, 5), extremes, st.sampled_from([1, 1e9])), max_size=6))
def test_nothing_is_ever_nan(events):
    site = Site(6)
    site.states[0] = 0
    for history, target, weight, repeats in events:
        slots, confidences = [slot for slot, _ in history], [value for _, value in history]
        site.observe(slots, target, weight, confidences)
        site.statistics *= repeats
        site.summed *= repeats
        site.fold()
        assert np.isfinite(site.states).all() and np.isfinite(site.shared).all()
        assert np.linalg.norm(site.user(slots, confidences)) < 1.001


def test_initial_states_are_repeatable_and_unrelated():
    factors = Site(2000).factors
    np.testing.assert_array_equal(factors, Site(2000).factors)
    np.testing.assert_allclose(np.linalg.norm(factors, axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(factors.T @ factors * FACTORS / 2000, np.eye(FACTORS), atol=0.12)


@pytest.mark.parametrize(("width", "scale"), [(20, 1e-30), (32, 1), (300, 1e200)])
def test_adopted_vectors_serve_at_once_and_survive_learning(width, scale):
    random, site = np.random.default_rng(0), Site(400)
    # The offset is common to all items, as in word2vec.
    vectors = np.repeat(random.normal(size=(20, width)), 20, axis=0) + 3 * random.normal(size=width)
    site.states = model.adopt(scale * (vectors + 0.1 * random.normal(size=vectors.shape)))
    assert precision(site) > 0.9
    site.visit(random.permutation(400))
    site.fold()
    assert precision(site) > 0.9


@pytest.mark.parametrize("vectors", [np.zeros((0, 8)), np.zeros((3, 8)), np.ones((1, 1)), np.eye(3, 50)])
def test_odd_vectors_are_adopted_and_empty_ones_stay_empty(vectors):
    states = model.adopt(vectors)
    assert states.shape == (len(vectors), model.STATE_WIDTH) and np.isfinite(states).all()
    np.testing.assert_array_equal(states[:, :FACTORS].any(axis=1), vectors.any(axis=1))


@numba.njit
def _lasting(states, slots, shared, out):
    lasting, distinct = model.lasting_taste(states, slots, len(slots), shared, out[0])
    store(out, (0, 0), lasting)
    store(out, (1, 0), distinct)


@pytest.mark.parametrize("length", [0, 3, 100])
def test_lasting_taste_matches_the_equations(length):
    site, slots = with_tastes(visits=200), np.arange(length, dtype=np.int32)
    found = np.zeros((2, FACTORS), np.float32)
    _lasting(site.states, slots, site.shared, found)
    latest = unit(site.factors)[slots[::-1][: model.HISTORY]]
    weights = (1.0 + np.arange(len(latest))) ** -0.4
    weights /= weights.sum() + 2
    apart = weights @ (latest - site.shared[model._MEAN : model._CLOCK])
    np.testing.assert_allclose(
        found, [weights @ latest, np.linalg.solve(site.matrices()[0], apart)], atol=1e-4
    )
