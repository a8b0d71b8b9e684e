"""The money and units of a purchase or return, for the whole and for each line."""

from typing import Any

from ...event import CleanEvent, Lines
from ..numbers import NumberReader
from ..values import BadRecordError, shown
from .format import Format
from .paths import line_getter

MAX_MONEY = 1e15
"""Sums of anything less stay finite."""


class MoneyReader:
    def __init__(self, format: Format, numbers: NumberReader) -> None:
        self._numbers = numbers
        fields = ("item", "quantity", "price", "total", "amounts", "quantities")
        self.get = {field: line_getter(format.paths.get(field, ()), format.blanks) for field in fields}

    def read(self, record: dict[str, Any], event: CleanEvent, items: Any) -> None:
        """`items` is as the record has them, with any gaps."""
        self.read_units(record, event, items)
        if event.value is None:
            event.value = self._number(self.get["total"](record), "total")
        price = self.get["price"](record)
        if event.items:
            event.amounts = self._lines(self.get["amounts"](record), items, "amounts")
        if event.items and not event.amounts and isinstance(price, list):
            units = event.quantities or (event.quantity,) * len(event.items)
            event.amounts = tuple(map(_times, self._lines(price, items, "price"), units, strict=False))
        elif not event.items and event.value is None:
            event.value = _times(self._number(price, "price"), event.quantity)
        for amount in (event.value, *event.amounts):
            self._number(amount, "value")

    def read_units(self, record: dict[str, Any], event: CleanEvent, items: Any) -> None:
        quantity = self.get["quantity"](record)
        if event.items:
            each = quantity if isinstance(quantity, list) else self.get["quantities"](record)
            event.quantities = self._lines(each, items, "quantities")
        if not event.quantities and not (event.items and isinstance(quantity, list)):
            event.quantity = self._number(quantity, "quantity")

    def _number(self, value: Any, field: str) -> float | None:
        if isinstance(value, list) and len(value) == 1:  # an order of one line
            value = value[0]
        number = None if value is None else self._numbers(value, field)
        if number and abs(number) >= MAX_MONEY:
            raise BadRecordError("bad_field", f"`{field}` is too large: {shown(value)}")
        return number

    def _lines(self, numbers: Any, items: list[Any], field: str) -> Lines:
        if numbers is None:
            return ()
        if not isinstance(numbers, list) or len(numbers) != len(items):
            raise BadRecordError(
                "bad_field", f"`{field}` must have a number for each item, not {shown(numbers)}"
            )
        lines = tuple(
            self._number(one, field)
            for one, item in zip(numbers, items, strict=True)
            if item not in (None, "")
        )
        return () if lines.count(None) == len(lines) else lines


def _times(price: float | None, units: float | None) -> float | None:
    return None if price is None else round(price * (1 if units is None else units), 6)
