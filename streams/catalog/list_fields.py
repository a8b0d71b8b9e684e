"""Copies catalog fields into a list's entries."""

from typing import Any

import msgspec
import numpy as np

from ...schemas import Item, Recommendations
from ..model.fields import OWN_FIELDS, TIME_FIELDS, attribute, field_named
from ..model.model import Model
from ..state import user_record

MOST_BYTES = 300_000
"""Of fields in one list, which must fit in a Kafka record. Entries past that go without."""
MOST_KEPT = 50_000
LAG_MS = 5000
"""A list may have been made this long after a change, by a worker that had not yet seen it."""

_decode, _encode = msgspec.json.Decoder(Recommendations).decode, msgspec.json.Encoder().encode


class ListFields:
    def __init__(self, model: Model) -> None:
        self._model, self._revision = model, -1
        self._kept: dict[tuple[tuple[str, ...], str], tuple[dict[str, Any], int]] = {}

    def add(self, made: bytes, names: tuple[str, ...]) -> bytes:
        """`made` is a list's JSON. A field that an item lacks is left out."""
        model, kept, listed = self._model, self._kept, _decode(made)
        if self._revision != model.catalog_revision or len(kept) > MOST_KEPT:
            self._revision = model.catalog_revision
            kept.clear()
        if missing := [entry.item for entry in listed.items if (names, entry.item) not in kept]:
            for item, slot in zip(missing, model.find(missing).tolist(), strict=True):
                fields = fields_of(model.catalog.entries.get(slot), names)
                kept[names, item] = fields, len(_encode(fields))
        total = 0
        for entry in listed.items:
            fields, size = kept[names, entry.item]
            entry.fields = fields if (total := total + size) <= MOST_BYTES else {}
        return _encode(listed)

    def outdated(self, record: bytes, keys: np.ndarray | None = None) -> bool:
        """Whether a field in this user's published list, or of `keys`, may have changed since it was made."""
        model = self._model
        if not model.catalog.watched:
            return False
        header, tables = user_record.parse(record)
        model.catalog.cover(model.items)
        keys = np.array(tables["published"]["key"]) if keys is None else keys
        changed = model.catalog.restated[model.find_keys(keys)].max(initial=0)
        return bool(changed and header["version"] // 1000 <= changed + LAG_MS)  # versions follow the clock


def fields_of(item: Item | None, names: tuple[str, ...]) -> dict[str, Any]:
    fields = {}
    for name in names if item else ():
        field = field_named(name)
        value = getattr(item, field) if field in OWN_FIELDS else item and attribute(item, field)
        if value not in (None, "", ()):
            fields[name] = int(value) if field in TIME_FIELDS and isinstance(value, float) else value
    return fields
