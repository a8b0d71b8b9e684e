"""Dates as files spell them."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, NoReturn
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
_NO_ISO = re.compile(r"\d\d?[-/. ].*:")
_MINUTES = re.compile(r":\d\d(?!:\d\d:).*")
_EITHER_ORDER, _OTHER = "either order", "other"
_SPELLED = (DAY_FIRST, MONTH_FIRST, _EITHER_ORDER)
_COMPACT = re.compile(r"(199\d|20\d\d)(0[1-9]|1[0-2])([0-2]\d|3[01])(\d{6})?")
# Spreadsheets count days; these are the years 1995 to 2050. As epoch seconds they are all on one day of 1970.
_SERIAL_DAYS = (34_700, 55_000)
_SERIAL_START = datetime(1899, 12, 30)
DOUBTFUL_NUMBERS = (_SERIAL_DAYS, (199e5, 210e5), (199e11, 210e11))
"""Only in these ranges may a number be something other than an epoch time."""


class DateReader:
    """Reads one column's times. The whole column settles a time that has two readings."""

    def __init__(self, file: str, settings: InputSettings, survey: Callable[[], Iterable[Any]]) -> None:
        """`survey` gives the whole column. It is called once a time is in doubt."""
        self._file, self._survey = file, survey
        self._year = settings.year
        self._style = settings.date_format
        self._examples: dict[str, str] = {}
        self._days: dict[tuple[str, ...], str] = {}
        self.zone = ZoneInfo(settings.timezone) if settings.timezone else UTC
        self._pattern = self._style if self._style and "%" in self._style else None
        if self._style not in (None, self._pattern, DAY_FIRST, MONTH_FIRST, EPOCH, EXCEL):
            choices = f"{DAY_FIRST}, {MONTH_FIRST}, {EPOCH}, {EXCEL} or a pattern such as '%d/%m/%Y %H:%M'"
            raise WrongCallError(f"--date-format must be {choices}")
        if self._pattern and not re.search("%[YyGcx]", self._pattern) and not self._year:
            raise WrongCallError(f"--date-format {self._pattern} has no year: give it with --year")

    @property
    def standard(self) -> bool:
        """Whether ISO 8601 means what it says, and numbers that are not doubtful are epoch times."""
        return self._style in (None, EPOCH, DAY_FIRST, MONTH_FIRST)

    @functools.cached_property
    def number_style(self) -> str:
        """What most of the column's numbers look like."""
        return EPOCH if self._style == EPOCH else max((EPOCH, COMPACT, EXCEL), key=self._shapes.__getitem__)

    @functools.cached_property
    def _shapes(self) -> Counter[str]:
        shapes = Counter[str]()
        for value in self._survey():
            if (text := str(value).strip()) not in NO_VALUE:
                shapes[shape := _shape(_MINUTES.sub(":00", text))] += 1  # so once for each hour
                self._examples.setdefault(shape, text)
        return shapes

    def __call__(self, value: Any) -> int | None:
        if not isinstance(value, str):
            if type(value) not in (int, float) or (self.standard and 1e8 < value < 1e13):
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
            if ":" not in text and (shape := _number_shape(text)) != EPOCH and shape == self.number_style:
                if shape == COMPACT:
                    return moment_ms(datetime.strptime(text.ljust(14, "0"), "%Y%m%d%H%M%S"), self.zone)
                advice = f"Give --date-format {EXCEL} or --date-format {EPOCH}."
                self._refuse(f"the time {text} may be a spreadsheet's date or epoch seconds. {advice}", EXCEL)
            if not _NO_ISO.match(text):  # since a failure costs as much as a reading
                with suppress(BadRecordError):
                    return clean_time(text, self.zone)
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
        if not (day := self._days.get(key := match.group(1, 2, 3, 4))):
            day = self._days[key] = "{:04}-{:02}-{:02}".format(*self._day(match, text))
        hour = int(match["hour"] or 0)
        if match["half"]:
            hour = hour % 12 + 12 * (match["half"] == "pm")
        zone = match["zone"] or ""
        clock = f"{hour:02}:{match['minute'] or '00'}:{match['second'] or '00'}.{match['fraction'] or 0}"
        stamp = f"{day}T{clock}{'Z' if zone.isalpha() else zone}"
        return moment_ms(datetime.fromisoformat(stamp), self.zone)

    def _day(self, match: re.Match[str], text: str) -> tuple[int, int, int]:
        first, second, third = match[1], match[3], match[4]
        if _starts_with_year(match):
            return int(first), _month(second), int(third or "")
        order = _order(match)
        if first.isdigit() and second.isdigit():
            if self._style in (DAY_FIRST, MONTH_FIRST):
                order = self._style
            elif _could_be_swapped(match) and int(first) != int(second):
                order = self._usual_order(match, text)
        day, month = (first, second) if order == DAY_FIRST else (second, first)
        day, month = int(day), _month(month)
        if not (1 <= month <= 12 and 1 <= day <= 31):
            raise ValueError(text)
        if not third and not self._year:
            self._refuse(f"the date {shown(text)} has no year. Give --year.", *_SPELLED)
        year = int(third or self._year or 0)
        return year + (0 if year > 99 else 2000 if year < 70 else 1900), month, day

    def _usual_order(self, match: re.Match[str], text: str) -> str:
        orders = [order for order in (DAY_FIRST, MONTH_FIRST) if self._shapes[order]]
        if len(orders) == 1:
            return orders[0]
        if not orders and match["mark"] == "." and match[4]:
            return DAY_FIRST
        both = " and ".join(shown(self._examples[order]) for order in orders)
        advice = f"Give --date-format {DAY_FIRST} or --date-format {MONTH_FIRST}"
        advice += "" if match[4] or self._year else ", and --year"
        cause = both and f", since the file has both {both}"
        self._refuse(f"the date {shown(text)} is ambiguous{cause}. {advice}.", *_SPELLED)

    def _refuse(self, problem: str, *shapes: str) -> NoReturn:
        """Stops the run if the file is written in these shapes. A stray time costs only its row."""
        if 2 * sum(self._shapes[shape] for shape in shapes) < self._shapes.total():
            raise BadRecordError("bad_field", problem)
        raise WrongCallError(f"{self._file}: {problem}")


@functools.lru_cache(4096)
def _shape(text: str) -> str:
    if is_number(text):
        return _number_shape(text)
    if not (match := _DATE.fullmatch(text.lower())) or _starts_with_year(match):
        return _OTHER
    in_digits = match[1].isdigit() and match[3].isdigit()
    return (in_digits and _order(match)) or _EITHER_ORDER


def _number_shape(text: str) -> str:
    if _COMPACT.fullmatch(text):
        return COMPACT
    return EXCEL if is_number(text) and _SERIAL_DAYS[0] <= float(text) <= _SERIAL_DAYS[1] else EPOCH


def _could_be_swapped(match: re.Match[str]) -> bool:
    return 1 <= int(match[1]) <= 12 and 1 <= int(match[3]) <= 12


def _starts_with_year(match: re.Match[str]) -> bool:
    return len(match[1]) == 4 and match[1].isdigit()


def _month(part: str) -> int:
    return int(part) if part.isdigit() else _MONTHS.index(part[:3]) + 1


def _order(match: re.Match[str]) -> str | None:
    """The order of day and month, if this date alone shows it."""
    first, second = match[1], match[3]
    if not first.isdigit():
        return MONTH_FIRST
    if not second.isdigit() or 31 >= int(first) > 12 >= int(second):
        return DAY_FIRST
    return MONTH_FIRST if 31 >= int(second) > 12 >= int(first) else None
