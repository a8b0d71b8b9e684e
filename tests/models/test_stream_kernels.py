"""The stream's fast numerics against literal versions."""

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from clickwise.models.kernels.bits import squash, squash_vector
from clickwise.models.kernels.simd import WIDTH, load, store
from clickwise.models.online import covisitation, ranker, thompson


def literal_scores(weights, x, context):
    first = weights[: ranker.OUTPUT].reshape(-1, ranker.HIDDEN)
    hidden = np.maximum(np.hstack([x, np.tile(context, (len(x), 1))]) @ first, 0)
    return x @ weights[ranker.LINEAR :] + hidden @ weights[ranker.OUTPUT : ranker.LINEAR]


@pytest.fixture
def case():
    rng = np.random.default_rng(0)
    example = np.zeros(1, ranker.Example.dtype)[0]
    for field in ("x", "situation", "offset"):
        example[field] = rng.random(example[field].shape)
    example["count"], example["target"][[2, 5]] = 13, 0.7
    x = example["x"]
    x[[3, 4, 5, 6, 7, 8, 11, 12], 18:38] = x[:, 50:57] = x[rng.random(x.shape) < 0.4] = 0
    x[:, 40:46] *= -1
    scratch = (
        np.zeros((ranker.EXAMPLE_CANDIDATES, ranker.HIDDEN), "f4"),
        np.zeros(ranker.EXAMPLE_CANDIDATES, "f4"),
    )
    return rng.normal(0, 0.2, ranker.WEIGHTS).astype("f4"), example, *scratch


def test_scores_and_contributions(case):
    weights, example, hidden, scores = case
    x, context = example["x"], example["situation"]
    ranker.score(weights, x, context, 13, hidden, scores)
    assert scores[:13] == pytest.approx(literal_scores(weights, x[:13], context), abs=1e-4)
    without = x[4:5].copy()
    without[0, 3:9] = x[0, 3:9]
    fall = scores[4] - literal_scores(weights, without, context)[0]
    assert ranker.contribution(weights, x, hidden, 4, x[0], 3, 9) == pytest.approx(fall, abs=1e-4)


def test_the_gradient_equals_finite_differences(case):
    weights, example, hidden, errors = case

    def loss(at):
        logits = literal_scores(at, example["x"][:13], example["situation"]) + example["offset"][:13]
        return -example["target"][:13] @ special.log_softmax(logits)

    gradient = np.zeros_like(weights)
    ranker.add_gradient(weights, example, hidden, errors, gradient)
    for at in range(0, ranker.WEIGHTS, 7):
        step = 1e-6 * (np.arange(ranker.WEIGHTS) == at)
        assert gradient[at] == pytest.approx((loss(weights + step) - loss(weights - step)) / 2e-6, abs=1e-4)


def test_a_sampled_example_keeps_its_targets_and_the_softmax_total(case):
    rng, example, random = np.random.default_rng(1), case[1], np.array([1], np.uint64)
    shares = special.softmax(rng.normal(0, 2, 150)).astype("f4")
    x, target, totals = np.tile(shares[:, None], ranker.FEATURES), np.eye(150, dtype="f4")[77], []
    for _ in range(400):
        ranker.sample_example(example, x, np.zeros(150, "f4"), shares, target, 150, random)
        kept = example["count"]
        assert kept <= ranker.EXAMPLE_CANDIDATES and (example["x"][0, 0], example["target"][0]) == (
            shares[77],
            1,
        )
        totals.append(example["x"][:kept, 0] @ np.exp(example["offset"][:kept]))
    assert np.mean(totals) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(("trials", "successes"), [(0, 0), (10, 3), (5000, 40)])
def test_draws_follow_the_posterior(trials, successes):
    random = np.array([7], np.uint64)
    draws = [thompson.draw(random, 0.02, trials, successes) for _ in range(3000)]
    assert stats.kstest(draws, stats.beta(1 + successes, 49 + trials - successes).cdf).pvalue > 0.001


def test_squash_is_a_rising_logarithm():
    values = np.geomspace(1e-3, 1e9, 500)
    squashed = np.array([squash(value) for value in values])
    assert (np.diff(squashed) > 0).all() and squashed == pytest.approx(np.log2(1 + values) / 4, abs=0.022)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.integers(0, 120), st.integers(0, 300), st.sampled_from([3, 96]), st.integers(0, 99))
def test_a_row_keeps_its_strongest_and_some_newcomers(old, linked, room, seed):
    rng, marks = np.random.default_rng(seed), np.zeros(400, np.int32)
    row, links = np.zeros(120, covisitation.Neighbour.dtype), np.zeros(linked, covisitation.Neighbour.dtype)
    for table in (row[:old], links):
        table["slot"] = rng.permutation(400)[: len(table)]
        for name in ("follows", "together", "bought"):
            table[name] = rng.integers(0, 2**18, len(table))  # so that all sums are exact
    row["together"][:old] += 2**20 * (seed % 2)
    row[:old] = sorted(row[:old].tolist(), key=lambda entry: -sum(entry[1:]))
    kept, lately = (0.5, 0.25) if seed % 3 else (1, 1)
    weights = {slot: np.multiply(rest, (lately, kept, kept)) for slot, *rest in row[:old].tolist()}
    known = set(weights)
    for slot, *rest in links.tolist():
        weights[slot] = weights.get(slot, 0) + np.array(rest)
    ranked = sorted(weights, key=lambda slot: -weights[slot].sum())
    sure = [slot for slot in ranked if slot not in known][: min(covisitation.NEWCOMERS, room)]
    others = [slot for slot in ranked if slot not in sure][: room - len(sure)]
    count = covisitation.merge_links(row, links, old, (np.float32(kept), np.float32(lately)), room, marks)
    assert row[:count].tolist() == [(slot, *weights[slot]) for slot in ranked if slot in sure + others]
    assert not marks.any()


def test_lanes_are_squashed_as_single_numbers_are():
    values = np.random.default_rng(0).normal(0, 1, WIDTH).astype("f4") ** 9
    expected = [np.copysign(squash(abs(value)), value) for value in values]
    numba.njit(lambda array: store(array, 0, squash_vector(load(array, 0))))(values)
    assert values.tolist() == expected
