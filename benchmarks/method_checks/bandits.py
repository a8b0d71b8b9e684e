"""Thompson sampling's regret and recovery."""

import bandit_regret


def check() -> bool:
    results = bandit_regret.measure()
    print(bandit_regret.markdown(results))
    return bandit_regret.passes(results)
