"""How lately, how often and in what way the user has touched the candidate."""

from ....models.kernels.compiled import inline_part
from ....models.kernels.records import Floats
from ....models.online.attribution import CART, LIKE, PURCHASE
from ....models.online.features import column
from ....schemas.durations import DAY, MINUTE
from ...model.stream_time import age
from ...state.user_record import User
from ..candidates.sources import heat_of
from ..workspace import Met, RankingContext, Work, put

SEEN, IN_MOMENTS, IN_ITEMS = map(column, ("seen", "recency_in_moments", "recency_in_items"))
IN_DAYS, TOUCHES, MOMENTS = map(column, ("recency_in_days", "repeat_touches", "repeat_moments"))
HEAT, IN_SESSION, WANTED, BOUGHT, BURST = map(column, ("heat", "in_session", "wanted", "bought", "burst"))
JUST_BOUGHT = 5


@inline_part
def describe(x: Floats, met: Met, work: Work, user: User, context: RankingContext) -> None:
    if not met.entry:
        return
    entry = user.history[met.entry - 1]
    put(x, SEEN, 1)
    put(x, IN_MOMENTS, 1 / (1 + user.moment - entry.moment))
    put(x, IN_ITEMS, 1 / (1 + user.entries - met.entry))
    put(x, IN_DAYS, DAY / (age(context.items.site[0], entry.last, context.request[0].now) + MINUTE))
    put(x, TOUCHES, entry.count - 1)
    put(x, MOMENTS, entry.moments - 1)
    put(x, HEAT, heat_of(user, entry))
    put(x, IN_SESSION, entry.moment >= user.session_moment)
    put(x, WANTED, entry.kinds & (1 << LIKE | 1 << CART) > 0)
    put(x, BOUGHT, JUST_BOUGHT if entry.moment_kinds & 1 << PURCHASE else entry.kinds >> PURCHASE & 1)
    put(x, BURST, entry.moment_count - 1)
