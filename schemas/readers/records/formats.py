"""The presets behind `--format`: where each vendor puts an event's fields, and what it calls the kinds."""

from typing import Any

import msgspec

from ...errors import WrongCallError
from ...settings.input import IGNORE, Fields, InputSettings
from ..values import BadRecordError, check_size, parse_json
from .format import ANY_OTHER, NATIVE, Format

SNOWPLOW_WIDTH = 131
_SNOWPLOW_TEXT = {
    "collector_tstamp": 3,
    "event": 5,
    "event_id": 6,
    "user_id": 12,
    "domain_userid": 15,
    "page_url": 29,
    "page_urlpath": 35,
    "se_category": 53,
    "se_action": 54,
    "se_label": 55,
    "se_property": 56,
    "se_value": 57,
    "ti_sku": 68,
    "ti_price": 71,
    "ti_quantity": 72,
    "domain_sessionid": 123,
    "derived_tstamp": 124,
    "event_name": 126,
}
_SNOWPLOW_JSON = {"contexts": 52, "unstruct_event": 58}
_IGLU = "iglu:com.snowplowanalytics.snowplow"
_ECOMMERCE = f"{_IGLU}.ecommerce"
_PRODUCTS = f"contexts.data[schema={_ECOMMERCE}/product/*].data"
_APP_SESSION = f"contexts.data[schema={_IGLU}/client_session/*].data"
_OLDER_CART = f"unstruct_event.data[schema={_IGLU}/add_to_cart/*].data"


def _parse_snowplow(record: bytes) -> dict[str, Any]:
    check_size(record)
    cells = record.split(b"\t")
    if len(cells) < SNOWPLOW_WIDTH:
        detail = f"a Snowplow enriched event has {SNOWPLOW_WIDTH} tab-separated fields, not {len(cells)}"
        raise BadRecordError("bad_row", detail)
    row = {name: cells[at].decode(errors="surrogateescape") for name, at in _SNOWPLOW_TEXT.items()}
    if row["event"] == "transaction":  # the older tracking sends each of its lines as a transaction_item
        row["event_name"] = "transaction (the order's total)"
    return row | {name: parse_json(cells[at]) for name, at in _SNOWPLOW_JSON.items() if cells[at]}


def _vendor_kinds(**names: str) -> dict[str, str]:
    return {name: kind.rstrip("_") for kind, some in names.items() for name in some.split(", ")} | {
        ANY_OTHER: IGNORE
    }


SEGMENT = Format(
    Fields(
        user=("userId", "anonymousId"),
        item=tuple(
            f"properties.{within}{key}"
            for key in ("product_id", "productId", "sku", "id")
            for within in ("products[].", "")
        ),
        kind=("event", "type"),
        time=("timestamp", "originalTimestamp"),
        id="messageId",
        list="properties.list_id",
        session="context.sessionId",
        previous=("previousId", "anonymousId"),
        quantity=("properties.products[].quantity", "properties.quantity"),
        price=("properties.products[].price", "properties.price"),
        rating="properties.rating",
    ).named()
    | {"total": tuple(f"properties.{key}" for key in ("total", "revenue", "subtotal", "value"))},
    _vendor_kinds(
        impression="product list viewed, viewed product list, viewed product category",
        view="product viewed, viewed product",
        click="product clicked, clicked product",
        like="product added to wishlist, added product to wishlist",
        cart="product added, added product",
        purchase="order completed, completed order",
        return_="order refunded, refunded order, order cancelled, cancelled order, order canceled",
        rating="product reviewed, reviewed product",
        identify="identify, alias",
    ),
    batch="batch",
)

SNOWPLOW = Format(
    Fields(
        user=("user_id", "domain_userid", f"{_APP_SESSION}.userId"),
        item=(f"{_PRODUCTS}.id", f"{_OLDER_CART}.sku", "ti_sku"),
        kind=(
            f"unstruct_event.data[schema={_ECOMMERCE}/snowplow_ecommerce_action/*].data.type",
            "event_name",
            "event",
        ),
        time=("derived_tstamp", "collector_tstamp"),
        id="event_id",
        session=("domain_sessionid", f"{_APP_SESSION}.sessionId"),
        previous=("domain_userid", f"{_APP_SESSION}.userId"),
        quantity=(f"{_PRODUCTS}.quantity", f"{_OLDER_CART}.quantity", "ti_quantity"),
        price=(f"{_PRODUCTS}.price", "ti_price"),
    ).named()
    | {
        "total": (
            f"contexts.data[schema={_ECOMMERCE}/transaction/*].data.revenue",
            f"contexts.data[schema={_ECOMMERCE}/refund/*].data.refund_amount",
        )
    },
    _vendor_kinds(
        impression="list_view",
        view="product_view",
        click="list_click",
        cart="add_to_cart",
        purchase="transaction, transaction_item",
        return_="refund",
    ),
    blanks=(None, "", "00000000-0000-0000-0000-000000000000"),  # everyone's id under anonymous tracking
    link_ids=True,
    parse=_parse_snowplow,
)

GA4 = Format(
    Fields(
        user=("user_id", "user_pseudo_id"),
        item="items[].item_id",
        kind="event_name",
        time="event_timestamp",
        list="items[].item_list_id",
        session="event_params[key=ga_session_id].value.int_value",
        previous="user_pseudo_id",
        quantity="items[].quantity",
        price="items[].price",
    ).named()
    | {
        "total": (
            "ecommerce.purchase_revenue",
            "ecommerce.refund_value",
            *(f"event_params[key=value].value.{number}_value" for number in ("double", "int", "float")),
        )
    },
    _vendor_kinds(
        impression="view_item_list",
        view="view_item",
        click="select_item",
        like="add_to_wishlist",
        cart="add_to_cart",
        purchase="purchase",
        return_="refund",
    ),
    link_ids=True,
    blanks=(None, "", "(not set)"),
)

FORMATS = {
    "clickwise": NATIVE,
    "segment": SEGMENT,
    "rudderstack": SEGMENT,
    "snowplow": SNOWPLOW,
    "ga4": GA4,
}


def with_own_kinds(format: Format, settings: InputSettings) -> Format:
    """With no aliases. The kinds of what we write ourselves are final, so none may apply a second time."""
    return msgspec.structs.replace(
        format,
        kinds=format.kinds | {kind: kind for kind in settings.kinds},
        rating_scale=settings.rating_scale or format.rating_scale,
        buying=format.buying | {name for name, kind in settings.kinds.items() if kind.acts_as == "purchase"},
    )


def chosen_format(name: str, settings: InputSettings) -> Format:
    """The preset with the user's own paths, kinds and aliases laid over it."""
    preset = FORMATS.get(name.lower())
    if preset is None:
        raise WrongCallError(f"There is no format {name!r}. Choose from {', '.join(FORMATS)}.")
    preset = with_own_kinds(preset, settings)
    aliases = {alias.strip().lower(): kind for alias, kind in settings.aliases.items()}
    return msgspec.structs.replace(
        preset,
        paths=preset.paths | settings.fields.named(),
        kinds=preset.kinds | aliases,
        default_kind=None if preset.foreign else settings.default_kind or "view",
        link_ids=preset.link_ids if settings.link_ids is None else settings.link_ids,
    )
