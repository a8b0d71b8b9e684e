"""The study of Iwanaga et al.: F1 of the top N against the next day's purchases.

Each of a log's last days is predicted by models that have learned from all earlier events. The figures
are findings, not targets.
"""

from collections import defaultdict
from itertools import product
from typing import Any

import numpy as np

from clickwise.evaluation.shop import Shop
from clickwise.models import Interactions, make_model
from clickwise.models.batch.interactions import PURCHASE
from clickwise.schemas.durations import DAY

from .common import log, print_table

LENGTHS = np.arange(1, 101)
SHOWN = (1, 3, 10, 30, 100)
TABLES = {"MCC": "mcc", "EMP": "empirical", "Rece": "recency", "Freq": "frequency"}
FILTERS = {
    "table alone": "mcc:",
    "user-based, cosine": "user-cf:",
    "user-based, Pearson": "user-cf:similarity=pearson,",
    "NMF": "nmf:",
}
UNITS = ("view", "session", "day")


def f1_curves(data: Interactions, descriptions: dict[Any, list[str]], days: int) -> dict[Any, np.ndarray]:
    """[buyer and day, N] for each key, averaged over its models, on the log's last whole `days`."""
    curves = defaultdict(list)
    tiebreak = np.random.default_rng(0).permutation(len(data.items))
    for day in range(data.now // DAY - days, data.now // DAY):
        past = data.select(data.time < day * DAY)
        bought = data.select((data.time // DAY == day) & (data.kind == PURCHASE)).matrix()
        buyers = np.flatnonzero((np.diff(bought.indptr) > 0) & (np.diff(past.matrix().indptr) > 0))
        wanted, users = bought[buyers].toarray()[:, tiebreak] > 0, [data.users[one] for one in buyers]
        for key, models in descriptions.items():
            found = []
            for description in models:
                scores = make_model(description).fit(past).scores(users)[:, tiebreak]
                top = np.argsort(-scores, axis=1, kind="stable")[:, : len(LENGTHS)]
                hits = np.take_along_axis(wanted, top, axis=1).cumsum(axis=1)
                found.append(2 * hits / (LENGTHS + wanted.sum(axis=1, keepdims=True)))
            curves[key].append(np.mean(found, axis=0))
    return {key: np.concatenate(parts) for key, parts in curves.items()}


def mean_and_gap(curves: np.ndarray, reference: np.ndarray) -> str:
    """F1@3, starred if it differs from the reference's by more than two standard errors."""
    gaps = (curves - reference)[:, 2]
    return f"{curves[:, 2].mean():.3f}" + "\\*" * int(abs(gaps.mean()) > 2 * gaps.std() / len(gaps) ** 0.5)


def tmall() -> None:
    data, descriptions = log("tmall"), {}
    for frequency, use, table in product(("view", "day"), FILTERS, TABLES):
        descriptions[frequency, use, table] = [f"{FILTERS[use]}shape={TABLES[table]},frequency={frequency}"]
    for use, table in product(("table alone", "user-based, cosine", "NMF"), TABLES):
        sampled = f"{FILTERS[use]}shape={TABLES[table]},sample=0.01"
        descriptions["view", f"{use}, 1%", table] = [f"{sampled},seed={seed}" for seed in range(3)]
    curves = f1_curves(data, descriptions, days=7)
    model = make_model("mcc").fit(data)
    count = len(next(iter(curves.values())))
    print(f"tmall: {count} buyer-days; about {model.chosen.sum()} purchases train a table.\n")
    rows = []
    for frequency, use in dict.fromkeys(key[:2] for key in curves):
        row = [curves[frequency, use, table] for table in TABLES]
        means = np.array([one.mean(axis=0) for one in row])
        best = int((means[0] >= means.max(axis=0)).sum())
        rows.append([use, frequency, *(mean_and_gap(one, row[0]) for one in row), best])
    print_table(["F1@3", "Frequency", *TABLES, "Values of N with MCC best"], rows)
    by_length = {table: curves["view", "table alone", table].mean(axis=0) for table in TABLES}
    rows = [[table, *(float(f1[n - 1]) for n in SHOWN)] for table, f1 in by_length.items()]
    print_table(["Table alone", *(f"F1@{n}" for n in SHOWN)], rows)


def shop() -> None:
    events, _ = Shop(0, shoppers=1500, pages_a_day=8000).log(days=36)
    descriptions = {units: ["mcc:recency={},frequency={}".format(*units)] for units in product(UNITS, UNITS)}
    curves = f1_curves(Interactions.from_events([events]), descriptions, days=7)
    reference = curves["day", "view"]
    print(f"Simulated shop, MCC alone: {len(reference)} buyer-days.\n")
    rows = [
        [f"{one} recency", *(mean_and_gap(curves[one, other], reference) for other in UNITS)] for one in UNITS
    ]
    print_table(["F1@3", *(f"{unit} frequency" for unit in UNITS)], rows)


def check() -> None:
    tmall()
    shop()
