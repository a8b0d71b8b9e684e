"""Co-visitation. These were summed on the way, as `neighbours.py` met the candidates."""

from ....models.kernels.bits import move_bytes
from ....models.kernels.compiled import inline_part
from ....models.kernels.records import Floats
from ....models.online.features import columns_of
from ...state.user_record import User
from ..workspace import LINK_FEATURES, Met, RankingContext, Work

FIRST = columns_of("links").start


@inline_part
def describe(x: Floats, met: Met, work: Work, user: User, context: RankingContext) -> None:
    move_bytes(x, 4 * FIRST, met.links, 0, 4 * LINK_FEATURES)
