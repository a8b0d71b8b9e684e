"""WooCommerce's product CSV."""

import html
import re
from typing import ClassVar

from .rows import Record
from .shops import Cells, Export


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


def _values(text: str) -> list[str]:
    """WooCommerce parts values with commas, and puts a backslash before a comma within one."""
    return [
        _unescaped(part.replace("\\,", ",").strip()) for part in re.split(r"(?<!\\),", text) if part.strip()
    ]


def _unescaped(text: str) -> str:
    return re.sub(r"&#?\w{1,8};", lambda match: html.unescape(match[0]), text)
