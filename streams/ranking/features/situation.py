"""What the ranker knows of the user and the moment."""

from ....models.kernels.bits import squash
from ....models.kernels.compiled import part
from ....models.online.features import SITUATION
from ....schemas.durations import DAY, MINUTE
from ...model.stream_time import age
from ...state.item_row import TRENDS
from ...state.user_record import User
from ..workspace import RankingContext, Work
from .popularity import VISITS, YOUTH, described

BIAS, IDLE_KNOWN, IDLE, NEW_SESSION = map(SITUATION.index, ("bias", "idle_known", "idle", "new_session"))
LENGTH, RETURN_SHARE, SESSION = map(SITUATION.index, ("history_length", "return_share", "session_length"))
MOMENT_SIZE, PACE, REPEAT = map(SITUATION.index, ("moment_size", "pace", "last_was_repeat"))
MOMENTS, LAST_GAP, LULL = map(SITUATION.index, ("moments", "last_gap", "lull"))
POPULAR, YOUNG, DECLINING = map(SITUATION.index, ("source_visits", "source_youth", "source_decline"))
CONTEXT_SIZE, SINCE_BASKET = map(SITUATION.index, ("context_size", "days_since_basket"))
PAUSE_UNIT = 10_000
"""Pauses much shorter than these milliseconds are all alike."""


@part
def describe_situation(work: Work, user: User, context: RankingContext) -> None:
    x, entries, items, request = work.situation, user.entries, context.items, context.request[0]
    site = items.site[0]
    idle = min(age(site, user.time, request.now), 90 * DAY) if entries else 0
    last_gap = min(user.time - user.history[entries - 2].last, DAY) if entries > 1 else 0
    x[BIAS] = 1
    x[IDLE_KNOWN] = request.idle_known
    x[IDLE] = squash(idle / PAUSE_UNIT) / 2
    x[NEW_SESSION] = idle > context.config[0].session
    x[LENGTH] = squash(entries)
    x[RETURN_SHARE] = 2 * user.returns
    x[SESSION] = squash(user.moment - user.session_moment)
    x[MOMENT_SIZE] = squash(user.moment_size)
    x[PACE] = user.pace / 2
    x[REPEAT] = entries > 0 and user.history[entries - 1].moments > 1
    x[MOMENTS] = squash(user.moment)
    x[LAST_GAP] = squash(last_gap / PAUSE_UNIT) / 2
    x[LULL] = squash(min(age(site, site.clock, request.now), DAY) / MINUTE) / 2
    if work.context_count:
        # The context is on the screen now, whatever the history says of the last visit. In an example,
        # the pauses would also give away how soon the next event came.
        x[IDLE_KNOWN] = x[IDLE] = x[NEW_SESSION] = x[LULL] = x[SESSION] = x[MOMENT_SIZE] = x[LAST_GAP] = 0
    x[CONTEXT_SIZE] = 2 * squash(min(work.context_count, 3))
    x[SINCE_BASKET] = squash(min(age(site, user.bought, request.now) / DAY, 365)) if user.baskets else 0
    x[POPULAR] = x[YOUNG] = x[DECLINING] = 0
    for nth in range(work.source_count):
        share = work.source_weights[nth, 0]
        if share > 0:
            source = described(items, work.sources[nth]).features
            x[POPULAR] += share * squash(source[VISITS]) / 2
            x[YOUNG] += share * squash(16 * source[YOUTH]) / 2
            x[DECLINING] += share * (squash(source[TRENDS - 1]) - squash(source[TRENDS // 2]))
