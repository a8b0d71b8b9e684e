"""The public types: events, items, lists and settings."""

from .event import CleanEvent, Event
from .item import Item
from .recommendations import Entry, Query, Recommendations
from .settings import Settings, load_settings

__all__ = ["CleanEvent", "Entry", "Event", "Item", "Query", "Recommendations", "Settings", "load_settings"]
