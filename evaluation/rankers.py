"""Rankings of a period's cases, from a fitted model or from the engine."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace

from ..models.batch.base import Model
from ..schemas import Query
from ..schemas.recommendations import MAX_LIST_LENGTH
from .metrics import Ranking, auc
from .protocol import Case, Period, Protocol

if TYPE_CHECKING:
    from ..streams.embedded import Engine

CELLS = 2_000_000


def rank_by_model(model: Model, period: Period, protocol: Protocol) -> Iterator[Ranking]:
    columns, step = model.items.find(period.items), max(1, CELLS // len(model.items))
    for first in range(0, len(period.cases), step):
        cases = period.cases[first : first + step]
        for case, row in zip(cases, model.scores([case.user for case in cases]), strict=True):
            scores = row[columns]
            may = case.open(len(scores))
            scores[~may] = -np.inf
            ordered = np.sort(scores[may])
            top = _best(scores, ordered[-protocol.depth :])
            items = [period.items[place] for place in top.tolist()]
            hits = np.isin(top, case.targets)
            area = np.nan if case.context else auc(ordered, scores[case.targets])
            yield Ranking(case.user, items, hits, case.wanted, area)


def rank_by_context(model: Model, period: Period, protocol: Protocol) -> Iterator[Ranking]:
    """The model's nearest items to the context, and after them the popular ones."""
    for case in period.cases:
        may, depth = case.open(len(period.items)), protocol.depth
        near = [one.item for one in model.similar(case.context, depth + len(case.barred)) if one.score > 0]
        places = [*period.items.find(near).tolist(), *np.flatnonzero(may)[:depth].tolist()]
        top = list(dict.fromkeys(place for place in places if place >= 0 and may[place]))[:depth]
        items = [period.items[place] for place in top]
        yield Ranking(case.user, items, np.isin(top, case.targets), case.wanted, np.nan)


def _best(scores: np.ndarray, highest: np.ndarray) -> np.ndarray:
    """The places of the `highest` scores, best first, and the earlier first among equals."""
    if not len(highest):
        return np.zeros(0, int)
    above = np.flatnonzero(scores > highest[0])
    top = np.concatenate([above, np.flatnonzero(scores == highest[0])[: len(highest) - len(above)]])
    return top[np.argsort(-scores[top], kind="stable")]


def rank_by_engine(engine: Engine, period: Period, protocol: Protocol) -> Iterator[Ranking]:
    """The top n is the very list that is served, exploration included. A longer list continues it."""
    random = np.random.default_rng(period.start)
    for case in period.cases:
        query = Query(purpose=protocol.purpose, context=case.context)
        lists = (
            engine.recommend(case.user, replace(query, n=n), period.time).items
            for n in (protocol.n, protocol.depth)
        )
        items = list(dict.fromkeys(entry.item for entries in lists for entry in entries))[: protocol.depth]
        hits = np.isin(period.items.find(items), case.targets)
        yield Ranking(case.user, items, hits, case.wanted, _sampled_auc(engine, query, period, case, random))


def _sampled_auc(
    engine: Engine, query: Query, period: Period, case: Case, random: np.random.Generator
) -> float:
    """The engine scores at most a list's worth of items. A uniform sample gives AUC without bias."""
    targets = random.permutation(case.targets)[: MAX_LIST_LENGTH // 4]
    pool = np.arange(len(period.items)) if case.among is None else case.among
    drawn = random.choice(pool, min(len(pool), MAX_LIST_LENGTH // 2), replace=False)
    others = drawn[~np.isin(drawn, np.concatenate([case.targets, case.barred]))]
    if not len(targets) or not len(others) or case.context:
        return np.nan
    items = tuple(period.items[place] for place in (*targets, *others))
    entries = engine.recommend(case.user, replace(query, n=len(items), candidates=items), period.time).items
    given = {entry.item: entry.score for entry in entries}
    scores = np.array([given.get(item, -np.inf) for item in items])
    return auc(np.sort(scores), scores[: len(targets)])
