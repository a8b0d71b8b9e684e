"""What the readers of each form hand to the feed."""

from typing import Any

from ..values import BadRecordError

Record = dict[str, Any]
Row = Record | BadRecordError
Block = list[tuple[Row, int]]
"""Rows, each with its line or number."""
