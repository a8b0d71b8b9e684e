"""Times as the wire formats spell them."""

import calendar
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Any

from .values import NO_VALUE, BadRecordError, clean_number, is_number, shown

# An epoch number's unit follows from its size: each unit covers the years from 1979 to past 9999.
SECONDS_BELOW = 3 * 10**11
MILLISECONDS_BELOW = 3 * 10**14
MICROSECONDS_BELOW = 3 * 10**17
LAST_MS = 253_402_300_799_999

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


def epoch_ms(number: float) -> int:
    """Epoch seconds, milliseconds, microseconds or nanoseconds as milliseconds, from 0 to LAST_MS."""
    if number <= 0:
        return 0
    if number < SECONDS_BELOW:
        ms = round(number * 1_000_000) // 1000
    elif number < MILLISECONDS_BELOW:
        ms = number
    else:
        ms = number // (1000 if number < MICROSECONDS_BELOW else 1_000_000)
    return int(min(ms, LAST_MS))


def moment_ms(moment: datetime, zone: tzinfo = UTC) -> int:
    elapsed = (moment if moment.tzinfo else moment.replace(tzinfo=zone)) - _EPOCH
    return min(max(elapsed // _MILLISECOND, 0), LAST_MS)


def clean_time(value: Any, zone: tzinfo = UTC) -> int | None:
    """An epoch number or ISO 8601 text as epoch milliseconds. `zone` is for times that name none."""
    if isinstance(value, str):
        text = value.strip()
        if not text:
            return None
        if ":" in text or not is_number(text):
            try:
                # BigQuery writes "2026-01-01 10:00:00 UTC".
                return moment_ms(datetime.fromisoformat(text.upper().replace(" UTC", "Z")), zone)
            except ValueError:
                detail = f"the time {shown(value)} is neither an epoch number nor ISO 8601"
                raise BadRecordError("bad_field", detail) from None
        value = int(text) if text.isdigit() and len(text) < 30 else text
    if type(value) is int:
        return epoch_ms(value)
    if isinstance(value, date):
        return moment_ms(value if isinstance(value, datetime) else datetime(*value.timetuple()[:3]), zone)
    number = clean_number(value, "time")
    return None if number is None else epoch_ms(number)


def joined_date(*parts: Any, clock: Any = None) -> str | None:
    """A year, month, day, hour, minute and second as one text. `clock` may stand for the last three.

    >>> joined_date(2026, "3", "2.0", "9", None, None)
    '2026-3-2 9:00:00'
    """
    texts = ["" if part is None else _whole(str(part).strip()) for part in (*parts, clock)]
    year, month, day, hour, minute, second, clock = ("" if text in NO_VALUE else text for text in texts)
    if not (year or month or day):
        return None
    if month.isascii() and month.isdigit() and len(month) < 3 and 1 <= int(month) <= 12 and len(year) != 4:
        month = calendar.month_abbr[int(month)]  # which leaves no doubt about the order
    date = f"{year}-{month}-{day}" if len(year) == 4 else f"{day} {month} {year}".strip()
    clock = clock or (hour and f"{hour}:{minute:0>2}:{second:0>2}")
    return f"{date} {clock}".strip()


def _whole(text: str) -> str:
    """A spreadsheet may write a month as 3.0."""
    return f"{float(text):g}" if is_number(text) else text


def iso(ms: int) -> str:
    return (_EPOCH + ms * _MILLISECOND).isoformat(timespec="milliseconds").replace("+00:00", "Z")
