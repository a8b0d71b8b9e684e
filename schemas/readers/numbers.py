"""Numbers and money as people write them."""

import functools
import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

from .values import NO_VALUE, BadRecordError, clean_number, shown

_SPACES = re.compile(r"(?<=\d)[ '’](?=\d{3})")
_DECIMALS = {
    ".": re.compile(r"[+-]?([1-9]\d{0,2}(,\d{3})+|[1-9]\d?(,\d\d)+,\d{3}|\d*)(\.\d*)?([eE][+-]?\d+)?"),
    ",": re.compile(r"[+-]?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d*)?([eE][+-]?\d+)?"),
}
_PLAIN = re.compile(r"([0-9]{1,15}(?:\.[0-9][0-9]?)?)(?: ([A-Z]{3}))?")
_UNIT = r"[A-Z]{0,2}[$€£¥₹₩₺₽₴₪]|[A-Za-z]{3}|zł|Kč|kr\.?|Ft|Fr\.|Rs\.?"
_MONEY = re.compile(rf"([+-]?) ?({_UNIT})? ?([+-]?[\d.,][\d.,'’ ]*?)(?:[.,]-)? ?({_UNIT})?")
_CODES = {"€": "EUR", "£": "GBP", "₹": "INR", "₩": "KRW", "₺": "TRY", "US$": "USD", "R$": "BRL", "ZŁ": "PLN"}
_WRITTEN_WITH_A_POINT = {
    "$",
    "¥",
    "USD",
    "GBP",
    "CAD",
    "AUD",
    "NZD",
    "JPY",
    "CNY",
    "INR",
    "KRW",
    "KWD",
    "BHD",
}


class NumberReader:
    """Reads a file's numbers. Those that fit only one decimal mark decide for the others."""

    def __init__(self, mark: str | None = None, survey: Callable[[], Iterable[Any]] = tuple) -> None:
        """`survey` gives the whole file's numbers. It is called once one fits both marks."""
        self._mark, self._survey = mark, survey

    @functools.cached_property
    def _marks_in_use(self) -> set[str]:
        if self._mark:
            return {self._mark}
        amounts = (_parts(text)[0] for text in self._survey() if isinstance(text, str) and len(text) < 50)
        return {fits[0] for amount in amounts if len(fits := _marks(amount)) == 1}

    def fits(self, text: str) -> bool:
        """Whether the text is a number, with either mark."""
        return any(map(str.isdigit, text[:4])) and bool(_marks(_bare(text)))

    def __call__(self, value: Any, field: str = "value") -> float | None:
        return self.money(value, field)[0]

    def money(self, value: Any, field: str) -> tuple[float | None, str | None]:
        """The amount, and its ISO 4217 currency if the text shows one.

        >>> [NumberReader().money(text, "price") for text in ("12.50 GBP", "1.200,50 €", "$1,200")]
        [(12.5, 'GBP'), (1200.5, 'EUR'), (1200.0, None)]
        """
        if not isinstance(value, str):
            return clean_number(value, field), None
        if plain := _PLAIN.fullmatch(value):
            return float(plain[1]), plain[2]
        if value.strip() in NO_VALUE or value.strip() == "-":
            return None, None
        amount, unit = _parts(value)
        if not (fits := _marks(amount)):
            return clean_number(value, field), None
        if len(fits) == 2 and ("," in amount or "." in amount):
            fits = [*self._marks_in_use]
            if len(fits) != 1 and unit in _WRITTEN_WITH_A_POINT:
                fits = ["."]
            elif len(fits) == 2 or (not fits and (unit or "," in amount)):
                sign = "comma" if "," in amount else "point"
                detail = f"the {sign} in {shown(value)} may mark thousands or decimals"
                raise BadRecordError("bad_field", f"{detail}: give --decimal . or --decimal ,")
        if fits == [","]:
            amount = amount.replace(".", "").replace(",", ".")
        currency = unit if unit.isalpha() and len(unit) == 3 else None
        return clean_number(amount.replace(",", ""), field), currency


def _parts(text: str) -> tuple[str, str]:
    """The number's own characters, and the unit."""
    text = unicodedata.normalize("NFKC", text).strip().replace("−", "-")
    if text.startswith("(") and text.endswith(")"):  # an accountant's minus
        text = "-" + text[1:-1]
    elif text.endswith("-") and text[-2:-1].isdigit():
        text = "-" + text[:-1]
    if len(text) > 50 or not (match := _MONEY.fullmatch(text)):
        return _bare(text), ""
    unit = (match[2] or match[4] or "").upper()
    return _SPACES.sub("", match[1] + match[3]), _CODES.get(unit, unit)


def _bare(text: str) -> str:
    return _SPACES.sub("", unicodedata.normalize("NFKC", text).strip().strip("$€£¥").strip())


def _marks(text: str) -> list[str]:
    return [mark for mark, pattern in _DECIMALS.items() if text and pattern.fullmatch(text)]
