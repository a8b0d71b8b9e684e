"""Hands a fitted model's item vectors to the item stage."""

import secrets
from typing import Any

import numpy as np

from ...models.online.factors import adopt
from ...schemas.errors import WrongCallError
from ..contracts.messages import Use, Vectors
from ..model.model import keys_of

ITEMS_A_PART = 300


def published_messages(
    item_partitions: int, name: str, items: list[str], vectors: np.ndarray, use: Use
) -> dict[int, list[Any]]:
    """Messages by item partition. A served model replaces the one served before."""
    if vectors.ndim != 2 or len(vectors) != len(items) or not np.isfinite(vectors).all():
        raise WrongCallError(f"The model {name!r} needs one vector of finite numbers for each item.")
    states, owners = adopt(vectors), keys_of(items) % np.uint64(item_partitions)
    model, messages = f"{name[:40]} {secrets.token_hex(4)}", {}
    for partition in range(item_partitions):
        own = np.flatnonzero(owners == partition)
        parts = np.array_split(own, len(own) // ITEMS_A_PART + 1)
        messages[partition] = [
            Vectors(
                model, use, [items[at] for at in part.tolist()], states[part].tobytes(), part is parts[-1]
            )
            for part in parts
        ]
    return messages
