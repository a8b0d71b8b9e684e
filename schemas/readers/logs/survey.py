"""Reads a whole log, apart from the reading that gives its events."""

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypedDict, cast

import msgspec

from ..files.sources import Source
from ..records.format import Format
from ..records.paths import first_key, getter
from ..values import BadRecordError, parse_object

if TYPE_CHECKING:
    from ..files.tables import CsvTable, ParquetTable

Records = Callable[[Source], Iterator[tuple[Sequence[Any], Sequence[int]]]]
"""Reads blocks of records, with their numbers."""
Rows = Iterator[Iterable[tuple[str, ...]]]
"""Blocks of rows: the text of some columns, stripped."""
Tallies = Generator[tuple[str, str, int]]
"""A column's name, a text in it, and how often a block has that."""
_SAMPLE_RECORDS = 300
_Scalar = str | int | float | bool | None


class TableSurvey:
    def __init__(self, table: CsvTable | ParquetTable) -> None:
        self._table = table

    def rows(self, names: Sequence[str]) -> Rows:
        for columns in self._columns(names):
            yield zip(*(map(str.strip, column.to_pylist()) for column in columns), strict=True)

    def tallies(self, names: Sequence[str]) -> Tallies:
        for columns in self._columns(names):
            for name, column in zip(names, columns, strict=True):
                for one in column.value_counts().to_pylist():
                    yield name, one["values"].strip(), one["counts"]

    def _columns(self, names: Sequence[str]) -> Iterator[list[Any]]:
        places = [self._table.names.index(name) for name in names]
        return ([cells[at] for at in places] for cells in self._table.survey(places))


class RecordSurvey:
    def __init__(self, source: Source, read: Records, format: Format) -> None:
        self._source, self._read, self._format = source, read, format

    def sample(self, settled: Callable[[set[str]], bool]) -> list[dict[str, Any]]:
        """The first records. Until their keys are `settled`, also each that brings a new one."""
        sample, keys = [], set[str]()
        with closing(self._blocks()) as blocks:
            for block in blocks:
                if len(sample) >= _SAMPLE_RECORDS and self._at_once(block, _with_only(frozenset(keys))):
                    continue
                for record in self._one_by_one(block):
                    if len(sample) < _SAMPLE_RECORDS or not keys.issuperset(record):
                        keys.update(record)
                        sample.append(record)
                        if len(sample) >= _SAMPLE_RECORDS and settled(keys):
                            return sample
        return sample

    def rows(self, names: Sequence[str]) -> Rows:
        for block in self._records(names):
            yield zip(*(_texts(block, name) for name in names), strict=True)

    def tallies(self, names: Sequence[str]) -> Tallies:
        for block in self._records(names):
            for name in names:
                yield from ((name, text, count) for text, count in Counter(_texts(block, name)).items())

    def values(self, paths: Sequence[str]) -> Iterator[Any]:
        """All that these paths lead to, as the records have it."""
        getters = [getter([path]) for path in paths]
        for block in self._records([*paths, *map(first_key, paths)]):
            for get in getters:
                for value in map(get, block):
                    yield from value if isinstance(value, list) else (value,)

    def _blocks(self) -> Generator[Sequence[Any]]:
        with self._source.again() as source:
            yield from (block for block, _ in self._read(source))

    def _records(self, keys: Sequence[str]) -> Iterator[list[dict[str, Any]]]:
        """Blocks of records, which may lack their other keys."""
        wanted = cast(Any, TypedDict)("Wanted", dict.fromkeys(keys, _Scalar), total=False)
        for block in self._blocks():
            yield self._at_once(block, wanted) or [*self._one_by_one(block)]

    def _at_once(self, block: Sequence[Any], shape: type) -> list[Any] | None:
        """None unless all are JSON of this shape. It is quick, since it builds only what is asked for."""
        if self._format.parse is parse_object and block and isinstance(block[0], bytes):
            with suppress(msgspec.DecodeError, ValueError, RecursionError):
                return msgspec.json.Decoder(shape).decode_lines(b"\n".join(block))
        return None

    def _one_by_one(self, block: Sequence[Any]) -> Iterator[dict[str, Any]]:
        return filter(None, map(self._parsed, block))

    def _parsed(self, record: Any) -> dict[str, Any] | None:
        try:
            return record if isinstance(record, dict) else self._format.parse(record)
        except BadRecordError:
            return None


Survey = TableSurvey | RecordSurvey


def _texts(records: list[dict[str, Any]], key: str) -> list[str]:
    return ["" if (value := record.get(key)) is None else str(value).strip() for record in records]


@lru_cache(1)
def _with_only(keys: frozenset[str]) -> type:
    """A struct that takes no other keys. msgspec cannot name one that JSON escapes."""
    plain = [key for key in keys if key.isprintable() and not set(key) & set('"\\')]
    names = {f"key_{at}": key for at, key in enumerate(plain)}
    fields = [(name, msgspec.Raw, None) for name in names]
    return msgspec.defstruct("Known", fields, rename=names, forbid_unknown_fields=True, gc=False)
