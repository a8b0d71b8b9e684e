"""Brings what an earlier release stored up to today's formats, as it is read.

Format 2 gave each item an audience, and the ranker eight more features. Both start at zero, so a
migrated ranker gives the same score to the same features.
"""

import msgspec
import numpy as np

from ...models.online.ranker import CONTEXTS, FEATURES, HIDDEN
from .item_record import LEARNED, SITE, Site

_FEATURES_1 = np.r_[0:9, 13:37, 41:44]
"""Where each feature of format 1 stands in format 2."""
_STATISTICS_BYTES_1, _ADDED_STATISTICS_BYTES = 184, 16
_SUM_BYTES_1, _ADDED_SUM_BYTES = 188, 20


def row_from_format_1(key: bytes, value: bytes) -> bytes:
    body = value[2:]
    if key[:1] == LEARNED:
        body = value[2:_STATISTICS_BYTES_1] + bytes(_ADDED_STATISTICS_BYTES) + value[_STATISTICS_BYTES_1:]
    elif key == SITE:
        site = msgspec.msgpack.decode(body, type=Site)
        site.weights = site.weights and weights_from_format_1(site.weights)
        body = msgspec.msgpack.encode(site)
    return b"\x02" + value[1:2] + body


def weights_from_format_1(weights: bytes) -> bytes:
    count = len(_FEATURES_1)
    ends = np.cumsum([count * HIDDEN, (CONTEXTS + 1) * HIDDEN])
    old_first, unchanged, old_linear = np.split(np.frombuffer(weights, np.float32), ends)
    first, linear = np.zeros((FEATURES, HIDDEN), np.float32), np.zeros(FEATURES, np.float32)
    first[_FEATURES_1], linear[_FEATURES_1] = old_first.reshape(count, HIDDEN), old_linear
    return first.tobytes() + unchanged.tobytes() + linear.tobytes()


def sums_from_format_1(sums: bytes) -> bytes:
    """Of facts that were not yet folded."""
    rows = np.frombuffer(sums, np.uint8).reshape(-1, _SUM_BYTES_1)
    return np.pad(rows, ((0, 0), (0, _ADDED_SUM_BYTES))).tobytes()
