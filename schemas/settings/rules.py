"""The rules that lists follow. The settings give their first version, and a running service takes others."""

import math
from datetime import UTC, date, datetime
from typing import Annotated, Literal

import msgspec

from ..durations import DAY
from ..recommendations import Conditions, Objective, Place, PurposeName, Window
from .section import Count, Name, Positive, Section, Share

ModelName = Literal["blend", "mf", "recency-frequency", "covisitation", "trending", "published"]


class Dated(Section, frozen=True, kw_only=True):
    """Holds from `start` to `end`: ISO 8601, in UTC unless it has a zone. A date means its whole day."""

    start: str | None = None
    end: str | None = None

    def __post_init__(self) -> None:
        start, end = self.span()
        if start >= end:
            raise ValueError(f"start ({self.start}) must come before end ({self.end})")

    def span(self) -> tuple[float, float]:
        """In epoch milliseconds: the first moment inside, and the first one after."""
        return (
            -math.inf if self.start is None else _moment(self.start, 0),
            math.inf if self.end is None else _moment(self.end, DAY),
        )


class Boost(Dated, frozen=True):
    filter: str
    by: Positive


class Pin(Dated, frozen=True):
    item: str
    position: Place | None = None
    context: str | None = None
    """A filter that one of the query's context items must pass."""


class Rules(Section, frozen=True):
    """Rules for a list. In a placement or variant, a key that is left out is inherited."""

    n: Place | None = None
    filters: tuple[str, ...] | None = None
    allow: tuple[str, ...] | None = None
    deny: tuple[str, ...] | None = None
    pins: tuple[str | Pin, ...] | None = None
    boosts: tuple[Boost, ...] | None = None
    catalog_only: bool | None = None
    max_per_category: Count | None = None
    max_per_department: Count | None = None
    exclude_kinds: tuple[str, ...] | None = None
    max_seen_share: Share | None = None
    fatigue_after: Annotated[int, msgspec.Meta(ge=0)] | None = None
    exploration: Annotated[float, msgspec.Meta(ge=0, le=0.5)] | None = None
    related_by: Literal["viewed", "bought"] | None = None
    fields: Conditions | None = None
    purpose: PurposeName | None = None
    objective: Objective | None = None
    window: Window | None = None


class Placement(Rules, frozen=True):
    """A place on the site, or a mailing."""

    publish: bool | None = None
    """Keep every user's list for it on a topic of its own."""


class Variant(Rules, frozen=True):
    """One arm of an A/B test."""

    share: Positive = 1.0
    model: ModelName | None = None
    hold_out: bool | None = None
    """Its users' lists are empty."""


Placements = Annotated[dict[Name, Placement], msgspec.Meta(max_length=1000)]
Variants = Annotated[dict[Name, Variant], msgspec.Meta(max_length=100)]


class Rulebook(Section, frozen=True):
    """One version of all the rules. To change them, send them with the version that they replace."""

    version: Annotated[int, msgspec.Meta(ge=0, lt=2**53)]
    lists: Rules = Rules()
    placements: Placements = {}
    variants: Variants = {}

    def published(self) -> list[str]:
        return [name for name, placement in self.placements.items() if placement.publish]


def _moment(text: str, after_midnight: int) -> int:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(f"{text!r} is not a date such as 2026-11-27 or 2026-11-27T09:00:00+01:00") from None
    milliseconds = int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000)
    try:
        date.fromisoformat(text)
    except ValueError:
        return milliseconds
    return milliseconds + after_midnight
