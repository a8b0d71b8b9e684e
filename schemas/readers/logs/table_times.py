"""Reads a whole column of times at once."""

from collections.abc import Callable
from datetime import UTC
from typing import Any

import numpy as np
import pyarrow as pa

from ..files.dates import DOUBTFUL_NUMBERS, EPOCH, DateReader
from ..times import LAST_MS, MICROSECONDS_BELOW, MILLISECONDS_BELOW, SECONDS_BELOW, epoch_ms

_UNITS: tuple[tuple[int, int, Callable[[np.ndarray], np.ndarray]], ...] = (
    (0, SECONDS_BELOW, lambda numbers: np.round(numbers * 1_000_000) // 1000),
    (SECONDS_BELOW, MILLISECONDS_BELOW, lambda numbers: numbers),
    (MILLISECONDS_BELOW, MICROSECONDS_BELOW, lambda numbers: numbers // 1000),
)


def standard_times(column: Any, dates: DateReader) -> np.ndarray | None:
    """The whole column at once, if it is all epoch numbers or all ISO 8601."""
    if not dates.standard:
        return None
    naive = [pa.timestamp("us")] if dates.zone is UTC else []
    for kind in (pa.int64(), pa.float64(), pa.timestamp("us", "UTC"), *naive):
        try:
            column[:1].cast(kind)  # a failing cast of the whole column is slow
            numbers = column.cast(kind).to_numpy()
        except pa.ArrowInvalid:
            continue
        if pa.types.is_timestamp(kind):
            return np.clip(numbers.view(np.int64) // 1000, 0, LAST_MS)
        doubtful = any(((start <= numbers) & (numbers <= end)).any() for start, end in DOUBTFUL_NUMBERS)
        if doubtful and dates.number_style != EPOCH:
            return None
        low, high = numbers.min(), numbers.max()
        for start, end, to_ms in _UNITS:
            if start <= low and high < end:
                return np.minimum(to_ms(numbers), LAST_MS).astype(np.int64)
        return np.array(list(map(epoch_ms, numbers.tolist()))) if np.isfinite(numbers).all() else None
    return None
