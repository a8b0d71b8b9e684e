"""How often the user was shown the candidate, and passed it by."""

from ....models.kernels.compiled import inline_part
from ....models.kernels.records import Floats
from ....models.online.features import column
from ...state.user_record import User
from ..workspace import Met, RankingContext, Work, put

IGNORED = column("ignored")


@inline_part
def describe(x: Floats, met: Met, work: Work, user: User, context: RankingContext) -> None:
    put(x, IGNORED, met.ignored)
