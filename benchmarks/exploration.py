"""Clicks with the default exploration and with none, in the simulated shop as new items keep arriving.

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
LEARNING = LearningSettings(fold_seconds=900)


def clicks(seed: int, exploration: float | None) -> int:
    settings = Settings(seed=seed, learning=LEARNING, lists=Rules(exploration=exploration))
    return sum(page.clicked is not None for page in closed_loop(Shop(seed), settings, PAGES))


if __name__ == "__main__":
    ratios = []
    for seed in range(int(sys.argv[1]) if sys.argv[1:] else 6):
        exploring, greedy = clicks(seed, None), clicks(seed, 0)
        print(f"seed {seed}: {exploring:,} clicks with exploration, {greedy:,} without", flush=True)
        ratios.append(exploring / greedy - 1)
    gain = mean_of(np.array(ratios))
    print(f"Exploration earns {gain:+.1%} clicks over {PAGES:,} pages.")
    sys.exit(gain.value <= 0)
