"""What each objective earns in the simulated shop, on the same visits.

python benchmarks/objectives.py [SEEDS [PAGES]]
"""

import sys

import numpy as np

from clickwise.evaluation.closed_loop import closed_loop
from clickwise.evaluation.intervals import mean_of
from clickwise.evaluation.shop import Shop
from clickwise.schemas import Settings
from clickwise.schemas.recommendations import Objective
from clickwise.schemas.settings.engine import LearningSettings
from clickwise.schemas.settings.rules import Rules

MEASURES = ("clicks", "revenue", "margin")
# A fold after each page would be most of the cost. So many shoppers keep wanting things for the whole run.
LEARNING = LearningSettings(fold_seconds=900)
SHOPPERS = 2000


def earnings(seed: int, objective: Objective, pages: int) -> np.ndarray:
    """The whole shop's, net of returns, whether or not a list led to them."""
    settings = Settings(seed=seed, learning=LEARNING, lists=Rules(objective=objective))
    shown = closed_loop(Shop(seed, shoppers=SHOPPERS, pages_a_day=4000), settings, pages)
    return np.sum([(bool(page.clicked), page.revenue, page.margin) for page in shown], axis=0)


if __name__ == "__main__":
    seeds, pages = [*map(int, sys.argv[1:]), *(6, 16_000)[len(sys.argv) - 1 :]]
    usual = np.array([earnings(seed, "interest", pages) for seed in range(seeds)])
    print(f"Over {pages:,} pages of {seeds} simulated shops, against `interest`:", flush=True)
    gains = {}
    for objective in ("revenue", "margin"):
        ratios = np.array([earnings(seed, objective, pages) for seed in range(seeds)]) / usual - 1
        gains[objective] = dict(zip(MEASURES, map(mean_of, ratios.T), strict=True))
        print(
            objective,
            *(f"{name} {gain:+.1%}" for name, gain in gains[objective].items()),
            sep="  ",
            flush=True,
        )
    sys.exit(any(gain[objective].value <= 0 for objective, gain in gains.items()))
