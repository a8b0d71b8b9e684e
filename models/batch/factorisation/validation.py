"""Chooses the number of factors by how well each finds held-out items."""

from collections.abc import Iterable
from dataclasses import fields, replace

import numpy as np

from ....schemas import Item
from ....schemas.errors import WrongCallError
from ..interactions import Interactions
from .factor_model import FactorModel

FACTOR_COUNTS = (2, 4, 8, 16, 32, 64, 128, 256)
_MAX_USERS = 2000


def choose_factors(
    model: FactorModel, data: Interactions, catalog: Iterable[Item] = ()
) -> tuple[int, dict[int, float]]:
    """The best of FACTOR_COUNTS for a model with these options, and the NDCG@10 of each one tried.

    The last fifth of the items that each user found is held out. The search ends when two counts in a
    row are worse than the best. `model` itself is not changed.
    """
    if "factors" not in {option.name for option in fields(model) if option.init}:
        raise WrongCallError(f"{model.name} has no number of factors to choose.")
    held = _latest_finds(data)
    if not held.any():
        raise WrongCallError("Choosing the number of factors needs users with at least two items.")
    train, wanted, entries = data.select(~held), data.select(held).matrix(), list(catalog)
    users = np.random.default_rng(model.seed).permutation(np.unique(data.user[held]))[:_MAX_USERS]
    discounts = 1 / np.log2(np.arange(2, 12))
    results: dict[int, float] = {}
    for count in FACTOR_COUNTS:
        trial, gains = replace(model, factors=count).fit(train, entries, model.user_features), []
        for user in users:
            targets = data.items.in_row(wanted, user)
            hits = [entry.item in targets for entry in trial.recommend(data.users[user], exclude_seen=True)]
            gains.append(discounts[: len(hits)] @ hits / discounts[: len(targets)].sum())
        results[count] = float(np.mean(gains))
        if len(results) > 2 and max(list(results.values())[-2:]) < max(results.values()):
            break
    return max(results, key=results.__getitem__), results


def _latest_finds(data: Interactions) -> np.ndarray:
    """A mask of all events of each user's last-found items."""
    keys = data.user.astype(np.int64) * len(data.items) + data.item
    _, first, pair = np.unique(keys, return_index=True, return_inverse=True)
    owner = data.user[first]
    sizes = np.bincount(owner)
    place = np.empty(len(first), np.int64)
    place[np.lexsort((first, owner))] = np.arange(len(first)) - (np.cumsum(sizes) - sizes)[owner]
    return (place >= np.maximum(4 * sizes // 5, 1)[owner])[pair]
