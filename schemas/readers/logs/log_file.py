"""Reads one log, whatever its form, into events in file order."""

import re
from collections.abc import Collection, Iterator
from contextlib import closing
from functools import partial
from itertools import chain
from typing import Any

import msgspec

from ...errors import WrongCallError
from ...event_batch import EventBatch
from ...settings import Settings
from ..decoder import Decoded, RecordReader
from ..files.columns import EVENT_ROLES, choose_columns, has_role, position
from ..files.dates import DateReader
from ..files.json_files import is_filler, json_records, lines_of, looks_like_json
from ..files.sources import Source
from ..numbers import NumberReader
from ..records.format import NATIVE, Format
from ..records.formats import chosen_format
from ..records.paths import getter
from ..registry import Registry
from ..report import Findings
from .recognition import recognise
from .survey import Records, RecordSurvey, TableSurvey

_SAMPLE_KEYS = 500
_NUMBERS = ("value", "rating", "quantity", "price", "total", "amounts", "quantities")


class LogFile:
    def __init__(self, source: Source, settings: Settings, findings: Findings) -> None:
        self._source, self._settings, self._findings = source, settings.input, findings
        self._format = chosen_format(settings.format, settings.input)
        self._named = settings.input.fields.named()

    def batches(self) -> Iterator[EventBatch]:
        """Each event arrives at its own time, which may be UNTIMED or in the future."""
        source = self._source
        if not source.is_parquet:
            if not source.head.strip():
                return iter(())
            if self._format.parse is not NATIVE.parse:
                return self._records(lines_of)
            if looks_like_json(source):
                return self._records(partial(json_records, is_record=self._is_event))
        return self._table()

    def _is_event(self, keys: list[str]) -> bool:
        named = self._format.paths if self._format.foreign else self._named
        return has_role(keys, "user", EVENT_ROLES, named) and self._format.batch not in keys

    def _table(self) -> Iterator[EventBatch]:
        # Imported here so that JSON Lines do not wait for Arrow to load.
        from ..files.tables import CsvTable, ParquetTable
        from .table_events import TableEvents

        source, settings = self._source, self._settings
        if source.is_parquet:
            table = ParquetTable(source)
            named = [position(table.names, path) for some in self._named.values() for path in some]
            if None in named or self._format.foreign:  # the fields are nested
                return self._records(lambda source: ParquetTable(source).records())
        else:
            table = CsvTable(source, EVENT_ROLES, self._named, settings.columns, settings.delimiter)
        chosen = choose_columns(source.name, table.names, EVENT_ROLES, self._named)
        if isinstance(table, ParquetTable) and not all(map(table.is_flat, chain(*chosen.values()))):
            return self._records(lambda source: ParquetTable(source).records())
        columns = {field: tuple(table.names[at] for at in some) for field, some in chosen.items()}
        sample = dict(zip(table.names, table.sample(), strict=True))
        survey = TableSurvey(table)
        format = recognise(source.name, columns, sample, survey, self._format, settings, self._findings)
        chosen = {
            field: chosen.get(field) or [table.names.index(names[0])]
            for field, names in columns.items()
            if names
        }
        return TableEvents(source, table, chosen, format, settings, self._findings).batches()

    def _records(self, read: Records) -> Iterator[EventBatch]:
        survey = RecordSurvey(self._source, read, self._format)
        sample = survey.sample(self._are_settled)
        format = self._recognised(sample, survey)
        self._findings.mappings[self._source.name] = {
            field: paths for field, paths in format.paths.items() if any(map(getter(paths), sample))
        }
        dates = DateReader(self._source.name, self._settings, partial(survey.values, format.paths["time"]))
        paths = [path for field in _NUMBERS for path in format.paths.get(field, ())]
        spelling = NumberReader(self._settings.decimal, partial(survey.values, paths))
        reader = RecordReader(format, Registry(self._settings), dates, spelling)
        for records, numbers in read(self._source):
            decoded = Decoded(ignored=self._findings.ignored)
            reader.read(records, None, decoded)
            for reject in decoded.rejects:
                record = records[reject.index]
                if not (isinstance(record, bytes) and is_filler(record)):
                    detail = re.sub("(?<=not UTF-8 text)", ": give the file's --encoding", reject.detail)
                    self._findings.reject(self._source.place(numbers[reject.index]), reject.cause, detail)
            yield EventBatch.of(decoded.events)

    def _are_settled(self, keys: set[str]) -> bool:
        """Whether these show whose keys the log has, or are as many as are looked at."""
        has_kinds = self._settings.default_kind or "kind" in keys or "kind" in self._named
        known = self._format.foreign or ("user" in keys and has_kinds) or _vendor(keys)
        return bool(known) or len(keys) >= _SAMPLE_KEYS

    def _recognised(self, sample: list[dict[str, Any]], survey: RecordSurvey) -> Format:
        """The format, with the keys that go by another common name, such as `user_id`."""
        format = self._format
        keys = list(dict.fromkeys(key for record in sample for key in record))[:_SAMPLE_KEYS]
        if format.foreign or not keys:
            return format
        if vendor := _vendor(keys) if "user" not in keys and "user" not in self._named else None:
            raise WrongCallError(f"{self._source.name} looks like {vendor} events. Give --format {vendor}.")
        ours = "user" in keys
        # Beside our own names, unknown fields are ignored, unless they plainly hold the item, time or kind.
        wanted = ("item", "time", "kind") if ours else EVENT_ROLES
        roles = {
            field: msgspec.structs.replace(EVENT_ROLES[field], required=False)
            for field in wanted
            if field not in self._named and field not in keys
        }
        found = {
            field: (keys[at],) for field, (at,) in choose_columns(self._source.name, keys, roles, {}).items()
        }
        if found.get("item") == ("items",):
            del found["item"]
        if ours and "kind" in found:
            with closing(survey.tallies(found["kind"])) as tallies:
                if not any(text.lower() in format.kinds for _, text, _ in tallies):
                    del found["kind"]
        if ours:
            return msgspec.structs.replace(format, paths=format.paths | found)
        columns = {field: (field,) for field in EVENT_ROLES if field in keys} | found | self._named
        values = {key: [record.get(key) for record in sample] for key in keys}
        format = recognise(self._source.name, columns, values, survey, format, self._settings, self._findings)
        return msgspec.structs.replace(format, paths=format.paths | columns)


def _vendor(keys: Collection[str]) -> str | None:
    if "properties" in keys and ("anonymousId" in keys or "userId" in keys) and "type" in keys:
        return "segment"
    return "ga4" if {"event_name", "user_pseudo_id", "items"} <= set(keys) else None
