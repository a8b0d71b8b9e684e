import numpy as np
import pytest
from scipy import integrate, stats

from clickwise.models.online import intervals
from clickwise.models.online.intervals import Sample


def sample_of(values):
    values = values.tolist()
    return Sample(len(values), sum(values), sum(one**2 for one in values), np.count_nonzero(values))


@pytest.mark.parametrize(("successes", "trials"), [(0, 10), (3, 10), (97, 100), (500, 500)])
def test_wilson_agrees_with_scipy(successes, trials):
    expected = stats.binomtest(successes, trials).proportion_ci(method="wilson")
    assert intervals.wilson(successes, trials) == pytest.approx(tuple(expected), abs=1e-6)


@pytest.mark.parametrize("successes", [30, 800, 20_000])
def test_the_boundary_is_where_the_mixed_likelihood_ratio_is_one_over_alpha(successes):
    time = successes / intervals.UNIT_OF_EVIDENCE
    walk = intervals.boundary(successes, 0.05) * time**0.5
    drifts = np.linspace(-12, 12, 100_001)
    ratio = integrate.trapezoid(np.exp(drifts * walk - drifts**2 * time / 2) * stats.norm.pdf(drifts), drifts)
    assert ratio == pytest.approx(20, rel=1e-4)


@pytest.mark.parametrize("seed", range(12))
def test_the_lift_excludes_zero_just_when_there_is_a_sign(seed):
    rng = np.random.default_rng(seed)
    ours, theirs = rng.poisson(1 + (seed - 6) / 30, 2000), rng.poisson(1, 3000)
    (value, low, high), sign = intervals.compare(sample_of(ours), sample_of(theirs), 0.05)
    assert low < value == pytest.approx(ours.mean() / theirs.mean() - 1) and value < high
    assert sign == (low > 0) - (high < 0) and low < (seed - 6) / 30 < high


def test_the_split_check_is_a_dirichlet_multinomial_against_a_multinomial():
    counts, shares = [880, 120], np.array([0.9, 0.1])
    mixed = stats.dirichlet_multinomial.pmf(counts, intervals.UNIT_OF_EVIDENCE * shares, 1000)
    assert intervals.split_p_value(counts, [9, 1]) == pytest.approx(
        stats.multinomial.pmf(counts, 1000, shares) / mixed
    )
    assert (
        intervals.split_p_value([50_000, 48_000], [1, 1])
        < 0.001
        < intervals.split_p_value([50_000, 49_700], [1, 1])
    )
