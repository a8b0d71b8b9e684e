"""How much of the user's latest interest went to the candidate's category."""

from ....models.kernels.bits import unsigned
from ....models.kernels.compiled import inline_part
from ....models.kernels.records import Floats
from ....models.online.features import SCALES, column
from ...state.user_record import User
from ..workspace import Met, PlanRecord, RankingContext, Work, among_sources

SAME_CATEGORY = column("same_category")
CATEGORY_SOURCES = 16


@inline_part
def prepare(work: Work, user: User, plan: PlanRecord, context: RankingContext) -> None:
    count = 0
    for nth in range(min(work.source_count, CATEGORY_SOURCES)):
        category, weights = context.items.item_features[work.sources[nth]].category, work.source_weights[nth]
        if category:
            work.categories[count] = category
            work.category_weights[count] = SCALES[SAME_CATEGORY] * (weights[1] + weights[2])
            count += 1
    work.category_count = count


@inline_part
def describe(x: Floats, met: Met, work: Work, user: User, context: RankingContext) -> None:
    category = context.items.item_features[unsigned(met.slot)].category
    for at in range(work.category_count):
        if work.categories[at] == category and not among_sources(work, met):
            x[SAME_CATEGORY] += work.category_weights[at]
