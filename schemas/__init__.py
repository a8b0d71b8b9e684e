"""The public types: events, items, lists and settings."""

from .event import CleanEvent, Event
from .item import Item
from .recommendations import Entry, Query, Recommendations
from .settings import Settings, load_settings
from .settings.rules import Rulebook

__all__ = [
    "CleanEvent",
    "Entry",
    "Event",
    "Item",
    "Query",
    "Recommendations",
    "Rulebook",
    "Settings",
    "load_settings",
]
