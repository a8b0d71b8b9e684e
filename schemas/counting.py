"""Which events count, and as what. The stream and the batch models both follow these rules."""

from typing import NamedTuple

from .event import KIND_WEIGHTS
from .settings.root import Settings


class Meaning(NamedTuple):
    acts_as: str
    """One of INTEREST_KINDS, or `impression`."""
    weight: float


def meanings(settings: Settings) -> dict[str, Meaning]:
    """Of the kinds of interest, and of those that the settings add."""
    instead = {"view": "impression"} if settings.learning.view_is_impression else {}
    known = {name: Meaning(instead.get(name, name), weight) for name, weight in KIND_WEIGHTS.items()}
    for name, kind in settings.input.kinds.items():
        like = name if name in KIND_WEIGHTS else kind.acts_as or "click"
        known[name] = Meaning(instead.get(like, like), kind.weight or KIND_WEIGHTS[like])
    return known


def oldest_remembered(arrival: int, window: int) -> int:
    """An event is a retry if its user sent its id in this second of arrival, or in a later one."""
    return (arrival - window) // 1000


class Forget(NamedTuple):
    """The clocks of a `forget`, and the version of the user's last list."""

    time: int = 0
    arrival: int = 0
    version: int = 0

    def covers(self, time: int, arrival: int, later_at_tie: bool) -> bool:
        """Whether an event that is read after the `forget` is from before it."""
        return time + later_at_tie <= self.time or arrival < self.arrival
