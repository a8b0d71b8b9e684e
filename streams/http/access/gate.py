"""Who may call: holders of a key or, where there is none, programs on this machine but no web page."""

import functools
import hashlib
import ipaddress
from collections.abc import Mapping
from typing import NamedTuple, get_args
from urllib.parse import urlsplit

from ....schemas import Settings
from ....schemas.errors import WrongCallError
from ....schemas.settings.http import Scope
from ..replies import HttpError

Scopes = frozenset[Scope]
"""What a route asks of its caller's key."""

OPEN = Scopes()
"""No key. Such a route shows no user data, and answers before the service is ready."""
SIGNED_ID = OPEN
"""No key either. The handler takes a browser's signed id, and reaches that user only."""
EVENTS = Scopes({"events"})
LISTS = Scopes({"lists"})
MANAGE = Scopes({"manage"})
EXPORT = Scopes({"export"})
ERASE = Scopes({"erase"})
EVERY_SCOPE = Scopes(get_args(Scope))


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def check_exposure(settings: Settings) -> None:
    """Refuse to show users' data to the network without a key."""
    if settings.browser.key and not settings.http.is_guarded:
        raise WrongCallError(
            "With browser.key the public reaches this service, so the other routes need a key. "
            "Set CLICKWISE_HTTP_TOKEN to a long random text, or set http.keys."
        )
    if not settings.http.is_guarded and not is_loopback(settings.http.host):
        raise WrongCallError(
            f"http.host is {settings.http.host!r}, which other machines can reach, so a key is required. "
            "Set CLICKWISE_HTTP_TOKEN to a long random text, the same on every worker, or set http.keys."
        )


class Caller(NamedTuple):
    key: str
    scopes: Scopes


_LOCAL_PROGRAM = Caller("", EVERY_SCOPE)


class Gate:
    def __init__(self, settings: Settings) -> None:
        http = settings.http
        # Found by digest, so that the time of a look-up tells nothing of a secret.
        self._callers = {_digest(http.token): Caller("http.token", EVERY_SCOPE)} if http.token else {}
        for name, key in http.keys.items():
            scopes = Scopes(key.scopes)
            self._callers[_digest(key.secret)] = Caller(name, scopes | LISTS if scopes >= MANAGE else scopes)
        self._names = {name.lower() for name in http.allowed_hosts}
        self._names.add(urlsplit(http.advertised_url or "//localhost").hostname or "localhost")
        self._is_ours = functools.lru_cache(maxsize=32)(self._names_this_service)

    def admit(self, headers: Mapping[str, str], needs: Scopes) -> None:
        """Raise HttpError unless the caller may go on."""
        if self._callers:
            # A browser never adds a key by itself, so keys stop foreign pages too.
            if needs and not needs <= (caller := self.caller(headers)).scopes:
                missing = ", ".join(sorted(needs - caller.scopes))
                raise HttpError(403, f"The key {caller.key!r} lacks a scope that this needs: {missing}.")
            return
        host = headers.get("Host", "localhost")
        # A page that points its own name at 127.0.0.1 is same-origin, but sends that name here.
        if not self._is_ours(host):
            raise HttpError(403, f"The host {host!r} is not loopback. Add it to http.allowed_hosts.")
        if needs and _is_from_foreign_page(headers, host):
            raise HttpError(403, "Pages of other sites may not call this service. Call it from your server.")

    def caller(self, headers: Mapping[str, str]) -> Caller:
        if not self._callers:
            return _LOCAL_PROGRAM
        scheme, _, secret = headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer" and (caller := self._callers.get(_digest(secret))):
            return caller
        message = "Send http.token, or the secret of one of http.keys, as `Authorization: Bearer SECRET`."
        raise HttpError(401, message, {"WWW-Authenticate": "Bearer"})

    def _names_this_service(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        return name in self._names or is_loopback(name)


def _digest(secret: str) -> bytes:
    return hashlib.blake2s(secret.encode(errors="surrogateescape")).digest()


def _is_from_foreign_page(headers: Mapping[str, str], host: str) -> bool:
    origin = headers.get("Origin")
    if origin is not None and origin.partition("://")[2] != host:
        return True
    return headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
