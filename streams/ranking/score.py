"""Turns candidates into features, and features into scores."""

from ...models.kernels.bits import squash_vector, unsigned
from ...models.kernels.compiled import inline_part, part
from ...models.kernels.records import Floats
from ...models.kernels.simd import WIDTH, Vector, dot, filled, load, store
from ...models.online import ranker
from ...models.online.features import FEATURES, TABLE, by_column
from ...models.online.labels import BUY, FOR_STRANGERS, NEXT
from ..model.arrays import ServedSite
from ..state.user_record import User
from .features import describe, prepare
from .features.situation import describe_situation
from .workspace import PlanRecord, RankingContext, Work

TAIL = FEATURES - WIDTH
UNSQUASHED = by_column({feature.name: 1 for feature in TABLE if not feature.squashed})


@inline_part
def _squashed(values: Vector, used: Vector, kept: Vector) -> Vector:
    return squash_vector(values) * (used - used * kept) + values * (used * kept)


@inline_part
def squash_features(x: Floats, count: int, plan: PlanRecord) -> None:
    """Whole vectors cover a row. The last overlaps the one before, so it is read first."""
    for row in range(count):
        tail = _squashed(load(x, (row, TAIL)), load(plan.used, TAIL), load(UNSQUASHED, TAIL))
        for at in range(0, TAIL, WIDTH):
            store(
                x,
                (row, at),
                _squashed(load(x, (row, at)), load(plan.used, at), load(UNSQUASHED, at)),
            )
        store(x, (row, TAIL), tail)


@inline_part
def _score_by_network(work: Work, site: ServedSite, which: int) -> None:
    work.ranker = which
    ranker.score(
        site.weights[which], work.x, work.situation, work.candidate_count, work.hidden, work.opinions
    )
    for row in range(work.candidate_count):
        work.bases[row] = work.scores[row]
        work.scores[row] += work.opinions[row]


@part
def score_candidates(work: Work, user: User, plan: PlanRecord, context: RankingContext) -> None:
    """Fill `work.x` and `work.scores`, which are log odds."""
    prepare(work, user, plan, context)
    for row in range(work.candidate_count):
        for at in range(0, FEATURES, WIDTH):
            store(work.x, (row, min(at, TAIL)), filled(0))
        describe(work.x[row], work.met[unsigned(work.candidates[row])], work, user, context)
    squash_features(work.x, work.candidate_count, plan)
    for row in range(work.candidate_count):
        work.scores[row] = dot(ranker.linear_terms(plan.linear, 0, work.x, row), 1) if plan.adjusted else 0
    if plan.learned:
        describe_situation(work, user, context)
        if plan.task == BUY:
            _score_by_network(work, context.items.site[0], NEXT)
        _score_by_network(
            work, context.items.site[0], plan.task if user.entries else FOR_STRANGERS[plan.task]
        )
