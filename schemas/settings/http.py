"""Where HTTP listens and who may call it."""

from typing import Annotated

import msgspec

from .section import Count, Section


class HttpSettings(Section, frozen=True):
    host: str = "127.0.0.1"
    token: Annotated[str, msgspec.Meta(pattern=r"^[!-~]+\Z")] | None = None
    advertised_url: str | None = None
    allowed_hosts: tuple[str, ...] = ()
    max_body_bytes: Count = 16 * 2**20
