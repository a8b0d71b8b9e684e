"""What is learned, for how long it is kept, and which rules lists follow."""

from typing import Annotated, Literal

import msgspec

from ..recommendations import MAX_LIST_LENGTH
from .section import Count, Positive, Section, Share

ModelName = Literal["blend", "mf", "recency-frequency", "covisitation", "trending", "published"]
Signal = Literal["history", "table", "covisitation", "factors", "trending", "beta", "catalog", "published"]
Rate = Annotated[float, msgspec.Meta(ge=0, le=1e9)]


class Boost(Section, frozen=True):
    filter: str
    by: Positive


class Rules(Section, frozen=True):
    """Rules for a list. In a placement or variant, a key that is left out is inherited."""

    n: Annotated[int, msgspec.Meta(ge=1, le=MAX_LIST_LENGTH)] | None = None
    filters: tuple[str, ...] | None = None
    allow: tuple[str, ...] | None = None
    deny: tuple[str, ...] | None = None
    pins: tuple[str, ...] | None = None
    boosts: tuple[Boost, ...] | None = None
    catalog_only: bool | None = None
    max_per_category: Count | None = None
    exclude_kinds: tuple[str, ...] | None = None
    max_seen_share: Share | None = None
    fatigue_after: Annotated[int, msgspec.Meta(ge=0)] | None = None
    exploration: Annotated[float, msgspec.Meta(ge=0, le=0.5)] | None = None
    related_by: Literal["viewed", "bought"] | None = None


class Variant(Rules, frozen=True):
    """One arm of an A/B test."""

    share: Positive = 1.0
    model: ModelName | None = None


class LearningSettings(Section, frozen=True):
    fold_events: Count = 1000
    fold_seconds: Positive = 1.0
    attribution_minutes: Positive = 30.0
    session_minutes: Positive = 30.0
    beta_half_life_days: Positive = 7.0
    view_is_impression: bool = False
    without: tuple[Signal, ...] = ()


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
