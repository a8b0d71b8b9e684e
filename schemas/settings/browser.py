"""What visitors' browsers may do."""

import ipaddress
from typing import Annotated

import msgspec

from .section import Count, Section

Origin = Annotated[str, msgspec.Meta(pattern=r"^https?://[^/?#@*\s]+/?\Z")]
SigningSecret = Annotated[str, msgspec.Meta(min_length=32)]
PRIVATE_NETWORKS = ("127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "::1", "fc00::/7")


class BrowserSettings(Section, frozen=True):
    key: Annotated[str, msgspec.Meta(pattern=r"^[\w.-]+\Z")] | None = None
    origins: tuple[Origin, ...] = ()
    secret: SigningSecret | None = None
    former_secrets: tuple[SigningSecret, ...] = ()
    fields: tuple[str, ...] = ("title", "price", "currency", "image", "url")
    trust_money: bool = False
    address_per_minute: Count = 3000
    visitor_per_minute: Count = 300
    proxies: tuple[str, ...] = PRIVATE_NETWORKS

    def __post_init__(self) -> None:
        if self.key and not (self.origins and self.secret):
            raise ValueError("browser.key also needs browser.origins and browser.secret")
        if self.key and self.key in (self.secret, *self.former_secrets):
            raise ValueError("browser.key is public, so it cannot also be a secret")
        for network in self.proxies:
            ipaddress.ip_network(network)
