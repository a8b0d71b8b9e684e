"""Choice probabilities by recency and frequency, fitted under a shape.

A cell holds n (user, item) pairs, of which q were chosen afterwards. The constrained shapes maximise
sum q log x + (n - q) log(1 - x). Iwanaga, Nishimura, Sukegawa and Takano, "Improving collaborative
filtering recommendations by estimating user preferences from clickstream data" (2019).

>>> fit_table([[10, 10], [10, 10]], [[4, 2], [1, 1]], "monotone").round(2).tolist()
[[0.3, 0.3], [0.1, 0.1]]
"""

import functools
from typing import Any, Literal

import numpy as np
import scipy  # which loads each of its parts on first use
from numpy.typing import ArrayLike

Shape = Literal["mcc", "monotone", "empirical", "recency", "frequency"]

_POOLED_AXES = {"empirical": (), "recency": (1,), "frequency": (0,)}


def fit_table(
    pairs: ArrayLike, chosen: ArrayLike, shape: Shape = "mcc", start: ArrayLike | None = None
) -> np.ndarray:
    """Probabilities [recency, frequency]. Row 0 is the most recent, column 0 the least frequent.

    `start`, an earlier fit of this shape, only saves time.
    """
    pairs = np.maximum(np.asarray(pairs, np.float64), 0)
    chosen = np.clip(np.asarray(chosen, np.float64), 0, pairs)
    if shape in ("mcc", "monotone"):
        return _most_likely(pairs, chosen, shape == "mcc", start)
    trials, successes = (counts.sum(_POOLED_AXES[shape], keepdims=True) for counts in (pairs, chosen))
    return np.divide(successes, trials, out=np.zeros(pairs.shape), where=trials > 0)


def log_likelihood(table: np.ndarray, pairs: np.ndarray, chosen: np.ndarray) -> float:
    return float((scipy.special.xlogy(chosen, table) + scipy.special.xlog1py(pairs - chosen, -table)).sum())


def shape_constraints(rows: int, columns: int, curved: bool) -> Any:
    """The sparse matrix A for which a table x has the shape exactly when A @ x.ravel() >= 0."""

    def down(order: int) -> Any:
        return scipy.sparse.kron(np.diff(np.eye(rows), order, axis=0), scipy.sparse.eye(columns), "csr")

    def across(order: int) -> Any:
        return scipy.sparse.kron(scipy.sparse.eye(rows), np.diff(np.eye(columns), order, axis=0), "csr")

    return scipy.sparse.vstack([-down(1), across(1), *([down(2), -across(2)] if curved else [])], "csr")


@functools.lru_cache(8)
def _limits(rows: int, columns: int, curved: bool) -> Any:
    """The left side of a step's limits: the shape, then each cell from below and from above."""
    every = scipy.sparse.eye(rows * columns, format="csr")
    return scipy.sparse.vstack([-shape_constraints(rows, columns, curved), -every, every], "csc")


def _most_likely(pairs: np.ndarray, chosen: np.ndarray, curved: bool, start: ArrayLike | None) -> np.ndarray:
    """Newton's method: each step is a weighted least-squares fit under the shape."""
    total = pairs.sum()
    rate = chosen.sum() / total if total else 0.0
    table = np.full(pairs.shape, rate)
    if not 0 < rate < 1:
        return table
    # A trace of evidence at the overall rate settles empty cells, and keeps every cell inside (0, 1).
    trace = 1e-4 * min(1.0, total)
    successes, failures = chosen + trace * rate, pairs - chosen + trace * (1 - rate)
    limits = _limits(*pairs.shape, curved=curved)  # type: ignore[call-arg]
    if start is not None:
        table += 0.99 * (np.asarray(start) - table)
    for _ in range(60):
        slope = successes / table - failures / (1 - table)
        curvature = successes / table**2 + failures / (1 - table) ** 2
        step = _newton_step(table.ravel(), slope.ravel(), curvature.ravel(), limits).reshape(pairs.shape)
        gain = float((slope * step).sum())
        length = _step_length(table, step, successes, failures)
        table = table + length * step
        if gain < 1e-6 * min(1.0, total) or not length:
            break
    # Removes the solver's last rounding errors from the order of the cells.
    return np.maximum.accumulate(np.minimum.accumulate(table, axis=0), axis=1)


def _newton_step(table: np.ndarray, slope: np.ndarray, curvature: np.ndarray, limits: Any) -> np.ndarray:
    import clarabel

    solver: Any = clarabel
    # The lowest and highest cells bound the rest, and may go 99% of the way to 0 and to 1.
    lowest, highest = int(table.size - 1 - table[::-1].argmin()), int(table.argmax())
    slack = np.maximum(-(limits @ table)[: -2 * table.size], 0)
    room = np.concatenate([slack, table - 0.01 * table[lowest], 1 - table])
    room[-table.size :] -= 0.01 * (1 - table[highest])
    settings = solver.DefaultSettings()
    settings.verbose = False
    unit = table.mean()
    places = np.arange(table.size + 1)
    diagonal = scipy.sparse.csc_matrix((curvature * unit**2, places[:-1], places))
    problem = diagonal, -slope * unit, limits, room / unit
    solution = solver.DefaultSolver(*problem, [solver.NonnegativeConeT(len(room))], settings).solve()
    return np.array(solution.x) * unit * ("Solved" in str(solution.status))


def _step_length(table: np.ndarray, step: np.ndarray, successes: np.ndarray, failures: np.ndarray) -> float:
    """The longest of 1, 1/2, 1/4... that raises the likelihood, or 0."""
    for length in 0.5 ** np.arange(30):
        up, down = length * step / table, -length * step / (1 - table)
        if (
            min(up.min(), down.min()) > -1
            and (successes * np.log1p(up) + failures * np.log1p(down)).sum() > 0
        ):
            return float(length)
    return 0.0
