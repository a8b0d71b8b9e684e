"""Counts what a batch of events adds to placements and to the running test.

Masks pick the few events that matter. With no test, those are the events that name a list, and the purchases
and returns of users who have clicked in one.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, Protocol

import numpy as np

from ...models.online.attribution import CLICK, IMPRESSION, PURCHASE, REQUEST, RETURN
from ...schemas.durations import HOUR, MINUTE
from ...schemas.event_batch import EventBatch
from ..contracts.messages import Notice, Sums
from ..shared import Shared
from ..state import user_record
from ..state.item_record import key_of
from .outcomes import MOST_MONEY, OUTCOMES, Click, Purchase, Readable, UserOutcomes, start_of_row
from .prices import price_of
from .totals import MONEY_UNITS, WHOLE, Changes, hour_key, variant_key

NO_PLACEMENT = "default"
_LIST_ID = re.compile(r"[\w.-]{1,100}(?::([\w.-]{1,100}))?-\d+")


class UserRows(Readable, Protocol):
    def put(self, key: bytes, value: bytes | None) -> None: ...


class Line(NamedTuple):
    """One item of an event."""

    user: str
    time: int
    list: str | None
    slot: int
    item: int
    first: bool
    kind: int
    value: float
    quantity: float


class OutcomeCounter:
    """Its sums must commit with the rows that it puts, and never before them."""

    def __init__(self, shared: Shared, tally: Counter[Any]) -> None:
        self._shared, self._tally, self._changes = shared, tally, Changes()
        self._window = shared.settings.learning.attribution_minutes * MINUTE

    def sums(self) -> list[Sums]:
        return [Sums(row, counts) for row, counts in self._changes.as_json()]

    def count(self, store: UserRows, variant: str, events: EventBatch, rows: np.ndarray) -> None:
        """`rows` are the kernel's, one for each of `events`, whose users are all in `variant`."""
        test, kinds, applied = self._shared.plans.rules.test, rows["kind"], rows["applied"] > 0
        money, named = (kinds == PURCHASE) | (kinds == RETURN), np.zeros(len(rows), bool)
        if "list" in events.optional:
            named = events.optional["list"].astype(bool) & applied
            is_first = (rows["continues"] == 0) & (events.numbers("quantity") != 0)
            self._count_shown(variant, events[named & (kinds == IMPRESSION) & is_first])
            named &= kinds < IMPRESSION
        if test.shares:
            # A hold-out sends no impressions, so those would enrol users on one side only.
            exposed = applied & (kinds < IMPRESSION if test.held_out else kinds <= IMPRESSION)
            self._enrol(store, variant, events.user[exposed | (kinds == REQUEST)].tolist())
        chosen = applied & (named | money | ((kinds == CLICK) & bool(test.shares)))
        if not chosen.any():
            return
        users = list(dict.fromkeys(events.user[chosen].tolist()))
        stored = dict(zip(users, store.get_many([OUTCOMES + user.encode() for user in users]), strict=True))
        naming = set(events.user[named].tolist())
        lines: dict[str, list[list[Line]]] = {user: [] for user in users if stored[user] or user in naming}
        if len(lines) < len(users):
            chosen[chosen] = list(map(lines.__contains__, events.user[chosen].tolist()))
        for line in self._lines(events[chosen], rows[chosen]) if lines else ():
            if line.first or not lines[line.user]:
                lines[line.user].append([])
            lines[line.user][-1].append(line)
        by_kind = {PURCHASE: self._purchase, RETURN: self._return}
        enrolled = {"test": test.number, "variant": variant} if test.shares else {}
        for user, own in lines.items():
            outcomes = UserOutcomes.read(stored[user], user, **enrolled)
            with self._changing(outcomes):
                for event in own:
                    by_kind.get(event[0].kind, self._click)(outcomes, event)
            if (row := outcomes.row()) != stored[user]:
                store.put(OUTCOMES + user.encode(), row)

    def merge(self, store: UserRows, login: Notice, record: bytes) -> None:
        """One person counts once, with all that they did, and stays in the variant that they have seen.

        Were the known id to pick anew, a log-in at the checkout would deal the buyers out at random.
        `record` is the known user's own.
        """
        key = OUTCOMES + login.user.encode()
        known, anonymous = (
            UserOutcomes.read(store.get_many([key])[0], login.user),
            UserOutcomes.read(login.outcomes, login.path[0]),
        )
        with self._changing(known):
            if self._in_test(anonymous) and anonymous.test >= known.test:
                self._add(anonymous, -1)
                if known.test < anonymous.test:
                    known.enrol(anonymous.test, anonymous.variant)
                elif not self._took_part(record, before=login.time):
                    known.variant = anonymous.variant
            known.take_in(anonymous)
        store.put(key, known.row())

    def _took_part(self, record: bytes, before: int) -> bool:
        """Being enrolled does not tell, since on Kafka the events behind a log-in can overtake it."""
        started = self._shared.plans.rules.test.started
        times = user_record.parse(record)[1]["history"]["last"]
        # A log that is replayed is older than the test, and all of it counts.
        return bool(((times < before) & ((times >= started) | (before < started))).any())

    def _enrol(self, store: UserRows, variant: str, users: list[str]) -> None:
        test = self._shared.plans.rules.test.number
        keys, enrolled = [OUTCOMES + user.encode() for user in dict.fromkeys(users)], start_of_row(test)
        blank, count = UserOutcomes(test=test, variant=variant).row(), 0
        for key, row in zip(keys, store.get_many(keys), strict=True):
            if row is None:
                store.put(key, blank)
                count += 1
            elif (
                not row.startswith(enrolled)
                and (outcomes := UserOutcomes.read(row, key[1:].decode())).test < test
            ):
                outcomes.enrol(test, variant)
                store.put(key, outcomes.row())
                count += 1
        if count:
            self._changes.at(variant_key(test, variant), WHOLE)["users"] += count

    def _count_shown(self, variant: str, impressions: EventBatch) -> None:
        test = self._shared.plans.rules.test
        placements = list(map(self._placement_of, impressions.optional["list"].tolist()))
        hours = (impressions.time // HOUR * HOUR).tolist()
        for (placement, hour), count in Counter(zip(placements, hours, strict=True)).items():
            self._credit(placement, hour, "shown", count)
            for name in {WHOLE, placement or WHOLE} if test.shares else ():
                self._changes.at(variant_key(test.number, variant), name)["shown"] += count

    def _lines(self, events: EventBatch, rows: np.ndarray) -> Iterator[Line]:
        places = self._shared.model.items.places
        lists = events.column("list")
        items = places["key"][places["product"][rows["slot"]]]
        which = rows["continues"] == 0, rows["kind"]
        money = events.numbers("value"), events.numbers("quantity")
        columns = events.user, events.time, lists, rows["slot"], items, *which, *money
        return map(Line, *(column.tolist() for column in columns), strict=True)

    def _click(self, outcomes: UserOutcomes, lines: list[Line]) -> None:
        for line in lines:
            placement = self._placement_of(line.list)
            click = Click(line.time, line.item, key_of(line.list) if line.list else 0, placement)
            is_new, is_new_to_placement = outcomes.note_click(click, self._window)
            if is_new and self._in_test(outcomes):
                outcomes.add(WHOLE, "clicks", 1)
            if is_new_to_placement and placement:
                self._credit(placement, line.time, "clicks", 1)
                if self._in_test(outcomes):
                    outcomes.add(placement, "clicks", 1)

    def _purchase(self, outcomes: UserOutcomes, lines: list[Line]) -> None:
        in_test, ordered = self._in_test(outcomes), set[str]()
        for line in lines:
            placement = self._placement_of(line.list) or outcomes.credited_placement(line.item, line.time)
            money = self._money(line, 0)
            for name in {WHOLE, placement or WHOLE}:
                orders = int(name not in ordered)
                ordered.add(name)
                self._credit(name, line.time, "purchases", orders)
                self._credit(name, line.time, "revenue", money)
                if in_test:
                    outcomes.add(name, "purchases", orders)
                    outcomes.add(name, "revenue", money)
            # One that counts for nothing still stands between a return and the item's earlier purchases.
            if placement or in_test or outcomes.purchases_of(line.item):
                unit_price = round(min(money / (_units(line) or 1), MOST_MONEY * MONEY_UNITS))
                outcomes.note_purchase(Purchase(line.item, outcomes.test, placement, unit_price, money))

    def _return(self, outcomes: UserOutcomes, lines: list[Line]) -> None:
        """A total may not be shared among its lines as it was paid, so one's excess goes to the rest."""
        unlisted, excess, touched = [outcomes.unlisted()], 0, []
        for line in lines:
            if own := [one for one in outcomes.purchases_of(line.item) or unlisted if one.unreturned > 0]:
                excess += self._take_back(outcomes, own, self._money(line, own[0].unit_price), line.time)
                touched += own
        self._take_back(outcomes, touched, excess, lines[0].time)

    def _take_back(self, outcomes: UserOutcomes, purchases: list[Purchase], money: int, time: int) -> int:
        """Returns what they do not cover."""
        for purchase in purchases:
            taken = min(money, purchase.unreturned)
            purchase.unreturned, money = purchase.unreturned - taken, money - taken
            self._credit(purchase.placement, time, "revenue", -taken)
            if purchase.test == outcomes.test and self._in_test(outcomes):
                for name in {WHOLE, purchase.placement or WHOLE}:
                    outcomes.add(name, "revenue", -taken)
        return money

    def _money(self, line: Line, otherwise: int) -> int:
        """`otherwise` is for a unit that the catalog does not price."""
        value = line.value
        if math.isnan(value):
            price = price_of(self._shared.model, line.slot)
            value = _units(line) * (otherwise / MONEY_UNITS if price is None else price)
        return round(min(max(value, -MOST_MONEY), MOST_MONEY) * MONEY_UNITS)

    def _credit(self, placement: str | None, time: int, measure: str, count: int) -> None:
        if placement and count:
            self._changes.at(hour_key(time), placement)[measure] += count
            # A metric's counter never falls.
            amount: Any = abs(count) / MONEY_UNITS if measure == "revenue" else count
            self._tally["refunds" if count < 0 else measure, placement] += amount

    def _placement_of(self, list_id: str | None) -> str | None:
        """Producers write these ids, so only the rules' own names are taken."""
        if not (list_id and (parts := _LIST_ID.fullmatch(list_id))):
            return None
        if not parts[1]:
            return NO_PLACEMENT
        return parts[1] if parts[1] in self._shared.plans.rules.placements else None

    def _in_test(self, outcomes: UserOutcomes) -> bool:
        return outcomes.test >= self._shared.plans.rules.test.number

    @contextmanager
    def _changing(self, outcomes: UserOutcomes) -> Iterator[None]:
        self._add(outcomes, -1)
        yield
        self._add(outcomes, 1)

    def _add(self, outcomes: UserOutcomes, sign: int) -> None:
        if self._in_test(outcomes):
            self._changes.add(variant_key(outcomes.test, outcomes.variant), outcomes.contribution(), sign)


def _units(line: Line) -> float:
    return 1.0 if math.isnan(line.quantity) else line.quantity
