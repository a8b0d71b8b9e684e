"""The small tables of a user's record: event ids, events that await a partner, and ignored items."""

from ....models.kernels.bits import move_bytes
from ....models.kernels.compiled import inline_part, part
from ....models.kernels.records import Key
from ....models.online.attribution import IMPRESSION, VIEW, count_trials, sort_key
from ....schemas.durations import DAY, oldest_remembered
from ...ranking.workspace import Config, Work
from ...state.user_record import (
    ID_BYTES,
    IGNORED_BYTES,
    MAX_IDS,
    MAX_IGNORED,
    MAX_RECENT,
    RECENT_BYTES,
    VIEWED_LONG_AGO,
    User,
    remove_rows,
)
from .event_row import EventRow

IGNORED_SECONDS = 7 * DAY // 1000
_oldest_remembered = inline_part(oldest_remembered)


@part
def is_retry(config: Config, user: User, event: EventRow) -> bool:
    """Whether the event's id was seen within the window. If not, it is remembered."""
    oldest = _oldest_remembered(event.arrival, config.duplicates)
    for at in range(user.ids if event.id else 0):
        if user.id[at].key == event.id and user.id[at].arrival >= oldest:
            return True
    stale = 1 if event.id and user.ids == MAX_IDS else 0
    while stale < user.ids and user.id[stale].arrival < oldest:
        stale += 1
    user.ids = remove_rows(user.id, ID_BYTES, user.ids, 0, stale)
    if event.id:
        user.id[user.ids].key, user.id[user.ids].arrival = event.id, event.arrival // 1000
        user.ids += 1
    return False


@part
def _retire_recent(config: Config, user: User, arrival: int) -> None:
    """Drop old events. A view that nothing has followed stays open, in the item's history entry."""
    stale, oldest = 0, (arrival - 2 * config.attribution) // 1000
    while stale < user.recents and (
        user.recent[stale].arrival < oldest or user.recents - stale == MAX_RECENT
    ):
        recent = user.recent[stale]
        stale += 1
        for at in range(user.entries - 1 if recent.kind != IMPRESSION else -1, -1, -1):
            entry = user.history[at]
            if entry.key == recent.key:
                entry.open_views = min(max(entry.open_views + (1 if recent.kind == VIEW else -1), 0), 65_535)
                entry.kinds |= VIEWED_LONG_AGO * (recent.kind == VIEW)
                break
    user.recents = remove_rows(user.recent, RECENT_BYTES, user.recents, 0, stale)


@part
def attribute(
    work: Work, config: Config, user: User, event: EventRow, found: int, key: Key
) -> tuple[int, int, int, int]:
    """How the event changes its item's trials and successes. `found` is its history entry, or -1."""
    _retire_recent(config, user, event.arrival)
    place, order = user.recents, sort_key(event.kind, event.time)
    while place and sort_key(user.recent[place - 1].kind, user.recent[place - 1].time) > order:
        place -= 1
    later = (user.recents - place) * RECENT_BYTES
    move_bytes(user.recent, (place + 1) * RECENT_BYTES, user.recent, place * RECENT_BYTES, later)
    recent = user.recent[place]
    recent.key, recent.time, recent.arrival, recent.kind = key, event.time, event.arrival // 1000, event.kind
    user.recents += 1
    kinds, times, count, own = work.trial_kinds, work.trial_times, 0, 0
    for at in range(user.recents):
        if user.recent[at].key == key:
            own = count if at == place else own
            kinds[count], times[count] = user.recent[at].kind, user.recent[at].time
            count += 1
    viewed = found >= 0 and user.history[found].kinds & VIEWED_LONG_AGO > 0
    open_views = user.history[found].open_views if found >= 0 else 0
    now = count_trials(kinds, times, count, -1, config.attribution, viewed, open_views, work.open_impressions)
    then = count_trials(
        kinds, times, count, own, config.attribution, viewed, open_views, work.open_impressions
    )
    return now[0] - then[0], now[1] - then[1], now[2] - then[2], now[3] - then[3]


@part
def note_ignored(user: User, event: EventRow, key: Key) -> None:
    """Count an impression against its item. Interest clears the count."""
    stale, count = 0, 0
    while stale < user.ignoreds and user.ignored[stale].arrival < event.arrival // 1000 - IGNORED_SECONDS:
        stale += 1
    user.ignoreds = remove_rows(user.ignored, IGNORED_BYTES, user.ignoreds, 0, stale)
    for at in range(user.ignoreds):
        if user.ignored[at].key == key:
            count = user.ignored[at].count
            user.ignoreds = remove_rows(user.ignored, IGNORED_BYTES, user.ignoreds, at, 1)
            break
    if event.kind == IMPRESSION:
        user.ignoreds = remove_rows(
            user.ignored, IGNORED_BYTES, user.ignoreds, 0, user.ignoreds // MAX_IGNORED
        )
        ignored = user.ignored[user.ignoreds]
        ignored.key, ignored.arrival, ignored.count = key, event.arrival // 1000, min(count + 1, 65_535)
        user.ignoreds += 1
