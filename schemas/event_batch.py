"""Many events as columns, so that sorting, cutting and routing them takes no step for each."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat
from operator import attrgetter
from typing import Any, overload

import msgspec
import numpy as np
from numpy.typing import NDArray

from .event import CleanEvent, lines_of

Objects = NDArray[np.object_]

_DEFAULTS = {one.name: one.default for one in msgspec.structs.fields(CleanEvent) if not one.required}
_BY_ITEM = ("items", "amounts", "quantities")
_CLOCK = np.dtype("<i8")
_PACKED = msgspec.msgpack.Decoder(tuple[list[str], list[str], list[str], bytes, bytes, dict[str, list[Any]]])


def objects(values: Iterable[Any], count: int) -> Objects:
    return np.fromiter(values, object, count)


@dataclass(slots=True, eq=False)
class EventBatch(Sequence[CleanEvent]):
    """A sequence of CleanEvent, held as an array for each field. A slice shares its arrays.

    >>> events = [CleanEvent("ann", "mug", "view", 1, 1), CleanEvent("bob", "mug", "cart", 2, 2)]
    >>> batch = EventBatch.of(events)
    >>> [event.user for event in batch[batch.kind == "cart"]]
    ['bob']
    """

    user: Objects
    item: Objects
    kind: Objects
    time: NDArray[np.int64]
    arrival: NDArray[np.int64]
    optional: dict[str, Objects] = field(default_factory=dict)
    """The other fields by name. One that no event has may be left out."""

    @staticmethod
    def of(events: Sequence[CleanEvent]) -> EventBatch:
        if isinstance(events, EventBatch):
            return events
        count, optional = len(events), {}
        if [
            e
            for e in events
            if e.id
            or e.list
            or e.session
            or e.items
            or e.previous
            or e.value is not None
            or e.quantity is not None
        ]:
            for name, default in _DEFAULTS.items():
                if (values := list(map(attrgetter(name), events))).count(default) < count:
                    optional[name] = objects(values, count)
        user = objects([event.user for event in events], count)
        item = objects([event.item for event in events], count)
        kind = objects([event.kind for event in events], count)
        time = np.fromiter([event.time for event in events], _CLOCK, count)
        arrival = np.fromiter([event.arrival for event in events], _CLOCK, count)
        return EventBatch(user, item, kind, time, arrival, optional)

    @staticmethod
    def joined(batches: Iterable[EventBatch]) -> EventBatch:
        parts = [batch for batch in batches if batch]
        if len(parts) < 2:
            return parts[0] if parts else EventBatch.of([])
        names = dict.fromkeys(name for part in parts for name in part.optional)
        required: Any = map(np.concatenate, zip(*map(_required, parts), strict=True))
        optional = {name: np.concatenate([part.column(name) for part in parts]) for name in names}
        return EventBatch(*required, optional=optional)

    @staticmethod
    def unpack(packed: bytes | memoryview) -> EventBatch:
        *texts, times, arrivals, others = _PACKED.decode(packed)
        for name in others.keys() & _BY_ITEM:
            others[name] = list(map(tuple, others[name]))
        user, item, kind = (objects(values, len(values)) for values in texts)
        optional = {name: objects(values, len(values)) for name, values in others.items()}
        time, arrival = np.frombuffer(times, _CLOCK), np.frombuffer(arrivals, _CLOCK)
        if len({len(column) for column in (user, item, kind, time, arrival, *optional.values())}) > 1:
            raise ValueError("the columns differ in length")
        return EventBatch(user, item, kind, time, arrival, optional)

    def pack(self) -> bytes:
        """A stored format: the columns in MessagePack."""
        texts = [column.tolist() for column in (self.user, self.item, self.kind)]
        optional = {name: column.tolist() for name, column in self.optional.items()}
        return msgspec.msgpack.encode((*texts, self.time.tobytes(), self.arrival.tobytes(), optional))

    def an_item_each(self) -> tuple[EventBatch, NDArray[np.bool_]]:
        """A row for each item, with its own `value` and `quantity`, and which rows continue an event."""
        if "items" not in self.optional:
            return self, np.zeros(len(self), bool)
        sizes = np.fromiter(map(len, self.optional["items"]), np.int64, len(self))
        sources = np.repeat(np.arange(len(self)), np.maximum(sizes, 1))
        rows = self[sources]
        for name in _BY_ITEM:
            rows.optional.pop(name, None)
        rows.item[sizes[sources] > 0] = list(chain.from_iterable(self.optional["items"]))
        if self.optional.keys() & {"value", "amounts", "quantities"}:
            orders = (
                (sizes > 0) & (self.kind != "impression") & (self.kind != "like") & (self.kind != "dislike")
            )
            for name, lines in zip(
                ("value", "quantity"), zip(*map(lines_of, self[orders]), strict=True), strict=False
            ):
                rows.optional[name] = column = rows.column(name)
                column[orders[sources]] = list(chain.from_iterable(lines))
        return rows, np.diff(sources, prepend=-1) == 0

    def numbers(self, name: str) -> NDArray[np.float64]:
        """Each event's `value` or `quantity`, and NaN where it has none."""
        return self.optional[name].astype(float) if name in self.optional else np.full(len(self), np.nan)

    def __len__(self) -> int:
        return len(self.user)

    def __iter__(self) -> Iterator[CleanEvent]:
        columns = [*_required(self), *map(self.column, _DEFAULTS)]
        return map(CleanEvent, *(column.tolist() for column in columns), strict=True)

    @overload
    def __getitem__(self, rows: int) -> CleanEvent: ...

    @overload
    def __getitem__(self, rows: slice | np.ndarray) -> EventBatch: ...

    def __getitem__(self, rows: Any) -> Any:
        if isinstance(rows, int | np.integer):
            return next(iter(self[np.array([rows])]))
        required: Any = [column[rows] for column in _required(self)]
        return EventBatch(*required, optional={name: column[rows] for name, column in self.optional.items()})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def column(self, name: str) -> Objects:
        """An optional field, even if no event has it."""
        if name in self.optional:
            return self.optional[name]
        return objects(repeat(_DEFAULTS[name]), len(self))


_required = attrgetter("user", "item", "kind", "time", "arrival")
