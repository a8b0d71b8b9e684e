"""Conditions on catalog fields, written as `price<=20`, `market=de|at` or `category!=gifts`."""

import operator
import re
from dataclasses import dataclass

from ...schemas import Item
from ...schemas.errors import WrongCallError
from ...schemas.item import Scalar

_FORM = re.compile(r"([^<>=!]+)(<=|>=|!=|=|<|>)(.*)", re.DOTALL)
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_FIELDS = {"category": "categories", "tag": "tags"} | {
    name: name for name in ("item", "title", "categories", "tags", "group")
}


@dataclass(frozen=True, slots=True)
class Condition:
    field: str
    sign: str
    texts: frozenset[str]
    numbers: frozenset[float] = frozenset()

    @classmethod
    def parse(cls, text: str) -> "Condition":
        if not (form := _FORM.fullmatch(text)):
            raise WrongCallError(f"The filter {text!r} is not of the form price<=20 or market=de|at.")
        field, sign, texts = form[1].strip().lower(), form[2], [value.strip() for value in form[3].split("|")]
        numbers = [number for number in map(_number, texts) if number is not None]
        if sign in _ORDERS and not len(texts) == len(numbers) == 1:
            raise WrongCallError(f"The filter {text!r} needs one number after {sign}.")
        return cls(_FIELDS.get(field, field), sign, frozenset(texts), frozenset(numbers))

    def holds(self, item: Item | None) -> bool:
        """A field with several values passes if any does. A missing one passes only `!=`."""
        if item is None:
            return self.sign == "!="
        found = getattr(item, self.field) if self.field in _FIELDS else _attribute(item, self.field)
        values = () if found is None else found if isinstance(found, tuple) else (found,)
        if order := _ORDERS.get(self.sign):
            (bound,) = self.numbers
            return any(number is not None and order(number, bound) for number in map(_number, values))
        return any(map(self._equals, values)) == (self.sign == "=")

    def _equals(self, value: Scalar) -> bool:
        if isinstance(value, bool):
            return str(value).lower() in self.texts
        return value in (self.texts if isinstance(value, str) else self.numbers)


def _attribute(item: Item, name: str) -> Scalar | tuple[Scalar, ...] | None:
    if name in item.attributes:
        return item.attributes[name]
    return next((value for key, value in item.attributes.items() if key.lower() == name), None)


def _number(value: Scalar) -> float | None:
    try:
        return float(value)
    except ValueError:
        return None
