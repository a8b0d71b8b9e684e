"""How often the candidate was in one basket with the list's sources."""

from ....models.kernels.compiled import inline_part
from ....models.kernels.records import Floats
from ....models.online.features import column
from ...state.user_record import User
from ..workspace import Met, RankingContext, Work, put

WITH_BOUGHT = column("with_bought")


@inline_part
def describe(x: Floats, met: Met, work: Work, user: User, context: RankingContext) -> None:
    put(x, WITH_BOUGHT, met.bought)
