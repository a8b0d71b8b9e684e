"""Which of a user's own items are worth showing them again."""

from ....models.kernels.compiled import inline_part
from ....models.online.people import minute_of
from ....models.online.sales import SOONEST_REBUY
from ....schemas.durations import DAY, MINUTE
from ...model.arrays import ServedSite
from ...model.category_sales import rebuying
from ...state.user_record import IN_CART, HistoryEntry, User
from ..workspace import MOSTLY_NEW, NOT_OWNED, RankingContext

JUST_SEEN = 3
CART_LIFE = 14 * DAY
"""No event says that a cart was emptied."""
COMES_ROUND = 0.2
"""The least share of repeats among an item's purchases, for it to be bought again at all."""
NEARLY_DUE = 0.7
USUAL_RETURN_RATE = 0.025


@inline_part
def returning(site: ServedSite) -> float:
    """1 on a site where people come back to items as a shop's do, and near 0 where nobody does."""
    return min(site.return_rate / USUAL_RETURN_RATE + 1e-3, 1.0)


@inline_part
def days_since_bought(entry: HistoryEntry, context: RankingContext) -> float:
    return max(minute_of(context.request[0].now) - entry.bought, 0) * (MINUTE / DAY)


@inline_part
def run_out(entry: HistoryEntry, context: RankingContext, slot: int) -> tuple[float, float]:
    """The item's rate of repeats, and the share of the user's usual interval that has passed."""
    rate, days = rebuying(context.items, slot)
    if entry.interval:
        days = entry.interval + (days - entry.interval) * 0.5 / entry.purchases**2
    return rate, days_since_bought(entry, context) / days


@inline_part
def in_cart(entry: HistoryEntry, context: RankingContext) -> bool:
    return entry.kinds & IN_CART > 0 and context.request[0].now - entry.last < CART_LIFE


@inline_part
def may_repeat(user: User, own: int, context: RankingContext, at: int) -> bool:
    """For the history entry at `at`, under a purpose's rule for the user's own items."""
    entry = user.history[at]
    if own not in (NOT_OWNED, MOSTLY_NEW):
        return True
    visiting = context.request[0].now - user.time <= context.config[0].session
    just_seen = visiting and at >= user.entries - JUST_SEEN and entry.moment >= user.session_moment
    if in_cart(entry, context) or (just_seen and own == MOSTLY_NEW):
        return False
    if not entry.purchases:
        return True
    rate, run = run_out(entry, context, user.slots[at])
    used_up = (
        run >= NEARLY_DUE if own == MOSTLY_NEW else days_since_bought(entry, context) * DAY >= SOONEST_REBUY
    )
    return rate >= COMES_ROUND and used_up
