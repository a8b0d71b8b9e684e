"""What a reader tells its caller beside the events."""

import logging
import math
from collections import Counter
from collections.abc import Callable

import msgspec

OnReject = Callable[[str, str, str], None]
"""Takes the place, the cause and the detail."""


def log_reject(place: str, cause: str, detail: str) -> None:
    logging.getLogger("clickwise").warning("%s: %s", place, detail)


class Findings(msgspec.Struct):
    """Filled in while files are read."""

    mappings: dict[str, dict[str, tuple[str, ...]]] = {}
    """By file: where each field was taken from."""
    ignored: Counter[str] = msgspec.field(default_factory=Counter)
    notes: dict[str, None] = {}
    """What the user may want to read otherwise."""
    untimed: int = 0
    future: int = 0
    holds_until: float = math.inf
    """In epoch milliseconds: when a sale next starts or ends, and a feed would read differently."""

    def changes_at(self, time: float) -> None:
        self.holds_until = min(self.holds_until, time)
