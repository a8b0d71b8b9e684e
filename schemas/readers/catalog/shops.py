"""Shopify's and WooCommerce's product exports, in which a variant's row leaves the rest to its product's."""

import functools
import html
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import ClassVar

from ..files.cells import id_cell
from ..files.columns import plain_name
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

    def records(self, blocks: Iterable[tuple[list[Cells], Sequence[int]]]) -> Iterator[Block]:
        waiting: list[tuple[Cells, int]] = []
        for rows, numbers in blocks:
            ready = []
            for row, number in zip(rows, numbers, strict=True):
                (ready if self._enter(row) else waiting).append((row, number))
            yield self._block(ready)
        yield self._block(waiting)

    def _block(self, rows: list[tuple[Cells, int]]) -> Block:
        return [self._row(row) for row, _ in rows], [number for _, number in rows]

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


class Shopify(Export):
    columns: ClassVar = {
        "item": "variantsku sku",
        "group": "handle urlhandle",
        "title": "title",
        "description": "bodyhtml description",
        "brand": "vendor",
        "categories": "type producttype customproducttype",
        "taxonomy": "productcategory standardizedproducttype",
        "tags": "tags",
        "shown": "published publishedononlinestore",
        "status": "status",
        "tracker": "variantinventorytracker inventorytracker",
        "stock": "variantinventoryqty inventoryquantity",
        "policy": "variantinventorypolicy continuesellingwhenoutofstock",
        "price": "variantprice price",
        "regular_price": "variantcompareatprice compareatprice",
        "cost": "costperitem",
        "image": "imagesrc productimageurl",
        "own_image": "variantimage variantimageurl",
    }

    @staticmethod
    def fits(names: set[str]) -> bool:
        old = "handle" in names and names & {"variantsku", "variantprice", "bodyhtml", "option1value"}
        return bool(old or ("urlhandle" in names and "title" in names))

    def _enter(self, row: Cells) -> bool:
        handle = self._get(row, "group")
        if (
            self._filled(row, "title", "description", "brand", "shown", "status")
            and handle not in self._products
        ):
            shown = self._flag(row, "shown") not in ("false", "no", "0")
            kinds = self._get(row, "categories"), self._get(row, "taxonomy")
            self._products[handle] = self._filled(row, "title", "description", "brand", "image") | {
                "available": shown and self._get(row, "status").lower() in ("", "active"),
                "categories": [kind for kind in kinds if kind and kind != "Uncategorized"],
                "tags": self._get(row, "tags").split(","),
                "url": f"/products/{handle}",
                "options": [row.get(name, "").lower() for name, _ in self._options],
            }
        return handle in self._products

    def _record(self, row: Cells) -> Record:
        values = [row.get(value, "") for _, value in self._options]
        if not (any(values) or self._filled(row, "item", "price", "title")):
            return {}  # a further picture
        record = self._products.get(self._get(row, "group"), {}) | self._filled(
            row, "price", "regular_price", "cost"
        )
        options = zip(record.pop("options", ()), values, strict=False)
        record["attributes"] = {name: value for name, value in options if value and name not in ("", "title")}
        handle = self._id(row, "group")
        variant = "/".join(value for value in values if value not in ("", "Default Title"))
        record["item"] = self._id(row, "item") or (handle and f"{handle}/{variant}".removesuffix("/"))
        record["group"] = None if record["item"] == handle else handle
        if image := self._get(row, "own_image"):
            record["image"] = image
        counted = self.column["tracker"] in row or not self.column["tracker"]
        stops = self._get(row, "policy").lower() not in ("continue", "true", "yes")
        if counted and stops and re.fullmatch(r"0|-\d.*", self._flag(row, "stock")):
            record["available"] = False
        return record


class WooCommerce(Export):
    columns: ClassVar = {
        "item": "sku",
        "sku": "sku",
        "id": "id",
        "type": "type",
        "group": "parent",
        "title": "name",
        "description": "description shortdescription",
        "brand": "brands",
        "categories": "categories",
        "tags": "tags",
        "status": "published",
        "visibility": "visibilityincatalog visibilityincatalogue",
        "available": "instock",
        "price": "regularprice",
        "sale_price": "saleprice",
        "sale_start": "datesalepricestarts",
        "sale_end": "datesalepriceends",
        "cost": "costofgoods",
        "image": "images",
        "url": "externalurl",
    }

    @staticmethod
    def fits(names: set[str]) -> bool:
        usual = names >= {"type", "regularprice"} and names & {"parent", "published", "instock"}
        return bool(usual or names & {"visibilityincatalog", "visibilityincatalogue"})

    def _enter(self, row: Cells) -> bool:
        kind = self._get(row, "type").lower()
        if "variation" in kind:
            return self._parent(row) in self._products
        if "variable" in kind:
            product = self._own(row) | {
                "item": self._get(row, "item").removeprefix("'") or self._get(row, "id")
            }
            for name in (
                self._get(row, "sku").removeprefix("'"),
                f"id:{self._get(row, 'id').removesuffix('.0')}",
            ):
                self._products[name] = product
        return True

    def _parent(self, row: Cells) -> str:
        return self._get(row, "group").removeprefix("'") or "id:none"

    def _record(self, row: Cells) -> Record:
        kind = self._get(row, "type").lower()
        if "variable" in kind:
            return {}  # its variations are the items
        record = self._own(row) | {"item": self._id(row, "item") or self._id(row, "id")}
        if self._flag(row, "available") in ("0", "false", "no"):
            record["available"] = False
        if "variation" in kind and self.column["group"] in row:
            parent = self._products.get(name := self._parent(row), {"item": name.removeprefix("id:")})
            record["available"] &= parent.get("available", True)
            record["attributes"] = parent.get("attributes", {}) | record["attributes"]
            record = parent | record | {"group": parent["item"]}
        return record

    def _own(self, row: Cells) -> Record:
        record = self._filled(row, "price", "sale_price", "cost", "url")
        record |= {
            field: _values(text) for field, text in self._filled(row, "categories", "tags", "image").items()
        }
        if brands := _values(self._get(row, "brand")):
            record["brand"] = brands[0]
        if title := self._get(row, "title"):
            record["title"] = _unescaped(title)
        if description := self._get(row, "description") or row.get("shortdescription"):
            record["description"] = description.replace("\\n", " ")
        if "sale_price" in record:
            record["sale_price_effective_date"] = self._get(row, "sale_start"), self._get(row, "sale_end")
        published = self._flag(row, "status") in ("", "1", "true", "yes")
        record["available"] = published and self._get(row, "visibility").lower() not in ("hidden", "search")
        options = {
            row[name].lower(): _values(row[value])
            for name, value in self._options
            if name in row and value in row
        }
        return record | {
            "attributes": {name: one[0] if len(one) == 1 else one for name, one in options.items()}
        }


@functools.lru_cache(1000)
def _shortest(text: str) -> str:
    try:
        number = NumberReader(".")(text.removeprefix("'"))
    except BadRecordError:
        return text.lower()
    return "" if number is None else f"{number:g}"


def _values(text: str) -> list[str]:
    """WooCommerce parts values with commas, and puts a backslash before a comma within one."""
    return [
        _unescaped(part.replace("\\,", ",").strip()) for part in re.split(r"(?<!\\),", text) if part.strip()
    ]


def _unescaped(text: str) -> str:
    return re.sub(r"&#?\w{1,8};", lambda match: html.unescape(match[0]), text)


def export_of(names: Sequence[str], chosen: Mapping[str, str]) -> Export | None:
    """The shop whose export has these columns, if there is one."""
    plain = [plain_name(name) for name in names]
    shop = next((shop for shop in (Shopify, WooCommerce) if shop.fits(set(plain))), None)
    return shop and shop(plain, {field: plain_name(name) for field, name in chosen.items()})
