"""Errors that are shown to the user as one message, without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class ClickwiseError(Exception):
    """The work failed. The message names the place and the cause. Exit status 1."""


class WrongCallError(ClickwiseError):
    """A flag, setting or query is invalid. Exit status 2, HTTP status 400."""


class ConflictError(ClickwiseError):
    """What was to be changed has changed meanwhile. HTTP status 409."""


class UnavailableError(ClickwiseError):
    """The answer cannot be given now, and a retry may work. HTTP status 503."""


@contextmanager
def checking(what: str) -> Iterator[None]:
    """Turns msgspec's refusal into a WrongCallError."""
    try:
        yield
    except (ValueError, RecursionError) as error:
        raise WrongCallError(f"Invalid {what}: {error}".replace("`$.", "`")) from error
