"""Dates as files spell them."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from ...durations import DAY
from ...errors import WrongCallError
from ...settings.input import InputSettings
from ..times import clean_time, moment_ms
from ..values import NO_VALUE, BadRecordError, is_number, shown

DAY_FIRST, MONTH_FIRST, EPOCH, EXCEL, COMPACT = "day-first", "month-first", "epoch", "excel", "compact"

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_PART = r"(\d{1,4}|[a-z]{3,9})"
_DATE = re.compile(
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{_PART}(?P<mark>[-/. ]) ?{_PART}(?:[-/., ] ?(\d{{1,4}}))?"
    r"(?:(?:t|,? +|:)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r"\s?(?P<half>[ap]m)? ?(?P<zone>z|utc|gmt|[+-]\d\d(?::?\d\d)?)?)?"
)
_COMPACT = re.compile(r"(199\d|20\d\d)(0[1-9]|1[0-2])([0-2]\d|3[01])(\d{6})?")
# Spreadsheets count days; these are the years 1995 to 2050. As epoch seconds they are all on one day of 1970.
_SERIAL_DAYS = (34_700, 55_000)
_SERIAL_START = datetime(1899, 12, 30)


class DateReader:
    """Reads one column's times. The first values, given to `learn`, settle what is ambiguous."""

    def __init__(self, file: str, settings: InputSettings) -> None:
        self._file = file
        self._year = settings.year
        self._style = settings.date_format
        self._strays = False
        self.zone = ZoneInfo(settings.timezone) if settings.timezone else UTC
        self._pattern = self._style if self._style and "%" in self._style else None
        if self._style not in (None, self._pattern, DAY_FIRST, MONTH_FIRST, EPOCH, EXCEL):
            choices = f"{DAY_FIRST}, {MONTH_FIRST}, {EPOCH}, {EXCEL} or a pattern such as '%d/%m/%Y %H:%M'"
            raise WrongCallError(f"--date-format must be {choices}")
        if self._pattern and not re.search("%[YyGcx]", self._pattern) and not self._year:
            raise WrongCallError(f"--date-format {self._pattern} has no year: give it with --year")

    @property
    def standard(self) -> bool:
        """Whether numbers are epoch times and ISO 8601 means what it says."""
        return self._style in (None, EPOCH, DAY_FIRST, MONTH_FIRST)

    def learn(self, values: Iterable[Any]) -> None:
        if self._style:
            return
        texts = [text for value in values if (text := str(value).strip()) not in NO_VALUE]
        numbers = list(filter(is_number, texts))
        matches = (_DATE.fullmatch(text.lower()) for text in texts if not is_number(text))
        spelled = [match for match in matches if match and not _starts_with_year(match)]
        # An ambiguous date stops the run if the file is written that way. A stray one costs only its row.
        self._strays |= len(texts) > 2 * len(spelled)
        if 2 * len(numbers) > len(texts):
            self._style = COMPACT if 2 * len([*filter(_COMPACT.fullmatch, numbers)]) > len(numbers) else EPOCH
            if all(_SERIAL_DAYS[0] <= float(text) <= _SERIAL_DAYS[1] for text in numbers):
                raise WrongCallError(
                    f"{self._file}: the time {numbers[0]} may be a spreadsheet's date or epoch seconds. "
                    f"Give --date-format {EXCEL} or --date-format {EPOCH}."
                )
        elif len(orders := set(filter(None, map(_order, spelled)))) == 1:
            self._style = orders.pop()

    def __call__(self, value: Any) -> int | None:
        if not isinstance(value, str):
            if self.standard or type(value) not in (int, float):
                return clean_time(value, self.zone)
            value = str(value)
        text = value.strip()
        if text in NO_VALUE:
            return None
        try:
            if self._pattern:
                return self._by_pattern(text, self._pattern)
            if self._style == EXCEL and is_number(text):
                return moment_ms(
                    _SERIAL_START + timedelta(seconds=round(float(text) * (DAY // 1000))), self.zone
                )
            if self._style == COMPACT and _COMPACT.fullmatch(text):
                return moment_ms(datetime.strptime(text.ljust(14, "0"), "%Y%m%d%H%M%S"), self.zone)
            try:
                return clean_time(text, self.zone)
            except BadRecordError:
                return self._spelled(text)
        except ValueError, OverflowError, re.error:
            advice = (
                f"does not fit --date-format {self._pattern}"
                if self._pattern
                else "is no date that is known; describe it with --date-format"
            )
            raise BadRecordError("bad_field", f"the time {shown(text)} {advice}") from None

    def _by_pattern(self, text: str, pattern: str) -> int:
        if not re.search("%[YyGcx]", pattern):
            text, pattern = f"{self._year} {text}", f"%Y {pattern}"
        return moment_ms(datetime.strptime(text, pattern), self.zone)

    def _spelled(self, text: str) -> int:
        match = _DATE.fullmatch(text.lower())
        if not match:
            raise ValueError(text)
        year, month, day = self._day(match, text)
        hour = int(match["hour"] or 0)
        if match["half"]:
            hour = hour % 12 + 12 * (match["half"] == "pm")
        zone = match["zone"] or ""
        clock = f"{hour:02}:{match['minute'] or '00'}:{match['second'] or '00'}.{match['fraction'] or 0}"
        stamp = f"{year:04}-{month:02}-{day:02}T{clock}{'Z' if zone.isalpha() else zone}"
        return moment_ms(datetime.fromisoformat(stamp), self.zone)

    def _day(self, match: re.Match[str], text: str) -> tuple[int, int, int]:
        first, second, third = match[1], match[3], match[4]
        if _starts_with_year(match):
            return int(first), _month(second), int(third or "")
        order = _order(match)
        if first.isdigit() and second.isdigit() and self._style in (DAY_FIRST, MONTH_FIRST):
            order = self._style
        day, month = (first, second) if order == DAY_FIRST else (second, first)
        day, month = int(day), _month(month)
        if not (1 <= month <= 12 and 1 <= day <= 31):
            raise ValueError(text)
        needed = []
        if not order and day != month:
            needed.append(f"--date-format {DAY_FIRST} or --date-format {MONTH_FIRST}")
        if not third and not self._year:
            needed.append("--year")
        if needed:
            problem = f"the date {shown(text)} is ambiguous. Give {', and '.join(needed)}."
            raise (
                BadRecordError("bad_field", problem)
                if self._strays
                else WrongCallError(f"{self._file}: {problem}")
            )
        year = int(third or self._year or 0)
        return year + (0 if year > 99 else 2000 if year < 70 else 1900), month, day


def _starts_with_year(match: re.Match[str]) -> bool:
    return len(match[1]) == 4 and match[1].isdigit()


def _month(part: str) -> int:
    return int(part) if part.isdigit() else _MONTHS.index(part[:3]) + 1


def _order(match: re.Match[str]) -> str | None:
    """The order of day and month, if this date alone shows it."""
    first, second = match[1], match[3]
    if not first.isdigit():
        return MONTH_FIRST
    if len(first) == 4:
        return None
    if not second.isdigit() or int(first) > 12 >= int(second):
        return DAY_FIRST
    if int(second) > 12 >= int(first):
        return MONTH_FIRST
    return DAY_FIRST if match["mark"] == "." and match[4] else None
