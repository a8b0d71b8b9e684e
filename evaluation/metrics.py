"""How good a model's rankings were."""

from dataclasses import dataclass

import msgspec
import numpy as np

from .intervals import Estimate, mean_of


@dataclass(frozen=True)
class Ranking:
    """One model's answer to one case."""

    user: str
    items: list[str]
    hits: np.ndarray
    """For each of `items`, whether the user went on to touch it."""
    wanted: int
    auc: float
    """NaN if there is no target, or nothing else, among the items that could be ranked."""


class Scores(msgspec.Struct):
    model: str
    precision: Estimate
    recall: Estimate
    f1: Estimate
    ndcg: Estimate
    auc: Estimate | None
    coverage: Estimate
    f1_by_n: list[Estimate]
    """For N = 1, 2, 3 and so on."""
    ndcg_gain: Estimate | None = None
    """Over the better baseline, list by list."""


def auc(ordered: np.ndarray, targets: np.ndarray) -> float:
    """The chance that a target outscores another item, a tie counting half.

    `ordered` holds all scores, rising, and `targets` those of them that belong to targets.
    """
    hits, others = len(targets), len(ordered) - len(targets)
    if not hits or not others:
        return np.nan
    beaten = (
        np.searchsorted(ordered, targets, "left") + np.searchsorted(ordered, targets, "right")
    ).sum() / 2
    return float(beaten - hits * hits / 2) / (hits * others)


def ndcg(rankings: list[Ranking], n: int) -> np.ndarray:
    discounts = 1 / np.log2(np.arange(n) + 2)
    ideal = discounts.cumsum()[[min(ranking.wanted, n) - 1 for ranking in rankings]]
    return _hits(rankings, n) @ discounts / ideal


def score(model: str, rankings: list[Ranking], n: int, depth: int, catalog_size: int) -> Scores:
    """Means over the lists. A user's lists of different periods count as one observation."""
    users = user_numbers(rankings)
    found, wanted = _hits(rankings, depth).cumsum(axis=1), np.array([ranking.wanted for ranking in rankings])
    f1 = [_share(2 * found[:, size - 1] / (size + wanted), users) for size in range(1, depth + 1)]
    aucs = np.array([ranking.auc for ranking in rankings])
    defined = ~np.isnan(aucs)
    return Scores(
        model,
        precision=_share(found[:, n - 1] / n, users),
        recall=_share(found[:, n - 1] / wanted, users),
        f1=f1[n - 1],
        ndcg=_share(ndcg(rankings, n), users),
        auc=_share(aucs[defined], users[defined]) if defined.any() else None,
        coverage=_coverage(rankings, users, n, catalog_size).as_share(),
        f1_by_n=f1,
    )


def user_numbers(rankings: list[Ranking]) -> np.ndarray:
    return np.unique(np.array([ranking.user for ranking in rankings], object), return_inverse=True)[1]


def _share(values: np.ndarray, users: np.ndarray) -> Estimate:
    return mean_of(values, groups=users).as_share()


def _hits(rankings: list[Ranking], depth: int) -> np.ndarray:
    hits = np.zeros((len(rankings), depth), bool)
    for row, ranking in zip(hits, rankings, strict=True):
        row[: len(ranking.hits)] = ranking.hits[:depth]
    return hits


def _coverage(rankings: list[Ranking], users: np.ndarray, n: int, catalog_size: int) -> Estimate:
    """The share of the catalog in anyone's top n. The interval is the jackknife's, over users."""
    sole_user: dict[str, int] = {}
    for ranking, user in zip(rankings, users.tolist(), strict=True):
        for item in ranking.items[:n]:
            if sole_user.setdefault(item, user) != user:
                sole_user[item] = -1
    lost = np.bincount(np.array([*sole_user.values()], int) + 1, minlength=users.max() + 2)[1:]
    share = len(sole_user) / catalog_size
    margin = 1.96 * float(np.sqrt(lost.var() * len(lost))) / catalog_size
    return Estimate(share, share - margin, share + margin) if len(lost) > 1 else Estimate(share)
