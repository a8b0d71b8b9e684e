"""Averages the workers' rankers, each by its share of the latest examples."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ...models.online.features import NAMES, SITUATION_NAMES
from ...models.online.labels import NEXT, RANKERS
from ..contracts.messages import Weights
from ..model.model import Model
from ..state.item_record import RANKER, Ranker, encode
from ..state.store import Row

MEMORY = 512
"""A worker's share halves with so many examples of the others."""


def fold_rankers(model: Model, sent: Sequence[Weights]) -> list[Row]:
    """The rows of the rankers that have news."""
    rankers = {RANKERS[NEXT]: model.rankers[RANKERS[NEXT]]} if model.site.weights else {}
    for name in dict.fromkeys(one.name for one in sent):
        rankers[name] = _average(model.rankers.get(name), [one for one in sent if one.name == name])
    return [(RANKER + name.encode(), encode(ranker)) for name, ranker in rankers.items()]


def _average(stored: Ranker | None, sent: list[Weights]) -> Ranker:
    """The stored average stands in for the workers that sent nothing this time."""
    examples = sum(one.examples for one in sent)
    faded = {
        worker: count * 2 ** (-examples / MEMORY)
        for worker, count in (stored.senders if stored else {}).items()
    }
    senders = Counter({worker: count for worker, count in faded.items() if count >= 1})
    for one in sent:
        senders[one.learner] += one.examples
    latest = {one.learner: one.ranker.network for one in sent}
    copies, shares = [*latest.values()], [senders[worker] for worker in latest]
    if stored:
        copies.append(stored.network)
        shares.append(senders.total() - sum(shares))
    mean = np.average(copies, axis=0, weights=shares).astype(np.float32)
    examples += stored.examples if stored else 0
    return Ranker(mean.tobytes(), NAMES, SITUATION_NAMES, examples, dict(senders))
