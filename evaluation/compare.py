"""Compares models on a log.

>>> from clickwise.evaluation.shop import Shop
>>> events, catalog = Shop().log(days=5)
>>> [scores.model for scores in compare(events, ["als"], catalog).result.scores]
['trending', 'history', 'als']
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import msgspec

from ..models.batch.base import Model
from ..models.batch.making import make_model
from ..models.batch.registry import MODELS
from ..schemas import CleanEvent, Item, Settings
from ..schemas.errors import WrongCallError
from .baselines import BASELINES
from .intervals import mean_of
from .metrics import Ranking, Scores, ndcg, score, user_numbers
from .outcomes import OUTCOMES
from .protocol import Period, Protocol, batches, periods_of, visit_gap
from .rankers import rank_by_context, rank_by_engine, rank_by_model

SERVED = ("blend", "mf", "recency-frequency", "covisitation")


class Result(msgspec.Struct):
    version: int
    protocol: Protocol
    exclude_seen: bool
    events: int
    items: int
    """The size of the catalog that was ranked."""
    periods: int
    lists: int
    baseline: str
    """The better of the two, by NDCG."""
    scores: list[Scores]


@dataclass(frozen=True)
class Comparison:
    result: Result
    last: Period
    fitted: dict[str, Model]
    """The batch models, as they were at the start of the last period."""


def check_names(names: Sequence[str], seed: int = 0) -> dict[str, Model | None]:
    """Each name with its unfitted model, or None for a baseline or one that the engine serves."""
    models: dict[str, Model | None] = {}
    for name in (name.strip().lower() for name in names):
        if name not in (*SERVED, *BASELINES) and name.partition(":")[0] not in MODELS:
            raise WrongCallError(f"Unknown model {name!r}. The models are {', '.join((*SERVED, *MODELS))}.")
        models[name] = None if name in (*SERVED, *BASELINES) else make_model(name, seed=seed)
    return models


def compare(
    events: list[CleanEvent],
    names: Sequence[str],
    catalog: Sequence[Item] = (),
    settings: Settings | None = None,
    protocol: Protocol | None = None,
    on_progress: Callable[[float, float], None] = lambda done, total: None,
) -> Comparison:
    """Judge the named models and the baselines on `events`, which are in time order."""
    settings, protocol = settings or Settings(), protocol or Protocol()
    baselines = OUTCOMES[protocol.purpose].baselines
    models = check_names([*baselines, *names], settings.seed)
    periods = periods_of(events, catalog, settings, protocol)
    rankings: dict[str, list[Ranking]] = {name: [] for name in models}
    for place, (name, model) in enumerate(models.items()):
        if name in SERVED:
            answers = _served(name, events, periods, settings, protocol)
        else:
            answers = (_fitted(name, model, period, settings, protocol) for period in periods)
        for number, answer in enumerate(answers, 1):
            rankings[name] += answer
            on_progress(place + number / len(periods), len(models))
    size = len({item for period in periods for item in period.items})
    scores = {name: score(name, rankings[name], protocol.n, protocol.depth, max(size, 1)) for name in models}
    baseline = max(baselines, key=lambda name: scores[name].ndcg.value)
    users, floor = user_numbers(rankings[baseline]), ndcg(rankings[baseline], protocol.n)
    for name in models.keys() - {baseline}:
        scores[name].ndcg_gain = mean_of(ndcg(rankings[name], protocol.n) - floor, groups=users)
    counts = len(events), size, len(periods), len(users)
    result = Result(1, protocol, settings.exclude_seen, *counts, baseline, list(scores.values()))
    return Comparison(result, periods[-1], {name: model for name, model in models.items() if model})


def _fitted(
    name: str, model: Model | None, period: Period, settings: Settings, protocol: Protocol
) -> Iterator[Ranking]:
    by_context = bool(period.cases[0].context)
    if model:
        model.fit(period.past, period.catalog)
    else:
        model = BASELINES[name].fit(period.past, period.catalog, visit_gap(settings))
        by_context &= BASELINES[name].by_visit
    return (rank_by_context if by_context else rank_by_model)(model, period, protocol)


def _served(
    name: str, events: list[CleanEvent], periods: list[Period], settings: Settings, protocol: Protocol
) -> Iterator[list[Ranking]]:
    from ..streams.embedded import Engine

    # In memory, so that a configured service's state is never touched, and with one model for all users.
    settings = msgspec.structs.replace(settings, model=name, state=None, variants={})
    with Engine(settings, only_requested=True) as engine:
        engine.list_items(list(periods[0].catalog), events[0].time)
        done = 0
        for period in periods:
            engine.replay(batches(events, done, period.start))
            engine.fold()
            done = period.start
            yield list(rank_by_engine(engine, period, protocol))
