"""Turns the columns of a table into events, cleaning each distinct value once."""

import functools
import re
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC
from itertools import repeat
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from ..event import CleanEvent
from ..event_batch import EventBatch, objects
from ..settings.input import IGNORE, InputSettings
from .cells import NO_ID, NO_VALUE, NumberReader, are_clean_ids, id_cell, list_cell
from .columns import plain_name, position
from .dates import DateReader
from .formats import NATIVE, Format
from .mapper import UNTIMED, UNUSUAL_KINDS, Mapper
from .report import Findings, OnReject
from .tables import Block, CsvTable, ParquetTable
from .times import LAST_MS, MICROSECONDS_BELOW, MILLISECONDS_BELOW, SECONDS_BELOW, epoch_ms
from .values import BadRecordError, clean_id

_CLOCK = re.compile(r"\s*\d\d?:\d\d")


class TableEvents:
    def __init__(
        self,
        file: str,
        table: CsvTable | ParquetTable,
        chosen: Mapping[str, list[int]],
        format: Format,
        settings: InputSettings,
    ) -> None:
        self._table = table
        self._chosen = dict(chosen)
        for at in chosen.get("previous", ()):
            if at not in chosen["user"] and "previous" not in plain_name(table.names[at]):
                self._chosen["user"] = [*chosen["user"], at]  # the anonymous id stands in until a login
        if "items" in chosen and chosen["items"] == chosen["item"]:
            del self._chosen["item"]
        self._day = position(table.names, "date") if "time" in chosen else None
        self._wanted = sorted(
            {at for some in (*chosen.values(), [self._day]) for at in some if at is not None}
        )
        self._dates = DateReader(file, settings)
        self._numbers = NumberReader(settings.decimal)
        self._mapper = Mapper(msgspec.structs.replace(format, paths=NATIVE.paths), read_time=lambda ms: ms)
        self.mapping = {field: tuple(table.names[at] for at in some) for field, some in self._chosen.items()}

    def batches(self, on_reject: OnReject, findings: Findings) -> Iterator[EventBatch]:
        for block in self._table.blocks(self._wanted, on_reject):
            if block.numbers:
                yield self._events(block, on_reject, findings)

    def _events(self, block: Block, on_reject: OnReject, findings: Findings) -> EventBatch:
        texts = dict(zip(self._wanted, block.columns, strict=True))
        odd = np.full(len(block.numbers), "item" not in self._chosen)
        odd |= "kind" not in self._chosen and self._mapper.format.default_kind in UNUSUAL_KINDS
        values = {field: self._column(field, texts, odd) for field in self._chosen}
        if not odd.any():
            return self._plain(values)
        places, mended = np.flatnonzero(~odd).tolist(), []
        for row in np.flatnonzero(odd).tolist():
            record = {field: column.item(row) for field, column in values.items()}
            try:
                events = self._odd_row(record, texts, row, findings)
            except BadRecordError as error:
                if any(column[row].as_py().strip() for column in block.columns):
                    on_reject(self._table.place(block.numbers[row]), error.cause, error.detail)
            else:
                mended += events
                places += [row] * len(events)
        plain = self._plain({field: column[~odd] for field, column in values.items()})
        return EventBatch.joined([plain, EventBatch.of(mended)])[np.argsort(places, kind="stable")]

    def _plain(self, values: dict[str, np.ndarray]) -> EventBatch:
        size = len(values["user"])
        absent = {"item": "", "kind": self._mapper.format.default_kind or "view", "time": UNTIMED}
        values = values | {field: objects(repeat(absent[field]), size) for field in absent.keys() - values}
        times = values["time"].astype(np.int64)
        optional = {
            field: values[field]
            for field in ("id", "list", "session", "value", "quantity")
            if field in values
        }
        return EventBatch(values["user"], values["item"], values["kind"], times, times, optional)

    def _odd_row(
        self, record: dict[str, Any], texts: dict[int, Any], row: int, findings: Findings
    ) -> list[CleanEvent]:
        # The mapper takes the kind's own name, so that no alias applies twice.
        names = (texts[at][row].as_py() for at in self._chosen.get("kind", ()))
        record["kind"] = next(filter(None, (id_cell(name, NO_VALUE) for name in names)), None)
        if self._mapper.kind_of(record["kind"]) != IGNORE or self._mapper.format.link_ids:
            for value in record.values():
                if isinstance(value, BadRecordError):
                    raise BadRecordError(value.cause, value.detail)
        events = self._mapper.events(record, findings.ignored)
        for event in events:
            event.arrival = event.time
        return events

    def _column(self, field: str, texts: dict[int, Any], odd: np.ndarray) -> np.ndarray:
        """A field's values, with an error in place of each bad one. Marks such rows in `odd`."""
        column, *fallbacks = (texts[at] for at in self._chosen[field])
        for fallback in fallbacks:
            pairs = zip(column.to_pylist(), fallback.to_pylist(), strict=True)
            column = pa.array([other if one.strip() in NO_ID else one for one, other in pairs], pa.string())
        if field == "time":
            if self._day is not None and any(map(_CLOCK.match, column[:50].to_pylist())):
                pairs = zip(texts[self._day].to_pylist(), column.to_pylist(), strict=True)
                column = pa.array([f"{day.strip()} {clock.strip()}" for day, clock in pairs])
            if (times := self._standard_times(column)) is not None:
                return times
        encoded = column.dictionary_encode()
        distinct, indices = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
        if field in ("user", "item", "id", "list", "session") and are_clean_ids(distinct):
            return objects(distinct, len(distinct))[indices]
        if field in ("time", "value", "quantity"):
            (self._dates if field == "time" else self._numbers).learn(distinct)
        clean, is_odd = self._cleaner(field)
        cleaned = np.empty(len(distinct), object)
        strange = np.zeros(len(distinct), bool)
        for at, text in enumerate(distinct):
            try:
                cleaned[at] = value = clean(text)
                if is_odd(value):
                    strange[at] = True
            except BadRecordError as error:
                cleaned[at], strange[at] = error.with_traceback(None), True
        odd |= strange[indices]
        return cleaned[indices]

    def _cleaner(self, field: str) -> tuple[Callable[[str], Any], Callable[[Any], bool]]:
        """How to clean a cell, and which clean values the column path cannot finish."""
        if field == "kind":
            return lambda text: self._mapper.kind_of(id_cell(text, NO_VALUE)), UNUSUAL_KINDS.__contains__
        if field == "time":
            return self._dates, lambda time: time is None
        if field == "value":
            return self._numbers, lambda value: False
        if field == "items":
            return list_cell, bool
        if field == "quantity":
            return self._quantity, lambda units: type(units) is str or (units or 0) < 0
        required = field in ("user", "item")
        cell = (
            str if self._table.typed else functools.partial(id_cell, blanks=NO_ID if required else NO_VALUE)
        )
        linking = field == "previous" and self._mapper.format.link_ids
        return lambda text: clean_id(cell(text), field), lambda id: id is None if required else linking

    def _quantity(self, text: str) -> float | str | None:
        """An unreadable one stays text, since it matters only on some kinds."""
        try:
            return None if text.strip() == "-" else self._numbers(text, "quantity")
        except BadRecordError:
            return text

    def _standard_times(self, column: Any) -> np.ndarray | None:
        """The whole column at once, if it is all epoch numbers or all ISO 8601."""
        self._dates.learn(column[:50].to_pylist())
        if not self._dates.standard:
            return None
        naive = [pa.timestamp("us")] if self._dates.zone is UTC else []
        for kind in (pa.int64(), pa.float64(), pa.timestamp("us", "UTC"), *naive):
            try:
                column[:1].cast(kind)  # a failing cast of the whole column is slow
                numbers = column.cast(kind).to_numpy()
            except pa.ArrowInvalid:
                continue
            if pa.types.is_timestamp(kind):
                return np.clip(numbers.view(np.int64) // 1000, 0, LAST_MS)
            low, high = numbers.min(), numbers.max()
            for start, end, to_ms in _UNITS:
                if start <= low and high < end:
                    return np.minimum(to_ms(numbers), LAST_MS).astype(np.int64)
            return np.array(list(map(epoch_ms, numbers.tolist()))) if np.isfinite(numbers).all() else None
        return None


_UNITS: tuple[tuple[int, int, Callable[[np.ndarray], np.ndarray]], ...] = (
    (0, SECONDS_BELOW, lambda numbers: np.round(numbers * 1_000_000) // 1000),
    (SECONDS_BELOW, MILLISECONDS_BELOW, lambda numbers: numbers),
    (MILLISECONDS_BELOW, MICROSECONDS_BELOW, lambda numbers: numbers // 1000),
)
