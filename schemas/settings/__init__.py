"""Settings, from a TOML file, CLICKWISE_* variables and flags, in rising order of priority."""

from .load import load_settings
from .root import Settings

__all__ = ["Settings", "load_settings"]
