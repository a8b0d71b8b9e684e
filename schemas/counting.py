"""Which events count, and as what. The stream and the batch models both follow these rules."""

from collections.abc import Sequence
from typing import NamedTuple
from zlib import crc32

from .event import KIND_WEIGHTS, CleanEvent
from .settings.root import Settings

MAX_ALIASES = 200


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


def kind_bits(settings: Settings) -> dict[str, int]:
    """A bit of 32 for each kind of interest. An added kind's follows from its name, so that it lasts."""
    bits = {name: 1 << at for at, name in enumerate(KIND_WEIGHTS)}
    spare = [1 << at for at in range(len(bits), 32)]
    for name in sorted(settings.input.kinds.keys() - bits.keys()):
        start = crc32(name.encode()) % len(spare)
        bits[name] = next((bit for bit in spare[start:] + spare if bit not in bits.values()), spare[start])
    return bits


class Forget(NamedTuple):
    """The clocks of a `forget`, and the version of the user's last list."""

    time: int = 0
    arrival: int = 0
    version: int = 0

    def covers(self, time: int, arrival: int, later_at_tie: bool) -> bool:
        """Whether an event that is read after the `forget` is from before it."""
        return time + later_at_tie <= self.time or arrival < self.arrival

    def after(self, earlier: Forget | None) -> Forget:
        """One mark that covers all that either does."""
        return Forget(*map(max, self, earlier or self, strict=True))


def anonymous_in(event: CleanEvent) -> str | None:
    """The id that an `identify` offers to its user. One that names no other id does nothing."""
    return event.previous if event.previous != event.user else None


def may_merge(*, linked: bool, known: bool, forgotten: bool) -> bool:
    """An anonymous id merges once, and not by an event from before its `forget`. Known users never merge."""
    return not (linked or known or forgotten)


def with_aliases(aliases: Sequence[str], added: Sequence[str]) -> tuple[list[str], list[str]]:
    """The ids that are linked to a user after a merge, and the oldest, whose links go to make room."""
    every = list(dict.fromkeys([*aliases, *added]))
    return every[-MAX_ALIASES:], every[:-MAX_ALIASES]
