"""Checks on one record's JSON, ids and numbers."""

import json
import math
import re
import reprlib
from decimal import Decimal
from itertools import accumulate
from typing import Any, Literal
from uuid import UUID

import msgspec

from ..errors import ClickwiseError
from ..event import MAX_ID_BYTES

MAX_RECORD_BYTES = 512 * 1024
MAX_DEPTH = 128

# "NA" and "null" are somebody's name, so they mean "empty" only in a cell that holds no user or item.
NO_ID = frozenset({"", "NULL", "NaN", "\\N", "#N/A"})
NO_VALUE = NO_ID | {"null", "nan", "NA", "N/A", "n/a", "None", "NaT", "<NA>"}

Cause = Literal[
    "not_json", "bad_row", "too_large", "too_deep", "missing_field", "bad_field", "unknown_kind", "bad_schema"
]

_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")
_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 60
_SHORT.maxlevel = 2


class BadRecordError(ClickwiseError):
    """One record cannot be used. The records around it still count."""

    def __init__(self, cause: Cause, detail: str) -> None:
        super().__init__(cause, detail)
        self.cause: Cause = cause
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


def shown(value: Any) -> str:
    """A value for a message: short, and with control characters escaped."""
    return _SHORT.repr(value)


def check_size(record: bytes) -> None:
    if len(record) > MAX_RECORD_BYTES:
        raise BadRecordError("too_large", f"the record is over {MAX_RECORD_BYTES:,} bytes")


def too_deep(record: bytes) -> bool:
    """Whether JSON text nests deeper than MAX_DEPTH, found without recursion."""
    if record.count(b"[") + record.count(b"{") <= MAX_DEPTH:
        return False
    outside_strings = b"".join(record.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"')[::2])
    steps = (1 if bracket in b"[{" else -1 for bracket in outside_strings.translate(None, _NOT_BRACKETS))
    return any(depth > MAX_DEPTH for depth in accumulate(steps))


def parse_json(record: bytes) -> Any:
    check_size(record)
    if too_deep(record):
        raise BadRecordError("too_deep", f"the record nests deeper than {MAX_DEPTH} levels")
    try:
        return msgspec.json.decode(record)
    except msgspec.DecodeError, ValueError:
        pass
    # Half an emoji or a NaN in a field that we never read must not cost the event. The standard
    # parser lets those through, and the fields that we do read are checked one by one.
    try:
        return json.loads(record.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise BadRecordError("not_json", "the record is not UTF-8 text") from None
    except json.JSONDecodeError as error:
        raise BadRecordError("not_json", f"not JSON at character {error.pos + 1}: {error.msg}") from None
    except ValueError:
        raise BadRecordError("too_large", "a number has thousands of digits") from None


def parse_object(record: bytes) -> dict[str, Any]:
    return as_object(parse_json(record))


def as_object(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise BadRecordError("not_json", f"a record must be an object, not {shown(value)}")
    return value


def clean_text(value: str, field: str) -> bytes:
    """The text as UTF-8."""
    try:
        return value.encode()
    except UnicodeEncodeError:
        raise BadRecordError("bad_field", f"`{field}` is not valid Unicode: {shown(value)}") from None


def clean_id(value: Any, field: str) -> str | None:
    """An id as text, or None for an absent one."""
    if type(value) is not str:
        if value is None:
            return None
        value = _id_text(value, field)
    if (len(value) if value.isascii() else len(clean_text(value, field))) > MAX_ID_BYTES:
        raise BadRecordError("too_large", f"`{field}` is over {MAX_ID_BYTES:,} bytes")
    return value or None


def _id_text(value: Any, field: str) -> str:
    if type(value) is int or isinstance(value, UUID | Decimal):
        return str(value)
    # A data frame with gaps writes its integers as floats. Beyond 2**53 their last digits are lost.
    if type(value) is float and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    raise BadRecordError("bad_field", f"`{field}` must be text or an integer, not {shown(value)}")


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def clean_number(value: Any, field: str) -> float | None:
    if value is None or value == "":
        return None
    if type(value) in (int, float, Decimal) or (type(value) is str and is_number(value.strip())):
        number = float(str(value))  # through text, so that a huge integer gives infinity and no error
        if math.isfinite(number):
            return number
    raise BadRecordError("bad_field", f"`{field}` must be a finite number, not {shown(value)}")
