"""Turns the columns of a table into events, cleaning each distinct value once."""

import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
from pyarrow import compute as arrow_compute

from ...event import RATING, CleanEvent
from ...event_batch import EventBatch, objects
from ...settings.input import IGNORE, InputSettings
from ..files.cells import are_clean_ids, id_cell, list_cell
from ..files.columns import plain_name, position
from ..files.dates import DateReader
from ..files.sources import Source
from ..files.tables import CsvTable, ParquetTable
from ..numbers import NumberReader
from ..records.format import DATE_PARTS, NATIVE, Format
from ..records.mapper import UNTIMED, UNUSUAL_KINDS, Mapper
from ..report import Findings
from ..times import joined_date
from ..values import NO_ID, NO_VALUE, BadRecordError, clean_id
from .table_money import settled
from .table_times import standard_times

compute: Any = arrow_compute

_OPTIONAL = ("id", "list", "session", "value", "quantity")
_FOR_MONEY = ("quantity", "price", "total")
_NUMBERS = ("value", "rating", *_FOR_MONEY)
_LEFT_TO_THE_MAPPER = set(UNUSUAL_KINDS) - {RATING}
_GAPS = pa.array(sorted(NO_VALUE - NO_ID))
_MADE_ID = re.compile(r"\s*(-?(0|[1-9]\d*)(\.0)?|[\da-fA-F-]{16,})\s*")
_CLOCK = re.compile(r"\s*\d\d?:\d\d")


class TableEvents:
    def __init__(
        self,
        source: Source,
        table: CsvTable | ParquetTable,
        chosen: Mapping[str, list[int]],
        format: Format,
        settings: InputSettings,
        findings: Findings,
    ) -> None:
        self._source, self._table, self._findings = source, table, findings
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
        self._made_ids: dict[int, bool] = {}
        self._dates = DateReader(source.name, settings, functools.partial(self._survey, "time"))
        spelled = [field for field in _NUMBERS if not all(map(table.holds_numbers, chosen.get(field, ())))]
        numbers = NumberReader(settings.decimal, functools.partial(self._survey, *spelled))
        self._numbers = {field: numbers if field in spelled else NumberReader(".") for field in _NUMBERS}
        paths = NATIVE.paths | {field: (field,) for field in _NUMBERS}
        self._mapper = Mapper(msgspec.structs.replace(format, paths=paths), read_time=lambda ms: ms)
        mapping = {field: tuple(table.names[at] for at in some) for field, some in self._chosen.items()}
        findings.mappings[source.name] = mapping
        if "day" in chosen:
            self._chosen.setdefault("time", [])

    def batches(self) -> Iterator[EventBatch]:
        for columns, numbers in self._table.blocks(self._wanted, self._findings.reject):
            if numbers:
                yield self._events(dict(zip(self._wanted, columns, strict=True)), numbers)

    def _survey(self, *fields: str) -> Iterator[str]:
        """The cells of these fields in the whole file, each once a block."""
        for texts in self._table.survey(self._wanted):
            for field in fields:
                yield from self._texts(field, texts).unique().to_pylist()

    def _events(self, texts: dict[int, Any], numbers: Sequence[int]) -> EventBatch:
        odd = np.full(len(numbers), "item" not in self._chosen)
        values = {field: self._column(field, texts, odd) for field in self._chosen if field not in DATE_PARTS}
        absent = {"item": "", "kind": self._mapper.format.default_kind or "view", "time": UNTIMED}
        odd |= "kind" not in values and absent["kind"] in _LEFT_TO_THE_MAPPER
        plain = {field: column[~odd] for field, column in values.items()} if odd.any() else dict(values)
        for field in absent.keys() - plain:
            plain[field] = objects(repeat(absent[field]), len(plain["user"]))
        plain, unsettled = settled(plain, self._mapper.format)
        times = plain["time"].astype(np.int64)
        optional = {field: plain[field] for field in _OPTIONAL if field in plain}
        batch = EventBatch(plain["user"], plain["item"], plain["kind"], times, times, optional)
        odd[np.flatnonzero(~odd)[unsettled]] = True
        if not odd.any():
            return batch
        places, mended = np.flatnonzero(~odd).tolist(), []
        for row in np.flatnonzero(odd).tolist():
            record = {field: column.item(row) for field, column in values.items()}
            try:
                events = self._odd_row(record, texts, row)
            except BadRecordError as error:
                if any(column[row].as_py().strip() for column in texts.values()):
                    self._findings.reject(self._source.place(numbers[row]), error.cause, error.detail)
            else:
                mended += events
                places += [row] * len(events)
        joined = EventBatch.joined([batch[~unsettled], EventBatch.of(mended)])
        return joined[np.argsort(places, kind="stable")]

    def _odd_row(self, record: dict[str, Any], texts: dict[int, Any], row: int) -> list[CleanEvent]:
        # The mapper takes the kind's own name, so that no alias applies twice.
        names = (texts[at][row].as_py() for at in self._chosen.get("kind", ()))
        record["kind"] = next(filter(None, (id_cell(name, NO_VALUE) for name in names)), None)
        format, kind = self._mapper.format, self._mapper.kind_of(record["kind"])
        for field, value in record.items() if kind != IGNORE or format.link_ids else ():
            if isinstance(value, BadRecordError):
                if field not in _FOR_MONEY or kind == "return" or kind in format.buying:
                    raise BadRecordError(value.cause, value.detail)
                record[field] = None
        events = self._mapper.events(record, self._findings.ignored)
        for event in events:
            event.arrival = event.time
        return events

    def _texts(self, field: str, texts: dict[int, Any]) -> Any:
        """A field's cells, from as many columns as it is spread over."""
        if field == "time" and "day" in self._chosen:
            parts = [
                [texts[at].to_pylist() for at in self._chosen.get(part, ())] for part in (*DATE_PARTS, "time")
            ]
            rows = list(zip(*(part[0] if part else repeat(None) for part in parts), strict=False))
            dates = {row: joined_date(*row[:-1], clock=row[-1]) or "" for row in set(rows)}
            return pa.array(map(dates.__getitem__, rows), pa.string())
        column, *fallbacks = (self._with_gaps(field, at, texts[at]) for at in self._chosen[field])
        for fallback in fallbacks:
            pairs = zip(column.to_pylist(), fallback.to_pylist(), strict=True)
            column = pa.array([other if one.strip() in NO_ID else one for one, other in pairs], pa.string())
        if field == "time" and self._day is not None and any(map(_CLOCK.match, column[:50].to_pylist())):
            pairs = zip(texts[self._day].to_pylist(), column.to_pylist(), strict=True)
            column = pa.array([f"{day.strip()} {clock.strip()}" for day, clock in pairs])
        return column

    def _with_gaps(self, field: str, at: int, column: Any) -> Any:
        """`NA` may be somebody's name, but among numbers or UUIDs it is an empty cell."""
        if field not in ("user", "item") or self._table.typed:
            return column
        if not (gaps := compute.is_in(compute.utf8_trim_whitespace(column), _GAPS)).true_count:
            return column
        if at not in self._made_ids:
            others = [text for text in column.unique().to_pylist() if text.strip() not in NO_VALUE]
            if others:
                self._made_ids[at] = 10 * len([*filter(_MADE_ID.fullmatch, others)]) >= 9 * len(others)
        are_made = self._made_ids.get(at, "session" in self._chosen)
        return compute.if_else(gaps, "", column) if are_made else column

    def _column(self, field: str, texts: dict[int, Any], odd: np.ndarray) -> np.ndarray:
        """A field's values, with an error in place of each bad one. Marks such rows in `odd`."""
        column = self._texts(field, texts)
        if field == "time" and (times := standard_times(column, self._dates)) is not None:
            return times
        encoded = column.dictionary_encode()
        distinct, indices = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
        if field in ("user", "item", "id", "list", "session") and are_clean_ids(distinct):
            return objects(distinct, len(distinct))[indices]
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
            return lambda text: self._mapper.kind_of(
                id_cell(text, NO_VALUE)
            ), _LEFT_TO_THE_MAPPER.__contains__
        if field == "time":
            return self._dates, lambda time: time is None
        if field in _NUMBERS:
            number = functools.partial(self._numbers[field], field=field)
            return number, lambda units: field == "quantity" and (units or 0) < 0
        if field == "items":
            return list_cell, bool
        required = field in ("user", "item")
        cell = (
            str if self._table.typed else functools.partial(id_cell, blanks=NO_ID if required else NO_VALUE)
        )
        linking = field == "previous" and self._mapper.format.link_ids
        return lambda text: clean_id(cell(text), field), lambda id: id is None if required else linking
