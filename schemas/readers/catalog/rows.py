"""What the readers of each form hand to the feed."""

from collections.abc import Sequence
from typing import Any

from ..values import BadRecordError

Record = dict[str, Any]
Row = Record | BadRecordError
Block = tuple[list[Row], Sequence[int]]
"""Rows, and the line or number of each."""
