"""How often simulated A/B tests name a winner, when someone looks every day and stops at the first.

python benchmarks/experiments.py [TESTS]
"""

import sys
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from clickwise.streams.experiments.report import Experiment, judged
from clickwise.streams.experiments.totals import MONEY_UNITS, WHOLE
from clickwise.streams.state.rule_record import Test

DAYS = 60
RETURNED_SHARE = 0.1


class Case(NamedTuple):
    users: int
    shares: tuple[float, ...]
    orders: str
    lift: float = 0.0
    """In the last variant's rate of purchases."""


CASES = [
    Case(20_000, (1, 1), "lognormal"),
    Case(20_000, (1, 1), "pareto"),
    Case(20_000, (19, 1), "pareto"),
    Case(20_000, (1, 1, 1, 1), "lognormal"),
    Case(1_000, (9, 1), "lognormal"),
    Case(20_000, (1, 1), "equal"),
    Case(50_000, (1, 1), "lognormal", 0.3),
    Case(50_000, (1, 1), "lognormal", -0.3),
]


def daily_looks(case: Case, seed: int) -> Iterator[Experiment]:
    """Users come back, some buy far more often than others, and some orders are returned a week later."""
    rng, names = np.random.default_rng(seed), [f"v{number}" for number in range(len(case.shares))]
    arms = rng.choice(len(names), case.users, p=np.array(case.shares) / sum(case.shares))
    arrives, clicks = rng.integers(DAYS, size=case.users), rng.random(case.users) < 0.2
    rates = rng.gamma(0.3, 0.02, case.users) * np.where(arms == len(names) - 1, 1 + case.lift, 1)
    buyers = np.repeat(np.arange(case.users), rng.poisson(rates * (DAYS - arrives)))
    days, count = rng.integers(arrives[buyers], DAYS), len(buyers)
    sizes = {"lognormal": rng.lognormal(0, 1.2, count), "pareto": 1 + rng.pareto(1.2, count), "equal": 1.0}
    values, returned = (
        np.ones(count) * 30 * MONEY_UNITS * sizes[case.orders],
        rng.random(count) < RETURNED_SHARE,
    )
    customers, buyers = np.unique(buyers, return_inverse=True)
    users, clicking = np.zeros((2, DAYS, len(names)), int)
    np.add.at(users, (arrives, arms), 1)
    np.add.at(clicking, (arrives, arms), clicks)
    test = Test(1, 0, 1, dict(zip(names, case.shares, strict=True)), [])
    for day in range(DAYS):
        made = days <= day
        orders = np.bincount(buyers, made)
        spent = np.bincount(buyers, values * (made & ~(returned & (days + 7 <= day)))).round()
        of_customers = {"purchases": orders, "buyers": orders > 0, "revenue": spent, "squares": spent**2}
        sums = {name: np.bincount(arms[customers], one, len(names)) for name, one in of_customers.items()}
        sums |= {"users": users[: day + 1].sum(0), "clicking_users": clicking[: day + 1].sum(0)}
        wholes = [{measure: int(one[arm]) for measure, one in sums.items()} for arm in range(len(names))]
        yield judged(test, {name: {WHOLE: whole} for name, whole in zip(names, wholes, strict=True)})


def first_winners(case: Case, tests: int) -> Counter[str | None]:
    return Counter(
        next(filter(None, (one.winner for one in daily_looks(case, seed))), None) for seed in range(tests)
    )


if __name__ == "__main__":
    tests, failed = int(sys.argv[1]) if sys.argv[1:] else 1000, False
    print(
        "| Users | Shares | Orders | Planted lift | Right winner | Wrong winner |\n|---|---|---|---|---|---|"
    )
    for case in CASES:
        winners = first_winners(case, tests)
        right = winners["v1" if case.lift > 0 else "v0"] / tests if case.lift else 0
        wrong = 1 - winners[None] / tests - right
        shares, found = ":".join(map(str, case.shares)), f"{right:.1%}" if case.lift else ""
        print(
            f"| {case.users:,} | {shares} | {case.orders} | {case.lift:+.0%} | {found} | {abs(wrong):.1%} |",
            flush=True,
        )
        failed |= wrong > 0.05 or bool(case.lift and right < 0.5)
    sys.exit(failed)
