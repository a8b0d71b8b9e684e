"""How records and files map to events."""

import io
import re
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

import msgspec

from ..event import INTEREST_KINDS, ITEMLESS_KINDS, KINDS, RATING
from .section import Positive, Section

IGNORE = "ignore"
MAX_KINDS = 32

Paths = str | tuple[str, ...] | None


class Kind(Section, frozen=True):
    """A kind of interest: a new one, or a new weight for a built-in one."""

    acts_as: Literal["view", "click", "like", "cart", "purchase"] | None = None
    weight: Positive | None = None


class Fields(Section, frozen=True):
    """Each event field's column or dotted path. Of several, the first that is filled wins."""

    user: Paths = None
    item: Paths = None
    kind: Paths = None
    time: Paths = None
    id: Paths = None
    list: Paths = None
    session: Paths = None
    value: Paths = None
    previous: Paths = None
    quantity: Paths = None
    price: Paths = None
    rating: Paths = None

    def named(self) -> dict[str, tuple[str, ...]]:
        """The fields that are set. An empty path switches its field off."""
        given = {name: paths for name, paths in msgspec.structs.asdict(self).items() if paths is not None}
        return {
            name: tuple(filter(None, (paths,) if isinstance(paths, str) else paths))
            for name, paths in given.items()
        }


CatalogField = Literal["item", "title", "categories", "tags", "group", "available", "expires"]


class InputSettings(Section, frozen=True):
    kinds: dict[str, Kind] = {}
    aliases: dict[str, str] = {}
    default_kind: str | None = None
    rating_scale: tuple[float, float] | None = None
    fields: Fields = Fields()
    link_ids: bool | None = None
    registry_url: Annotated[str, msgspec.Meta(pattern=r"^https?://[^\s@]+$")] | None = None
    registry_login: str | None = None
    columns: tuple[str, ...] = ()
    catalog_columns: tuple[str, ...] = ()
    catalog_fields: dict[CatalogField, str] = {}
    delimiter: Annotated[str, msgspec.Meta(pattern=r'^[^"\r\n]+$')] | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str = "utf-8-sig"
    catalog_encoding: str | None = None
    date_format: str | None = None
    year: Annotated[int, msgspec.Meta(ge=1970, le=9999)] | None = None
    timezone: str | None = None

    def __post_init__(self) -> None:
        self._check_kinds()
        if self.rating_scale and not -1e9 < self.rating_scale[0] < self.rating_scale[1] < 1e9:
            raise ValueError("the rating scale is the lowest score and then the highest, as in 1,5")
        for encoding in (self.encoding, self.catalog_encoding or self.encoding):
            try:
                io.TextIOWrapper(io.BytesIO(), encoding)
            except LookupError:
                raise ValueError(f"there is no encoding {encoding!r}") from None
        try:
            if self.timezone:
                ZoneInfo(self.timezone)
        except KeyError, OSError, ValueError:
            raise ValueError(f"there is no time zone {self.timezone!r}; write it like Europe/Paris") from None

    def _check_kinds(self) -> None:
        for name, kind in self.kinds.items():
            if not re.fullmatch(r"[a-z][a-z0-9_-]{0,39}", name):
                raise ValueError(f"the kind {name!r} must be a lower-case word; give other names as aliases")
            if name in (IGNORE, RATING) or (name in KINDS and name not in INTEREST_KINDS):
                raise ValueError(f"{name!r} is not a kind of interest")
            if name in KINDS and kind.acts_as not in (None, name):
                raise ValueError(f"the built-in kind {name!r} cannot act as another; use an alias")
        if len(self.kinds) > MAX_KINDS:
            raise ValueError(f"at most {MAX_KINDS} kinds can be set")
        known = list(dict.fromkeys([*KINDS, RATING, *self.kinds]))
        for alias, target in self.aliases.items():
            if target not in (*known, IGNORE):
                raise ValueError(f"the alias {alias!r} must lead to {', '.join(known)} or {IGNORE}")
        if self.default_kind not in (None, *known) or self.default_kind in ITEMLESS_KINDS:
            raise ValueError(f"the default kind {self.default_kind!r} is not a kind of event about an item")
