"""Lays a batch out in arrays for the user kernel, and reads the results back."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from ...models.attribution import IMPRESSION, REQUEST
from ...models.covisitation import CONTEXT
from ...models.incremental_kernels import STATISTIC_WIDTH
from ...schemas import CleanEvent, Settings
from ...schemas.event import INTEREST_KINDS, KIND_WEIGHTS
from ..ranking.plans import Plan, Plans
from ..ranking.workspace import TOTALS, WORK
from ..ranking.writing import ENTRY_BYTES, LIST_BYTES
from ..replica.arrays import aligned_zeros, grown
from ..replica.model import Model, keys_of
from ..state import user_record
from ..state.item_record import DAY, HOUR, MINUTE
from .facts import LINK, SUM, TOUCH, Facts, Ledger
from .user_events import EVENT, MERGED, RECHECK, REFRESH
from .user_kernel import LIST, Batch, Output, run_users

CLOCK_SAMPLE = 31

# Settings cannot name a kind with a space in it.
MERGED_KIND, REFRESH_KIND, RECHECK_KIND = " merged", " refresh", " recheck"

_JSON = msgspec.json.Encoder()
_USER, _ITEM, _KIND, _TIME, _ARRIVAL, _ID, _LIST, _SESSION = map(
    attrgetter, ("user", "item", "kind", "time", "arrival", "id", "list", "session")
)


class Kinds(dict[str, int]):
    """A number for each kind's name, which indexes `table`."""

    def __init__(self, settings: Settings) -> None:
        shown = settings.learning.view_is_impression
        codes = {name: code for code, name in enumerate(INTEREST_KINDS)} | (
            {"view": IMPRESSION} if shown else {}
        )
        rows = {name: (code, KIND_WEIGHTS[name], False) for name, code in codes.items()}
        for name, kind in settings.input.kinds.items():
            acts_as = name if name in codes else kind.acts_as or "click"
            rows[name] = codes[acts_as], kind.weight or KIND_WEIGHTS[acts_as], name not in codes
        others = {
            "impression": IMPRESSION,
            "request": REQUEST,
            MERGED_KIND: MERGED,
            REFRESH_KIND: REFRESH,
            RECHECK_KIND: RECHECK,
        }
        rows |= {name: (code, 0.0, False) for name, code in others.items()}
        super().__init__((name, number) for number, name in enumerate(rows))
        self.table = np.zeros(len(rows), EVENT)
        self.table["kind"], self.table["weight"], self.table["own_kind"] = zip(*rows.values(), strict=True)
        self.names = list(rows)

    def __missing__(self, name: str) -> int:
        """A kind that was dropped from the settings while its events were on their way."""
        return self["click"]


@dataclass(slots=True)
class Result:
    events: Sequence[CleanEvent]
    """With one for each item of those that had several."""
    rows: np.ndarray
    kinds: np.ndarray
    totals: Any
    records: list[bytes]
    """By user. Empty if unchanged."""
    lists: list[bytes]
    list_events: np.ndarray
    facts: Facts | None


class Runner:
    def __init__(self, settings: Settings, model: Model, plans: Plans, examples: np.ndarray) -> None:
        self._model, self._plans, self.kinds = model, plans, Kinds(settings)
        self._works, self._users = aligned_zeros((1,), WORK), np.zeros(1, user_record.USER)
        self.work = work = self._works[0]
        work["attribution"] = settings.learning.attribution_minutes * MINUTE
        work["session"] = settings.learning.session_minutes * MINUTE
        work["duplicates"] = settings.retention.duplicate_hours * HOUR
        work["user_life"] = settings.retention.user_days * DAY
        work["item_life"] = settings.retention.item_days * DAY
        work["seed"], work["experiment"], work["given_count"] = settings.seed, plans.experiment, -1
        integers, statistics = np.zeros(0, np.int32), np.zeros((0, STATISTIC_WIDTH), np.float32)
        sums, touches, links = (np.zeros(0, dtype) for dtype in (SUM, TOUCH, LINK))
        self._ledger = Ledger(
            np.zeros(1, TOTALS), integers, integers, sums, statistics, touches, links, examples
        )
        text = np.zeros(0, np.uint8)
        self._output = Output(text, np.zeros(0, np.int64), text, np.zeros(0, LIST), text)
        self._room = (0, 0, 0, 0)

    @property
    def offered(self) -> np.ndarray:
        return self._output.offered

    def run(
        self,
        plan: Plan,
        variant: str,
        events: Sequence[CleanEvent],
        users: list[str],
        records: list[bytes | None],
    ) -> Result:
        """`users` are those of `events`, each once, and `records` theirs."""
        events, rows, kinds, triggers = self._lay_out(events, users, variant)
        stored = [record or b"" for record in records]
        sizes = np.fromiter(map(len, stored), np.int64, len(stored))
        self._call(plan, rows, b"".join(stored), sizes, _JSON.encode_lines(users) + triggers)
        totals, output = self._ledger.totals.copy()[0], self._output
        ends = output.record_ends[: len(users)].tolist()
        saved = output.records[: ends[-1]].tobytes()
        lists = output.lists[: totals["lists"]]
        text = output.text[: lists["end"][-1] if len(lists) else 0].tobytes()
        lists = lists[np.argsort(lists["event"])]
        return Result(
            events,
            rows,
            kinds,
            totals,
            [saved[start:end] for start, end in zip([0, *ends], ends, strict=False)],
            [
                text[start:end]
                for start, end in zip(lists["start"].tolist(), lists["end"].tolist(), strict=True)
            ],
            lists["event"],
            self._take_facts(rows, totals) if totals["touches"] else None,
        )

    def answer(self, plan: Plan, user: str, record: bytes | None, now: int) -> bytes:
        """One list, as if requested now. Nothing is kept."""
        rows = np.array([(now, now, 0, 0, 0, 0, 0, 0, REQUEST, 0, 0, 0, 0)], EVENT)
        self._call(plan, rows, record or b"", np.array([len(record or b"")]), _JSON.encode(user) + b"\n")
        return self._output.text[: self._output.lists["end"][0]].tobytes()

    def _lay_out(
        self, events: Sequence[CleanEvent], users: list[str], variant: str
    ) -> tuple[Sequence[CleanEvent], np.ndarray, np.ndarray, bytes]:
        names, continues = list(map(_ITEM, events)), []
        if not all(names) and any(event.items for event in events):
            continues = [at > 0 for event in events for at in range(len(event.items) or 1)]
            events = [replace(event, item=item) for event in events for item in event.items or (event.item,)]
            names = list(map(_ITEM, events))
        count, numbers = len(events), dict(zip(users, range(len(users)), strict=True))
        kinds = np.fromiter(map(self.kinds.__getitem__, map(_KIND, events)), np.int64, count)
        rows = self.kinds.table.take(kinds)
        rows["continues"] = continues or 0
        rows["user"] = np.fromiter(map(numbers.__getitem__, map(_USER, events)), np.int32, count)
        rows["time"] = np.fromiter(map(_TIME, events), np.int64, count)
        rows["arrival"] = np.fromiter(map(_ARRIVAL, events), np.int64, count)
        if named := list(filter(None, names)):
            rows["slot"][rows["kind"] < REQUEST] = self._model.claim(named)
        ids = list(map(_ID, events))
        for column, texts in (("id", ids), ("session", list(map(_SESSION, events)))):
            if given := list(filter(None, texts)):
                rows[column][np.fromiter(map(bool, texts), bool, count)] = keys_of(given)
        if any(map(_LIST, events)):
            rows["attributed"] = [(event.list or "").rpartition("-")[0] == variant for event in events]
        return events, rows, kinds, _JSON.encode_lines(ids) if any(ids) else b""

    def _call(self, plan: Plan, rows: np.ndarray, records: bytes, sizes: np.ndarray, lines: bytes) -> None:
        world = self._plans.world(plan)
        self._make_room(plan, rows, len(records), len(sizes), lines)
        self._ledger.totals.view(np.uint8).fill(0)
        batch = Batch(rows, np.frombuffer(records, np.uint8), sizes, np.frombuffer(lines, np.uint8))
        failed = run_users(self._works, self._users, plan.numbers, world, self._ledger, batch, self._output)
        if failed >= 0:
            raise user_record.unreadable(msgspec.json.decode(lines.splitlines()[failed]))

    def _make_room(self, plan: Plan, rows: np.ndarray, record_bytes: int, users: int, lines: bytes) -> None:
        """The kernels check no bounds, so these are the most that they can write."""
        count, items = len(rows), self._model.items
        lists = users if count == users else min(count, users + 2 * np.count_nonzero(rows["kind"] >= REQUEST))
        ids = len(lines) if lists == users else len(lines) + lists * max(map(len, lines.splitlines()))
        text = ids + lists * (LIST_BYTES + plan.n * (ENTRY_BYTES + 2 * int(items.site["longest_name"][0])))
        fixed = user_record.HEADER_BYTES + plan.n * user_record.PUBLISHED_BYTES
        wanted = (
            count,
            len(items.places),
            text,
            record_bytes + users * fixed + count * user_record.ROW_GROWTH,
        )
        if all(map(int.__le__, map(int, wanted), self._room)):
            return
        count, slots, text, saved = self._room = tuple(map(max, map(int, wanted), self._room))  # pyright: ignore
        ledger, output, facts = self._ledger, self._output, min(count * (CONTEXT + 2), slots)
        sizes = (1, facts, slots, facts, facts, count, count * CONTEXT, 0)
        self._ledger = Ledger(*(grown(array, 0, size) for array, size in zip(ledger, sizes, strict=True)))
        *scratch, offered = output
        grown_scratch = (
            grown(array, 0, size) for array, size in zip(scratch, (saved, count, text, count), strict=True)
        )
        self._output = Output(*grown_scratch, grown(offered, len(offered), slots))  # pyright: ignore

    def _take_facts(self, rows: np.ndarray, totals: Any) -> Facts:
        ledger, count = self._ledger, totals["facts"]
        slots, sums, statistics = ledger.slots[:count], ledger.sums[:count], ledger.statistics[:count]
        sums["factor"] = statistics
        applied = rows["applied"].nonzero()[0]
        latest = rows[applied[-2 * CLOCK_SAMPLE :]]
        facts = Facts(
            len(applied),
            list(dict(zip(latest["user"].tolist(), latest["time"].tolist(), strict=True)).values()),
            self._model.items.places["key"][slots].tobytes(),
            self._model.name_lines(slots),
            sums.tobytes(),
            ledger.touches[: totals["touches"]].tobytes(),
            ledger.links[: totals["links"]].tobytes(),
        )
        sums.view(np.uint8).fill(0)
        statistics.fill(0)
        return facts
