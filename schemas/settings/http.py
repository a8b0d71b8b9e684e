"""Where HTTP listens and who may call it."""

from .section import Section


class HttpSettings(Section, frozen=True):
    host: str = "127.0.0.1"
    token: str | None = None
    advertised_url: str | None = None
