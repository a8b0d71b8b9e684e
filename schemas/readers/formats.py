"""The presets behind `--format`: where each vendor puts an event's fields, and what it calls the kinds."""

from collections.abc import Callable
from typing import Any

import msgspec

from ..errors import WrongCallError
from ..event import KINDS, RATING
from ..settings.input import IGNORE, Fields, InputSettings
from .values import BadRecordError, check_size, parse_json, parse_object

ANY_OTHER = "*"


class Format(msgspec.Struct, frozen=True):
    paths: dict[str, tuple[str, ...]]
    """By event field. Of several paths, the first that is filled wins."""
    kinds: dict[str, str]
    """From a name in lower case to a kind, or to IGNORE."""
    default_kind: str | None = None
    link_ids: bool = False
    """Whether any record that has both `user` and `previous` is an `identify` as well."""
    blanks: tuple[str | None, ...] = (None, "")
    parse: Callable[[bytes], dict[str, Any]] = parse_object
    rating_scale: tuple[float, float] = (1.0, 5.0)
    buying: frozenset[str] = frozenset({"purchase"})
    """The kinds that act as a purchase."""

    @property
    def foreign(self) -> bool:
        """A vendor's stream also carries records that are none of our business."""
        return self.default_kind is None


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
    "domain_sessionid": 123,
    "derived_tstamp": 124,
    "event_name": 126,
}
_SNOWPLOW_JSON = {"contexts": 52, "unstruct_event": 58}
_ECOMMERCE = "iglu:com.snowplowanalytics.snowplow.ecommerce"


def _parse_snowplow(record: bytes) -> dict[str, Any]:
    check_size(record)
    cells = record.split(b"\t")
    if len(cells) < SNOWPLOW_WIDTH:
        detail = f"a Snowplow enriched event has {SNOWPLOW_WIDTH} tab-separated fields, not {len(cells)}"
        raise BadRecordError("bad_row", detail)
    row = {name: cells[at].decode(errors="surrogateescape") for name, at in _SNOWPLOW_TEXT.items()}
    return row | {name: parse_json(cells[at]) for name, at in _SNOWPLOW_JSON.items() if cells[at]}


def _vendor_kinds(**names: str) -> dict[str, str]:
    return {name: kind for kind, some in names.items() for name in some.split(", ")} | {ANY_OTHER: IGNORE}


NATIVE = Format(
    {field: (field,) for field in (*Fields.__struct_fields__, "items", "amounts", "quantities")},
    {kind: kind for kind in (*KINDS, RATING)},
    default_kind="view",
)

_SEGMENT = Format(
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
    ).named(),
    _vendor_kinds(
        impression="product list viewed, viewed product list, viewed product category",
        view="product viewed, viewed product",
        click="product clicked, clicked product",
        like="product added to wishlist, added product to wishlist",
        cart="product added, added product",
        purchase="order completed, completed order",
        identify="identify, alias",
    ),
)

_SNOWPLOW = Format(
    Fields(
        user=("user_id", "domain_userid"),
        item=f"contexts.data[schema={_ECOMMERCE}/product/*].data.id",
        kind=(
            f"unstruct_event.data[schema={_ECOMMERCE}/snowplow_ecommerce_action/*].data.type",
            "event_name",
            "event",
        ),
        time=("derived_tstamp", "collector_tstamp"),
        id="event_id",
        session="domain_sessionid",
        previous="domain_userid",
    ).named(),
    _vendor_kinds(
        impression="list_view",
        view="product_view",
        click="list_click",
        cart="add_to_cart",
        purchase="transaction",
    ),
    link_ids=True,
    parse=_parse_snowplow,
)

_GA4 = Format(
    Fields(
        user=("user_id", "user_pseudo_id"),
        item="items[].item_id",
        kind="event_name",
        time="event_timestamp",
        list="items[0].item_list_id",
        session="event_params[key=ga_session_id].value.int_value",
        previous="user_pseudo_id",
    ).named(),
    _vendor_kinds(
        impression="view_item_list",
        view="view_item",
        click="select_item",
        like="add_to_wishlist",
        cart="add_to_cart",
        purchase="purchase",
    ),
    link_ids=True,
    blanks=(None, "", "(not set)"),
)

FORMATS = {
    "clickwise": NATIVE,
    "segment": _SEGMENT,
    "rudderstack": _SEGMENT,
    "snowplow": _SNOWPLOW,
    "ga4": _GA4,
}


def _with_own_kinds(format: Format, settings: InputSettings) -> Format:
    return msgspec.structs.replace(
        format,
        kinds=format.kinds | {kind: kind for kind in settings.kinds},
        rating_scale=settings.rating_scale,
        buying=format.buying | {name for name, kind in settings.kinds.items() if kind.acts_as == "purchase"},
    )


def native_format(settings: InputSettings) -> Format:
    """What we write ourselves: its kinds are final, so no alias applies a second time."""
    return _with_own_kinds(NATIVE, settings)


def chosen_format(name: str, settings: InputSettings) -> Format:
    """The preset with the user's own paths, kinds and aliases laid over it."""
    preset = FORMATS.get(name.lower())
    if preset is None:
        raise WrongCallError(f"There is no format {name!r}. Choose from {', '.join(FORMATS)}.")
    preset = _with_own_kinds(preset, settings)
    aliases = {alias.strip().lower(): kind for alias, kind in settings.aliases.items()}
    return msgspec.structs.replace(
        preset,
        paths=preset.paths | settings.fields.named(),
        kinds=preset.kinds | aliases,
        default_kind=None if preset.foreign else settings.default_kind,
        link_ids=preset.link_ids if settings.link_ids is None else settings.link_ids,
    )
