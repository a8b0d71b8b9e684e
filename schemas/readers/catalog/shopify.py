"""Shopify's product CSV, with the older headings or the newer."""

import re
from typing import ClassVar

from .rows import Record
from .shops import Cells, Export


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
