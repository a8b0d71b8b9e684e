"""Any table's columns as text, for logs that hold something other than events."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ...settings import Settings
from ..report import OnReject, log_reject
from ..values import BadRecordError, parse_object
from .columns import Named, Roles, choose_columns
from .json_files import is_filler, json_records, looks_like_json
from .sources import Source
from .tables import CsvTable, ParquetTable


def read_table(
    path: str | Path,
    settings: Settings,
    roles: Roles,
    named: Named | None = None,
    on_reject: OnReject = log_reject,
) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row's place, and its cells by role. `named` holds the columns that the user chose."""
    with Source(path, settings.input.encoding) as source:
        if source.is_parquet:
            table = ParquetTable(source)
        elif not source.head.strip():
            return
        elif looks_like_json(source):
            yield from _json_rows(source, roles, named or {}, on_reject)
            return
        else:
            table = CsvTable(source, roles, named or {}, settings.input.columns, settings.input.delimiter)
        chosen = choose_columns(source.name, table.names, roles, named or {})
        for columns, numbers in table.blocks([some[0] for some in chosen.values()], on_reject):
            for number, *cells in zip(numbers, *(column.to_pylist() for column in columns), strict=True):
                if "".join(cells).strip():
                    yield source.place(number), dict(zip(chosen, map(str.strip, cells), strict=True))


def _json_rows(
    source: Source, roles: Roles, named: Named, on_reject: OnReject
) -> Iterator[tuple[str, dict[str, str]]]:
    keys: Sequence[tuple[str, str]] = ()
    for lines, numbers in json_records(source):
        for line, number in zip(lines, numbers, strict=True):
            place = source.place(number)
            try:
                record = parse_object(line)
            except BadRecordError as error:
                if not is_filler(line):
                    on_reject(place, error.cause, error.detail)
                continue
            if not keys:
                chosen = choose_columns(source.name, names := list(record), roles, named)
                keys = [(role, names[some[0]]) for role, some in chosen.items()]
            yield place, {role: "" if record.get(key) is None else str(record[key]) for role, key in keys}
