"""Every field of every entry in arrays, so that a filter is one pass over one of them.

Rows are only appended. Each names the version of an entry that it came from, and a version that was
replaced points at slot 0. So a field costs memory only for the entries that have it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from enum import Enum, auto
from itertools import chain, compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...models.kernels.compiled import leaf
from ...models.kernels.ordered import contains
from ...schemas import Item
from .arrays import grown
from .fields import NUMERAL_STARTS, OWN_FIELDS, TIME_FIELDS, date_in, number_in, plain

Ints = NDArray[np.int32]
Mask = NDArray[np.bool_]

_SIEVE_BITS = 16
_SPREAD = np.uint64(0x9E3779B97F4A7C15)


class Kind(Enum):
    TEXT = auto()
    NUMBER = auto()
    NUMERAL = auto()
    """A number that is written as text, such as `007`. It has a TEXT row too, as a DATE has."""
    DATE = auto()


class Column:
    def __init__(self) -> None:
        self.count, self.versions, self.values = 0, np.zeros(0, np.int32), np.zeros(0, np.float64)

    def extend(self, versions: Any, values: Any) -> None:
        start, self.count = self.count, self.count + len(values)
        self.versions = grown(self.versions, start, self.count)
        self.values = grown(self.values, start, self.count)
        self.versions[start : self.count], self.values[start : self.count] = versions, values


class Columns:
    def __init__(self) -> None:
        self._columns: defaultdict[tuple[str, Kind], Column] = defaultdict(Column)
        self._slots, self._count, self._dropped = np.zeros(1, np.int32), 1, 0
        """By version. No entry has version 0."""
        self._versions = np.zeros(0, np.int32)
        """By slot."""

    def put(self, slots: Ints, items: Sequence[Item]) -> None:
        """`slots` are distinct."""
        self.drop(slots)
        start, self._count = self._count, self._count + len(items)
        self._slots = grown(self._slots, start, self._count)
        versions = range(start, self._count)
        self._slots[start : self._count], self._versions[slots] = slots, np.arange(start, self._count)
        for field, read in OWN_FIELDS.items():
            self._add(field, versions, list(map(read, items)))
        # A feed's entries have few different sets of attributes, and each set makes a table.
        shapes: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
        for at, item in enumerate(items):
            shapes[tuple(item.attributes)].append(at)
        gathered: defaultdict[str, tuple[list[int], list[Any]]] = defaultdict(lambda: ([], []))
        for names, places in shapes.items():
            table = zip(*(items[at].attributes.values() for at in places), strict=True)
            numbers, taken = [start + at for at in places], set(OWN_FIELDS)
            for name, values in zip(names, table, strict=True):
                if (field := name.lower()) not in taken and (field == name or field not in names):
                    taken.add(field)
                    gathered[field][0].extend(numbers)
                    gathered[field][1].extend(values)
        for field, (numbers, values) in gathered.items():
            self._add(field, numbers, values)

    def drop(self, slots: Ints) -> None:
        self._versions = grown(self._versions, len(self._versions), int(slots.max(initial=0)) + 1)
        self._dropped += int(np.count_nonzero(self._versions[slots]))
        self._slots[self._versions[slots]] = 0
        self._versions[slots] = 0
        if self._dropped > 1000 + self._count // 2:
            self._compact()

    def renumber(self, new_slots: Ints) -> None:
        self._slots = new_slots[self._slots[: self._count]]
        self._versions = np.zeros(len(new_slots), np.int32)
        self._compact()

    def sample(self, field: str, kind: Kind) -> float | None:
        """A value of that kind which some entry has now."""
        if (column := self._columns.get((field, kind))) is None:
            return None
        if not self._slots[column.versions[column.count - 1]]:
            live = np.flatnonzero(self._slots[column.versions[: column.count]])
            if not len(live):
                del self._columns[field, kind]
                return None
            column.count = int(live[-1]) + 1
        return float(column.values[column.count - 1])

    def fields(self) -> list[str]:
        return sorted({field for field, kind in list(self._columns) if self.sample(field, kind) is not None})

    def live_values(self, field: str, kind: Kind) -> NDArray[np.float64]:
        column = self._columns.get((field, kind)) or Column()
        return column.values[: column.count][self._slots[column.versions[: column.count]] > 0]

    def mark_between(self, marks: Mask, field: str, kind: Kind, low: float, high: float) -> None:
        """Set `marks` at each slot with a value from `low` to `high`. Slot 0 may get set."""
        if column := self._columns.get((field, kind)):
            _mark_between(marks, column.values[: column.count], column.versions, self._slots, low, high)

    def mark_among(self, marks: Mask, field: str, texts: Collection[str], numbers: Collection[float]) -> None:
        for kind, wanted in ((Kind.TEXT, _hashes(texts)), (Kind.NUMBER, np.fromiter(numbers, np.float64))):
            if len(wanted) and (column := self._columns.get((field, kind))):
                bits, sieve = np.sort((wanted + 0.0).view(np.uint64)), np.zeros(1 << _SIEVE_BITS, np.bool_)
                sieve[bits * _SPREAD >> np.uint64(64 - _SIEVE_BITS)] = True
                values = column.values[: column.count].view(np.uint64)
                _mark_among(
                    marks, values, column.versions, self._slots, bits, sieve, np.empty(4096, np.int32)
                )

    def _add(self, field: str, versions: Iterable[int], values: list[Any]) -> None:
        numbers, types = np.fromiter(versions, np.int32), set(map(type, values))
        if not types <= {str, float, bool}:
            several = [
                () if one is None else one if isinstance(one, tuple | list) else (one,) for one in values
            ]
            numbers, values = np.repeat(numbers, list(map(len, several))), list(chain.from_iterable(several))
            types = set(map(type, values))
        if not types <= {str, float} or field in TIME_FIELDS:
            values = [plain(field, value) for value in values]
        is_text = np.full(len(values), True) if types == {str} else np.array([type(v) is str for v in values])
        if not is_text.all():
            found = np.fromiter(compress(values, (~is_text).tolist()), np.float64)
            self._columns[field, Kind.NUMBER].extend(numbers[~is_text], found + 0.0)  # no negative zero
            numbers, values = numbers[is_text], list(compress(values, is_text.tolist()))
        if values:
            self._columns[field, Kind.TEXT].extend(numbers, _hashes(values))
        if numerals := [at for at, text in enumerate(values) if text[:1] in NUMERAL_STARTS]:
            for kind, read in ((Kind.NUMERAL, number_in), (Kind.DATE, date_in)):
                if found := {at: value for at in numerals if (value := read(values[at])) is not None}:
                    self._columns[field, kind].extend(numbers[list(found)], list(found.values()))

    def _compact(self) -> None:
        live = self._slots[: self._count] > 0
        renamed = (np.cumsum(live) * live).astype(np.int32)
        for name, column in list(self._columns.items()):
            versions, values = renamed[column.versions[: column.count]], column.values[: column.count]
            del self._columns[name]
            if (kept := versions > 0).any():
                self._columns[name].extend(versions[kept], values[kept])
        self._slots = np.concatenate([np.zeros(1, np.int32), self._slots[: self._count][live]])
        self._count, self._dropped = len(self._slots), 0
        self._versions[self._slots] = np.arange(self._count)


def _hashes(texts: Collection[str]) -> NDArray[np.float64]:
    """53 bits each. They differ between processes, and are never stored."""
    return (np.fromiter(map(hash, texts), np.int64, len(texts)) >> 11).astype(np.float64)


@leaf
def _mark_between(
    marks: Mask, values: NDArray[np.float64], versions: Ints, slots: Ints, low: float, high: float
) -> None:
    for row in range(len(values)):
        marks[np.uint32(slots[np.uint32(versions[row])])] |= (low <= values[row]) & (values[row] <= high)


@leaf
def _mark_among(
    marks: Mask, values: NDArray[np.uint64], versions: Ints, slots: Ints, wanted: Any, sieve: Mask, rows: Ints
) -> None:
    """The rows that pass the sieve are gathered first, so that their reads from memory overlap."""
    for start in range(0, len(values), len(rows)):
        count = 0
        for row in range(start, min(start + len(rows), len(values))):
            rows[np.uint32(count)] = row
            count += sieve[values[np.uint32(row)] * _SPREAD >> np.uint64(64 - _SIEVE_BITS)]
        for row in rows[:count]:
            marks[slots[versions[row]]] |= contains(wanted, values[row])
