"""Reads a whole log, apart from the reading that gives its events."""

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from ..files.sources import Source
from ..records.format import Format
from ..records.paths import getter
from ..values import BadRecordError

if TYPE_CHECKING:
    from ..files.tables import CsvTable, ParquetTable

Records = Callable[[Source], Iterator[tuple[Sequence[Any], Sequence[int]]]]
"""Reads blocks of records, with their numbers."""
Rows = Iterator[Iterable[tuple[str, ...]]]
"""Blocks of rows: the text of some columns, stripped."""
Tallies = Generator[tuple[str, str, int]]
"""A column's name, a text in it, and how often a block has that."""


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

    def blocks(self) -> Generator[list[dict[str, Any]]]:
        with self._source.again() as source:
            for block, _ in self._read(source):
                yield [*filter(None, map(self._parsed, block))]

    def rows(self, names: Sequence[str]) -> Rows:
        for block in self.blocks():
            yield zip(*(_texts(block, name) for name in names), strict=True)

    def tallies(self, names: Sequence[str]) -> Tallies:
        for block in self.blocks():
            for name in names:
                yield from ((name, text, count) for text, count in Counter(_texts(block, name)).items())

    def values(self, paths: Iterable[str]) -> Iterator[Any]:
        """All that these paths lead to, as the records have it."""
        getters = [getter([path]) for path in paths]
        for block in self.blocks():
            for get in getters:
                for value in map(get, block):
                    yield from value if isinstance(value, list) else (value,)

    def _parsed(self, record: Any) -> dict[str, Any] | None:
        try:
            return record if isinstance(record, dict) else self._format.parse(record)
        except BadRecordError:
            return None


Survey = TableSurvey | RecordSurvey


def _texts(records: list[dict[str, Any]], key: str) -> list[str]:
    return ["" if (value := record.get(key)) is None else str(value).strip() for record in records]
