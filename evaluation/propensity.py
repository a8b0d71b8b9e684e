"""What another policy would have earned, from a log that has the logging policy's propensities.

A row weighs w = (the other policy's chance of that item) / (the logged propensity). The plain
estimate, mean(w · reward), is unbiased (Horvitz and Thompson 1952). The self-normalised one,
sum(w · reward) / sum(w), varies less (Swaminathan and Joachims 2015).
"""

import msgspec
import numpy as np
from numpy.typing import NDArray

from ..models.bandits import Policy, Rule, choose_arm, no_counts, record_pull
from ..models.kernels.compiled import kernel
from ..models.online.intervals import wilson
from ..schemas.errors import WrongCallError
from .bandit_replay import BanditLog, Indices
from .intervals import Estimate, mean_of

Floats = NDArray[np.float64]
UPDATES, DRAWS = 20, 2000


class OffPolicyValue(msgspec.Struct, frozen=True):
    ips: Estimate | None
    """None if the log has no row that the policy would have chosen."""
    self_normalised: Estimate | None
    effective_rows: float
    """The number of unweighted rows that would be as informative."""


def off_policy_value(reward: NDArray[np.bool_], propensity: Floats, chance: Floats) -> OffPolicyValue:
    weights = chance / propensity
    if not weights.any():
        return OffPolicyValue(None, None, 0.0)
    effective = float(weights.sum() ** 2 / (weights @ weights))
    plain, normalised = mean_of(weights * reward), mean_of(reward.astype(float), weights)
    return OffPolicyValue(_widened(plain, effective), _widened(normalised, effective), effective)


def _widened(estimate: Estimate, rows: float) -> Estimate:
    """A sample with few rewards understates its own variance, so reach as far up as Wilson's interval."""
    if estimate.low is None or estimate.high is None:
        return estimate
    _, high = wilson(min(estimate.value, 1.0) * rows, rows)
    return Estimate(estimate.value, max(estimate.low, 0.0), max(estimate.high, high))


def policy_values(log: BanditLog, policies: list[Policy], seed: int = 0) -> dict[str, OffPolicyValue]:
    """The logging policy, uniform choice among the logged items, and each of `policies`."""
    if log.propensity is None:
        raise WrongCallError("The log has no propensities.")
    chances = {"as logged": log.propensity, "uniform": np.full(len(log.item), 1 / len(log.items))}
    chances |= {policy.name: learner_chances(log, policy, seed) for policy in policies}
    return {name: off_policy_value(log.reward, log.propensity, chance) for name, chance in chances.items()}


def learner_chances(log: BanditLog, policy: Policy, seed: int = 0) -> Floats:
    """For each row, the chance that `policy` chooses its item, having learned from earlier rows only."""
    return _learner_chances(policy.rule, len(log.items), log.item, log.reward, np.random.default_rng(seed))


@kernel
def _learner_chances(
    rule: Rule, arms: int, item: Indices, reward: NDArray[np.bool_], random: np.random.Generator
) -> Floats:
    counts, shares, chances = no_counts(arms), np.zeros(arms), np.empty(len(item))
    for row in range(len(item)):
        if row % (len(item) // UPDATES + 1) == 0:
            shares[:] = 0
            for _ in range(DRAWS):
                shares[choose_arm(rule, counts, row, random)] += 1 / DRAWS
        chances[row] = shares[item[row]]
        record_pull(rule, counts, row, item[row], reward[row])
    return chances
