"""Data, clocks, metrics and tables for the checks. The metrics are written out, apart from the product's."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from real_data import DATA
from scipy.stats import rankdata

from clickwise.models import Interactions
from clickwise.schemas import Item, Settings
from clickwise.schemas.readers.logs import read_events


def data_file(name: str) -> Path:
    path = DATA / name
    if not path.exists():
        raise SystemExit(f"{name} is not in the folder that CLICKWISE_DATA names.")
    return path


def log(name: str) -> Interactions:
    return Interactions.from_events(read_events([data_file(f"logs/{name}.csv.gz")], Settings()))


def ratings(name: str) -> Interactions:
    """A MovieLens file, in the file's order."""
    users, items, stars, _ = np.loadtxt(data_file(f"ml-100k/{name}"), np.int64).T
    return Interactions.from_columns(users, items, values=stars)


def films() -> list[Item]:
    """MovieLens's films with their genres, and no title."""
    rows = [line.split("|") for line in data_file("ml-100k/u.item").read_text("latin-1").splitlines()]
    return [
        Item(row[0], tags=tuple(str(at) for at, flag in enumerate(row[5:]) if flag == "1")) for row in rows
    ]


def timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    """A call's result and CPU-seconds."""
    start = time.process_time()
    return function(*arguments, **options), time.process_time() - start


def precision_and_auc(scores: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Mean precision@10 and AUC over the rows of the mask `wanted` that have any item."""
    scores, wanted = scores[wanted.any(axis=1)], wanted[wanted.any(axis=1)]
    hits = np.take_along_axis(wanted, np.argpartition(-scores, 10)[:, :10], axis=1)
    good = wanted.sum(axis=1)
    above = (rankdata(scores, axis=1) * wanted).sum(axis=1) - good * (good + 1) / 2
    return np.array([hits.mean(), np.mean(above / (good * (wanted.shape[1] - good)))])


def print_table(header: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    header = list(header)
    print("|", " | ".join(header), "|\n" + "|---" * len(header) + "|")
    for row in rows:
        print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row), "|")
    print(flush=True)
