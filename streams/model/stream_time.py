"""Ages that leave out the site's silences.

A site that sent nothing for weeks, or whose log ended long ago, is not one whose users all lost interest.
A silence that has ended counts as an hour, and one that goes on as nothing.
"""

from ...models.kernels.compiled import inline_part
from ...schemas.durations import DAY
from .arrays import ServedSite

SILENCE = 3 * DAY


@inline_part
def stream_time(site: ServedSite, time: int) -> int:
    if site.clock and time > site.clock + SILENCE:
        time = site.latest
    skipped = site.skipped
    for at in range(site.silence_count):
        skipped += max(min(time, site.silences[at, 1]) - site.silences[at, 0], 0)
    return time - skipped


@inline_part
def age(site: ServedSite, then: int, now: int) -> int:
    return max(stream_time(site, now) - stream_time(site, then), 0)


@inline_part
def time_before(site: ServedSite, time: int, span: int) -> int:
    """The time that has this `age` at `time`."""
    then = time - span
    for at in range(site.silence_count - 1, -1, -1):
        if then < site.silences[at, 1] <= time:
            then -= site.silences[at, 1] - site.silences[at, 0]
    return then


@inline_part
def left_after(elapsed: float, half_life: float) -> float:
    halvings = elapsed / half_life
    return 1.0 if elapsed <= 0 else 2.0**-halvings if halvings < 80 else 0.0
