"""CSV and Parquet files as blocks of text columns."""

import copy
import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from ...errors import ClickwiseError
from ..report import OnReject
from ..values import MAX_RECORD_BYTES, BadRecordError
from .columns import Named, Roles, header_score
from .sources import Source

MAX_COLUMNS = 2000
MAX_LINES_A_ROW = 2000
SAMPLE_ROWS = 1000

_HEADER_LINES = 30
_DELIMITERS = (",", "\t", ";", "|", "::")
_STAND_IN = "\x1f"  # for a delimiter of several characters, which neither parser takes
_UNDECODED = re.compile("[\ud800-\udfff]")
_PARQUET_ROWS = 8192

Block = tuple[list[Any], Sequence[int]]
"""Columns as Arrow arrays of text without nulls, and each row's line, or in Parquet its row number."""


class CsvTable:
    """Regular stretches go through Arrow's parser, and any with an odd row through Python's."""

    typed = False

    def __init__(
        self, source: Source, roles: Roles, named: Named, given: Sequence[str], delimiter: str | None
    ) -> None:
        self._source = source
        self.cut_at: int | None = None
        """The line of the last row so far, if the file seems to stop in the middle of it."""
        self._open_quote = False
        rows = _first_rows(source.head, delimiter)
        if given:
            at, self._delimiter, cells = max(
                rows, key=lambda row: (len(row[2]) >= len(given), -row[0], len(row[2]))
            )
            self.names = [*given, *[""] * (len(cells) - len(given))]
            has_header = (
                header_score(cells, roles, named) >= 2 or cells[0].casefold() == given[0].casefold() != ""
            )
            self._skip = at + 1 if has_header else 0
        else:
            at, self._delimiter, self.names = max(
                rows,
                key=lambda row: (header_score(row[2], roles, named), len(row[2]) > 1, -row[0], len(row[2])),
            )
            self._skip = at + 1
        if len(self.names) > MAX_COLUMNS:
            raise ClickwiseError(f"{source.name} has over {MAX_COLUMNS:,} columns")
        self._needed = max((at + 1 for at, name in enumerate(self.names) if name), default=1)

    def holds_numbers(self, at: int) -> bool:
        return False

    def sample(self) -> list[list[str]]:
        """Each column's first cells."""
        lines = self._source.head.split("\n", self._skip + SAMPLE_ROWS)[self._skip : self._skip + SAMPLE_ROWS]
        rows = [line.split() if self._delimiter == " " else _split(line, self._delimiter) for line in lines]
        rows = [row for row in rows if self._fits(row) and any(row)]
        return [[row[at] if at < len(row) else "" for row in rows] for at in range(len(self.names))]

    def blocks(self, wanted: Sequence[int], on_reject: OnReject) -> Iterator[Block]:
        mark = self._delimiter if len(self._delimiter.encode()) == 1 else _STAND_IN
        number, skip, pending = self._skip + 1, self._skip, []
        for chunk in self._source.chunks():
            chunk, skip = chunk.split("\n", skip)[-1], 0
            if mark == _STAND_IN:
                chunk = chunk.replace(self._delimiter, mark)
            if not pending and (columns := self._regular(chunk, mark, wanted)):
                self.cut_at, self._open_quote = None, False
                yield columns, range(number, number := number + len(columns[0]))
                continue
            lines = pending + chunk.split("\n")[:-1]
            block, used = self._irregular(lines, number, mark, wanted, on_reject, final=False)
            number, pending = number + used, lines[used:]
            yield block
        if pending:
            yield self._irregular(pending, number, mark, wanted, on_reject, final=True)[0]

    def survey(self, wanted: Iterable[int]) -> Iterator[dict[int, Any]]:
        """Blocks of these columns from the whole file, even while `blocks` is under way."""
        table, places = copy.copy(self), sorted(set(wanted))
        with self._source.again() as table._source:
            for columns, _ in table.blocks(places, lambda *_: None):
                yield dict(zip(places, columns, strict=True))

    def _regular(self, chunk: str, mark: str, wanted: Sequence[int]) -> list[Any] | None:
        """The columns, if each line is one row of the header's width."""
        last_line = chunk[chunk.rfind("\n", 0, -1) + 1 :]
        # One character is found far more quickly than three.
        spaced_quote = '"' in chunk and f'{mark} "' in chunk
        if len(last_line) > MAX_RECORD_BYTES or last_line.count('"') % 2 or spaced_quote:
            return None
        keys = [str(at) for at in range(len(self.names))]
        try:
            data = chunk.encode()
            table = arrow_csv.read_csv(
                pa.BufferReader(data),
                arrow_csv.ReadOptions(column_names=keys, use_threads=False, block_size=len(data) + 1),
                arrow_csv.ParseOptions(delimiter=mark),
                arrow_csv.ConvertOptions(
                    column_types=dict.fromkeys(keys, pa.string()),
                    include_columns=[keys[at] for at in wanted],
                    check_utf8=False,
                ),
            )
        except UnicodeEncodeError, pa.ArrowInvalid:
            return None
        lines = np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n"))
        return [column.combine_chunks() for column in table.columns] if len(table) == lines else None

    def _irregular(
        self, lines: list[str], first: int, mark: str, wanted: Sequence[int], on_reject: OnReject, final: bool
    ) -> tuple[Block, int]:
        """The rows, and how many lines they took. A quoted cell that is still open is left for later."""
        rows, numbers, at = [], [], 0
        while at < len(lines):
            line, used = lines[at], 1
            cells = line.split(mark) if mark != " " else line.split()
            if '"' in line:
                reader = csv.reader(
                    (lines[next_at] + "\n" for next_at in range(at, min(at + MAX_LINES_A_ROW, len(lines)))),
                    delimiter=mark,
                    skipinitialspace=True,
                    strict=True,
                )
                try:
                    cells, used = next(reader), reader.line_num
                except csv.Error as error:
                    if not final and at + reader.line_num == len(lines):
                        break
                    cells = []
                    self._open_quote |= "end of data" in str(error) and at + reader.line_num == len(lines)
                if not self._fits(cells):  # a stray quote costs at most its own line
                    cells, used = _split(line, mark), 1
            if line.strip():
                signs = (not self._fits(cells), self._open_quote, self._source.unterminated)
                self.cut_at = first + at if sum(signs) >= 2 else None
                self._open_quote &= signs[0] or '"' in line
            try:
                if row := self._row(line, cells, wanted):
                    rows.append(row)
                    numbers.append(first + at)
            except BadRecordError as error:
                on_reject(self._source.place(first + at), error.cause, error.detail)
            at += used
        columns = zip(*rows, strict=True) if rows else [()] * len(wanted)
        return ([pa.array(column, pa.string()) for column in columns], numbers), at

    def _fits(self, cells: list[str]) -> bool:
        return len(cells) >= self._needed and not "".join(cells[len(self.names) :]).strip()

    def _row(self, line: str, cells: list[str], wanted: Sequence[int]) -> list[str] | None:
        if len(line) > MAX_RECORD_BYTES:
            raise BadRecordError("too_large", f"the row is over {MAX_RECORD_BYTES:,} bytes")
        if not self._fits(cells):
            if not "".join(cells).strip() or line.startswith("```"):
                return None
            hint = "; a quote may be left open" if line.count('"') % 2 else ""
            raise BadRecordError("bad_row", f"the row has {len(cells)} of {len(self.names)} columns{hint}")
        row = [cells[at] if at < len(cells) else "" for at in wanted]
        if not (text := "".join(row)).isascii() and _UNDECODED.search(text):
            raise BadRecordError(
                "bad_row", "the row is not UTF-8: give the file's --encoding, such as cp1252"
            )
        return row


def _first_rows(head: str, delimiter: str | None) -> list[tuple[int, str, list[str]]]:
    """Each way to read each of the first lines: its index, a delimiter and the cells."""
    lines = [(at, line) for at, line in enumerate(head.split("\n")) if line.strip()][:_HEADER_LINES]
    marks = ["\t" if delimiter in ("tab", "\\t") else delimiter] if delimiter else _DELIMITERS
    rows = [(at, mark, _split(line, mark)) for at, line in lines for mark in marks]
    if delimiter or any(len(cells) > 1 for _, _, cells in rows):
        return rows
    spaced = [(at, " ", line.split()[: MAX_COLUMNS + 1]) for at, line in lines]
    return spaced if len({len(cells) for _, _, cells in spaced}) == 1 else rows


def _split(line: str, mark: str) -> list[str]:
    if len(mark) > 1:
        line, mark = line.replace(mark, _STAND_IN), _STAND_IN
    try:
        cells = next(csv.reader([line], delimiter=mark, skipinitialspace=True))
    except csv.Error:  # a cell past the parser's size limit
        cells = [line]
    return [cell.strip() for cell in cells[: MAX_COLUMNS + 1]]


class ParquetTable:
    typed = True

    def __init__(self, source: Source) -> None:
        from pyarrow import parquet

        self._source = source
        try:
            # Reading ahead would move the file's position under a survey.
            self._file = parquet.ParquetFile(source.seekable(), pre_buffer=False)
        except pa.ArrowException as error:
            raise ClickwiseError(f"{source.name} cannot be read: {error}") from error
        self.names: list[str] = self._file.schema_arrow.names

    def sample(self) -> list[list[Any]]:
        flat = [name for at, name in enumerate(self.names) if self.is_flat(at)]
        rows = next(self.records(flat), ([],))[0][:SAMPLE_ROWS]
        return [[row.get(name) for row in rows] for name in self.names]

    def is_flat(self, at: int) -> bool:
        return not pa.types.is_nested(self._file.schema_arrow.types[at])

    def blocks(self, wanted: Sequence[int], on_reject: OnReject) -> Iterator[Block]:
        names = [self.names[at] for at in wanted]
        return self._batches(names, lambda batch: [_as_text(batch.column(name)) for name in names])

    def survey(self, wanted: Iterable[int]) -> Iterator[dict[int, Any]]:
        places = sorted(set(wanted))
        with self._source.again() as source:
            for columns, _ in ParquetTable(source).blocks(places, lambda *_: None):
                yield dict(zip(places, columns, strict=True))

    def holds_numbers(self, at: int) -> bool:
        kind = self._file.schema_arrow.types[at]
        return pa.types.is_floating(kind) or pa.types.is_decimal(kind)

    def records(self, names: Sequence[str] | None = None) -> Iterator[tuple[list[dict[str, Any]], range]]:
        return self._batches(names, _as_records)

    def _batches(self, names: Sequence[str] | None, convert: Callable[[Any], Any]) -> Iterator[Any]:
        number = 1
        try:
            for batch in self._file.iter_batches(_PARQUET_ROWS, columns=names, use_threads=False):
                yield convert(batch), range(number, number := number + len(batch))
        except (pa.ArrowException, ValueError, OverflowError) as error:
            raise ClickwiseError(f"{self._source.place(number)} or later cannot be read: {error}") from error


def _as_records(batch: Any) -> list[dict[str, Any]]:
    # Python's datetime holds neither nanoseconds nor every year.
    columns = [_as_text(one) if pa.types.is_temporal(one.type) else one for one in batch.columns]
    return pa.RecordBatch.from_arrays(columns, batch.schema.names).to_pylist()


def _as_text(column: Any) -> Any:
    if pa.types.is_floating(column.type):
        # Arrow would write a large whole number with an exponent. NaN is a data frame's empty cell.
        numbers = column.to_pylist()
        return pa.array(
            ["" if x is None or x != x else repr(x).removesuffix(".0") for x in numbers], pa.string()
        )
    return column.cast(pa.string()).fill_null("")
