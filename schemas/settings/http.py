"""Where HTTP listens and who may call it."""

from typing import Annotated, Literal

import msgspec

from .section import Count, Section

Scope = Literal["events", "lists", "manage", "export", "erase"]
Secret = Annotated[str, msgspec.Meta(pattern=r"^[!-~]+\Z", min_length=16)]


class Key(Section, frozen=True):
    secret: Secret
    scopes: Annotated[tuple[Scope, ...], msgspec.Meta(min_length=1)]


class HttpSettings(Section, frozen=True):
    host: str = "127.0.0.1"
    token: Annotated[str, msgspec.Meta(pattern=r"^[!-~]+\Z")] | None = None
    keys: dict[str, Key] = {}
    advertised_url: str | None = None
    allowed_hosts: tuple[str, ...] = ()
    max_body_bytes: Count = 16 * 2**20
    max_feed_bytes: Count = 4 * 2**30

    def __post_init__(self) -> None:
        secrets = [self.token, *(key.secret for key in self.keys.values())]
        if len(set(secrets)) < len(secrets):
            raise ValueError("Each key needs a secret of its own, which is not http.token either")

    @property
    def is_guarded(self) -> bool:
        return bool(self.token or self.keys)
