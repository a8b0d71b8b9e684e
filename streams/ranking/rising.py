"""How many more people each candidate has than is usual for it.

People are counted once each, so their counts cannot tell a regular's habit from a rise. The trends can:

    rise = people in the window * (1 - tide * usual pace of visits / latest pace)

The tide is how much busier than usual the whole site is, as it is every afternoon.
"""

import math

from ...models.kernels.compiled import inline_part, part
from ...models.kernels.records import Floats
from ...models.online.people import VISITORS, people_since
from ...schemas.durations import DAY, HOUR, MINUTE
from ..model.arrays import ServedSite
from ..model.stream_time import age, left_after
from ..state.item_row import HALF_LIVES, TRENDS, Statistics
from .workspace import RankingContext, Work

WINDOWS = (7 * DAY, DAY, 2 * HOUR, 15 * MINUTE)
USUAL = TRENDS - 1
"""The trend that says what is usual."""
LEAST_PAST = 8
"""In windows. A younger item has no usual pace to set the tide by, and on a younger site everything rises."""
STEADY, PROVEN = 0.01, 10
"""What a person counts for if they are no more than usual, and if they are more than chance explains."""


@inline_part
def _pace(row: Statistics, trend: int, site: ServedSite, today: int) -> float:
    return row.trend[trend] * left_after(age(site, row.time, today), HALF_LIVES[trend]) / HALF_LIVES[trend]


@inline_part
def _age_of(row: Statistics, site: ServedSite, today: int) -> int:
    return age(site, row.first, today) if row.visits else 0


@part
def _note_usual_shares(work: Work, context: RankingContext, window: int, shares: Floats) -> None:
    """Of each candidate's latest visits, the share that is usual."""
    site, today, rows = context.items.site[0], context.request[0].today, context.items.statistics
    trend, past, all_latest, all_usual = 0, LEAST_PAST * window, 1e-30, 1e-30
    while trend < USUAL - 1 and 2 * HALF_LIVES[trend] < window:
        trend += 1
    for at in range(work.candidate_count):
        row = rows[work.met[work.candidates[at]].slot]
        latest, usual = _pace(row, trend, site, today), _pace(row, USUAL, site, today)
        shares[at], old = usual / max(latest, usual, 1e-30), _age_of(row, site, today)
        if old > LEAST_PAST * window:
            past, all_latest, all_usual = max(past, old), all_latest + latest, all_usual + usual
    # A young site's long trends are still filling up.
    tide = max(all_latest / all_usual, 1 / (1 - left_after(past, HALF_LIVES[USUAL])))
    for at in range(work.candidate_count):
        shares[at] = min(shares[at] * tide, 1)


@part
def note_rises(work: Work, context: RankingContext, window: int, rises: Floats) -> None:
    """With no window, the one in which an item does best. A few people in a short one prove nothing."""
    usual, rows = work.shares, context.items.statistics
    for at in range(work.candidate_count):
        rises[at] = 0
    for nth in range(1 if window else len(WINDOWS)):
        span = window if window else WINDOWS[nth]
        _note_usual_shares(work, context, span, usual)
        for at in range(work.candidate_count):
            spans = rows[work.met[work.candidates[at]].slot].people
            people = people_since(spans, VISITORS, context.request[0].today - span)
            rise = people * (1 - usual[at])
            if nth == 0:
                rises[at] = rise + STEADY * people
            if not window:
                rises[at] = max(rises[at], PROVEN * (rise - 2 * math.sqrt(people)) * WINDOWS[0] / span)
