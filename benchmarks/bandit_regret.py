"""Regret of the bandit policies on simulated arms, and their recovery after the best arm changes.

python benchmarks/bandit_regret.py
"""

import numpy as np

from clickwise.models.bandits import Policy, simulate

PULLS, ARMS, HALF_LIFE = 100_000, 10, 20_000
POLICIES = {
    "Thompson": Policy("thompson"),
    "Thompson, no restart": Policy("thompson", restart=False),
    "Thompson, fading": Policy("thompson", half_life=HALF_LIFE),
    "ε-greedy (0.1)": Policy("epsilon-greedy", epsilon=0.1),
    "explore-then-commit": Policy("explore-then-commit", test_pulls=PULLS // 10),
}


def measure(runs: int = 20) -> dict[str, dict[str, float]]:
    """Each policy's means over `runs` sets of arms, whose rates are drawn evenly from 1% to 10%.

    `regret` is the expected rewards lost to always playing the best arm. In two more runs the arms change
    at half time: the best and the worst swap rates, or the worst alone rises to 2 points above the best.
    `after_swap` and `after_rise` are the new best arm's share of the last tenth of the pulls, and
    `before` is the old best arm's share of the tenth before the change.
    """
    results = {}
    for name, policy in POLICIES.items():
        figures = []
        for seed in range(runs):
            before = np.random.default_rng([seed, ARMS]).uniform(0.01, 0.1, ARMS)
            best, worst, swapped, risen = before.argmax(), before.argmin(), before.copy(), before.copy()
            swapped[[best, worst]], risen[worst] = before[[worst, best]], before[best] + 0.02
            steady = simulate(policy, before, PULLS, seed)
            regret = np.sum(before[best] - before[steady])
            settled = np.mean(steady[PULLS * 4 // 10 : PULLS // 2] == best)
            changed = (simulate(policy, np.array([before, after]), PULLS, seed) for after in (swapped, risen))
            figures.append(
                (regret, settled, *(np.mean(played[-PULLS // 10 :] == worst) for played in changed))
            )
        means = np.mean(figures, axis=0).tolist()
        results[name] = dict(zip(("regret", "before", "after_swap", "after_rise"), means, strict=True))
    return results


def passes(results: dict[str, dict[str, float]]) -> bool:
    """With its defaults, Thompson has at most half of ε-greedy's regret, and recovers from the swap.

    Where two arms nearly tie no policy stays on the best, so recovery is judged against `before`.
    """
    thompson = results["Thompson"]
    recovered = thompson["after_swap"] >= 0.8 * thompson["before"]
    return recovered and thompson["regret"] <= results["ε-greedy (0.1)"]["regret"] / 2


def markdown(results: dict[str, dict[str, float]]) -> str:
    lines = [
        "| Policy | Regret | Against ε-greedy | On the best arm | After a swap | After a rise |",
        "|---|---|---|---|---|---|",
    ]
    for name, row in results.items():
        ratio = row["regret"] / results["ε-greedy (0.1)"]["regret"]
        lines.append(
            f"| {name} | {row['regret']:.0f} | {ratio:.2f} | {row['before']:.0%} | {row['after_swap']:.0%} "
            f"| {row['after_rise']:.0%} |"
        )
    return "\n".join(lines)


if __name__ == "__main__":
    measured = measure()
    print(markdown(measured))
    raise SystemExit(not passes(measured))
