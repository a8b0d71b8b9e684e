import doctest

import numpy as np
import pytest

from clickwise.models import bandits
from clickwise.models.bandits import POLICIES, Bandit, Policy, simulate
from clickwise.schemas.errors import WrongCallError


def test_the_example():
    assert doctest.testmod(bandits) == (0, 3)


def test_thompson_matches_a_literal_version():
    rates, random = np.array([0.2, 0.5, 0.4]), np.random.default_rng(3)
    wins, losses, played = np.zeros(3), np.zeros(3), []
    for _ in range(500):
        arm = np.argmax([random.beta(1 + won, 1 + lost) for won, lost in zip(wins, losses, strict=True)])
        (wins if random.random() < rates[arm] else losses)[arm] += 1
        played.append(arm)
    assert simulate(Policy(), rates, 500, seed=3).tolist() == played


@pytest.mark.parametrize("name", POLICIES)
def test_every_policy_finds_a_clear_winner(name):
    played = simulate(Policy(name, test_pulls=600), np.array([0.1, 0.5, 0.2]), 3000)
    assert np.mean(played[-1000:] == 1) > 0.9


def test_epsilon_greedy_explores_its_share():
    played = simulate(Policy("epsilon-greedy", epsilon=0.3), np.array([0.0, 1.0, 0.0]), 20_000)
    assert np.mean(played != 1) == pytest.approx(0.2, abs=0.02)


def test_a_commitment_is_for_good():
    played = simulate(Policy("explore-then-commit", test_pulls=200), np.array([[0.9, 0.3], [0.0, 0.9]]), 4000)
    assert set(played[:200]) == {0, 1}
    assert set(played[200:]) == {0}


def test_thompson_has_half_the_regret_of_epsilon_greedy():
    rates = np.linspace(0.01, 0.1, 10)
    thompson, greedy = (
        sum(np.sum(0.1 - rates[simulate(Policy(name), rates, 100_000, seed)]) for seed in range(4))
        for name in ("thompson", "epsilon-greedy")
    )
    assert thompson < greedy / 2


def test_a_restart_recovers_from_a_swap():
    rates = np.array([[0.1, 0.05, 0.01], [0.01, 0.05, 0.1]])
    restarting, plain = (
        np.mean([simulate(Policy(restart=restart), rates, 40_000, seed)[22_000:] == 2 for seed in range(5)])
        for restart in (True, False)
    )
    assert restarting > 0.95
    assert plain < 0.7


def test_fading_finds_an_arm_that_rose_unseen():
    played = simulate(Policy(half_life=2000), np.array([[0.1, 0.01], [0.1, 0.2]]), 40_000)
    assert np.mean(played[-5000:] == 1) > 0.9


def test_the_threshold_is_a_success_and_new_arms_join():
    bandit = Bandit(["a"], threshold=5)
    for arm, gain in [("a", 1), ("b", 5), ("b", 7)]:
        bandit.record(arm, gain)
    assert bandit.counts[:2].tolist() == [[0, 2], [1, 0]]
    assert bandit.recommend() == ["b", "a"]


@pytest.mark.parametrize("options", [{"name": "ucb"}, {"epsilon": 2}, {"half_life": float("nan")}])
def test_a_wrong_policy_is_refused(options):
    with pytest.raises(WrongCallError):
        Policy(**options)
