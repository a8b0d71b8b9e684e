"""Policies for the Bernoulli multi-armed bandit.

Thompson sampling keeps Beta(1 + successes, 1 + failures) for each arm, draws once from each and plays
the highest (Thompson 1933). Its rivals are ε-greedy, which plays the best arm so far but for a random
share ε of its pulls, and explore-then-commit, which is an A/B test whose winner is kept for good.

Thompson sampling also starts afresh when an arm's results stop fitting its posterior, by a CUSUM test
(Page 1954) against half and twice its odds. While the rates hold, the test almost never fires.

>>> bandit = Bandit(["red", "blue"], Policy("thompson"), threshold=5)
>>> for _ in range(200):
...     colour = bandit.choose()
...     bandit.record(colour, gain=7 if colour == "blue" else 1)
>>> bandit.recommend(1)
['blue']
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..schemas.errors import WrongCallError
from .kernels.compiled import kernel

POLICIES = ("thompson", "epsilon-greedy", "explore-then-commit")
THOMPSON, EPSILON_GREEDY, EXPLORE_THEN_COMMIT = range(3)
# The log-likelihood ratio that counts as a change: about one false alarm in a million pulls.
ALARM = 12.0

Counts = NDArray[np.float64]
"""[4, arms]: successes, failures, and the evidence that the rate has fallen and that it has risen."""
Rule = tuple[int, float, int, float, bool]
"""A Policy as the kernels take it: index in POLICIES, epsilon, test pulls, the fading a pull, restart."""


@dataclass(frozen=True)
class Policy:
    name: str = "thompson"
    epsilon: float = 0.1
    """The share of ε-greedy's pulls that are random."""
    test_pulls: int = 1000
    """How long explore-then-commit tests all arms evenly."""
    half_life: float = float("inf")
    """The pulls after which evidence counts half, so that neglected arms are tried again."""
    restart: bool = True
    """Whether Thompson sampling starts afresh when a rate changes."""

    def __post_init__(self) -> None:
        if self.name not in POLICIES:
            raise WrongCallError(f"Unknown policy {self.name!r}. Choose from {', '.join(POLICIES)}.")
        if not (0 <= self.epsilon <= 1 and self.test_pulls >= 0 and self.half_life > 0):
            raise WrongCallError("A policy needs 0 <= epsilon <= 1, test_pulls >= 0 and half_life > 0.")

    @property
    def rule(self) -> Rule:
        fading = 0.5 ** (1 / self.half_life)
        return POLICIES.index(self.name), float(self.epsilon), int(self.test_pulls), fading, self.restart


class Bandit[Arm: Hashable]:
    """A policy over your own arm ids. A gain of `threshold` or more is a success."""

    def __init__(
        self, arms: Iterable[Arm], policy: Policy | None = None, *, threshold: float = 1, seed: int = 0
    ) -> None:
        self.arms = list(dict.fromkeys(arms))
        if not self.arms:
            raise WrongCallError("A bandit needs at least one arm.")
        self.policy, self.threshold = policy or Policy(), threshold
        self.counts: Counts = no_counts(len(self.arms))
        self.pulls = 0
        self._index = {arm: index for index, arm in enumerate(self.arms)}
        self._random = np.random.default_rng(seed)

    def choose(self) -> Arm:
        return self.arms[choose_arm(self.policy.rule, self.counts, self.pulls, self._random)]

    def record(self, arm: Arm, gain: float) -> None:
        """Learn from one pull. An arm that is new joins the others."""
        if arm not in self._index:
            self._index[arm] = len(self.arms)
            self.arms.append(arm)
            self.counts = np.pad(self.counts, ((0, 0), (0, 1)))
        record_pull(self.policy.rule, self.counts, self.pulls, self._index[arm], bool(gain >= self.threshold))
        self.pulls += 1

    def recommend(self, n: int = 10) -> list[Arm]:
        """The arms with the highest posterior mean."""
        means = (self.counts[0] + 1) / (self.counts[0] + self.counts[1] + 2)
        return [self.arms[index] for index in np.argsort(-means, kind="stable")[:n]]


@kernel
def no_counts(arms: int) -> Counts:
    return np.zeros((4, arms))


@kernel
def choose_arm(rule: Rule, counts: Counts, pulls: int, random: np.random.Generator) -> int:
    policy, epsilon, test_pulls, _, _ = rule
    arms = counts.shape[1]
    testing = policy == EXPLORE_THEN_COMMIT and pulls < test_pulls
    if testing or (policy == EPSILON_GREEDY and random.random() < epsilon):
        return int(random.random() * arms)
    best, highest, ties = 0, -1.0, 0
    for arm in range(arms):
        wins, losses = counts[0, arm], counts[1, arm]
        if policy == THOMPSON:
            value = random.beta(1 + wins, 1 + losses)
        else:
            value = wins / (wins + losses) if wins > 0 else 0.0
        if value > highest:
            best, highest, ties = arm, value, 1
        elif value == highest and policy == EPSILON_GREEDY:
            ties += 1
            if random.random() * ties < 1:
                best = arm
    return best


@kernel
def record_pull(rule: Rule, counts: Counts, pulls: int, arm: int, success: bool) -> None:
    policy, _, test_pulls, fading, restart = rule
    if policy == EXPLORE_THEN_COMMIT and pulls >= test_pulls:
        return
    if fading < 1:
        counts[:2] *= fading
    if restart and policy == THOMPSON:
        rate = (counts[0, arm] + 1) / (counts[0, arm] + counts[1, arm] + 2)
        for row, odds in ((2, 0.5), (3, 2.0)):
            ratio = (odds if success else 1.0) / (1 - rate + odds * rate)
            counts[row, arm] = max(0.0, counts[row, arm] + np.log(ratio))
            if counts[row, arm] > ALARM:
                counts[:] = 0
    counts[0 if success else 1, arm] += 1


def simulate(policy: Policy, rates: NDArray[np.float64], pulls: int, seed: int = 0) -> NDArray[np.int64]:
    """The arm played at each pull. Each row of `rates[phases, arms]` holds for an equal share of them."""
    return _simulate(policy.rule, np.atleast_2d(rates).astype(np.float64), pulls, np.random.default_rng(seed))


@kernel
def _simulate(
    rule: Rule, rates: NDArray[np.float64], pulls: int, random: np.random.Generator
) -> NDArray[np.int64]:
    counts, played = no_counts(rates.shape[1]), np.empty(pulls, np.int64)
    for pull in range(pulls):
        arm = played[pull] = choose_arm(rule, counts, pull, random)
        record_pull(rule, counts, pull, arm, random.random() < rates[pull * len(rates) // pulls, arm])
    return played
