"""Reads a whole catalog, whatever its form."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from ...errors import ClickwiseError
from ...item import Item
from ...settings import Settings
from ...settings.input import InputSettings
from ..files.cells import list_cell
from ..files.columns import CATALOG_ROLES, choose_columns, has_role, plain_name
from ..files.dates import DateReader
from ..files.json_files import is_filler, json_records, looks_like_json
from ..files.sources import Input, Source
from ..numbers import NumberReader
from ..report import Findings, log_reject
from ..values import BadRecordError, parse_object
from .attributes import MONEY, Spelling, meanings
from .entry import clean_item
from .labels import CategorySplitter
from .rows import Block, Record, Row
from .variants import variants_of

_TOTALS = ("total", "totals", "grand total")


class NoUsableItemError(ClickwiseError):
    """Every record was rejected."""


def read_catalog(
    input: Input, settings: Settings, *, findings: Findings | None = None, name: str | None = None
) -> Iterator[Item]:
    """The entries in a file, or in these bytes, as they are read.

    Bad entries go to `findings` or the log. A feed that is cut short or unreadable raises ClickwiseError,
    which may be after some entries, so read it to its end before you take it for the whole catalog.

    >>> [item.attributes for item in read_catalog(b"id\\tprice\\nmug\\t6.25 GBP\\n", Settings())]
    [{'price': 6.25, 'currency': 'GBP'}]
    """
    with Source(input, settings.input.catalog_encoding or settings.input.encoding, name) as source:
        yield from Feed(source, settings.input, findings or Findings(log_reject)).items()


class Feed:
    def __init__(self, source: Source, settings: InputSettings, findings: Findings) -> None:
        self._source, self._settings, self._findings = source, settings, findings
        self._named: dict[str, Sequence[str]] = {
            field: (name,) if name else () for field, name in settings.catalog_fields.items()
        }

    def items(self) -> Iterator[Item]:
        file, settings, count = self._source.name, self._settings, 0
        spelling = Spelling(
            DateReader(file, settings, lambda: self._survey["expires"]),
            DateReader(file, settings, lambda: self._survey["published"]),
            NumberReader(settings.decimal, lambda: (text for field in MONEY for text in self._survey[field])),
            self._findings.changes_at,
        )
        for block in self._blocks():
            for row, number in block:
                try:
                    if isinstance(row, BadRecordError):
                        raise row
                    if not row.get("title") and str(row.get("item")).lower() in _TOTALS:
                        detail = "this is a row of totals; give it a title if it is an item"
                        raise BadRecordError("bad_row", detail)
                    if row:
                        yield clean_item(row, spelling)
                        count += 1
                except BadRecordError as error:
                    self._findings.reject(self._source.place(number), error.cause, error.detail)
        if self._findings.rejected and not count:
            detail, place = next(one for some in self._findings.examples.values() for one in some.items())
            raise NoUsableItemError(f"No item could be read. {place}: {detail}")

    @functools.cached_property
    def _survey(self) -> defaultdict[str, set[Any]]:
        """The whole file's dates and money, by field."""
        found = defaultdict(set)
        with self._source.again() as source:
            for row, _ in chain.from_iterable(Feed(source, self._settings, Findings())._blocks()):
                if isinstance(row, dict):
                    keys = meanings(tuple(row)) | {"expires": "expires"}
                    for field in ("expires", "published", *MONEY):
                        if isinstance(value := row.get(keys.get(field, "")), str | int | float):
                            found[field].add(value)
        return found

    def _blocks(self) -> Iterator[Block]:
        # The parsers are imported when needed, so that JSON does not wait for Arrow to load.
        source = self._source
        if source.is_parquet:
            from ..files.tables import ParquetTable

            return self._in_our_names(ParquetTable(source).records())
        if not source.head.strip():
            return iter(())
        if source.head.lstrip().startswith("<"):
            from .xml_rows import xml_blocks

            source.unit = "entry"
            return self._in_our_names(xml_blocks(source))
        if looks_like_json(source):
            return self._in_our_names(self._json_blocks())
        from .csv_rows import csv_blocks

        return csv_blocks(source, self._settings, self._named, self._fields, self._findings)

    def _json_blocks(self) -> Iterator[tuple[list[Row], Sequence[int]]]:
        def is_record(keys: list[str]) -> bool:
            return has_role(keys, "item", CATALOG_ROLES, self._named)

        rows, numbers = [], [0]
        for lines, numbers in json_records(self._source, is_record):
            yield (rows := [_parsed(line) for line in lines]), numbers
        last = rows[-1] if rows and self._source.unterminated else None
        if isinstance(last, BadRecordError) and last.cause == "not_json":
            raise ClickwiseError(f"{self._source.name} is cut short: line {numbers[-1]} has no end.")

    def _in_our_names(self, blocks: Iterator[Any]) -> Iterator[Block]:
        fields: dict[str, str] = {}
        known: set[str] = set()
        splitter = None
        for rows, numbers in blocks:
            records = [row for row in rows if isinstance(row, dict)]
            keys = list({key: None for record in records for key in record})
            if not known.issuperset(keys):  # a field may first appear far into the file
                fields = self._fields([*fields, *(key for key in keys if key not in fields)])
                known.update(keys)
            column = next((key for key, field in fields.items() if field == "categories"), None)
            if column and not splitter:
                splitter = CategorySplitter(column, (record.get(column) for record in records))
            renamed = [(key, field) for key, field in fields.items() if key != field]
            for record in records:
                _rename(record, renamed, splitter)
            block = list(zip(rows, numbers, strict=True))
            if "variants" in keys and "item" not in fields:
                block = [(one, number) for row, number in block for one in variants_of(row) or [row]]
            yield block

    def _fields(self, names: Sequence[str]) -> dict[str, str]:
        """The field that each of some names holds."""
        plain, named = [plain_name(name) for name in names], self._named
        merchant = (
            self._source.unit == "entry" or "imagelink" in plain or {"link", "availability"} <= set(plain)
        )
        if merchant and "id" in plain and "item" not in plain:
            named = {"item": (names[plain.index("id")],), **named}  # Google's, whatever else looks like an id
        chosen = choose_columns(self._source.name, names, CATALOG_ROLES, named)
        mapping = {field: (names[at],) for field, (at,) in chosen.items()}
        self._named = {**mapping, **named}
        others = meanings(tuple(name for name in names if (name,) not in mapping.values()))
        shown = self._findings.mappings.setdefault(self._source.name, {})
        shown |= mapping | {field: (key,) for field, key in others.items()} | shown
        return {name: field for field, (name,) in mapping.items()}


def _parsed(line: bytes) -> Row:
    try:
        return {} if is_filler(line) else parse_object(line) or {"item": None}
    except BadRecordError as error:
        return error


def _rename(record: Record, renamed: list[tuple[str, str]], splitter: CategorySplitter | None) -> None:
    record |= {field: record.pop(key) for key, field in renamed if key in record}
    if splitter and isinstance(categories := record.get("categories"), str):
        record["categories"] = splitter.split(categories)
    if isinstance(tags := record.get("tags"), str):
        record["tags"] = list_cell(tags)
    if "status" in record and str(record["status"]).lower() in ("draft", "archived", "private", "trash"):
        record["available"] = False
