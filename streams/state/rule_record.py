"""The model topic's rows for the versions of the rules, and for the tests that they began."""

import zlib
from collections.abc import Mapping
from typing import Any, Literal

import msgspec

from ...schemas.settings.rules import Rulebook
from .migrations import decode

RULES = b"r"
TESTS = b"e"
"""Every Test there has been, by its number."""
BY_VARIANT, BY_HOUR = b"x", b"o"
"""The sums of streams.experiments."""
DOCUMENTS = (RULES, TESTS, BY_VARIANT, BY_HOUR)

Source = Literal["settings", "put", "rollback"]


class Test(msgspec.Struct, array_like=True):
    """How users are split among the variants. It lasts while no variant changes."""

    number: int
    """The version of the rules that began it."""
    started: int
    salt: int
    shares: dict[str, float]
    """In the order of the split. Empty while there are no variants."""
    held_out: list[str]


class RuleVersion(msgspec.Struct, array_like=True):
    number: int
    time: int
    source: Source
    token: bytes
    """That of the change which made it."""
    settings: bytes
    """The token of the last rules that came from the settings."""
    test: Test
    packed: bytes

    def book(self) -> Rulebook:
        return unpacked(self.packed, self.number)


def packed(book: Rulebook) -> bytes:
    """As JSON with names, so that a rule which a later release adds changes no stored version."""
    return zlib.compress(msgspec.json.encode(as_written(book) | {"version": 0}))


def unpacked(packed: bytes, version: int) -> Rulebook:
    return msgspec.structs.replace(
        msgspec.json.decode(zlib.decompress(packed), type=Rulebook), version=version
    )


def as_written(value: Any) -> Any:
    """In JSON's types, without the rules that are not set."""
    if isinstance(value, msgspec.Struct):
        value = msgspec.to_builtins(value)
    if isinstance(value, dict):
        return {key: as_written(member) for key, member in value.items() if member is not None}
    return list(map(as_written, value)) if isinstance(value, tuple | list) else value


def version_key(number: int) -> bytes:
    return RULES + number.to_bytes(8)


def version_in(rows: Mapping[bytes, bytes], number: int | None = None) -> RuleVersion | None:
    """The latest, unless `number` names one."""
    value = rows.get(max(rows, default=b"") if number is None else version_key(number))
    return None if value is None else decode(value, RuleVersion)
