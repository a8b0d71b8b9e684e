"""Products that list their variants within them, as in Shopify's JSON."""

from .rows import Record, Row

_PRODUCT_ONLY = ("variants", "options", "images")


def variants_of(product: Row) -> list[Row]:
    """A row for each, to stand in the product's place."""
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
