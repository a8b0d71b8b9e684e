"""How records and files map to events."""

from typing import Literal

from .section import Positive, Section


class Kind(Section, frozen=True):
    """A kind of interest: a new one, or a new weight for a built-in one."""

    acts_as: Literal["view", "click", "like", "cart", "purchase"] | None = None
    weight: Positive | None = None


class InputSettings(Section, frozen=True):
    kinds: dict[str, Kind] = {}
    aliases: dict[str, str] = {}
