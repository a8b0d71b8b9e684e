"""What exploration and the Beta counts earn in the simulated shop, as new items keep arriving.

python benchmarks/exploration.py [SEEDS]
"""

import sys

import numpy as np

from clickwise.evaluation.closed_loop import closed_loop
from clickwise.evaluation.intervals import mean_of
from clickwise.evaluation.shop import Shop
from clickwise.schemas import Settings
from clickwise.schemas.settings.engine import LearningSettings
from clickwise.schemas.settings.rules import Rules

PAGES = 30_000
# The shop has a page every 43 seconds, and a fold after each would be most of the cost.
FOLD_SECONDS = 900


def clicks(seed: int, exploration: float | None = None, without: tuple[str, ...] = ()) -> int:
    learning = LearningSettings(fold_seconds=FOLD_SECONDS, without=without)
    settings = Settings(seed=seed, learning=learning, lists=Rules(exploration=exploration))
    return sum(page.clicked is not None for page in closed_loop(Shop(seed), settings, PAGES))


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]) if sys.argv[1:] else 6)
    usual, greedy, blind = np.array(
        [(clicks(seed), clicks(seed, 0), clicks(seed, 0, ("beta",))) for seed in seeds]
    ).T
    exploring, counting = mean_of(usual / greedy - 1), mean_of(greedy / blind - 1)
    print(f"Over {PAGES:,} pages, exploration earns {exploring:+.1%} clicks.")
    print(f"With none, the Beta counts as features earn {counting:+.1%}.")
    sys.exit(exploring.value <= 0)
