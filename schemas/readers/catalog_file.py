"""Reads one catalog file, whatever its form."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from ..item import Item
from ..settings.input import InputSettings
from .catalog import clean_item
from .cells import NO_VALUE, NumberReader, id_cell, list_cell
from .columns import CATALOG_ROLES, choose_columns
from .dates import DateReader
from .json_files import is_filler, json_records, looks_like_json
from .report import Findings, OnReject
from .sources import Source
from .values import BadRecordError, parse_object

Row = dict[str, Any] | BadRecordError

# "category:Drama" heads a column of ones and zeros.
_FLAG_COLUMN = re.compile(r"(category|tag):(.+)", re.IGNORECASE)
_TOTALS = ("total", "totals", "grand total")
_LABELS = ("categories", "tags")
_SKIPPED = ("", "-", "_")
_CODE = re.compile(r"0\d+|\d{16,}|\d+[eE]\d+")


class CatalogFile:
    def __init__(
        self, source: Source, settings: InputSettings, on_reject: OnReject, findings: Findings
    ) -> None:
        self._source, self._settings = source, settings
        self._on_reject, self._findings = on_reject, findings
        self._named: dict[str, Sequence[str]] = {
            field: (name,) if name else () for field, name in settings.catalog_fields.items()
        }
        self._dates = DateReader(source.name, settings)
        self._unit = "row" if source.is_parquet else "line"

    def items(self) -> Iterator[Item]:
        for rows, numbers in self._blocks():
            self._dates.learn(row.get("expires") for row in rows if isinstance(row, dict))
            for row, number in zip(rows, numbers, strict=True):
                try:
                    if isinstance(row, BadRecordError):
                        raise row
                    if str(row.get("item")).lower() in _TOTALS and not row.get("title"):
                        raise BadRecordError(
                            "bad_row", "this is a row of totals; give it a title if it is an item"
                        )
                    if row:
                        yield clean_item(row, self._dates)
                except BadRecordError as error:
                    self._on_reject(f"{self._source.name} {self._unit} {number}", error.cause, error.detail)

    def _blocks(self) -> Iterator[tuple[list[Row], Sequence[int]]]:
        source = self._source
        if source.is_parquet:
            from .tables import ParquetTable

            blocks = ParquetTable(source).records()
        elif not source.head.strip():
            return
        elif looks_like_json(source):
            blocks = (([_parsed(line) for line in lines], numbers) for lines, numbers in json_records(source))
        else:
            yield from self._csv_blocks()
            return
        fields = None
        for rows, numbers in blocks:
            if fields is None and (
                keys := [*{key: 0 for row in rows if isinstance(row, dict) for key in row}]
            ):
                fields = {keys[at]: field for at, field in self._fields(keys).items() if keys[at] != field}
            yield (
                [
                    _renamed(row, fields) if fields is not None and isinstance(row, dict) else row
                    for row in rows
                ],
                numbers,
            )

    def _fields(self, names: Sequence[str]) -> dict[int, str]:
        chosen = choose_columns(self._source.name, names, CATALOG_ROLES, self._named)
        self._findings.mappings[self._source.name] = {field: (names[at],) for field, (at,) in chosen.items()}
        return {at: field for field, (at,) in chosen.items()}

    def _csv_blocks(self) -> Iterator[tuple[list[Row], Sequence[int]]]:
        from .tables import CsvTable

        settings = self._settings
        table = CsvTable(
            self._source, CATALOG_ROLES, self._named, settings.catalog_columns, settings.delimiter
        )
        fields = self._fields(table.names)
        wanted = [at for at, name in enumerate(table.names) if name not in _SKIPPED]
        readers = {at: NumberReader(settings.decimal) for at in wanted}
        for block in table.blocks(wanted, self._on_reject):
            rows: list[dict[str, Any]] = [{} for _ in block.numbers]
            errors: dict[int, Row] = {}
            for at, column in zip(wanted, block.columns, strict=True):
                texts = column.to_pylist()
                if at not in fields:
                    readers[at].learn(set(texts))
                flag = _FLAG_COLUMN.fullmatch(table.names[at])
                for index, text in enumerate(texts):
                    try:
                        if flag:
                            _set_flag(rows[index], flag, text)
                        elif text := text.strip():
                            _set_cell(rows[index], fields.get(at), table.names[at], text, readers[at])
                    except BadRecordError as error:
                        errors[index] = error
            yield [errors.get(index, row) for index, row in enumerate(rows)], block.numbers


def _parsed(line: bytes) -> Row:
    try:
        return {} if is_filler(line) else parse_object(line) or {"item": None}
    except BadRecordError as error:
        return error


def _renamed(row: dict[str, Any], fields: dict[str, str]) -> dict[str, Any]:
    row = {fields.get(key, key): value for key, value in row.items()}
    return row | {field: _labels(field, row[field]) for field in _LABELS if isinstance(row.get(field), str)}


def _labels(field: str, text: str) -> list[Any]:
    # A comma belongs to a category such as "Home, Garden", but separates tags.
    whole = field == "categories" and text not in NO_VALUE and not re.search(r"[|;\[]", text)
    return [text] if whole else list_cell(text)


def _set_flag(row: dict[str, Any], flag: re.Match[str], text: str) -> None:
    if text.strip().lower() in ("1", "1.0", "true", "yes"):
        row.setdefault("tags" if flag[1].lower() == "tag" else "categories", []).append(flag[2])


def _set_cell(row: dict[str, Any], field: str | None, name: str, text: str, numbers: NumberReader) -> None:
    if field in ("item", "group"):
        row[field] = id_cell(text)
    elif field in _LABELS:
        row.setdefault(field, []).extend(_labels(field, text))
    elif field == "title" or (field and text not in NO_VALUE):
        row[field] = text
    elif text not in NO_VALUE - {"NA"} and not field:
        # Attribute names are in lower case, so that a filter works on any export of the same table.
        name = name.lower()
        row.setdefault("attributes", {})[name] = _attribute(text, name, numbers)


def _attribute(text: str, name: str, numbers: NumberReader) -> Any:
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if "|" in text or text.startswith('["'):
        return list_cell(text)
    if numbers.fits(text) and not _CODE.fullmatch(text):
        return numbers(text, name)
    return text
