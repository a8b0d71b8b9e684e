"""The driver that needs no broker."""

from .engine import Engine

__all__ = ["Engine"]
