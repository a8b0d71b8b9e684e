"""A user's row that cannot be read is named in the log, and costs only what it held.

The next write replaces it.
"""

import logging
import struct
from collections.abc import Callable

import msgspec

log = logging.getLogger(__name__)


def decoded[Value](decode: Callable[[bytes], Value], row: bytes, what: str, user: str) -> Value | None:
    """None if the row is damaged."""
    try:
        return decode(row)
    except msgspec.DecodeError, struct.error, ValueError:
        log.error("The %s of user %r cannot be read. That row is damaged, and counts as empty.", what, user)
        return None
