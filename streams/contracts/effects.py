"""What a stage hands to its driver."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from ..state.store import Row


@dataclass(slots=True)
class Effects:
    """The result of one batch. A driver makes all of it take effect, or none of it.

    It writes `state` to the stage's store before it calls that stage again. If it cannot commit, it
    throws the stage away and builds a new one from the store.
    """

    state: list[Row] = field(default_factory=list)
    to_users: dict[int, Any] = field(default_factory=dict)
    """Messages for the user stage, by partition: a list, or an EventBatch."""
    to_items: dict[int, list[Any]] = field(default_factory=dict)
    """Messages for the item stage, by partition."""
    lists: list[Row] = field(default_factory=list)
    placed: dict[str, list[Row]] = field(default_factory=dict)
    """The lists of the placements that are published, by name."""
    fallback: list[Row] = field(default_factory=list)
    rejects: list[bytes] = field(default_factory=list)
    """JSON values for the rejects topic."""
    tally: Counter[tuple[str, ...]] = field(default_factory=Counter)
    """Counts for metrics, by name and labels: ("events", kind), ("rejects", cause), ("ignored", name),
    ("duplicates",), ("lists", cause), ("entries", variant, reason), ("hits", variant, reason),
    ("chances", variant), ("users", "added" or "removed")."""
    oldest_arrival: int | None = None
    """Of the events that caused `lists`, in epoch milliseconds."""

    def __bool__(self) -> bool:
        return bool(
            self.state or self.to_users or self.to_items or self.lists or self.fallback or self.rejects
        )
