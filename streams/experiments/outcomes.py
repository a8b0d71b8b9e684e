"""One user's row: what they add to their variant's totals, and what later events are traced back to."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, Self

import msgspec
import numpy as np
from msgspec.structs import asdict

from ...schemas.durations import DAY
from ...schemas.errors import ClickwiseError
from ..model.model import Model
from ..rules.rule_set import RuleSet
from ..state.damage import decoded
from .placements import measures_of
from .totals import MONEY_UNITS, WHOLE, Counts

OUTCOMES = b"x"
FORMAT = 1
CREDIT_WINDOW = 7 * DAY
"""A purchase counts for the placement of the item's last click, for this long."""
MOST_CLICKS, MOST_BOUGHT = 200, 500
MOST_MONEY = 10**12


class Readable(Protocol):
    def get_many(self, keys: list[bytes]) -> list[bytes | None]: ...


class Click(NamedTuple):
    time: int
    item: int
    list: int
    """The hash of its id, or 0."""
    placement: str | None


class _Versioned(msgspec.Struct, array_like=True):
    format: int


class Purchase(msgspec.Struct, array_like=True):
    """What a user has paid for one item, within one test and through one placement."""

    item: int
    test: int
    placement: str | None
    unit_price: int
    unreturned: int


class UserOutcomes(msgspec.Struct, array_like=True):
    """Items are named by the key of their group, if they have one."""

    format: int = FORMAT
    test: int = 0
    variant: str = ""
    counts: Counts = {}
    """Within `test`."""
    clicks: list[Click] = []
    unsummed: dict[int, tuple[int, str | None, int]] = {}
    """In earlier rows: by item, the test, placement and unit price of its latest purchase."""
    bought: list[Purchase] = []

    @classmethod
    def read(cls, row: bytes | None, user: str, **if_damaged: Any) -> Self:
        outcomes = (decoded(cls._of, row, "outcomes", user) or cls(**if_damaged)) if row else cls()
        while outcomes.unsummed:
            item, latest = outcomes.unsummed.popitem()
            outcomes.bought.insert(0, Purchase(item, *latest, MOST_MONEY * MONEY_UNITS))
        return outcomes

    @classmethod
    def _of(cls, row: bytes) -> Self:
        if not row.startswith(b"[%d," % FORMAT):
            if msgspec.json.decode(row, type=_Versioned).format > FORMAT:
                raise ClickwiseError("A user's outcomes are from a newer Clickwise. Upgrade Clickwise.")
            raise ValueError
        return msgspec.json.decode(row, type=cls)

    def row(self) -> bytes:
        self.clicks = self.clicks[-MOST_CLICKS:]
        return msgspec.json.encode(self)

    def enrol(self, test: int, variant: str) -> None:
        self.test, self.variant, self.counts = test, variant, {}

    def add(self, placement: str, measure: str, count: int) -> None:
        measures = self.counts.setdefault(placement, {})
        measures[measure] = measures.get(measure, 0) + count

    def contribution(self) -> Counts:
        whole = self.counts.get(WHOLE, {})
        clicked, bought = min(whole.get("clicks", 0), 1), min(whole.get("purchases", 0), 1)
        of_user = {
            "users": 1,
            "clicking_users": clicked,
            "buyers": bought,
            "squares": whole.get("revenue", 0) ** 2,
        }
        return self.counts | {WHOLE: whole | of_user}

    def note_click(self, click: Click, window: float) -> tuple[bool, bool]:
        """Whether it is a new click, and whether it is new to its placement.

        A list's item is clicked once, however many events name both. A click that names no list is the same
        as any other on that item within `window`.
        """
        earlier = [one for one in self.clicks[-MOST_CLICKS:] if one.item == click.item]
        near = [one for one in earlier if abs(one.time - click.time) <= window]
        if any(one.list == click.list for one in earlier) if click.list else near:
            return False, False
        unnamed = next((one for one in near if not one.list), None)
        if unnamed:
            del self.clicks[-1 - self.clicks[::-1].index(unnamed)]
        self.clicks.append(click)
        return unnamed is None, True

    def credited_placement(self, item: int, time: int) -> str | None:
        clicks = [one for one in self.clicks[-MOST_CLICKS:] if one.item == item and one.placement]
        clicks = [one for one in clicks if 0 <= time - one.time <= CREDIT_WINDOW]
        return max(reversed(clicks), key=lambda one: one.time).placement if clicks else None

    def purchases_of(self, item: int) -> list[Purchase]:
        """The latest first."""
        return [one for one in reversed(self.bought) if one.item == item]

    def note_purchase(self, purchase: Purchase) -> None:
        for latest in self.purchases_of(purchase.item)[:1]:
            if (latest.test, latest.placement) == (purchase.test, purchase.placement):
                purchase.unreturned += latest.unreturned
                self.bought = [one for one in self.bought if one is not latest]
        self.bought = [*self.bought, purchase][-MOST_BOUGHT:]

    def unlisted(self) -> Purchase:
        """All that counts for the test, and is too old to be listed."""
        listed = sum(one.unreturned for one in self.bought if one.test == self.test)
        return Purchase(0, self.test, None, 0, self.counts.get(WHOLE, {}).get("revenue", 0) - listed)

    def take_in(self, other: UserOutcomes) -> None:
        """An anonymous id's row."""
        self.clicks = sorted([*self.clicks, *other.clicks], key=lambda one: one.time)
        self.bought = [*self.bought, *other.bought][-MOST_BOUGHT:]
        for placement, measures in other.counts.items() if other.test == self.test else ():
            for measure, count in measures.items():
                self.add(placement, measure, count)

    def disclosed(self, model: Model) -> dict[str, Any]:
        def named(key: int) -> str:
            slots = model.find_keys(np.array([key], np.uint64))
            return next(iter(model.names(slots[slots > 0])), f"{key:016x}")

        return {
            "test": self.test,
            "variant": self.variant,
            "counts": {place or "all": measures_of(counts) for place, counts in self.counts.items()},
            "clicks": [
                one._asdict() | {"item": named(one.item), "list": f"{one.list:016x}"} for one in self.clicks
            ],
            "bought": [
                asdict(one)
                | {"item": named(one.item)}
                | {"unit_price": one.unit_price / MONEY_UNITS, "unreturned": one.unreturned / MONEY_UNITS}
                for one in self.bought
            ],
        }


def start_of_row(test: int) -> bytes:
    """Tells who is enrolled, with no decoding."""
    return b"[%d,%d," % (FORMAT, test)


def variants_of(rules: RuleSet, store: Readable, users: Sequence[str]) -> list[str]:
    """The one that each is counted in, which a log-in may have brought, or else their id's."""
    if len(rules.variants) == 1:
        return [*rules.variants] * len(users)
    rows = store.get_many([OUTCOMES + user.encode() for user in users])
    enrolled, names = start_of_row(rules.test.number), {name.encode(): name for name in rules.variants}
    start = len(enrolled) + 1
    counted = (
        names.get(row[start:].partition(b'"')[0]) if row and row.startswith(enrolled) else None
        for row in rows
    )
    return [variant or rules.variant_of(user) for user, variant in zip(users, counted, strict=True)]
