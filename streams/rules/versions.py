"""How one version of the rules follows another. The first item partition puts the changes in order."""

from collections.abc import Mapping, Sequence
from hashlib import blake2b
from secrets import token_bytes

import msgspec
from xxhash import xxh3_64_intdigest

from ...schemas import Settings
from ...schemas.errors import ConflictError, WrongCallError, checking
from ...schemas.settings.rules import Rulebook
from ..contracts.messages import RuleChange
from ..state.item_record import encode
from ..state.rule_record import (
    TESTS,
    RuleVersion,
    Source,
    Test,
    as_written,
    packed,
    unpacked,
    version_in,
    version_key,
)
from ..state.store import Row

VERSIONS_KEPT = 100
MOST_PACKED_BYTES = 400_000


def from_settings(settings: Settings, now: int) -> RuleChange:
    """Its token follows from its rules, which is how a start knows that they have not changed."""
    book = Rulebook(0, settings.lists, settings.placements, settings.variants)
    token = blake2b(msgspec.json.encode(as_written(book), order="sorted"), digest_size=16).digest()
    return RuleChange(0, now, "settings", token, _within_limit(book))


def change_to(book: Rulebook, source: Source, now: int) -> RuleChange:
    return RuleChange(book.version, now, source, token_bytes(16), _within_limit(book))


def is_wanted(change: RuleChange, latest: RuleVersion | None) -> bool:
    if change.source == "settings":
        return latest is None or latest.settings != change.token
    return latest is not None and latest.number == change.replaces


def stale(version: int, latest: int) -> ConflictError:
    return ConflictError(f"The rules are at version {latest}, not {version}. Read them again.")


def fold_changes(stored: Mapping[bytes, bytes], changes: Sequence[RuleChange]) -> list[Row]:
    """Of several changes to one version, the first wins."""
    latest, rows = version_in(stored), list[Row]()
    for change in changes:
        if is_wanted(change, latest):
            latest = successor(latest, change)
            rows.append((version_key(latest.number), encode(latest)))
            if latest.test.number == latest.number:
                rows.append((TESTS + latest.number.to_bytes(8), encode(latest.test)))
            if latest.number > VERSIONS_KEPT:
                rows.append((version_key(latest.number - VERSIONS_KEPT), None))
    return rows


def successor(latest: RuleVersion | None, change: RuleChange) -> RuleVersion:
    number = latest.number + 1 if latest else 1
    variants = unpacked(change.packed, number).variants
    if latest and variants == latest.book().variants:
        test = latest.test
    else:
        shares = {name: variant.share for name, variant in variants.items()}
        # Each test splits anew, so that none inherits the effects of the last. The first splits as 0.2.0 did.
        salt = xxh3_64_intdigest(repr(list(shares.items())).encode(), number - 1) % 2**31 | 1
        test = Test(number, change.time, salt, shares, [name for name in shares if variants[name].hold_out])
    settings = latest.settings if latest and change.source != "settings" else change.token
    return RuleVersion(number, change.time, change.source, change.token, settings, test, change.packed)


def _within_limit(book: Rulebook) -> bytes:
    rules = packed(book)
    if len(rules) > MOST_PACKED_BYTES:
        raise WrongCallError(
            f"The rules take {len(rules)} bytes when compressed, and the limit is {MOST_PACKED_BYTES}. "
            "In place of a long list of ids, tag those items in the catalog and filter on the tag."
        )
    with checking("rules"):
        unpacked(rules, 0)  # Python's constructors check no types
    return rules
