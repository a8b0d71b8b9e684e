"""Categories and tags."""

import functools
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from ..files.cells import list_cell
from ..values import NO_VALUE, BadRecordError, clean_id

MAX_LABELS = 200

_STEP = re.compile(r"-?>|&gt;|›|»")
_LISTED = re.compile(r"[|;\[]")
_PHRASE = re.compile(r",[^,>]* (&|and) [^,>]*$")
"""One name that lists things, such as "Pots, Pans & Lids"."""


def clean_labels(value: Any, field: str) -> tuple[str, ...]:
    if value is None:
        return ()
    values = value if isinstance(value, list) else [value]
    if len(values) > MAX_LABELS:
        raise BadRecordError("too_large", f"`{field}` has over {MAX_LABELS} values")
    labels = {}
    for one in values:
        if isinstance(one, dict):
            one = one.get("name", one.get("title", one))
        if label := (clean_id(one, field) or "").strip():
            labels[_as_path(label) if field == "categories" else label] = None
    return tuple(labels)


@functools.lru_cache(20_000)
def _as_path(category: str) -> str:
    steps = [step.strip() for step in _STEP.split(category)]
    path = " > ".join(filter(None, steps)) if steps[0] else category
    return clean_id(path, "categories") or category


class CategorySplitter:
    """Splits one column's cells. A comma may part two categories, or belong to one.

    Commas part categories where the parts come back in other company, as those of a list do.
    """

    def __init__(self, column: str, cells: Iterable[Any]) -> None:
        texts = {cell.replace("&gt;", ">").strip() for cell in cells if isinstance(cell, str)}
        self._cells_with = Counter(part for text in texts for part in set(_parts(text)))
        lists = [text for text in texts if "," in text and not _PHRASE.search(text)]
        recurring = sum(any(self._cells_with[part] > 1 for part in _parts(text)) for text in lists)
        self._genres = "genre" in column.lower()
        self._commas_part = 2 * recurring > len(lists) and not any(map(_LISTED.search, texts))
        self.split = functools.lru_cache(20_000)(self._split)

    def _split(self, text: str) -> list[Any]:
        text = text.replace("&gt;", ">").replace("&amp;", "&").strip()
        if text in NO_VALUE or _LISTED.search(text):
            return list_cell(text)
        parts = _parts(text)
        if self._genres or all(">" in part for part in parts):
            return parts
        if self._commas_part and (not _PHRASE.search(text) or self._cells_with[parts[-1]] > 1):
            return parts
        return [text]


def _parts(text: str) -> list[str]:
    return [part.strip() for part in text.split(",")]
