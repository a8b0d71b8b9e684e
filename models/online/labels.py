"""What an event is worth to the ranker. Every target of its loss comes from here."""

from ..kernels.compiled import inline
from .attribution import IMPRESSION

TASKS = ("next",)
"""What is predicted. Each has its own examples and its own stored ranker."""
(NEXT,) = range(len(TASKS))


@inline
def label(kind: int) -> float:
    return 1.0 if kind < IMPRESSION else 0.0
