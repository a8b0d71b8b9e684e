import numpy as np
import pytest
from scipy.optimize import minimize

from clickwise.models.online.shape_fit import fit_table, log_likelihood
from support.data import real_data


def slack(table, curved):
    """Every constraint, written out: all are at least 0 in a table of the right shape."""
    rows, columns = table.shape
    found = []
    for r in range(rows):
        for k in range(columns):
            if r + 1 < rows:
                found.append(table[r, k] - table[r + 1, k])
            if k + 1 < columns:
                found.append(table[r, k + 1] - table[r, k])
            if curved and r + 2 < rows:
                found.append((table[r, k] - table[r + 1, k]) - (table[r + 1, k] - table[r + 2, k]))
            if curved and k + 2 < columns:
                found.append((table[r, k + 1] - table[r, k]) - (table[r, k + 2] - table[r, k + 1]))
    return np.array([*found, 0.0])


def noisy_counts(generator, rows, columns, scale, rate):
    r, k = np.ogrid[:rows, :columns]
    pairs = generator.poisson(scale / (1 + k) ** 3, (rows, columns)) * (
        generator.random((rows, columns)) > 0.2
    )
    return pairs, generator.binomial(pairs, np.minimum(rate * np.sqrt(1 + k) / (1 + r), 1))


@pytest.mark.parametrize("shape", ["mcc", "monotone"])
@pytest.mark.parametrize("seed", range(4))
def test_is_as_likely_as_a_general_optimiser(shape, seed):
    pairs, chosen = noisy_counts(np.random.default_rng(seed), 4, 3, 200, 0.2)
    slow = minimize(
        lambda x: -log_likelihood(x.reshape(4, 3), pairs, chosen) / 100,
        np.full(12, 0.2),
        method="SLSQP",
        bounds=[(1e-9, 1 - 1e-9)] * 12,
        constraints={"type": "ineq", "fun": lambda x: slack(x.reshape(4, 3), shape == "mcc")[:-1]},
        options={"ftol": 1e-12, "maxiter": 500},
    )
    assert log_likelihood(fit_table(pairs, chosen, shape), pairs, chosen) == pytest.approx(
        -100 * slow.fun, abs=0.005
    )


@pytest.mark.parametrize("scale", [0.3, 30, 1e4, 1e9])
@pytest.mark.parametrize("rate", [1e-4, 0.05, 3])
def test_holds_its_shape_and_beats_the_truth_at_any_scale(scale, rate):
    pairs, chosen = noisy_counts(np.random.default_rng(1), 12, 8, scale, rate)
    table = fit_table(pairs, chosen)
    assert slack(table, True).min() > -1e-7
    assert table.min() >= 0 and table.max() <= 1
    if rate < 1:
        truth = rate * np.sqrt(1 + np.arange(8)) / (1 + np.arange(12))[:, None]
        assert log_likelihood(table, pairs, chosen) >= log_likelihood(truth, pairs, chosen) - 0.01


@pytest.mark.parametrize("shape", ["mcc", "monotone", "empirical", "recency", "frequency"])
@pytest.mark.parametrize("size", [(1, 1), (1, 3), (2, 1), (3, 3)])
def test_degenerate_tables(shape, size):
    ones = np.ones(size)
    assert not fit_table(0 * ones, 0 * ones, shape).any()
    assert fit_table(ones, ones, shape) == pytest.approx(ones)
    assert fit_table(ones, ones / 4, shape) == pytest.approx(ones / 4, abs=1e-4)


def test_an_empty_corner_claims_no_more_than_its_neighbours():
    table = fit_table([[1000, 0], [1000, 1000]], [[100, 0], [10, 50]], "monotone")
    assert table[0, 1] == pytest.approx(0.1, abs=0.01)


def test_pooled_shapes():
    pairs, chosen = [[10, 30], [10, 0]], [[1, 9], [3, 0]]
    assert fit_table(pairs, chosen, "empirical").tolist() == [[0.1, 0.3], [0.3, 0]]
    assert fit_table(pairs, chosen, "recency").tolist() == [[0.25, 0.25], [0.3, 0.3]]
    assert fit_table(pairs, chosen, "frequency").tolist() == [[0.2, 0.3], [0.2, 0.3]]


def test_the_books_table():
    cells = np.loadtxt(real_data("reference/pyoptbook-table.csv"), delimiter=",", skiprows=1)
    pairs, chosen, optimum = cells[:, 2:].T.reshape(3, 7, 7)
    table = fit_table(pairs, chosen)
    assert table == pytest.approx(optimum, abs=1e-4)
    assert log_likelihood(table, pairs, chosen) == pytest.approx(-10560.618, abs=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_a_start_changes_no_fit(seed):
    rng = np.random.default_rng(seed)
    pairs = rng.integers(1, 500, (2, 6, 5))
    earlier, chosen = rng.binomial(pairs, rng.random(pairs.shape) * [[[0.9]], [[0.05]]])
    start = fit_table(pairs[0], earlier).astype(np.float32)
    assert fit_table(pairs[1], chosen, start=start) == pytest.approx(fit_table(pairs[1], chosen), abs=1e-4)
