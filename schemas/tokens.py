"""Who a browser speaks for. Both kinds of token are JSON Web Tokens, signed with HS256."""

import secrets
import time
from contextlib import suppress
from typing import Any

from .event import MAX_ID_BYTES

CLOCK_SKEW_SECONDS = 60
VISITOR = "visitor"
"""The audience of a visitor's token. It keeps one, which never expires, from passing as a user's."""


def sign_user(user: str | int, secret: str, *, seconds: int = 86_400) -> str:
    """The token with which a page speaks for a logged-in user. `secret` is `browser.secret`."""
    return _signed({"sub": str(user), "exp": int(time.time()) + seconds}, secret)


def new_visitor(secret: str) -> str:
    return _signed({"sub": f"{VISITOR}-{secrets.token_hex(12)}", "aud": VISITOR}, secret)


def visitor_id(token: str | None, *signing_secrets: str) -> str | None:
    """The id in a visitor's token, or None unless one of these secrets signed it."""
    return _subject(token, signing_secrets, VISITOR, ["sub"])


def user_id(token: str | None, *signing_secrets: str) -> str | None:
    return _subject(token, signing_secrets, None, ["sub", "exp"])


def _signed(claims: dict[str, Any], secret: str) -> str:
    import jwt

    return jwt.encode(claims, jwt.Key.load(secret, "HS256"))


def _subject(token: str | None, keys: tuple[str, ...], audience: str | None, claims: list[str]) -> str | None:
    import jwt

    # An integer is an id too, although the standard asks for text.
    options: Any = {"require": claims, "verify_sub": False}
    for secret in keys if token else ():
        key = jwt.Key.load(secret, "HS256")
        with suppress(jwt.InvalidTokenError, UnicodeError, RecursionError):
            read = jwt.decode(
                token or "", key, ["HS256"], options, audience=audience, leeway=CLOCK_SKEW_SECONDS
            )
            if type(subject := read["sub"]) in (str, int) and 0 < len(str(subject).encode()) <= MAX_ID_BYTES:
                return str(subject)
    return None
