"""The entries of a CSV or TSV catalog."""

import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ...errors import ClickwiseError
from ...settings.input import InputSettings
from ..files.cells import id_cell, list_cell
from ..files.columns import CATALOG_ROLES, Named, choose_columns, plain_name
from ..files.sources import Source
from ..files.tables import CsvTable
from ..numbers import NumberReader
from ..report import Findings, OnReject
from ..values import NO_VALUE, BadRecordError
from .attributes import meanings
from .labels import CategorySplitter
from .rows import Block, Row
from .shopify import Shopify
from .shops import Cells, Export
from .woocommerce import WooCommerce

# "category:Drama" heads a column of ones and zeros.
_FLAG_COLUMN = re.compile(r"(category|tag):(.+)", re.IGNORECASE)
_SKIPPED = ("", "-", "_")
_CODE = re.compile(r"0\d+|\d{16,}|\d+[eE]\d+")
_NO_ATTRIBUTE = NO_VALUE - {"NA"}

Cleaner = Callable[[str], Any]


def csv_blocks(
    source: Source,
    settings: InputSettings,
    named: Named,
    choose_fields: Callable[[Sequence[str]], dict[str, str]],
    findings: Findings,
) -> Iterator[Block]:
    table = CsvTable(source, CATALOG_ROLES, named, settings.catalog_columns, settings.delimiter)
    if shop := _export_of(table.names, settings.catalog_fields):  # type: ignore[arg-type]
        choose_columns(source.name, table.names, {field: CATALOG_ROLES[field] for field in named}, named)
        spelled = {plain_name(name): name for name in table.names}
        findings.mappings[f"{source.name}, a {type(shop).__name__} export"] = {
            field: (spelled[name],) for field, name in shop.column.items() if name
        }
        yield from shop.records(_cells(table, shop, findings.reject))
    else:
        yield from _records(table, choose_fields(table.names), settings, findings.reject)
    if table.cut_at:
        raise ClickwiseError(f"{source.name} is cut short: the row at line {table.cut_at} has no end.")


def _cells(table: CsvTable, shop: Export, on_reject: OnReject) -> Iterator[Iterator[tuple[Cells, int]]]:
    names, used = [plain_name(name) for name in table.names], set(shop.column.values()) - {""}
    wanted = [
        at
        for at, name in enumerate(names)
        if name in used or name.startswith(("option", "attribute", "short"))
    ]
    for columns, lines in table.blocks(wanted, on_reject):
        rows: list[dict[str, str]] = [{} for _ in lines]
        for at, column in zip(wanted, columns, strict=True):
            name = names[at]
            for row, text in zip(rows, column.to_pylist(), strict=True):
                if text and (text := text.strip()):
                    row[name] = text
        yield zip(rows, lines, strict=True)


def _records(
    table: CsvTable, fields: dict[str, str], settings: InputSettings, on_reject: OnReject
) -> Iterator[Block]:
    wanted = [at for at, name in enumerate(table.names) if name not in _SKIPPED]
    # Attribute names are in lower case, so that a filter works on any export of the same table.
    keys = {at: fields.get(name := table.names[at]) or name.lower().removeprefix("g:") for at in wanted}
    as_text = set(meanings(tuple(key for at, key in keys.items() if table.names[at] not in fields)).values())
    cleaners: dict[int, Cleaner] = {}

    def cells_of(at: int) -> Iterator[str]:
        return (text for block in table.survey([at]) for text in block[at].unique().to_pylist())

    for columns, lines in table.blocks(wanted, on_reject):
        rows: list[Any] = [{} for _ in lines]
        errors: dict[int, Row] = {}
        for at, column in sorted(zip(wanted, columns, strict=True), key=lambda one: ":" in keys[one[0]]):
            name, key, texts = table.names[at], keys[at], column.to_pylist()
            if flag := _FLAG_COLUMN.fullmatch(name):
                _set_flags(rows, texts, "tags" if flag[1].lower() == "tag" else "categories", flag[2])
                continue
            if name not in fields and key not in as_text and at not in cleaners:
                numbers = NumberReader(settings.decimal, functools.partial(cells_of, at))
                cleaners[at] = functools.partial(_attribute, name=key, numbers=numbers)
            elif texts and at not in cleaners:
                cleaners[at] = _cleaner(key, name, texts)
            if texts:
                _set_cells(rows, texts, key, cleaners[at], errors)
        yield [(errors.get(index) or rows[index], line) for index, line in enumerate(lines)]


def _cleaner(key: str, name: str, texts: list[str]) -> Cleaner:
    if key == "categories":
        return CategorySplitter(name, texts).split
    usual: dict[str, Cleaner] = {"item": id_cell, "group": id_cell, "tags": list_cell, "title": str}
    return usual.get(key, lambda text: None if text in NO_VALUE else text)


def _set_cells(rows: list[Any], texts: list[str], key: str, clean: Cleaner, errors: dict[int, Row]) -> None:
    """Each distinct text is cleaned once."""
    values = {}
    for text in set(texts):
        try:
            values[text] = clean(stripped) if (stripped := text.strip()) else None
        except BadRecordError as error:
            values[text] = error
    for index, value in enumerate(map(values.__getitem__, texts)):
        if type(value) is BadRecordError:
            errors[index] = value.with_traceback(None)
        elif value is not None:
            rows[index][key] = value


def _set_flags(rows: list[Any], texts: list[str], field: str, label: str) -> None:
    for row, text in zip(rows, texts, strict=True):
        if text.strip().lower() in ("1", "1.0", "true", "yes"):
            row[field] = [*row.get(field, ()), label]


def _attribute(text: str, name: str, numbers: NumberReader) -> Any:
    if text in _NO_ATTRIBUTE:
        return None
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if "|" in text or text.startswith('["'):
        return list_cell(text)
    if numbers.fits(text) and not _CODE.fullmatch(text):
        return numbers(text, name)
    return text


def _export_of(names: Sequence[str], chosen: Mapping[str, str]) -> Export | None:
    """The shop whose export has these columns, if there is one."""
    plain = [plain_name(name) for name in names]
    shop = next((shop for shop in (Shopify, WooCommerce) if shop.fits(set(plain))), None)
    return shop and shop(plain, {field: plain_name(name) for field, name in chosen.items()})
