"""Products that list their variants within them, as in Shopify's JSON."""

from collections.abc import Sequence

from .rows import Block, Record, Row

_PRODUCT_ONLY = ("variants", "options", "images")


def with_variants(rows: list[Row], numbers: Sequence[int]) -> Block:
    """A row for each variant, in its product's place."""
    placed = [
        (one, number) for row, number in zip(rows, numbers, strict=True) for one in _variants(row) or [row]
    ]
    return [row for row, _ in placed], [number for _, number in placed]


def _variants(product: Row) -> list[Row]:
    if not isinstance(product, dict) or not isinstance(variants := product.get("variants"), list):
        return []
    shared = {key: value for key, value in product.items() if key not in _PRODUCT_ONLY}
    shared["image"] = product.get("image") or product.get("images")
    shared["group"] = product.get("group") or product.get("handle") or product.get("item")
    named = [one for one in variants if isinstance(one, dict) and (one.get("sku") or one.get("id"))]
    return [_variant(shared, one) for one in named]


def _variant(shared: Record, variant: Record) -> Record:
    own = {key: value for key, value in variant.items() if value is not None and key not in ("title", "name")}
    own["item"] = own.pop("sku", None) or own.pop("id")
    if "featured_image" in own:
        own["image"] = own.pop("featured_image")
    if own.get("inventory_management") and own.get("inventory_policy") != "continue":
        own.setdefault("available", own.get("inventory_quantity"))
    if shared.get("available") is False:
        own["available"] = False
    return shared | own
