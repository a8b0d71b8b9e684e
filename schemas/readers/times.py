"""Times as the wire formats spell them."""

from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Any

from .values import BadRecordError, clean_number, is_number, shown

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


def iso(ms: int) -> str:
    return (_EPOCH + ms * _MILLISECOND).isoformat(timespec="milliseconds").replace("+00:00", "Z")
