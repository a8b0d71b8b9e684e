from collections import Counter

import numpy as np
import pytest

from clickwise.evaluation.bandit_logs import Pull, bandit_log, table_pulls
from clickwise.evaluation.bandit_replay import replay
from clickwise.evaluation.intervals import mean_of
from clickwise.evaluation.propensity import learner_chances, off_policy_value, policy_values
from clickwise.models.bandits import Policy
from clickwise.schemas import Settings
from clickwise.schemas.errors import ClickwiseError
from support.data import real_data


def test_replay_meets_pairs_as_often_as_the_literal_procedure():
    pairs = [("u1", "a"), ("u2", "a"), ("u3", "a"), ("u3", "a"), ("u1", "b"), ("u4", "c"), ("u5", "c")]
    log, random = bandit_log([Pull(*pair, 1) for pair in pairs], 1), np.random.default_rng(0)
    draws = zip(random.choice(log.users, 30_000), random.choice(log.items, 30_000), strict=True)
    literal = Counter(pair for pair in draws if pair in pairs)
    rows = replay(log, Policy("epsilon-greedy", epsilon=1), 12_000, 1).rows[0]
    fast = Counter(pairs[row] for row in rows)
    assert set(rows) == set(range(len(pairs)))
    for pair in pairs:
        assert fast[pair] / fast.total() == pytest.approx(literal[pair] / literal.total(), abs=0.02)


def test_a_sparse_log_ends_with_advice():
    pulls = [Pull(str(user), "dull", 0) for user in range(5000)] + [Pull("0", "rare", 1)]
    with pytest.raises(ClickwiseError, match="--arms"):
        replay(bandit_log(pulls, 1), Policy(), 200, 1)


def skewed_log(seed, rows=4000):
    random, chances, rates = np.random.default_rng(seed), np.array([0.7, 0.2, 0.1]), np.array([0.1, 0.2, 0.6])
    arms = random.choice(3, rows, p=chances)
    gains = random.random(rows) < rates[arms]
    return bandit_log(
        [Pull("u", str(arm), gain, chances[arm]) for arm, gain in zip(arms, gains, strict=True)], 1
    )


def test_estimates_undo_the_logging_policy_and_their_intervals_hold():
    values = [policy_values(skewed_log(seed, 1000), [])["uniform"] for seed in range(100)]
    for estimates in ([one.ips for one in values], [one.self_normalised for one in values]):
        assert np.mean([one.value for one in estimates]) == pytest.approx(0.3, abs=0.01)
        assert sum(one.low <= 0.3 <= one.high for one in estimates) >= 88


def test_a_learner_is_valued_without_seeing_the_future():
    log = skewed_log(0)
    assert policy_values(log, [Policy()])["thompson"].self_normalised.value == pytest.approx(0.58, abs=0.07)
    before = learner_chances(log, Policy())
    log.reward[2000:] ^= True
    assert (learner_chances(log, Policy())[:2001] == before[:2001]).all()


def test_no_rewards_in_a_few_rows_is_no_certainty():
    assert off_policy_value(np.zeros(10, bool), np.ones(10), np.ones(10)).ips.high > 0.25


def test_no_overlap_gives_no_estimate():
    assert off_policy_value(np.array([True]), np.array([0.5]), np.zeros(1)).ips is None


def test_each_open_bandit_sample_predicts_the_other():
    uniform, thompson = (
        bandit_log(table_pulls(real_data(f"reference/obd-{name}.csv.gz"), Settings(), {}, print), 1)
        for name in ("random", "bts")
    )
    shares = Counter(thompson.items[item] for item in thompson.item)
    chances = np.array([shares[uniform.items[item]] / shares.total() for item in uniform.item])
    for estimate, log in [
        (policy_values(thompson, [])["uniform"].ips, uniform),
        (off_policy_value(uniform.reward, uniform.propensity, chances).ips, thompson),
    ]:
        seen = mean_of(log.reward.astype(float))
        assert abs(estimate.value - seen.value) < np.hypot(
            estimate.high - estimate.value, seen.high - seen.value
        )
