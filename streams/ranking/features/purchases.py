"""How often and how regularly the user has bought the candidate, and whether it is due."""

import math

from ....models.kernels.compiled import inline_part
from ....models.kernels.records import Floats
from ....models.online.features import column
from ....models.online.history_levels import cell_of
from ...state.user_record import User
from ..candidates.repeats import days_since_bought, run_out
from ..candidates.sources import basket_heat_of
from ..workspace import Met, RankingContext, Work, put

BASKETS, HEAT, SHARE, RECENCY = map(column, ("baskets", "basket_heat", "basket_share", "recency_in_baskets"))
PROBABILITY, DAYS_SINCE = column("basket_probability"), column("days_since_bought")
INTERVAL, DUE = column("own_interval"), column("due")


@inline_part
def describe(x: Floats, met: Met, work: Work, user: User, context: RankingContext) -> None:
    if not (met.entry and user.history[met.entry - 1].purchases):
        return
    entry, site = user.history[met.entry - 1], context.items.site[0]
    ago = user.baskets - entry.basket
    put(x, BASKETS, entry.purchases)
    put(x, HEAT, basket_heat_of(user, entry))
    put(x, SHARE, entry.purchases / (user.baskets + 2))
    put(x, RECENCY, 1 / (1 + ago))
    put(x, PROBABILITY, site.ratings[cell_of(ago, entry.purchases)])
    put(x, DAYS_SINCE, days_since_bought(entry, context))
    put(x, INTERVAL, entry.interval)
    # It peaks at the usual interval. Long after that, the habit has more likely ended.
    run = run_out(entry, context, met.slot)[1]
    put(x, DUE, run * run if run < 1 else 1 / math.sqrt(run))
