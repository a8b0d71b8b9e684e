"""The probability table of the pyoptbook log, and the time that a large table takes."""

import numpy as np

from clickwise.models import ProbabilityTable
from clickwise.models.online.shape_fit import fit_table, log_likelihood, shape_constraints

from .common import data_file, log, print_table, timed

OPTIMUM = -10560.618


def broken(table: np.ndarray) -> float:
    """By how much the worst constraint is broken."""
    slack = shape_constraints(*table.shape, curved=True) @ table.ravel()
    return max(0.0, -slack.min(), -table.min(), table.max() - 1)


def check() -> bool:
    cells = np.loadtxt(data_file("reference/pyoptbook-table.csv"), delimiter=",", skiprows=1)
    their_pairs, their_chosen, their_table = cells[:, 2:].T.reshape(3, 7, 7)
    model = ProbabilityTable(recency_levels=7, frequency_levels=8, periods=1).fit(log("pyoptbook"))
    # The book drops pairs with over 7 views, which are the eighth column.
    pairs, chosen = model.pairs[:, :7], model.chosen[:, :7]
    same = np.array_equal(pairs, their_pairs) and np.array_equal(chosen, their_chosen)
    table = fit_table(pairs, chosen)
    gap, likelihood = np.abs(table - their_table).max(), log_likelihood(table, pairs, chosen)
    tmall = ProbabilityTable(periods=1, sample=0.2).fit(log("tmall"))
    large, seconds = timed(fit_table, tmall.pairs, tmall.chosen)
    empty, worst = (tmall.pairs == 0).sum(), max(broken(table), broken(large))
    rows = [
        ("Pairs, choices", f"{pairs.sum():,}, {chosen.sum():,}", "203,456, 2,038"),
        ("Every cell's counts equal", same, True),
        ("Largest difference in a cell", f"{gap:.1e}", "0.001"),
        ("Log-likelihood", likelihood, OPTIMUM),
        ("Worst broken constraint", f"{worst:.0e}", "rounding error"),
        (f"CPU-seconds for 24×16 with {empty} empty cells", seconds, "1"),
    ]
    print_table(["Figure", "Ours", "Target"], rows)
    return (
        same and gap <= 0.001 and abs(likelihood - OPTIMUM) <= 0.01 and worst < 1e-9 and seconds < 1 <= empty
    )
