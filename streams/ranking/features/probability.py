"""The candidate's cell in the recency/frequency table."""

from ....models.kernels.compiled import inline_part
from ....models.kernels.records import Floats
from ....models.online.features import column
from ....models.online.history_levels import cell_of
from ...state.user_record import User
from ..workspace import Met, RankingContext, Work, put

PROBABILITY = column("probability")


@inline_part
def describe(x: Floats, met: Met, work: Work, user: User, context: RankingContext) -> None:
    if met.entry:
        entry = user.history[met.entry - 1]
        put(x, PROBABILITY, context.items.site[0].ratings[cell_of(user.moment - entry.moment, entry.count)])
