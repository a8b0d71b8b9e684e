"""The lists of placements that are published to topics of their own.

Each follows the user's main list: it is made when that is, from the same record, and has the same version.
A row for each user names the items in them, for the sweep, and the topics to tombstone.
"""

from collections.abc import Sequence

import msgspec
import numpy as np

from ...models.kernels.records import offset_of
from ...schemas import Query
from ...schemas.event_batch import EventBatch
from ..contracts.effects import Effects
from ..experiments.counter import UserRows
from ..experiments.outcomes import variants_of
from ..state import user_record
from ..state.damage import decoded
from .kinds import OWED_KIND
from .runner import Runner

PLACED = b"p"
FORMAT = 1

_ROW = msgspec.msgpack.Decoder(tuple[int, dict[str, bytes]])
_ARRIVAL = offset_of(user_record.Header.dtype, "arrival")


def items_in(row: bytes | None, user: str) -> dict[str, np.ndarray] | None:
    """The keys of each placement's items, or None if the row is damaged."""
    return decoded(_items, row, "placed lists", user) if row else {}


def _items(row: bytes) -> dict[str, np.ndarray]:
    return {name: np.frombuffer(bytearray(keys), np.uint64) for name, keys in _ROW.decode(row)[1].items()}


class PlacedLists:
    def __init__(self, runner: Runner, rows: UserRows, effects: Effects) -> None:
        self._runner, self._shared, self._rows, self._effects = runner, runner.shared, rows, effects

    def publish(self, variant: str, causes: EventBatch) -> None:
        """`causes` has one event for each user: that of their latest main list."""
        users, plans = causes.user.tolist(), self._shared.plans
        stored = self._rows.get_many([user_record.PREFIX + user.encode() for user in users])
        # An owed list takes its time from the record and raises no version. These copies are thrown away.
        records: list[bytes | None] = list(map(_arrived, stored, causes.arrival.tolist(), strict=True))
        causes.kind[:] = OWED_KIND
        made: list[dict[str, bytes]] = [{} for _ in users]
        for placement in plans.rules.published:
            plan = plans.plan(variant, Query(placement=placement))
            result = self._runner.run(plan, causes, users, records, postponing=False)
            start = b'{"placement":"%b",' % placement.encode()
            lists = [(user.encode(), start + one[1:]) for user, one in zip(users, result.lists, strict=True)]
            self._effects.placed.setdefault(placement, []).extend(lists)
            self._effects.tally["lists", "placement"] += len(lists)
            for held, record in zip(made, result.records, strict=True):
                held[placement] = user_record.parse(record)[1]["published"]["key"].tobytes()
        self._replace(users, made)

    def remove(self, users: Sequence[str]) -> None:
        self._replace(users, [{}] * len(users))

    def outdated(self, users: Sequence[str], records: Sequence[bytes]) -> list[bool]:
        """Whether each has a list that breaks a rule, or shows a field that has changed."""
        shared, plans = self._shared, self._shared.plans
        if not plans.rules.published:
            return [False] * len(users)
        shown_as: dict[tuple[str, str], np.ndarray] = {}

        def is_wrong(variant: str, placement: str, keys: np.ndarray, record: bytes) -> bool:
            if (variant, placement) not in shown_as:
                eligibility = plans.plan(variant, Query(placement=placement)).eligibility
                shown_as[variant, placement] = plans.eligible.under(eligibility).shown_as
            slots = shared.model.find_keys(keys)
            shown = shown_as[variant, placement][shared.model.items.places["product"][slots]]
            return bool((shown != slots).any()) or shared.list_fields.outdated(record, keys)

        rows = self._rows.get_many([PLACED + user.encode() for user in users])
        return [
            held is None
            or any(
                is_wrong(variant, placement, keys, record)
                for placement, keys in held.items()
                if placement in plans.rules.published
            )
            for variant, record, held in zip(
                variants_of(plans.rules, self._rows, users),
                records,
                map(items_in, rows, users, strict=True),
                strict=True,
            )
        ]

    def _replace(self, users: Sequence[str], made: list[dict[str, bytes]]) -> None:
        keys = [PLACED + user.encode() for user in users]
        for user, key, former, held in zip(users, keys, self._rows.get_many(keys), made, strict=True):
            before = items_in(former, user)
            for placement in {
                *(self._shared.plans.rules.published if before is None else before)
            } - held.keys():
                self._effects.placed.setdefault(placement, []).append((user.encode(), None))
            if (row := msgspec.msgpack.encode((FORMAT, held)) if held else None) != former:
                self._rows.put(key, row)


def _arrived(record: bytes | None, arrival: int) -> bytes:
    assert record
    arrival = max(arrival, user_record.arrival_of(record))
    return record[:_ARRIVAL] + arrival.to_bytes(8, "little") + record[_ARRIVAL + 8 :]
