"""The whitened steps against a literal version, and on a planted rule."""

import numpy as np
import pytest

from clickwise.models.online import ranker, ranker_training
from clickwise.models.online.ranker_training import BATCH, LATEST, MEAN, Network, whitening


def planted(count, rng):
    """Features that are all nearly one number. The target has the largest gap between the first two."""
    examples = np.zeros(count, ranker.Example.dtype)
    examples["count"], examples["situation"][:, 0] = 12, 1
    x = examples["x"][:, :12]
    x[:] = 2 * rng.random((count, 12, 1)) + rng.normal(0, 0.05, x.shape)
    examples["target"][np.arange(count), (x[..., 0] - x[..., 1]).argmax(axis=1)] = 1
    return examples


def fresh_network():
    return Network(ranker.initial_weights(np.zeros(ranker.FEATURES, "f4"), 0))


def scratch():
    rows = ranker.EXAMPLE_CANDIDATES
    return np.zeros((rows, ranker.HIDDEN), "f4"), np.zeros(rows, "f4")


def test_steps_equal_the_equations():
    rng = np.random.default_rng(0)
    examples, network = planted(3 * BATCH, rng), fresh_network()
    state = network.state
    state[[LATEST, MEAN]] += rng.normal(0, 0.1, ranker.WEIGHTS).astype("f4")
    matrix, (weights, squares, mean) = whitening(examples, rng), state.astype("f8")

    def whitened(flat):
        first = matrix @ flat[: ranker.OUTPUT].reshape(ranker.INPUTS, -1)
        return np.concatenate([first.ravel(), flat[ranker.OUTPUT :]])

    for step in range(3):
        gradient = np.zeros(ranker.WEIGHTS, "f4")
        for example in examples[step * BATCH :][:BATCH]:
            ranker.add_gradient(weights.astype("f4"), example, *scratch(), gradient)
        slopes = whitened(gradient)
        squares += (slopes**2 - squares) / (step + 1)
        weights[: ranker.LINEAR] *= 1 - 0.001 * ranker_training.DECAY
        weights -= 0.001 * whitened(slopes / (np.sqrt(squares) + 0.01))
        mean += 0.3 * (weights - mean)
    for part in np.split(np.arange(len(examples)), [BATCH]):
        network.train(matrix, examples, part, 0.001, 0.3)
    assert state[LATEST] == pytest.approx(weights, abs=1e-4)
    assert state[MEAN] == pytest.approx(mean, abs=1e-4)


def test_whitening_gives_each_strong_direction_one_size():
    rng = np.random.default_rng(1)
    examples = planted(500, rng)
    inputs = np.hstack([examples["x"][:, 0], examples["situation"]])
    before, after = (
        np.linalg.eigvalsh(z.T @ z / len(z)) for z in (inputs, inputs @ whitening(examples, rng))
    )
    assert after == pytest.approx(before / (before + ranker_training.RIDGE) / 4, abs=0.04)


def test_one_pass_finds_a_small_difference_that_plain_steps_miss():
    rng = np.random.default_rng(2)
    examples, unseen = planted(100 * BATCH, rng), planted(300, rng)

    def hit_rate(matrix):
        network, (hidden, scores), hits = fresh_network(), scratch(), 0
        network.train(matrix, examples, np.arange(len(examples)), 0.01, 0.1)
        for one in unseen:
            ranker.score(network.state[MEAN], one["x"], one["situation"], 12, hidden, scores)
            hits += one["target"][scores[:12].argmax()]
        return hits / len(unseen)

    assert hit_rate(whitening(examples, rng)) > max(0.7, hit_rate(np.eye(ranker.INPUTS, dtype="f4")) + 0.1)
