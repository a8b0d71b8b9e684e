"""Ids, numbers and lists as spreadsheets and data frames write them."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from ..event import MAX_ID_BYTES
from .values import BadRecordError, clean_number, parse_json, shown

# "NA" and "null" are somebody's name, so they mean "empty" only in a cell that holds no user or item.
NO_ID = frozenset({"", "NULL", "NaN", "\\N", "#N/A"})
NO_VALUE = NO_ID | {"null", "nan", "NA", "N/A", "n/a", "None", "NaT", "<NA>"}

_WHOLE = re.compile(r"-?(0|[1-9]\d*)\.0")
_ROUNDED = re.compile(r"\d(\.\d+)?[eE]\+\d+")
_HARMLESS = re.compile(r"[\w:/@-]*", re.ASCII)
_SPACES = re.compile(r"(?<=\d)[ '](?=\d{3})")
_DECIMALS = {
    ".": re.compile(r"[+-]?([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d*)?([eE][+-]?\d+)?"),
    ",": re.compile(r"[+-]?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d*)?([eE][+-]?\d+)?"),
}


def id_cell(text: str, blanks: frozenset[str] = NO_ID) -> str | None:
    text = text.strip()
    if text in blanks:
        return None
    if text.endswith(".0") and _WHOLE.fullmatch(text):
        return text[:-2]
    if "+" in text and _ROUNDED.fullmatch(text):
        detail = f"the id {shown(text)} was rounded by a spreadsheet: export its column as text"
        raise BadRecordError("bad_field", detail)
    return text


def are_clean_ids(texts: list[str]) -> bool:
    """A quick test that each cell is an id just as it stands. Some that fail it are too."""
    short = max(map(len, texts), default=0) <= MAX_ID_BYTES
    return short and NO_VALUE.isdisjoint(texts) and bool(_HARMLESS.fullmatch("".join(texts)))


def list_cell(text: str) -> list[Any]:
    """A JSON array, a printed Python list, or values between bars, semicolons or commas."""
    text = text.strip()
    if text.startswith("[") and text.endswith("]"):
        try:
            return parse_json(text.encode(errors="surrogatepass"))
        except BadRecordError:
            return [part.strip(" '") for part in text[1:-1].split(",")]
    separator = next((mark for mark in "|;" if mark in text), ",")
    return [] if text in NO_VALUE else [part.strip() for part in text.split(separator) if part.strip()]


class NumberReader:
    """Reads one column's numbers. The values that fit only one decimal mark decide for the others."""

    def __init__(self, mark: str | None) -> None:
        self._mark = mark

    def learn(self, texts: Iterable[str]) -> None:
        if self._mark is None:
            marks = {fits[0] for text in filter(self.fits, texts) if len(fits := _marks(_bare(text))) == 1}
            self._mark = marks.pop() if len(marks) == 1 else None

    def fits(self, text: str) -> bool:
        """Whether the text is a number, with either mark."""
        return any(map(str.isdigit, text[:4])) and bool(_marks(_bare(text)))

    def __call__(self, text: str, field: str = "value") -> float | None:
        bare = _bare(text)
        if bare in NO_VALUE:
            return None
        fits = _marks(bare)
        if not fits:
            return clean_number(text, field)
        if len(fits) == 2 and self._mark is None and "," in bare:
            detail = (
                f"the comma in {shown(text)} may mark thousands or decimals: give --decimal . or --decimal ,"
            )
            raise BadRecordError("bad_field", detail)
        mark = self._mark if self._mark in fits else fits[0]
        return clean_number(
            bare.replace(",", "") if mark == "." else bare.replace(".", "").replace(",", "."), field
        )


def _bare(text: str) -> str:
    return _SPACES.sub("", unicodedata.normalize("NFKC", text).strip().strip("$€£¥").strip())


def _marks(text: str) -> list[str]:
    return [mark for mark, pattern in _DECIMALS.items() if pattern.fullmatch(text)]
