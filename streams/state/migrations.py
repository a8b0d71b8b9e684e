"""Brings what an earlier release stored up to date as it is read. What is new starts at zero."""

import msgspec
import numpy as np

from ...schemas.errors import ClickwiseError
from .item_record import LEARNED, Ranker
from .item_row import FORMAT, STATISTICS_BYTES

UNREADABLE = "The item model holds a row that is damaged or from a newer Clickwise. Upgrade Clickwise."

# fmt: off
_FEATURES_2 = [
    "trend_4m", "trend_30m", "trend_4h", "trend_1d", "trend_6d", "trend_36d", "visits", "youth",
    "return_rate", "opens_session", "audience_seniority", "audience_pause", "audience_company", "opened_lift",
    "acted_lift", "seen", "recency_in_moments", "recency_in_items", "recency_in_days", "repeat_touches",
    "repeat_moments", "heat", "in_session", "wanted", "bought", "burst", "probability", "follows_last",
    "with_last", "with_recent", "with_all", "link_support", "follows_recent", "link_evidence",
    "link_nearness", "second_hop", "taste", "taste_angle", "lasting_taste", "distinct_taste", "mainstream",
    "published_taste", "same_category", "ignored",
]
_SITUATION = [
    "bias", "idle_known", "idle", "new_session", "history_length", "return_share", "session_length",
    "moment_size", "pace", "last_was_repeat", "moments", "last_gap", "lull", "source_visits", "source_youth",
    "source_decline",
]
# fmt: on
_FEATURES_1 = [_FEATURES_2[at] for at in np.r_[0:9, 13:37, 41:44]]
_WEIGHT_BYTES_1 = 13_712
_STATISTICS_BYTES, SUM_BYTES, TOUCH_BYTES_2 = {1: 184, 2: 200}, {1: 188, 2: 208}, 40
"""By format."""


def decode[Value](value: bytes, kind: type[Value]) -> Value:
    """Undoes `item_record.encode`."""
    if not 0 < int.from_bytes(value[:2], "little") <= FORMAT:
        raise ClickwiseError(UNREADABLE)
    return msgspec.msgpack.decode(memoryview(value)[2:], type=kind)


def upgraded_row(key: bytes, value: bytes) -> bytes:
    """Of the model topic."""
    if value[0] not in _STATISTICS_BYTES:
        return value
    end, added = _STATISTICS_BYTES[value[0]], STATISTICS_BYTES - _STATISTICS_BYTES[value[0]]
    padding = bytes(added) if key[:1] == LEARNED else b""
    return bytes([FORMAT]) + value[1:end] + padding + value[end:]


def named(weights: bytes, examples: int) -> Ranker:
    """Formats 1 and 2 stored no names. Their size tells them apart."""
    return Ranker(
        weights, _FEATURES_1 if len(weights) == _WEIGHT_BYTES_1 else _FEATURES_2, _SITUATION, examples
    )
