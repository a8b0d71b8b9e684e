"""Beta posteriors of an item's success rate, around the site's own rate (Thompson 1933).

The prior is the weakest Beta that has the site's mean and no parameter under 1. So on a site that
clicks 2% of the time an untried item is Beta(1, 49), and seldom beats an item proven at 10%.
"""

from ..kernels.compiled import inline, leaf
from ..kernels.randomness import State, gamma

OPENED, ACTED = 0, 1
STEP_NAMES = ("opened", "acted")


@inline
def site_rate(trials: float, successes: float) -> float:
    return min(max((successes + 1) / (max(trials, 0.0) + 20), 1e-4), 0.99)


@inline
def posterior(rate: float, trials: float, successes: float) -> tuple[float, float]:
    """Alpha and beta, from the site's rate and the item's faded counts."""
    strength = 1 / min(rate, 1 - rate)
    successes = max(successes, 0.0)
    return rate * strength + successes, (1 - rate) * strength + max(trials - successes, 0.0)


@inline
def lift(rate: float, trials: float, successes: float, deviations: float) -> float:
    """The posterior mean, moved by some standard deviations, over the site's rate."""
    alpha, beta = posterior(rate, trials, successes)
    mean = alpha / (alpha + beta)
    return max(mean + deviations * (mean * (1 - mean) / (alpha + beta + 1)) ** 0.5, 0.0) / rate


@leaf
def draw(state: State, rate: float, trials: float, successes: float) -> float:
    alpha, beta = posterior(rate, trials, successes)
    wins = gamma(state, alpha)
    return wins / (wins + gamma(state, beta))
