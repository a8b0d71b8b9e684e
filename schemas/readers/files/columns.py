"""Recognises columns by their names."""

import functools
import re
from collections.abc import Mapping, Sequence

import msgspec

from ...errors import WrongCallError
from ..records.format import DATE_PARTS
from ..records.formats import SNOWPLOW_WIDTH
from ..values import shown


class Role(msgspec.Struct, frozen=True):
    """What a column can be called. Case, spaces and punctuation do not matter."""

    names: tuple[str, ...]
    """Groups of space-separated names, likeliest first. `*name` matches at the end of a longer one."""
    flag: str
    required: bool = False
    lenient: bool = False
    """Whether the first of several columns that fit is taken, with no question."""


Roles = Mapping[str, Role]
Named = Mapping[str, Sequence[str]]

_ITEM = (
    "item itemid",
    "productid articleid movieid contentid storyid videoid bookid trackid songid",
    "sku skuid stockcode itemcode productcode asin isbn",
    "product article movie",
    "*itemid *productid *articleid *sku",
)
_ANONYMOUS = "anonymousid userpseudoid domainuserid"

EVENT_ROLES: Roles = {
    "user": Role(
        (
            "user userid",
            "customerid visitorid memberid readerid shopperid clientid uid",
            "customer visitor username",
            _ANONYMOUS,
            "*userid *customerid *visitorid",
            "session sessionid",
        ),
        "--user-column",
        required=True,
    ),
    "item": Role((*_ITEM, "items itemids"), "--item-column", required=True),
    "kind": Role(
        (
            "kind",
            "eventtype eventname eventkind actiontype behaviortype interactiontype",
            "event action behavior behaviour interaction",
            "feedbacktype activitytype",
            "type",
        ),
        "--kind-column",
    ),
    "time": Role(
        (
            "time",
            "timestamp ts datetime eventtime eventtimestamp unixtime timems timestampms",
            "date eventdate createdat occurredat",
            "*timestamp *datetime",
            "*date",
        ),
        "--time-column",
    ),
    "id": Role(("eventid messageid", "id"), "--id-column"),
    "list": Role(("list listid",), "--list-column"),
    "session": Role(("session sessionid usersession",), "--session-column"),
    "value": Role(("value", "gain amount", "eventvalue"), "--value-column"),
    "previous": Role(("previous previousid", _ANONYMOUS), "--previous-column"),
    "items": Role(("items itemids",), "--item-column"),
    "quantity": Role(("quantity", "qty", "units lineitemquantity quantityordered"), "--quantity-column"),
    "price": Role(
        ("unitprice", "price", "itemprice productprice lineitemprice"), "--price-column", lenient=True
    ),
    "total": Role(
        ("linetotal salesvalue itemrevenue", "revenue sales total totalprice totalamount"),
        "--value-column",
        lenient=True,
    ),
    "rating": Role(
        ("rating", "stars userrating bookrating starrating reviewscore"), "--rating-column", lenient=True
    ),
    **{part: Role((f"{part} event{part}",), "--time-column", lenient=True) for part in DATE_PARTS},
}

CATALOG_ROLES: Roles = {
    field: Role(names, f"--catalog-field {field}=NAME", required=field == "item")
    for field, names in {
        "item": (*_ITEM, "id", "offerid"),
        "title": ("title", "name productname itemname producttitle movietitle headline", "description"),
        "categories": (
            "categories",
            "category",
            "genres genre",
            "categoryname producttype section",
            "producttypes",
            "productcategory",
            "categorypath",
            "googleproductcategory",
        ),
        "tags": ("tags", "tag keywords"),
        "group": ("group", "groupid itemgroupid parentid parentsku"),
        "available": (
            "available",
            "availability instock isavailable",
            "active isactive",
            "stockstatus",
            "availabilitystatus",
            "availableforsale",
        ),
        "expires": ("expires", "expiresat expiry expirydate expirationdate"),
    }.items()
}


@functools.lru_cache(4096)
def plain_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold().strip().removeprefix("g:"))


def candidates(names: Sequence[str], role: Role) -> list[int]:
    """The columns in the likeliest group that has any."""
    plain = [plain_name(name) for name in names]
    for group in role.names:
        wanted = group.split()
        endings = tuple(one[1:] for one in wanted if one.startswith("*"))
        if found := [at for at, name in enumerate(plain) if name in wanted or name.endswith(endings)]:
            return found
    return []


def has_role(names: Sequence[str], field: str, roles: Roles, named: Named) -> bool:
    if field in named:
        # A path counts by its first key.
        wanted = {name for path in named[field] for name in (path, re.split(r"[.\[]", path)[0])}
        return any(position(names, name) is not None for name in wanted)
    return bool(candidates(names, roles[field]))


def position(names: Sequence[str], wanted: str) -> int | None:
    """Where the column that the user named is."""
    if wanted in names:
        return names.index(wanted)
    plain = plain_name(wanted)
    return next((at for at, name in enumerate(names) if plain and plain_name(name) == plain), None)


def header_score(names: Sequence[str], roles: Roles, named: Named) -> int:
    """How much a row looks like the header: the number of roles that it has a column for."""
    return sum(has_role(names, field, roles, named) for field in roles)


def choose_columns(file: str, names: Sequence[str], roles: Roles, named: Named) -> dict[str, list[int]]:
    """Each field's columns: those that the user named, or else the one whose name fits."""
    chosen: dict[str, list[int]] = {}
    listing = ", ".join(shown(name) for name in [*filter(None, names)][:30])
    for field, wanted in named.items():
        chosen[field] = [at for one in wanted if (at := position(names, one)) is not None]
        if wanted and not chosen[field]:
            raise WrongCallError(
                f"{file} has no column {wanted[0]!r} ({roles[field].flag}). It has {listing}."
            )
    taken = {at for some in chosen.values() for at in some}
    free = ["" if at in taken else name for at, name in enumerate(names)]
    for field, role in roles.items():
        if field in named:
            continue
        found = candidates(free, role)
        if len(found) > 1:
            found = [at for at in found if plain_name(names[at]) == field] or found
        if len(found) > 1 and not role.lenient:
            options = " or ".join(shown(names[at]) for at in found)
            raise WrongCallError(f"{file}: the {field} could be in {options}. Choose with {role.flag}.")
        if not found and role.required:
            raise WrongCallError(
                f"{file} has no {field} column among {listing}. Name it with {role.flag}. "
                + _other_advice(names, roles)
            )
        chosen[field] = found[:1]
    return {field: found for field, found in chosen.items() if found}


def _other_advice(names: Sequence[str], roles: Roles) -> str:
    if len(names) == SNOWPLOW_WIDTH:
        return "If these are Snowplow events, give --format snowplow."
    flag = "--catalog-columns item,title" if roles is CATALOG_ROLES else "--columns user,item,time"
    split = " If the columns are split wrongly, give --delimiter." if len(names) < 3 else ""
    return f"If the file has no header, list its columns, as in {flag}.{split}"
