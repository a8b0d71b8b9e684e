"""Writes rows as Parquet, CSV or JSON Lines."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa
from pyarrow import compute, csv, parquet

from ..schemas.errors import WrongCallError

Rows = list[dict[str, Any]]

SUFFIXES = (".parquet", ".csv", ".jsonl", ".ndjson")


@contextmanager
def table_file(path: Path, columns: dict[str, str]) -> Iterator[Callable[[Rows], Any]]:
    """Yield a function that adds rows. `columns` has Arrow's types. The file is replaced only on success."""
    suffix, schema = path.suffix.lower(), pa.schema(columns)
    if suffix not in SUFFIXES:
        raise WrongCallError(f"{path} must end with .parquet, .csv or .jsonl.")
    if not path.parent.is_dir():
        raise WrongCallError(f"The folder {path.parent} does not exist.")
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".clickwise-") as folder:
        with ExitStack() as stack:
            file = stack.enter_context((draft := Path(folder, path.name)).open("wb"))
            if suffix == ".parquet":
                writer = stack.enter_context(parquet.ParquetWriter(file, schema))
                yield lambda rows: writer.write_table(pa.Table.from_pylist(rows, schema))
            elif suffix == ".csv":
                writer = stack.enter_context(csv.CSVWriter(file, schema))
                yield lambda rows: writer.write_table(_without_formulas(pa.Table.from_pylist(rows, schema)))
            else:
                encode = msgspec.json.Encoder().encode_lines
                yield lambda rows: file.write(
                    encode([{key: row.get(key) for key in columns} for row in rows])
                )
        draft.replace(path)


def _without_formulas(table: pa.Table) -> pa.Table:
    """An apostrophe makes a spreadsheet show text that it would run. One that starts with one gets it too."""
    replace: Any = getattr(compute, "replace_substring_regex")  # noqa: B009 (pyarrow makes it at import)
    columns = [
        replace(column, r"^(\s*[=+\-@]|[\t\r'])", r"'\1") if column.type == pa.string() else column
        for column in table.columns
    ]
    return pa.table(columns, schema=table.schema)
