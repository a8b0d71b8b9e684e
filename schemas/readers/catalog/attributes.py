"""An entry's other fields. Those with a meaning, such as the price, get one name and one type."""

import functools
import html
import math
import re
import time
from collections.abc import Callable
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any, NamedTuple

from ...durations import DAY
from ...item import Scalar
from ..files.columns import plain_name
from ..numbers import NumberReader
from ..times import clean_time, moment_ms
from ..values import BadRecordError, clean_text, shown

Attributes = dict[str, Scalar | tuple[Scalar, ...]]

MAX_DESCRIPTION = 5000
MONEY = ("price", "sale_price", "regular_price", "cost", "margin")

_NAMES = {
    "price": "price unitprice retailprice sellingprice currentprice",
    "sale_price": "saleprice specialprice",
    "regular_price": "regularprice compareatprice listprice",
    "sale_period": "salepriceeffectivedate",
    "cost": "cost costofgoodssold costperitem costofgoods costprice unitcost",
    "margin": "margin",
    "currency": "currency currencycode pricecurrency",
    "brand": "brand brandname vendor manufacturer",
    "published": "published publishedat publishdate publisheddate publishedtime publicationdate "
    "datepublished pubdate createdat datecreated",
    "description": "description bodyhtml descriptionhtml productdescription shortdescription summary",
    "url": "url link permalink producturl productlink onlinestoreurl",
    "image": "image imagelink imageurl imagesrc featuredimage thumbnail thumbnailurl picture images",
}
"""Each field's other names, likeliest first."""
_LONG = ("description", "url", "image", "sale_period")
"""Other fields stay under the shop's own name too, for its filters."""

_AMOUNT = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]{1,6})?")
_UNSEEN = re.compile(r"<(script|style)\b.*?(</\1>|$)|<!--.*?(-->|$)", re.IGNORECASE | re.DOTALL)
_INLINE_TAG = re.compile(r"</?(a|b|i|u|em|strong|span|su[bp])\b[^<>]*>", re.IGNORECASE)
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class Spelling(NamedTuple):
    """How one source writes its times and numbers."""

    expires: Callable[[Any], int | None] = clean_time
    published: Callable[[Any], int | None] = clean_time
    numbers: NumberReader = NumberReader()
    changes_at: Callable[[float], None] = lambda time: None
    """Is told of a coming time at which a price will differ."""


STANDARD = Spelling()


@functools.lru_cache(256)
def meanings(keys: tuple[str, ...]) -> dict[str, str]:
    """The key that holds each field with a meaning."""
    by_name = {plain_name(key): key for key in reversed(keys)}
    found = {
        field: [by_name[name] for name in names.split() if name in by_name] for field, names in _NAMES.items()
    }
    return {field: field if field in some else some[0] for field, some in found.items() if some}


def clean_attributes(rest: dict[str, Any], spelling: Spelling) -> Attributes:
    """Empties `rest` of the fields with a meaning. What is under `attributes` is settled, as we write it."""
    settled = rest.pop("attributes") if isinstance(rest.get("attributes"), dict) else {}
    known = {}
    for field, key in meanings(tuple(rest)).items():
        kept = key != field and field not in _LONG and plain_name(key) != plain_name(field)
        if (value := rest[key] if kept else rest.pop(key)) not in (None, ""):
            known[field] = value
    attributes: Attributes = {}
    _flatten(rest, "", attributes)
    if known:
        period = known.pop("sale_period", None)
        _put_known(known, spelling, attributes)
        _settle(attributes, period, spelling)
    if settled:
        _flatten({key: value for key, value in settled.items() if key not in _TYPED}, "", attributes)
        _put_known({key: value for key, value in settled.items() if key in _TYPED}, spelling, attributes)
    return attributes


_TYPED = frozenset((*MONEY, "currency", "published", "description", "url", "image"))


def _put_known(known: dict[str, Any], spelling: Spelling, into: Attributes) -> None:
    for field, value in known.items():
        try:
            if field in MONEY:
                _put_money(field, value, spelling.numbers, into)
            elif field == "published":
                if (published := _published(value, spelling)) is not None:
                    into[field] = published
            elif field == "brand":
                _flatten({field: value}, "", into)
                if isinstance(value, dict) and (name := _first_text(value)):
                    _flatten({field: name}, "", into)
            elif text := _first_text(value):
                into[field] = readable(text.upper() if field == "currency" else text)
        except BadRecordError:
            if not isinstance(value, str) or any(map(str.isdigit, value)):
                raise
            into[f"{field}_text"] = readable(value)  # such as "on request", which must not cost the item


def _put_money(field: str, value: Any, numbers: NumberReader, into: Attributes) -> None:
    currency = None
    if isinstance(value, dict):
        _flatten(value, f"{field}.", into)
        currency = value.get("currency") or value.get("currencyCode") or value.get("currency_code")
        value = value.get("value", value.get("amount"))
    if field == "margin" and isinstance(value, str) and value.endswith("%"):
        if (
            isinstance(price := into.get("price"), float)
            and (share := numbers(value[:-1], field)) is not None
        ):
            into[field] = round(price * min(max(share / 100, -1), 1), 6)
        return
    amount, code = numbers.money(value, field)
    if amount is not None:
        if abs(amount) >= 1e15:
            raise BadRecordError("bad_field", f"`{field}` is too large to be money: {shown(value)}")
        into[field] = amount
    if isinstance(currency := code or currency, str):
        into.setdefault("currency", readable(currency.upper()))


def _settle(into: dict[str, Any], sale_period: Any, spelling: Spelling) -> None:
    """`price` becomes what a customer pays now."""
    if "price" not in into and "regular_price" in into:
        into["price"] = into.pop("regular_price")
    sale, usual = into.pop("sale_price", 0), into.get("price")
    if 0 < sale <= (math.inf if usual is None else usual) and _is_now(sale_period, spelling):
        into["price"] = into["sale_price"] = sale
        if usual is not None and sale < usual:
            into["regular_price"] = usual
    if "cost" in into and "price" in into:
        into.setdefault("margin", round(into["price"] - into["cost"], 6))
    if text := plain_text(into.pop("description", ""))[:MAX_DESCRIPTION].rstrip():
        into["description"] = text


def _is_now(period: Any, spelling: Spelling) -> bool:
    """`period` is ISO 8601's start/end, or the two apart. Either may be empty."""
    if not period:
        return True
    start, end = period if isinstance(period, tuple) else str(period).partition("/")[::2]
    last = spelling.expires(end)
    if last and ":" not in end:  # a day counts to its end
        last += DAY
    first, last, now = spelling.expires(start) or 0, last or math.inf, time.time() * 1000
    if now < last:
        spelling.changes_at(first if now < first else last)
    return first <= now < last


def _published(value: Any, spelling: Spelling) -> float | bool | None:
    text = str(value).strip().lower() if isinstance(value, str | int) else ""
    if text in _FLAGS:
        return _FLAGS[text]
    if re.fullmatch("[12][0-9]{3}", text):
        return float(moment_ms(datetime(int(text), 1, 1, tzinfo=UTC)))
    try:
        ms = spelling.published(value)
    except BadRecordError as error:
        raise BadRecordError(error.cause, f"`published`: {error.detail}") from None
    return None if ms is None else float(ms)


def _first_text(value: Any) -> str:
    """Shops give a picture as an address, an object with one, or an array of either."""
    if isinstance(value, list):
        value = value[0] if value else None
    if isinstance(value, dict):
        value = value.get("src") or value.get("url") or value.get("name")
    return value.strip() if isinstance(value, str) else str(value) if type(value) is int else ""


def plain_text(text: str) -> str:
    """
    >>> plain_text("<p>A <b>warm</b> hat.</p><p>Wool &amp; silk</p>")
    'A warm hat. Wool & silk'
    """
    if "<" not in text and "&" not in text:
        return text
    text = _TAG.sub(" ", _INLINE_TAG.sub("", _UNSEEN.sub(" ", text)))
    # A reference with thousands of digits is more than `unescape` can take.
    return " ".join(html.unescape(re.sub(r"&#\d{9,}", "", text)).split())


def readable(text: str) -> str:
    """Text that is only shown or compared keeps its entry, even with half an emoji in it."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _flatten(record: dict[str, Any], prefix: str, into: Attributes) -> None:
    for key, value in record.items():
        name = f"{prefix}{key}"
        if (len(name) if name.isascii() else len(clean_text(name, "attributes"))) > 256:
            raise BadRecordError("too_large", f"the name {shown(name)} is over 256 bytes")
        if type(value) is str and value >= ":" and value.isascii():  # the usual case: a word
            into[name] = value
        elif isinstance(value, dict):
            _flatten(value, name + ".", into)
        elif isinstance(value, list):
            into[name] = tuple(scalar for one in value if (scalar := _scalar(one)) is not None)
        elif (scalar := _scalar(value)) is not None:
            into[name] = scalar


def _scalar(value: Any) -> Scalar | None:
    if isinstance(value, bool):
        return value
    if isinstance(value, str | date) or (isinstance(value, int) and abs(value) > 2**53):
        text = readable(str(value))
        return float(text) if _AMOUNT.fullmatch(text) else text  # many shops send a number as "12.50"
    return float(value) if isinstance(value, int | float | Decimal) and math.isfinite(value) else None
