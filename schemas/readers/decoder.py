"""Raw records in, events and rejections out."""

import functools
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, repeat
from typing import Annotated, Any

import msgspec

from ..event import MAX_ID_BYTES, CleanEvent, Event, Rejection
from ..settings import Settings
from ..settings.input import InputSettings
from .numbers import NumberReader
from .records.format import ANY_OTHER, ASKED_FOR, NATIVE, Format
from .records.formats import chosen_format, with_own_kinds
from .records.mapper import UNTIMED, UNUSUAL_KINDS, Mapper, TimeReader
from .records.money import MAX_MONEY
from .registry import FRAME_STARTS, SCHEMA_HEADER, Registry
from .times import SECONDS_BELOW, clean_time, iso
from .values import MAX_DEPTH, MAX_RECORD_BYTES, BadRecordError, too_deep

NATIVE_HEADER = ("clickwise-format", b"clickwise")

Headers = Sequence[tuple[str, bytes]]

# A character takes at most four bytes, so these need no further check. Other ids take the general path.
_Text: Any = Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_ID_BYTES // 4)]
_Id: Any = _Text | Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
_Amount: Any = Annotated[float, msgspec.Meta(ge=0, lt=MAX_MONEY)]
_PLAIN_TYPES: dict[str, Any] = {
    "user": _Id,
    "item": _Id | None,
    "kind": str | None,
    "time": int | float | str | None,
    "id": _Id | None,
    "list": _Text | None,
    "session": _Id | None,
    "value": _Amount | None,
    "quantity": _Amount | None,
    "items": None,
}
_PLAIN_MS_BELOW = 10**13  # a longer number may be a date, such as 20260131180200
_NOT_PLAIN = (msgspec.DecodeError, ValueError, KeyError, TypeError, RecursionError, BadRecordError)


class _Written(Event):
    kind: str = ""  # not "view", so that the kind is always written


class Decoded(msgspec.Struct):
    events: list[CleanEvent] = []
    rejects: list[Rejection] = []
    ignored: Counter[str] = msgspec.field(default_factory=Counter)
    """Records that are none of our business, by their name."""


class RecordReader:
    """Decodes records of one format. Flat JSON goes straight into a struct; the rest goes to a Mapper."""

    def __init__(
        self,
        format: Format,
        registry: Registry,
        read_time: TimeReader = clean_time,
        numbers: NumberReader | None = None,
    ) -> None:
        self._mapper = Mapper(format, read_time, numbers)
        self._registry = registry
        keys = _flat_keys(format)
        self._plain = _plain_decoder(keys) if keys else None
        kinds = {**format.kinds, None: format.default_kind}
        self._kinds = {
            name: kind for name, kind in kinds.items() if kind not in UNUSUAL_KINDS and name != ANY_OTHER
        }

    def read(
        self, values: Sequence[Any], arrivals: Sequence[int] | None, into: Decoded, start: int = 0
    ) -> None:
        """Without `arrivals`, an event arrives at its own time, which may be UNTIMED."""
        timed = enumerate(zip(values, arrivals or repeat(None), strict=False), start)
        if not self._plain or (values and isinstance(values[0], dict)):
            for index, (value, arrival) in timed:
                self.read_one(value, arrival, None, into, index)
            return
        decode, kinds, read_time, add = self._plain, self._kinds, self._mapper.read_time, into.events.append
        for index, (value, arrival) in timed:
            try:
                if len(value) > 2 * MAX_DEPTH and (len(value) > MAX_RECORD_BYTES or too_deep(value)):
                    raise ValueError
                plain = decode(value)
                kind, user, item, time = kinds[plain.kind], plain.user, plain.item, plain.time
                if item is None:
                    raise ValueError
                if type(time) is not int or not SECONDS_BELOW <= time < _PLAIN_MS_BELOW:
                    time = read_time(time)
                    if time is None:
                        time = UNTIMED if arrival is None else arrival
            except _NOT_PLAIN:
                self.read_one(value, arrival, None, into, index)
                continue
            if arrival is None:
                arrival = time
            elif time > arrival:
                time = arrival
            id, session = plain.id, plain.session
            add(
                CleanEvent(
                    f"{user}",
                    f"{item}",
                    kind,
                    time,
                    arrival,
                    None if id is None else f"{id}",
                    plain.list,
                    None if session is None else f"{session}",
                    plain.value,
                    (),
                    None,
                    plain.quantity,
                )
            )

    def read_one(
        self, value: Any, arrival: int | None, schema: bytes | None, into: Decoded, index: int
    ) -> None:
        """The general path. `value` is bytes, or a record that is parsed already."""
        try:
            if isinstance(value, dict):
                record = value
            elif not value:
                raise BadRecordError("not_json", "the record is empty")
            elif schema or value[:1] in FRAME_STARTS:
                record = self._registry.read(value, schema)
            else:
                record = self._mapper.format.parse(value)
            if (key := self._mapper.format.batch) and isinstance(record.get(key), list):
                return self._read_batch(record[key], arrival, into, index)
            events = self._mapper.events(record, into.ignored)
        except BadRecordError as error:
            into.rejects.append(Rejection(index, error.cause, error.detail))
            return
        for event in events:
            event.arrival = event.time if arrival is None else arrival
            if not 0 <= event.time <= event.arrival:
                event.time = event.arrival
        into.events += events

    def _read_batch(self, records: list[Any], arrival: int | None, into: Decoded, index: int) -> None:
        """Its bad records make one rejection, which names the first."""
        inner = Decoded(into.events, [], into.ignored)
        for at, record in enumerate(records):
            if isinstance(record, dict):
                self.read_one(record | {self._mapper.format.batch: None}, arrival, None, inner, at)
            else:
                inner.rejects.append(Rejection(at, "not_json", "a record must be an object"))
        if bad := inner.rejects:
            detail = (
                f"{len(bad)} of the batch's {len(records)}, first at index {bad[0].index}: {bad[0].detail}"
            )
            into.rejects.append(Rejection(index, bad[0].cause, detail))


class EventDecoder:
    """Decodes what arrives on a topic or over HTTP, in the format that the settings name."""

    def __init__(self, settings: Settings, framed: bool = True) -> None:
        """HTTP's bodies are not `framed`, and a look-up in the registry would block its event loop."""
        self._registry = registry = Registry(settings.input if framed else InputSettings())
        self.format = chosen_format(settings.format, settings.input)
        self._theirs = RecordReader(self.format, registry)
        self._ours = RecordReader(with_own_kinds(NATIVE, settings.input), registry)

    def decode(
        self,
        values: Sequence[bytes | None],
        arrivals: Sequence[int],
        headers: Sequence[Headers] | None = None,
        topic: str = "",
    ) -> Decoded:
        """Decode a batch. `arrivals` are epoch milliseconds, no later than the wall clock.

        This may wait for the Schema Registry. While that is away it raises UnavailableError, and the
        caller tries the same batch again.
        """
        decoded, self._registry.topic = Decoded(), topic
        if arrivals and min(arrivals) < 0:  # Kafka's mark for a record with no timestamp
            arrivals = [max(arrival, 0) for arrival in arrivals]
        if not headers or not any(headers):
            self._theirs.read(values, arrivals, decoded)
            return decoded
        end = 0
        for its_headers, run in groupby(headers):
            start, end = end, end + len(list(run))
            named = dict(its_headers or ())
            reader = self._ours if named.get(NATIVE_HEADER[0]) == NATIVE_HEADER[1] else self._theirs
            if schema := named.get(SCHEMA_HEADER):
                for index in range(start, end):
                    reader.read_one(values[index], arrivals[index], schema, decoded, index)
            else:
                reader.read(values[start:end], arrivals[start:end], decoded, start)
        return decoded

    def decode_records(self, records: Sequence[Any], now_ms: int, topic: str = "") -> Decoded:
        """Kafka's records, which arrived at their timestamp, unless they have none or a later one."""
        arrivals = [record.timestamp for record in records]
        if arrivals and not 0 < min(arrivals) <= max(arrivals) <= now_ms:
            arrivals = [arrival if 0 < arrival < now_ms else now_ms for arrival in arrivals]
        headers = [record.headers for record in records]
        return self.decode([record.value for record in records], arrivals, headers, topic)


def encode_event(event: CleanEvent) -> bytes:
    """The event in our own JSON format."""
    return msgspec.json.encode(
        _Written(
            event.user,
            event.item or None,
            event.kind,
            # So small a number would be read as seconds.
            event.time if event.time >= SECONDS_BELOW else iso(event.time),
            event.id,
            [*event.items] or None,
            event.list,
            event.value,
            event.session,
            event.previous,
            event.quantity,
            event.amounts or None,
            event.quantities or None,
        )
    )


def _flat_keys(format: Format) -> tuple[str, ...] | None:
    """The key of each plain field, if every one is a single key at the top of a JSON object."""
    paths = [format.paths.get(field) or (f"absent {field}",) for field in _PLAIN_TYPES]
    keys = tuple(path for some in paths for path in some)
    flat = all(key.isprintable() and not set(key) & set('.["\\') for key in keys)
    simple = format.parse is NATIVE.parse and format.blanks == NATIVE.blanks and not format.link_ids
    simple &= not any(map(format.paths.get, ASKED_FOR))
    return keys if flat and simple and len(paths) == len(keys) == len(set(keys)) else None


@functools.cache
def _plain_decoder(keys: tuple[str, ...]) -> Any:
    fields = [(name, kind) if name == "user" else (name, kind, None) for name, kind in _PLAIN_TYPES.items()]
    renamed = dict(zip(_PLAIN_TYPES, keys, strict=True))
    return msgspec.json.Decoder(msgspec.defstruct("Plain", fields, rename=renamed, gc=False)).decode
