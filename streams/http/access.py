"""Who may call: holders of the token or, without one, programs on this machine but no web page."""

import functools
import hmac
import ipaddress
from collections.abc import Mapping
from urllib.parse import urlsplit

from ...schemas import Settings
from ...schemas.errors import WrongCallError
from .replies import HttpError


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def check_exposure(settings: Settings) -> None:
    """Refuse to show users' data to the network without a token."""
    if not settings.http.token and not is_loopback(settings.http.host):
        raise WrongCallError(
            f"http.host is {settings.http.host!r}, which other machines can reach, so a token is required. "
            "Set CLICKWISE_HTTP_TOKEN to a long random text, the same on every worker."
        )


class Gate:
    def __init__(self, settings: Settings) -> None:
        http = settings.http
        self._token = http.token.encode() if http.token else None
        self._names = {name.lower() for name in http.allowed_hosts}
        self._names.add(urlsplit(http.advertised_url or "//localhost").hostname or "localhost")
        self._is_ours = functools.lru_cache(maxsize=32)(self._names_this_service)

    def admit(self, headers: Mapping[str, str], is_open: bool) -> None:
        """Raise HttpError unless the caller may go on. An open route shows no user data."""
        if self._token:
            # A browser never adds this header by itself, so the token stops foreign pages too.
            if not is_open:
                self._check_token(self._token, headers.get("Authorization", ""))
            return
        host = headers.get("Host", "localhost")
        # A page that points its own name at 127.0.0.1 is same-origin, but sends that name here.
        if not self._is_ours(host):
            raise HttpError(403, f"The host {host!r} is not loopback. Add it to http.allowed_hosts.")
        if not is_open and _is_from_foreign_page(headers, host):
            raise HttpError(403, "Pages of other sites may not call this service. Call it from your server.")

    def _check_token(self, token: bytes, authorization: str) -> None:
        scheme, _, given = authorization.partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(given.encode(errors="replace"), token):
            message = "Send the value of http.token as `Authorization: Bearer TOKEN`."
            raise HttpError(401, message, {"WWW-Authenticate": "Bearer"})

    def _names_this_service(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        return name in self._names or is_loopback(name)


def _is_from_foreign_page(headers: Mapping[str, str], host: str) -> bool:
    origin = headers.get("Origin")
    if origin is not None and origin.partition("://")[2] != host:
        return True
    return headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
