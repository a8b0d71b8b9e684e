"""Lays a batch out in arrays for the user kernel, and reads the results back."""

from dataclasses import dataclass
from itertools import pairwise
from operator import le
from typing import Any, NamedTuple, cast

import msgspec
import numba
import numpy as np

from ...models.kernels.records import zeros_of
from ...models.online import ranker
from ...models.online.attribution import REQUEST
from ...models.online.covisitation import CONTEXT
from ...models.online.factors import STATISTIC_WIDTH
from ...models.online.labels import RANKERS
from ...schemas.durations import DAY, HOUR, MINUTE
from ...schemas.event_batch import EventBatch
from ..contracts.facts import CLOCK_SAMPLE, Facts, Link, Sum, Touch
from ..experiments.prices import with_amounts
from ..model.arrays import grown
from ..model.model import keys_of
from ..ranking.planning.plans import Plan
from ..ranking.workspace import Config, Request, Work
from ..ranking.writing import ENTRY_BYTES, LIST_BYTES
from ..shared import Shared
from ..state import user_record
from ..state.user_record import upgraded
from ..state.user_rows import UnreadableRecordError
from .kernel.audience import score_users
from .kernel.batch import DORMANT, Batch, Output, WrittenList, run_users
from .kernel.event_row import EventRow
from .kernel.fact_buffer import RING_SIZES, Examples, FactBuffer, Totals
from .kinds import Kinds
from .learner import Learner

_JSON = msgspec.json.Encoder()


@dataclass(slots=True)
class Result:
    events: EventBatch
    """With one for each item of those that had several."""
    rows: np.ndarray
    kinds: np.ndarray
    totals: Any
    records: list[bytes]
    """By user. Empty if unchanged."""
    owed: np.ndarray
    """By user: the event whose list is left owed, or -1."""
    lists: list[bytes]
    list_events: np.ndarray
    facts: Facts | None


class Room(NamedTuple):
    """What the scratch arrays can take."""

    events: int = 0
    slots: int = 0
    text_bytes: int = 0
    record_bytes: int = 0


class Runner:
    def __init__(self, shared: Shared) -> None:
        settings, plans = shared.settings, shared.plans
        self.shared, self.kinds = shared, Kinds(settings)
        self._model, self._plans = shared.model, plans
        self._examples = Examples(zeros_of(ranker.Example, sum(RING_SIZES)), np.zeros(len(RANKERS), np.int64))
        self.learners = [
            Learner(shared.model, task, self._examples, settings.seed) for task in range(len(RANKERS))
        ]
        self._works, self._users = zeros_of(Work, 1), zeros_of(user_record.User, 2)
        self._configs, self._requests = zeros_of(Config, 1), zeros_of(Request, 1)
        self.work, self.config, self.request = self._works[0], self._configs[0], self._requests[0]
        config = self.config
        config["attribution"] = settings.learning.attribution_minutes * MINUTE
        config["session"] = settings.learning.session_minutes * MINUTE
        config["duplicates"] = settings.retention.duplicate_hours * HOUR
        config["user_life"] = settings.retention.user_days * DAY
        config["item_life"] = settings.retention.item_days * DAY
        config["seed"] = settings.seed
        self.request["given_count"] = -1
        integers, statistics = np.zeros(0, np.int32), np.zeros((0, STATISTIC_WIDTH), np.float32)
        sums, touches, links = (zeros_of(record, 0) for record in (Sum, Touch, Link))
        self._buffer = FactBuffer(
            zeros_of(Totals, 1), integers, integers, sums, statistics, touches, links, *self._examples
        )
        text, ends = np.zeros(0, np.uint8), np.zeros(0, np.int64)
        self._output = Output(text, ends, ends, text, zeros_of(WrittenList, 0), text, ends)
        self._room, self._request_row = Room(), zeros_of(EventRow, 1)
        self._request_row["kind"], self._request_size = REQUEST, np.zeros(1, np.int64)
        self._run_users: Any = self._bind

    @property
    def offered(self) -> np.ndarray:
        return self._output.offered

    def run(
        self,
        plan: Plan,
        events: EventBatch,
        users: list[str],
        records: list[bytes | None],
        postponing: bool,
    ) -> Result:
        """`users` are those of `events`, each once, and `records` theirs."""
        events, rows, kinds = self._lay_out(events, users)
        self.config["example_shares"] = [learner.share for learner in self.learners]
        stored = [upgraded(record) if record else b"" for record in records]
        sizes = np.fromiter(map(len, stored), np.int64, len(stored))
        lines = _JSON.encode_lines(
            users + (events.optional["id"].tolist() if "id" in events.optional else [])
        )
        self._call(plan, rows, b"".join(stored), sizes, lines, postponing)
        totals, output = self._buffer.totals.copy()[0], self._output
        facts = self._take_facts(rows, totals) if totals["touches"] else None
        ends = output.record_ends[: len(users)].tolist()
        saved = output.records[: ends[-1]].tobytes()
        records_now = [saved[start:end] for start, end in pairwise([0, *ends])]
        written = output.lists[: totals["lists"]]
        text = output.text[: written["end"][-1] if len(written) else 0].tobytes()
        written = written[np.argsort(written["event"])]
        spans = zip(written["start"].tolist(), written["end"].tolist(), strict=True)
        lists, owed = [text[start:end] for start, end in spans], output.owed[: len(users)]
        lists = [self.shared.list_fields.add(one, plan.fields) for one in lists] if plan.fields else lists
        return Result(events, rows, kinds, totals, records_now, owed, lists, written["event"], facts)

    def answer(self, plan: Plan, user: str, record: bytes | None, now: int) -> bytes:
        """One list, as if requested now. Nothing is kept."""
        rows, record = self._request_row, upgraded(record or b"")
        rows["time"][0], rows["arrival"][0], self._request_size[0] = now, now, len(record)
        self._call(plan, rows, record, self._request_size, _JSON.encode(user) + b"\n")
        made = self._output.text[: self._output.lists["end"][0]].tobytes()
        return self.shared.list_fields.add(made, plan.fields) if plan.fields else made

    def interest_in(self, slot: int, plan: Plan, records: list[bytes], now: int) -> np.ndarray:
        """Each record's, in one item."""
        records, scores = list(map(upgraded, records)), np.zeros(len(records))
        self.request["now"] = self._model.clock if now - self._model.clock > DORMANT else now
        joined, sizes = np.frombuffer(b"".join(records), np.uint8), np.array([*map(len, records)], np.int64)
        context = self._plans.context(plan, self._configs, self._requests)
        score_users(self._users, context, slot, joined, sizes, scores)
        return scores

    def _lay_out(self, events: EventBatch, users: list[str]) -> tuple[EventBatch, np.ndarray, np.ndarray]:
        events, continues = with_amounts(self._model, events).an_item_each()
        count, numbers = len(events), dict(zip(users, range(len(users)), strict=True))
        kinds = np.fromiter(map(self.kinds.__getitem__, events.kind.tolist()), np.int64, count)
        rows = self.kinds.table.take(kinds)
        rows["user"] = np.fromiter(map(numbers.__getitem__, events.user.tolist()), np.int32, count)
        rows["time"], rows["arrival"], rows["continues"] = events.time, events.arrival, continues
        named = rows["kind"] < REQUEST
        rows["slot"][named] = self._model.claim(events.item[named].tolist())
        for name in events.optional.keys() & {"id", "session"}:
            given = events.optional[name].astype(bool)
            rows[name][given] = keys_of(events.optional[name][given].tolist())
        if "quantity" in events.optional:
            rows["units"] = np.clip(np.nan_to_num(events.numbers("quantity")), 0, 1e30)
        if "value" in events.optional:
            paid = events.numbers("value") / np.fmax(events.numbers("quantity"), 1)
            rows["paid"] = np.clip(np.nan_to_num(paid), 0, 1e30)
        return events, rows, kinds

    def _call(
        self,
        plan: Plan,
        rows: Any,
        records: bytes,
        sizes: np.ndarray,
        lines: bytes,
        postponing: bool = False,
    ) -> None:
        context = self._plans.context(plan, self._configs, self._requests)
        self._make_room(self._room_needed(plan, rows, len(records), len(sizes), lines))
        self._buffer.totals.view(np.uint8).fill(0)
        batch = Batch(
            rows, np.frombuffer(records, np.uint8), sizes, np.frombuffer(lines, np.uint8), postponing
        )
        self.config["kept_since"] = self.shared.kept_since
        state = self._works, self._users, plan.numbers, context
        if (failed := self._run_users(*state, self._buffer, batch, self._output)) >= 0:
            raise UnreadableRecordError(msgspec.json.decode(lines.splitlines()[failed]))

    def _bind(self, *arguments: Any) -> int:
        """The arrays' types never change, and Numba's check of them would take a fifth of a list's time."""
        self._run_users = cast(Any, run_users).compile(tuple(map(numba.typeof, arguments)))
        return self._run_users(*arguments)

    def _room_needed(self, plan: Plan, rows: np.ndarray, record_bytes: int, users: int, lines: bytes) -> Room:
        """The kernels check no bounds, so this is the most that they can write."""
        events, items = len(rows), self._model.items
        lists, id_bytes = users, len(lines)
        if events > users and (asking := int(np.count_nonzero(rows["kind"] >= REQUEST))):
            # Each gets a list of its own, after the one that is owed. Those repeat their user's id.
            lists = min(events, users + 2 * asking)
            id_bytes += lists * max(map(len, lines.splitlines()))
        list_bytes = LIST_BYTES + plan.n * (ENTRY_BYTES + 2 * int(items.site["longest_name"][0]))
        record_bytes += users * (user_record.HEADER_BYTES + plan.n * user_record.PUBLISHED_BYTES)
        record_bytes += events * user_record.ROW_GROWTH
        return Room(events, len(items.places), id_bytes + lists * list_bytes, record_bytes)

    def _make_room(self, needed: Room) -> None:
        if all(map(le, needed, self._room, strict=True)):
            return
        room = self._room = Room(*map(max, needed, self._room, strict=True))
        buffer, output, facts = self._buffer, self._output, min(room.events * (CONTEXT + 2), room.slots)
        self._buffer = buffer._replace(
            slots=grown(buffer.slots, 0, facts),
            index_of=grown(buffer.index_of, 0, room.slots),
            sums=grown(buffer.sums, 0, facts),
            statistics=grown(buffer.statistics, 0, facts),
            touches=grown(buffer.touches, 0, room.events),
            links=grown(buffer.links, 0, room.events * CONTEXT),
        )
        self._output = Output(
            records=grown(output.records, 0, room.record_bytes),
            record_ends=grown(output.record_ends, 0, room.events),
            owed=grown(output.owed, 0, room.events),
            text=grown(output.text, 0, room.text_bytes),
            lists=grown(output.lists, 0, room.events),
            offered=grown(output.offered, len(output.offered), room.slots),
            scratch=grown(output.scratch, 0, 3 * room.events + 1),
        )

    def _take_facts(self, rows: np.ndarray, totals: Any) -> Facts:
        buffer, count = self._buffer, totals["facts"]
        slots, sums, statistics = buffer.slots[:count], buffer.sums[:count], buffer.statistics[:count]
        sums["factor"] = statistics
        applied = rows["applied"].nonzero()[0]
        latest = rows[applied[-2 * CLOCK_SAMPLE :]]
        facts = Facts(
            len(applied),
            list(dict(zip(latest["user"].tolist(), latest["time"].tolist(), strict=True)).values()),
            self._model.items.places["key"][slots].tobytes(),
            self._model.name_lines(slots),
            sums.tobytes(),
            buffer.touches[: totals["touches"]].tobytes(),
            buffer.links[: totals["links"]].tobytes(),
        )
        sums.view(np.uint8).fill(0)
        statistics.fill(0)
        return facts
