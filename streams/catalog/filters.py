"""Conditions on catalog fields: `price<=20`, `market=de|at`, `published>=now-24h`, `brand=context.brand`."""

import dataclasses
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

import numpy as np

from ...schemas import Item
from ...schemas.categories import levels_of
from ...schemas.durations import DAY, HOUR, MINUTE
from ...schemas.errors import WrongCallError
from ...schemas.readers.times import SECONDS_BELOW
from ..model.columns import Columns, Kind, Mask
from ..model.fields import TIME_FIELDS, date_in, field_named, number_in, plain, values_of
from ..model.listings import Catalog

_FORM = re.compile(r"([^<>=!]+)(<=|>=|!=|=|<|>)(.*)", re.DOTALL)
# In a URL, a plus sign arrives as a space.
_NOW = re.compile(r"now(?: *([-+ ]) *(\d{1,9}(?:\.\d+)?) *([mhd]))?", re.IGNORECASE)
_CONTEXT = re.compile(r"context\.([^*]+?)(?: *\* *(\d{1,9}(?:\.\d+)?))?", re.IGNORECASE)
_UNITS = {"m": MINUTE, "h": HOUR, "d": DAY}
_ORDERS = ("<", "<=", ">", ">=")


@dataclass(frozen=True, slots=True)
class Condition:
    """A field with several values passes if any does. A missing one passes only `!=`."""

    field: str
    sign: str
    texts: frozenset[str]
    numbers: frozenset[float] = frozenset()
    """An order has one, its bound. It has none if that was to come from a context item which lacks it."""
    on_time: bool = False
    moves: bool = False
    """The bound is an offset from now."""
    context: tuple[str, float] | None = None
    """The context items' field that gives the values, and a factor for its numbers."""
    source: str = dataclasses.field(default="", compare=False)

    def __post_init__(self) -> None:
        if self.field == "categories":
            object.__setattr__(self, "texts", frozenset(levels_of(path)[-1] for path in self.texts))

    @classmethod
    def parse(cls, text: str) -> Condition:
        if not (form := _FORM.fullmatch(text)) or not form[1].strip():
            raise WrongCallError(f"The filter {text!r} is not of the form price<=20 or market=de|at.")
        name, sign, rest = field_named(form[1]), form[2], form[3].strip()
        bare = cls(name, sign, frozenset(), source=text)
        if named := _CONTEXT.fullmatch(rest):
            return replace(bare, context=(field_named(named[1]), float(named[2] or 1)))
        if sign not in _ORDERS:
            if rest[:1] in ("=", "<", ">") and number_in(rest[1:].strip()) is not None:
                raise WrongCallError(f"The filter {text!r} has two signs. Use one of =, !=, <, <=, > and >=.")
            texts = {value.strip() for value in rest.split("|")}
            numbers = {plain(name, number) for number in map(number_in, texts) if number is not None}
            flags = {value.lower() for value in texts} & {"true", "false"}
            return replace(bare, texts=frozenset(texts | flags), numbers=frozenset(numbers))
        if now := _NOW.fullmatch(rest):
            offset = float(now[2] or 0) * _UNITS[(now[3] or "m").lower()] * (-1 if now[1] == "-" else 1)
            return replace(bare, numbers=frozenset([offset]), on_time=True, moves=True)
        if (date := date_in(rest)) is not None:
            return replace(bare, numbers=frozenset([date]), on_time=True)
        if (number := number_in(rest)) is None:
            wanted = "one number, a date such as 2026-01-31, or a time such as now-24h (m, h or d)"
            raise WrongCallError(f"After {sign}, the filter {text!r} needs {wanted}.")
        return replace(bare, numbers=frozenset([plain(name, number)]), on_time=name in TIME_FIELDS)

    def against(self, context: Sequence[Item]) -> Condition:
        """With these items' values. `>` then means above all of them, and `=` the same as any."""
        if not self.context:
            return self
        name, factor = self.context
        values = [
            value
            for item in context
            for value in (item.categories if name == "categories" else values_of(item, name))
        ]
        if self.sign not in _ORDERS:
            texts = frozenset(value for value in values if isinstance(value, str))
            numbers = frozenset(value * factor for value in values if not isinstance(value, str))
            return replace(self, texts=texts, numbers=numbers, context=None)
        dated = name in TIME_FIELDS or any(isinstance(one, str) and date_in(one) for one in values)
        bounds = [bound * factor for value in values if (bound := _ordinal(value, dated)) is not None]
        bound = [(max if self.sign[0] == ">" else min)(bounds)] if bounds else []
        return replace(self, numbers=frozenset(bound), on_time=dated, context=None)

    def holds(self, item: Item | None, now: int = 0) -> bool:
        values = values_of(item, self.field) if item else ()
        if self.sign not in _ORDERS:
            found = any(value in (self.texts if isinstance(value, str) else self.numbers) for value in values)
            return found == (self.sign == "=")
        low, high = self._range(now)
        return any(
            (at := _ordinal(value, self.on_time)) is not None and low <= at <= high for value in values
        )

    def passing(self, columns: Columns, slots: int, now: int) -> Mask:
        """`holds`, for every slot."""
        marks = np.zeros(slots, np.bool_)
        if self.sign in _ORDERS:
            for kind in self._ordered_kinds:
                columns.mark_between(marks, self.field, kind, *self._range(now))
        else:
            columns.mark_among(marks, self.field, self.texts, self.numbers)
        return np.logical_not(marks, out=marks) if self.sign == "!=" else marks

    def crossings(self, columns: Columns, start: int, end: int) -> np.ndarray:
        """The times from `start` to `end` at which a moving bound meets some entry's value."""
        (offset,) = self.numbers
        times = (
            np.concatenate([columns.live_values(self.field, kind) for kind in self._ordered_kinds]) - offset
        )
        return times[(start <= times) & (times <= end)]

    def mark_crossed(self, marks: Mask, columns: Columns, start: int, end: int) -> None:
        """Mark the slots that a moving bound meets from `start` to `end`."""
        (offset,) = self.numbers
        for kind in self._ordered_kinds:
            columns.mark_between(marks, self.field, kind, start + offset, end + offset)

    def check(self, catalog: Catalog) -> None:
        """Refuse a condition that cannot be meant for this catalog."""
        if cause := self._fault(catalog):
            raise WrongCallError(f"The filter {self.source!r} cannot work: {cause}.")

    def _fault(self, catalog: Catalog) -> str | None:
        columns = catalog.columns
        if not catalog.entries:
            return "filters read the catalog, and none is loaded"
        for name in (self.field, *(self.context or ())[:1]):
            if columns.sample(name, Kind.TEXT) is None and columns.sample(name, Kind.NUMBER) is None:
                close = get_close_matches(name, fields := columns.fields(), 1)
                hint = f"Perhaps {close[0]!r} was meant" if close else f"Items have {', '.join(fields[:40])}"
                return f"no item has the field {name!r}. {hint}"
        number = columns.sample(self.field, Kind.NUMBER)
        if self.sign not in _ORDERS:
            if self.texts and not self.numbers and columns.sample(self.field, Kind.TEXT) is None:
                held = "a time, which takes <, <=, > or >=" if self.field in TIME_FIELDS else "a number"
                return f"in every item {self.field!r} is {held}"
            return None
        if self.context and columns.sample(self.field, Kind.DATE) is not None:
            return None
        if number is not None and self.on_time and self.field not in TIME_FIELDS and number < SECONDS_BELOW:
            number = None
        if number is None and columns.sample(self.field, self._ordered_kinds[1]) is None:
            if self.on_time:
                return f"in no item is {self.field!r} a time (ISO 8601, or epoch milliseconds)"
            return f"{self.field!r} is text in every item, and {self.sign} compares numbers"
        return None

    @property
    def _ordered_kinds(self) -> tuple[Kind, Kind]:
        return Kind.NUMBER, Kind.DATE if self.on_time else Kind.NUMERAL

    def _range(self, now: int) -> tuple[float, float]:
        """Both ends count."""
        if not self.numbers:
            return math.inf, -math.inf
        bound, side = min(self.numbers) + now * self.moves, math.inf if self.sign[0] == ">" else -math.inf
        bound = bound if "=" in self.sign else math.nextafter(bound, side)
        return min(bound, side), max(bound, side)


def _ordinal(value: str | float, on_time: bool) -> float | None:
    return (date_in if on_time else number_in)(value) if isinstance(value, str) else value
