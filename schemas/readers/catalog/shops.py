"""Shops' product exports, in which a variant's row leaves the rest to its product's."""

import functools
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import ClassVar

from ..files.cells import id_cell
from ..numbers import NumberReader
from ..values import BadRecordError
from .rows import Block, Record, Row

Cells = Mapping[str, str]
"""A row's filled cells, by their columns' plain names."""


class Export(ABC):
    """Turns rows into records. A variant that comes before its product waits for the end of the file."""

    columns: ClassVar[dict[str, str]]
    """Each field's plain column names, of the older and the newer exports."""

    def __init__(self, names: Sequence[str], chosen: Mapping[str, str]) -> None:
        """`chosen` holds the columns that the user named."""
        present = set(names)
        self.column = {
            field: next((name for name in some.split() if name in present), "")
            for field, some in self.columns.items()
        } | dict(chosen)
        self._chosen = {field: name for field, name in chosen.items() if field != "item"}
        self._products: dict[str, Record] = {}
        self._options = [
            (name, value)
            for name in names
            if re.fullmatch(r"(option|attribute)\d+name", name)
            for value in (name[:-4] + "value", name[:-4] + "values")
            if value in present
        ]

    def records(self, blocks: Iterable[Iterable[tuple[Cells, int]]]) -> Iterator[Block]:
        waiting: list[tuple[Cells, int]] = []
        for block in blocks:
            ready = []
            for row, number in block:
                (ready if self._enter(row) else waiting).append((row, number))
            yield [(self._row(row), number) for row, number in ready]
        yield [(self._row(row), number) for row, number in waiting]

    def _row(self, cells: Cells) -> Row:
        try:
            record = self._record(cells) if cells else {}
        except BadRecordError as error:
            return error
        return record and record | {field: cells.get(name) for field, name in self._chosen.items()}

    def _filled(self, row: Cells, *fields: str) -> Record:
        column = self.column
        return {field: row[column[field]] for field in fields if column[field] in row}

    def _get(self, row: Cells, field: str) -> str:
        return row.get(self.column[field], "")

    def _flag(self, row: Cells, field: str) -> str:
        """A word in lower case, or a number in its shortest spelling."""
        return _shortest(self._get(row, field))

    def _id(self, row: Cells, field: str) -> str | None:
        # Both shops put an apostrophe before what a spreadsheet would change.
        return id_cell(self._get(row, field).removeprefix("'"))

    @abstractmethod
    def _enter(self, row: Cells) -> bool:
        """Note the row if it is a product's. False if its record cannot be made yet."""

    @abstractmethod
    def _record(self, row: Cells) -> Record:
        """Empty for a row that is no item."""


@functools.lru_cache(1000)
def _shortest(text: str) -> str:
    try:
        number = NumberReader(".")(text.removeprefix("'"))
    except BadRecordError:
        return text.lower()
    return "" if number is None else f"{number:g}"
