"""What is learned, where and for how long it is kept, and when lists are refreshed."""

from typing import Annotated, Literal

import msgspec

from .section import Count, Positive, Section

Signal = Literal[
    "history", "table", "covisitation", "factors", "trending", "beta", "catalog", "content", "published"
]
Rate = Annotated[float, msgspec.Meta(ge=0, le=1e9)]


class LearningSettings(Section, frozen=True):
    fold_events: Count = 1000
    fold_seconds: Positive = 1.0
    attribution_minutes: Positive = 30.0
    session_minutes: Positive = 30.0
    beta_half_life_days: Positive = 7.0
    view_is_impression: bool = False
    without: tuple[Signal, ...] = ()
    text_model: str | None = None


class RetentionSettings(Section, frozen=True):
    user_days: Positive = 365.0
    item_days: Positive = 365.0
    duplicate_hours: Positive = 24.0
    forgotten_days: Positive = 7.0
    sweep_per_second: Count = 20_000


class RefreshSettings(Section, frozen=True):
    after_minutes: Positive = 15.0
    active_hours: Positive = 24.0
    per_second: Rate = 100.0
    per_event: Rate = 0.05


class StorageSettings(Section, frozen=True):
    """What RocksDB may use, and how soon deleted data leaves the disks."""

    memory_mb: Annotated[int, msgspec.Meta(ge=16)] = 256
    erase_hours: Positive = 24.0
