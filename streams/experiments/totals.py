"""Exact sums, from a batch's changes to the model topic's rows.

A variant of a test has a row, and so has an hour. Each holds counts by placement and measure, as JSON, whose
integers have no limit. Money is in ten-thousandths.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import msgspec

from ...schemas.durations import DAY, HOUR
from ..contracts.messages import Sums
from ..state.item_record import encode
from ..state.migrations import decode
from ..state.rule_record import BY_HOUR, BY_VARIANT
from ..state.store import Row

WHOLE = ""
"""In place of a placement: all of a variant's users and events."""
MONEY_UNITS = 10_000
HOURS_KEPT = 400 * DAY // HOUR

Counts = dict[str, dict[str, int]]

_COUNTS = msgspec.json.Decoder(Counts)


class Changes:
    def __init__(self) -> None:
        self._rows = defaultdict[bytes, defaultdict[str, Counter[str]]](lambda: defaultdict(Counter))

    def at(self, row: bytes, placement: str) -> Counter[str]:
        return self._rows[row][placement]

    def add(self, row: bytes, counts: Mapping[str, Mapping[str, int]], sign: int = 1) -> None:
        for placement, measures in counts.items():
            summed = self._rows[row][placement]
            for measure, count in measures.items():
                summed[measure] += sign * count

    def as_json(self) -> list[tuple[bytes, bytes]]:
        return [(row, msgspec.json.encode(counts)) for row, counts in self._rows.items()]


def variant_key(test: int, variant: str) -> bytes:
    return BY_VARIANT + test.to_bytes(8) + variant.encode()


def hour_key(time: int) -> bytes:
    return BY_HOUR + (time // HOUR).to_bytes(8)


def time_of(hour_key: bytes) -> int:
    return int.from_bytes(hour_key[1:]) * HOUR


def counts_in(row: bytes | None) -> Counts:
    return _COUNTS.decode(decode(row, bytes)) if row else {}


def fold_sums(documents: Mapping[bytes, Mapping[bytes, bytes]], messages: Sequence[Sums]) -> list[Row]:
    sums, keys = Changes(), {one.row for one in messages}
    for one in messages:
        sums.add(one.row, _COUNTS.decode(one.counts))
    for key in keys:
        sums.add(key, counts_in(documents[key[:1]].get(key)))
    rows: dict[bytes, bytes | None] = {key: encode(counts) for key, counts in sums.as_json()}
    hours = documents[BY_HOUR]
    if new_hours := [key for key in keys if key[:1] == BY_HOUR and key not in hours]:
        rows |= dict.fromkeys(sorted([*hours, *new_hours])[:-HOURS_KEPT])
    return list(rows.items())
