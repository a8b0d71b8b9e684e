"""Moves the stream's clock."""

from ...schemas.durations import DAY, HOUR
from ..contracts.facts import CLOCK_SAMPLE, Facts
from ..model.arrays import SILENCES
from ..model.model import Model
from ..model.stream_time import SILENCE
from ..state.item_record import Clock

SILENCE_COUNTS_AS = HOUR
"""Long enough to end every visit."""


def advanced_clock(model: Model, key: bytes, facts: list[Facts], now: int) -> Clock:
    """Event time is the median of the latest users' times, so that a few wrong clocks cannot move it."""
    before, leading = model.clocks.get(key, Clock()).latest, model.leading_clock
    latest = [*before, *(time for one in facts[-CLOCK_SAMPLE:] for time in one.times)][-CLOCK_SAMPLE:]
    median = sorted(latest)[(len(latest) - 1) // 2] if latest else 0
    # Too few to outvote a wrong one: the clock may still go back.
    time = max(leading.time, median) if len(latest) == CLOCK_SAMPLE else median
    silences = [silence for silence in leading.silences if silence[1] <= time]
    if leading.time and time - leading.time > SILENCE:
        last = max(one for one in (leading.time, *before) if one <= leading.time + DAY)
        silences.append((last + SILENCE_COUNTS_AS, time))
    skipped = leading.skipped + sum(end - start for start, end in silences[:-SILENCES])
    return Clock(time, latest, now, silences[-SILENCES:], skipped)
