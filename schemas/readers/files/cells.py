"""Ids and lists as spreadsheets and data frames write them."""

import re
from typing import Any

from ...event import MAX_ID_BYTES
from ..values import NO_ID, NO_VALUE, BadRecordError, parse_json, shown

_WHOLE = re.compile(r"-?(0|[1-9]\d*)\.0")
_ROUNDED = re.compile(r"\d(\.\d+)?[eE]\+\d+")
_HARMLESS = re.compile(r"[\w:/@-]*", re.ASCII)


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
