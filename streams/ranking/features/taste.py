"""The candidate's factor against the user's, and against their lasting taste."""

from ....models.kernels.bits import unsigned
from ....models.kernels.compiled import inline_part
from ....models.kernels.records import Floats
from ....models.kernels.simd import dot, load, store
from ....models.online.factors import lasting_taste
from ....models.online.features import SCALES, column
from ...state.user_record import User
from ..workspace import Met, PlanRecord, RankingContext, Work, put
from .popularity import described

TASTE, ANGLE, LASTING, DISTINCT = map(column, ("taste", "taste_angle", "lasting_taste", "distinct_taste"))
MAINSTREAM, PUBLISHED = column("mainstream"), column("published_taste")


@inline_part
def prepare(work: Work, user: User, plan: PlanRecord, context: RankingContext) -> None:
    states, shared = context.items.states, context.items.site[0].factors
    lasting, distinct = lasting_taste(states, user.slots, user.entries, shared, work.scratch)
    store(work.lasting_taste, (0, 0), lasting * SCALES[LASTING])
    store(work.lasting_taste, (1, 0), distinct * SCALES[DISTINCT])


@inline_part
def describe(x: Floats, met: Met, work: Work, user: User, context: RankingContext) -> None:
    items, slot = context.items, unsigned(met.slot)
    item, factor = described(items, met.slot), load(items.states, (slot, 0))
    affinity = dot(load(work.taste, 0), factor)
    put(x, TASTE, affinity * (item.per_length > 0))
    put(x, ANGLE, affinity * item.per_length)
    x[LASTING] = dot(load(work.lasting_taste, (0, 0)), factor) * item.per_length
    x[DISTINCT] = dot(load(work.lasting_taste, (1, 0)), factor) * item.per_length
    put(x, MAINSTREAM, item.mainstream)
    if items.site[0].has_published:
        put(x, PUBLISHED, dot(load(work.published_taste, 0), load(items.published, (slot, 0))))
