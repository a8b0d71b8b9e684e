"""Numbers and money as people write them."""

import re
import unicodedata
from collections.abc import Iterable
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
    """Reads one column's numbers. The values that fit only one decimal mark decide for the others."""

    def __init__(self, mark: str | None = None) -> None:
        self._mark = mark

    def learn(self, texts: Iterable[str]) -> None:
        if self._mark is None:
            amounts = (_parts(text)[0] for text in texts if len(text) < 50)
            marks = {fits[0] for amount in amounts if len(fits := _marks(amount)) == 1}
            self._mark = marks.pop() if len(marks) == 1 else None

    def fits(self, text: str) -> bool:
        """Whether the text is a number, with either mark."""
        return any(map(str.isdigit, text[:4])) and bool(_marks(_bare(text)))

    def __call__(self, text: str, field: str = "value") -> float | None:
        return self.money(text, field)[0]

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
        mark = self._mark or ("." if unit in _WRITTEN_WITH_A_POINT else None)
        if len(fits) == 2 and not mark and ("," in amount or (unit and "." in amount)):
            sign = "comma" if "," in amount else "point"
            detail = f"the {sign} in {shown(value)} may mark thousands or decimals"
            raise BadRecordError("bad_field", f"{detail}: give --decimal . or --decimal ,")
        if (mark if mark in fits else fits[0]) == ",":
            amount = amount.replace(".", "").replace(",", ".")
        return clean_number(amount.replace(",", ""), field), unit if unit.isalpha() and len(
            unit
        ) == 3 else None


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
