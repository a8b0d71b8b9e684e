"""What a reader tells its caller beside the events."""

import logging
import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

OnReject = Callable[[str, str, str], None]
"""Takes the place, the cause and the detail."""


def log_reject(place: str, cause: str, detail: str) -> None:
    logging.getLogger("clickwise").warning("%s: %s", place, detail)


@dataclass
class Findings:
    """Filled in while files are read."""

    on_reject: OnReject | None = None
    rejected: Counter[str] = field(default_factory=Counter)
    """By cause."""
    examples: dict[str, dict[str, str]] = field(default_factory=dict)
    """By cause: its first few details, each with its place."""
    mappings: dict[str, dict[str, tuple[str, ...]]] = field(default_factory=dict)
    """By file: where each field was taken from."""
    ignored: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    """What the user may want to read otherwise."""
    untimed: int = 0
    future: int = 0
    holds_until: float = math.inf
    """In epoch milliseconds: when a sale next starts or ends, and a feed would read differently."""

    def reject(self, place: str, cause: str, detail: str) -> None:
        self.rejected[cause] += 1
        examples = self.examples.setdefault(cause, {})
        # Every unknown name is worth showing, since each needs an alias.
        if len(examples) < (20 if cause == "unknown_kind" else 3):
            examples.setdefault(detail, place)
        if self.on_reject:
            self.on_reject(place, cause, detail)

    def changes_at(self, time: float) -> None:
        self.holds_until = min(self.holds_until, time)
